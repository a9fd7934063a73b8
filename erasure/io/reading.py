"""One attempt to read a data set: its options, its notes, and what it chose among."""

from collections.abc import Collection
from dataclasses import dataclass, field

import pandas as pd

from erasure.errors import InputError, listed, quoted
from erasure.io.options import LoadOptions
from erasure.utils.names import matching
from erasure.utils.progress import ProgressCallback, silent

BY_ORDER = "order"


@dataclass
class JoinChoice:
    """The columns that a labels file could join on, and the pairs that it did: none by order."""

    own: list[str]
    theirs: list[str]
    made: tuple[tuple[str, str], ...] | None = None
    may_go_by_order: bool = True


@dataclass
class Chosen:
    """What the user or a guess has decided so far."""

    part: str | None = None
    vector_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    text: str | None = None
    layer_axis: int | None = None
    follows_eraser: bool = False


@dataclass
class Menus:
    """What else could have been chosen. The app offers these, also after a failure.

    `whole_table` holds a table's columns before they were made into features.
    """

    parts: list[str] = field(default_factory=list)
    vector_sets: list[str] = field(default_factory=list)  # arrays, or columns of lists
    number_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    layers: list[int] = field(default_factory=list)
    join: JoinChoice | None = None
    is_table: bool = False
    has_images: bool = False
    whole_table: pd.DataFrame | None = None


@dataclass(frozen=True)
class Reading:
    """The record that the choosing steps share. A format's reader never sees it."""

    options: LoadOptions = field(default_factory=LoadOptions)
    progress: ProgressCallback = silent
    notes: list[str] = field(default_factory=list)
    chosen: Chosen = field(default_factory=Chosen)
    menus: Menus = field(default_factory=Menus)

    def resolve_labels(self, names: Collection[str]) -> list[str]:
        """Record and return the label columns, with each wildcard matched against `names`."""
        patterns = self.options.label_columns
        labels = [name for pattern in patterns for name in matching(pattern, names) or [pattern]]
        labels += [name for name in self.options.optional_labels if name in names]
        self.chosen.label_columns = list(dict.fromkeys(labels))
        return self.chosen.label_columns

    def choose_part(self, name: str, parts: list[str], guess: str | None) -> str:
        """Choose one of an archive's files or a workbook's sheets."""
        self.menus.parts = parts
        # An archive may hold a workbook. The option then names the outer part.
        wanted = self.options.part if self.chosen.part is None else None
        if wanted is not None and wanted not in parts:
            raise InputError(f"{name} has no part {quoted(wanted)}. Choose from {listed(parts)}.")
        part = wanted or guess
        if part is None:
            raise InputError(
                f"{name} holds several files: {listed(parts)}. Choose the one to read.", part=None
            )
        if len(parts) > 1 and wanted is None:
            others = listed([other for other in parts if other != part])
            self.notes.append(f"Read {quoted(part)} in {name}, and skipped {others}.")
        if len(parts) > 1 or wanted is not None:
            self.chosen.part = part
        return part
