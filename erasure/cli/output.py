"""Print users' text as text: no markup, and no control codes."""

import re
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

if TYPE_CHECKING:
    import pandas as pd

    from erasure.display.text.answers import Answer
    from erasure.methods.problem import Step

COLUMNS, LINES, _BAR = 100, 30, 30
_SECONDS_BETWEEN_LINES = 2


def _text(value: object) -> Text:
    text = re.sub(r"[\x00-\x1f\x7f-\x9f]", " ", str(value))
    encoding = Console().encoding
    return Text(text.encode(encoding, "replace").decode(encoding))


def say(text: str) -> None:
    Console().print(_text(text), soft_wrap=True)


def tell(text: str) -> None:
    """Progress and errors, on standard error."""
    Console(stderr=True).print(_text(text), soft_wrap=True)


def say_notes(notes: Iterable[str]) -> None:
    for note in notes:
        say(f"- {with_flags(note)}")


def wrapped(text: str, indent: str = "") -> list[str]:
    return textwrap.wrap(text, COLUMNS, initial_indent=indent, subsequent_indent=" " * len(indent))


def say_briefly(lines: list[str], warnings: Sequence[str], last: list[str]) -> None:
    """Within one screen. Warnings for which there is no room go to standard error."""
    for warning in warnings:
        own = wrapped(with_flags(warning), "! ")
        if len(lines) + len(own) + len(last) <= LINES:
            lines = [*lines, *own]
        else:
            tell(f"! {with_flags(warning)}")
    for line in (*lines, *last):
        shown = _text(line)
        shown.truncate(COLUMNS, overflow="crop")
        Console().print(shown, soft_wrap=True)


def answer_lines(answers: Iterable["Answer"]) -> Iterator[str]:
    for answer in answers:
        yield f"{answer.question} {answer.word}."
        for bar in answer.bars:
            before, after = (round(_BAR * share) for share in (bar.before, bar.after))
            drawn = ("#" * after).ljust(before, "-").ljust(_BAR)
            yield f"  {bar.label:<14}{bar.was:>5} -> {bar.now:<5} |{drawn}| {bar.outcome}".rstrip()
        yield from wrapped(answer.note, "  ")


def say_table(frame: "pd.DataFrame") -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in frame.columns:
        table.add_column(_text(name), overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(_text, row))
    console = Console()
    (console if console.is_terminal else Console(width=250)).print(table)


class ProgressPrinter(Callbacks):
    """Tells a log every stage, and a terminal enough to show that work goes on."""

    def __init__(self) -> None:
        self._told_at = time.monotonic()

    def _tell(self, text: str, *, always: bool = False) -> None:
        if always or time.monotonic() - self._told_at > _SECONDS_BETWEEN_LINES:
            tell(text)
            self._told_at = time.monotonic()

    def advance(self, text: str, done: float) -> None:
        self._tell(f"{text}...", always=done == 0)

    def stage(self, text: str) -> None:
        self._tell(f"{text}...", always=not Console(stderr=True).is_terminal)

    def step(self, step: "Step") -> bool:
        if step.round > 1:
            self._tell(f"Round {step.round:,}: gap_left {step.gap_left:.1e}")
        return True
