"""Print users' text as text: no markup, and no control codes."""

import re
from collections.abc import Iterable
from typing import TYPE_CHECKING

from rich import box
from rich.console import Console
from rich.table import Table
from rich.text import Text

if TYPE_CHECKING:
    import pandas as pd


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
        say(f"- {note}")


def say_table(frame: "pd.DataFrame") -> None:
    table = Table(box=box.SIMPLE_HEAD, pad_edge=False)
    for name in frame.columns:
        table.add_column(_text(name), overflow="fold")
    for row in frame.itertuples(index=False):
        table.add_row(*map(_text, row))
    console = Console()
    (console if console.is_terminal else Console(width=250)).print(table)
