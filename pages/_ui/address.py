"""Track the address bar's query: the link that was followed, and the link that the page writes."""

import uuid
from dataclasses import dataclass, field
from typing import Any
from urllib.parse import urlencode

from erasure.errors import InputError, listed, quoted
from erasure.request.codec import Link, Parser


@dataclass
class Address:
    """The state of one tab's address bar.

    `unread` holds the link parameters that the page has not used yet. It is None once the link has
    been dealt with. It is also None after a plain change of page, which leaves every control as it
    was.
    """

    arrival: str = ""  # a unique id for the latest arrival by link
    unread: Link | None = None
    is_request_read: bool = False
    notes: dict[str, bool] = field(default_factory=dict)  # True once the note has been shown
    query: str = ""
    moves_made: int = 0
    arrivals: int = 0
    _last_moves: dict[str, Any] = field(default_factory=dict)
    _settled: set[str] = field(default_factory=set)
    refused: dict[str, InputError] = field(default_factory=dict)  # bad values in `unread`
    # The fields below are filled in anew each time the page is drawn.
    written: Link = field(default_factory=dict)
    values: dict[str, Any] = field(default_factory=dict)
    parsers: dict[str, Parser] = field(default_factory=dict)
    moves: dict[str, Any] = field(default_factory=dict)  # a change here adds a history entry
    is_waiting: bool = False
    shows_data: bool = False

    def arrive(self, link: Link) -> None:
        """Start following a link, and forget the notes that have already been shown."""
        self.arrivals += 1
        self.arrival, self.unread, self._settled = uuid.uuid4().hex, link or None, set()
        self.is_request_read, self._last_moves, self.refused = not link, {}, {}
        self.notes = {note: False for note, shown in self.notes.items() if not shown}

    @property
    def is_following_link(self) -> bool:
        return self.unread is not None

    def begin(self) -> None:
        """Clear what the previous drawing of the page recorded."""
        self.written, self.values, self.parsers, self.moves = {}, {}, {}, {}
        self.is_waiting = self.shows_data = False

    def note(self, line: str) -> None:
        """Add a notice to show at the top of the page."""
        self.notes.setdefault(line, False)

    def _note_refusal(self, name: str, typed: list[str], error: InputError) -> None:
        self.note(f"The link's {name} is {quoted(','.join(typed))}, which cannot be used. {error}")

    def parsed(self, link: Link, name: str, parse: Parser, usual: Any) -> Any:
        """Remove a parameter from the link and return its parsed value.

        If the parameter is missing or invalid, return `usual`. An invalid value also adds a notice.
        """
        typed = link.pop(name, None)
        try:
            return usual if typed is None else parse(typed)
        except InputError as error:
            self._note_refusal(name, typed or [], error)
            return usual

    def take(self, name: str, parse: Parser, first: Any, kept: Any) -> Any:
        """Return the value that a control should start from.

        The first time after a link is followed, this is the link's value, or the default `first` if
        the link has none. After that it is `kept`, the control's current value. A value that the
        control does not offer yet stays in the link, because a result may add that option.
        """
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
        """Mark a link parameter as used, so that it no longer overrides its control."""
        self._settled.add(name)
        self.refused.pop(name, None)
        (self.unread or {}).pop(name, None)

    def take_result(self, name: str) -> Link | None:
        """Remove and return the link's parameters for the result called `name`.

        These say how the result's settings differ from the link's controls. Return None if the link
        does not ask for this result.
        """
        if self.unread is None or self.unread.pop(name, ["0"])[-1].lower() in ("0", "false"):
            return None
        names = [other for other in self.unread if other.startswith(f"{name}.")]
        return {other.removeprefix(f"{name}."): self.unread.pop(other) for other in names}

    def drop_link(self) -> None:
        """Discard the rest of the link.

        A link whose data or eraser is missing must not run on other data or with another eraser.
        """
        self.unread = None

    def end(self) -> None:
        """Build the new query once the page is drawn, and report unused link parameters.

        While the page waits for a result, unused parameters are kept, because some controls appear
        only with the result.
        """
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
