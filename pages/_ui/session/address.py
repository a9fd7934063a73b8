"""The address bar's query: the link that was followed, and the one that the page now makes."""

import uuid
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from erasure.errors import InputError, listed, quoted

Link = dict[str, list[str]]
Parser = Callable[[list[str]], Any]


def spelled(value: Any) -> list[str]:
    """Several values are joined by commas, unless that would be ambiguous."""
    if isinstance(value, list | tuple):
        parts = [part for item in value for part in spelled(item)]
        return [",".join(parts)] if all(part and "," not in part for part in parts) else parts
    return [str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)]


def items(typed: list[str], whole: Callable[[str], bool] = lambda text: False) -> list[str]:
    """The reverse of `spelled`. A text that is one `whole` value keeps its commas."""
    return [part for text in typed for part in ([text] if whole(text) else text.split(",")) if part]


def whole_number(low: int, high: int) -> Parser:
    def parse(typed: list[str]) -> int:
        text = typed[-1]
        if not (len(text) <= 12 and text.isdecimal() and low <= int(text) <= high):
            raise InputError(f"Give a whole number from {low:,} to {high:,}.")
        return int(text)

    return parse


def slugs(options: Mapping[Any, Any] | list[Any]) -> dict[Any, str]:
    """How each option is written in a link."""
    short = {option: str(option).lower().replace(" ", "-") for option in options}
    return short if len(set(short.values())) == len(short) else {o: str(o) for o in options}


def option_named(text: str, options: list[Any]) -> Any:
    names = slugs(options)
    for name in (str, names.__getitem__):
        for option in options:
            if name(option) in (text, text.lower().replace(" ", "-")):
                return option
    raise InputError(f"Choose from {listed(list(names.values()), 12)}.")


@dataclass
class Address:
    """`unread` is what the page has yet to take from a link. It is None once the link is done
    with, and after a plain change of page, which leaves every control as it was."""

    arrival: str = ""  # names the latest
    unread: Link | None = None
    is_request_read: bool = False
    notes: dict[str, bool] = field(default_factory=dict)  # whether each has been shown
    query: str = ""
    moves_made: int = 0
    arrivals: int = 0
    _last_moves: dict[str, Any] = field(default_factory=dict)
    _settled: set[str] = field(default_factory=set)
    # What this drawing of the page has said so far.
    written: Link = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    parsers: dict[str, Parser] = field(default_factory=dict)
    moves: dict[str, Any] = field(default_factory=dict)  # a change in these is one step for Back
    is_waiting: bool = False
    shows_data: bool = False

    def arrive(self, link: Link) -> None:
        self.arrivals += 1
        self.arrival, self.unread, self._settled = uuid.uuid4().hex, link or None, set()
        self.is_request_read, self._last_moves = not link, {}
        self.notes = {note: False for note, shown in self.notes.items() if not shown}

    @property
    def is_following_link(self) -> bool:
        return self.unread is not None

    def begin(self) -> None:
        self.written, self.values, self.parsers, self.moves = {}, {}, {}, {}
        self.is_waiting = self.shows_data = False

    def note(self, line: str) -> None:
        self.notes.setdefault(line, False)

    def parsed(self, name: str, typed: list[str] | None, parse: Parser, usual: Any) -> Any:
        try:
            return usual if typed is None else parse(typed)
        except InputError as error:
            given = quoted(",".join(typed or ()))
            self.note(f"The link's {name} is {given}, which cannot be used. {error}")
            return usual

    def take(self, name: str, parse: Parser, first: Any, kept: Any) -> Any:
        """A control's value. Once for each link it is the link's, or else `first`."""
        self.parsers[name] = parse
        if self.unread is None or name in self._settled:
            return kept
        self._settled.add(name)
        return self.parsed(name, self.unread.pop(name, None), parse, first)

    def take_result(self, name: str) -> Link | None:
        """If the link asks for this result, how that differs from the link's controls."""
        if self.unread is None or self.unread.pop(name, ["0"])[-1].lower() in ("0", "false"):
            return None
        names = [other for other in self.unread if other.startswith(f"{name}.")]
        return {other.removeprefix(f"{name}."): self.unread.pop(other) for other in names}

    def drop_link(self) -> None:
        """A link whose data or eraser is missing must not run on something else."""
        self.unread = None

    def end(self) -> None:
        """Controls that come with a result are waited for."""
        if not self.is_waiting:
            if self.unread:
                self.note(f"This page has no use for the link's {listed(list(self.unread))}.")
            self.unread = None
        self.query = urlencode(self.written | (self.unread or {}), doseq=True, safe=",:")
        has_moved = any(self._last_moves.get(k, v) != v for k, v in self.moves.items())
        self._last_moves |= self.moves
        self.moves_made += has_moved
        self.notes = {note: True for note, shown in self.notes.items() if not (shown and has_moved)}
