"""Print users' text as text: no markup, and no control codes."""

import re
import sys
import textwrap
import time
from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

from erasure.errors import with_flags
from erasure.experiment.callbacks import Callbacks
from erasure.metrics.warning import AuditWarning

if TYPE_CHECKING:
    import pandas as pd

    from erasure.display.text.answers import Answer
    from erasure.methods.problem import Step

COLUMNS, LINES = 100, 30
_SECONDS_BETWEEN_LINES = 10  # in a log
_CLEAR_LINE = "\r\x1b[2K"


def _clear_progress() -> None:
    if Console(stderr=True).is_terminal:
        print(_CLEAR_LINE, end="", file=sys.stderr, flush=True)


def _text(value: object) -> Text:
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))
    encoding = Console().encoding
    return Text(text.encode(encoding, "replace").decode(encoding))


def say(text: str) -> None:
    """Print a line of the result, on standard output."""
    _clear_progress()
    Console().print(_text(text), soft_wrap=True)


def tell(text: str) -> None:
    """Print a message about the work itself, on standard error."""
    _clear_progress()
    Console(stderr=True).print(_text(text), soft_wrap=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"- {with_flags(note)}")


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, COLUMNS, initial_indent=indent, subsequent_indent=" " * len(indent))


def print_json(text: str) -> None:
    _clear_progress()
    print(text)


def _merged(warnings: Sequence[str]) -> list[str]:
    """Join the warnings that have the same code into one paragraph each."""
    by_kind: dict[str, list[str]] = {}
    for warning in warnings:
        kind = warning.code if isinstance(warning, AuditWarning) else warning
        by_kind.setdefault(kind, []).append(with_flags(warning))
    return [" ".join(dict.fromkeys(texts)) for texts in by_kind.values()]


def say_briefly(
    lines: list[str], warnings: Sequence[str], last: list[str], reading_notes: Sequence[str]
) -> None:
    """Print a summary that fits one screen, and then the rest on standard error.

    The rest is the warnings for which there is no room, and the notes on how the data was read.
    """
    overflow = []
    for warning in _merged(warnings):
        paragraph = wrapped(warning, "! ")
        if len(lines) + len(paragraph) + len(last) <= LINES:
            lines = [*lines, *paragraph]
        else:
            overflow.append(f"! {warning}")
    _clear_progress()
    for line in (*lines, *last):
        shown = _text(line)
        shown.truncate(COLUMNS, overflow="crop")
        Console().print(shown, soft_wrap=True)
    for warning in overflow:
        tell(warning)
    if reading_notes:
        tell(f"How the data was read: {' '.join(map(with_flags, reading_notes))}")


def answer_lines(answers: Iterable["Answer"]) -> Iterator[str]:
    """Yield the answers as text, with each score before and after erasure."""
    for answer in answers:
        yield ""
        yield f"{answer.question} {answer.word}."
        for bar in answer.bars:
            yield f"  {bar.label:<22}{bar.was:>5} -> {bar.now:<5} {bar.outcome}".rstrip()
        yield from wrapped(answer.note, "  ")


def say_table(frame: "pd.DataFrame") -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in frame.columns:
        table.add_column(_text(name), overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(_text, row))
    _clear_progress()
    console = Console()
    (console if console.is_terminal else Console(width=250)).print(table)


class ProgressPrinter(Callbacks):
    """Shows progress on one line that updates. A log gets a line every few seconds instead."""

    def __init__(self) -> None:
        self._told_at = time.monotonic()

    def stage(self, text: str) -> None:
        console = Console(stderr=True)
        if console.is_terminal:
            line = _text(f"{text}...")
            line.truncate(console.width - 1, overflow="crop")
            print(f"{_CLEAR_LINE}{line.plain}", end="", file=sys.stderr, flush=True)
        elif time.monotonic() - self._told_at > _SECONDS_BETWEEN_LINES:
            tell(f"{text}...")
            self._told_at = time.monotonic()

    def advance(self, text: str, done: float) -> None:
        self.stage(text)

    def step(self, step: "Step") -> bool:
        from erasure.display.text.account import round_status

        self.stage(round_status(step))
        return True
