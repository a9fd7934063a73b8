"""The address bar's query: the link that was followed, and the one that the page now makes."""

import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from erasure.errors import InputError, listed, quoted
from erasure.request.codec import Link, Parser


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
    refused: dict[str, InputError] = field(default_factory=dict)  # so far, among `unread`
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
        self.is_request_read, self._last_moves, self.refused = not link, {}, {}
        self.notes = {note: False for note, shown in self.notes.items() if not shown}

    @property
    def is_following_link(self) -> bool:
        return self.unread is not None

    def begin(self) -> None:
        self.written, self.values, self.parsers, self.moves = {}, {}, {}, {}
        self.is_waiting = self.shows_data = False

    def note(self, line: str) -> None:
        self.notes.setdefault(line, False)

    def _note_refusal(self, name: str, typed: list[str], error: InputError) -> None:
        self.note(f"The link's {name} is {quoted(','.join(typed))}, which cannot be used. {error}")

    def parsed(self, link: Link, name: str, parse: Parser, usual: Any) -> Any:
        """Takes a value out of the link. A bad one is noted."""
        typed = link.pop(name, None)
        try:
            return usual if typed is None else parse(typed)
        except InputError as error:
            self._note_refusal(name, typed or [], error)
            return usual

    def take(self, name: str, parse: Parser, first: Any, kept: Any) -> Any:
        """A control's value. Once for each link it is the link's, or else `first`. A value that the
        control does not offer yet stays in the link, as the result may bring it."""
        self.parsers[name] = parse
        if self.unread is None or name in self._settled:
            return kept
        try:
            first = parse(self.unread[name]) if name in self.unread else first
        except InputError as error:
            self.refused[name] = error
        else:
            self.settle(name)
        return first

    def settle(self, name: str) -> None:
        self._settled.add(name)
        self.refused.pop(name, None)
        (self.unread or {}).pop(name, None)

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
            unread = self.unread or {}
            for name in self.refused.keys() & unread.keys():
                self._note_refusal(name, unread.pop(name), self.refused[name])
            if unread:
                self.note(f"This page has no use for the link's {listed(list(unread))}.")
            self.unread = None
        self.query = urlencode(self.written | (self.unread or {}), doseq=True, safe=",:")
        has_moved = any(self._last_moves.get(k, v) != v for k, v in self.moves.items())
        self._last_moves |= self.moves
        self.moves_made += has_moved
        self.notes = {note: True for note, shown in self.notes.items() if not (shown and has_moved)}
