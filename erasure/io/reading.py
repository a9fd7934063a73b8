"""Record one attempt to read a data set: its options, its notes and the choices that were made."""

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
    """The columns on which a labels file can be joined to the data, and those that were used.

    own: the data's columns.
    theirs: the labels file's columns.
    made: the pairs of columns that were joined on. It is empty if the rows were matched by their
        order, and None if no join has been made.
    may_go_by_order: whether the rows can be matched by their order.
    """

    own: list[str]
    theirs: list[str]
    made: tuple[tuple[str, str], ...] | None = None
    may_go_by_order: bool = True


@dataclass
class Chosen:
    """The choices that have been made so far, by the user or by a guess."""

    part: str | None = None
    vector_columns: list[str] = field(default_factory=list)
    label_columns: list[str] = field(default_factory=list)
    text: str | None = None
    layer_axis: int | None = None
    follows_eraser: bool = False


@dataclass
class Menus:
    """The alternatives to each choice. The app offers them, even if reading failed.

    `whole_table` holds all of a table's columns, before they were converted to features.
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
    """The state that is shared by the steps that choose the files, the vectors and the labels.

    A format's reader never receives it.
    """

    options: LoadOptions = field(default_factory=LoadOptions)
    progress: ProgressCallback = silent
    notes: list[str] = field(default_factory=list)
    notes_on_choice: list[str] = field(default_factory=list)  # those that hold for every batch
    chosen: Chosen = field(default_factory=Chosen)
    menus: Menus = field(default_factory=Menus)

    def note_choice(self, note: str) -> None:
        """Record a note that says which columns are the vectors."""
        self.notes.append(note)
        self.notes_on_choice.append(note)

    def resolve_labels(self, names: Collection[str]) -> list[str]:
        """Record and return the label columns, with each wildcard matched against `names`."""
        patterns = self.options.label_columns
        labels = [name for pattern in patterns for name in matching(pattern, names) or [pattern]]
        labels += [name for name in self.options.optional_labels if name in names]
        self.chosen.label_columns = list(dict.fromkeys(labels))
        return self.chosen.label_columns

    def choose_part(self, name: str, parts: list[str], guess: str | None) -> str:
        """Return the file of an archive, or the sheet of a workbook, that should be read.

        Use the part that the user named, or else the `guess`. Raise if there is neither.
        """
        self.menus.parts = parts
        # An archive may hold a workbook. The `part` option then names the archive's file.
        requested = self.options.part if self.chosen.part is None else None
        if requested is not None and requested not in parts:
            raise InputError(
                f"{name} has no part {quoted(requested)}. Choose from {listed(parts)}."
            )
        part = requested or guess
        if part is None:
            raise InputError(
                f"{name} holds several files: {listed(parts)}. Choose the one to read.", part=None
            )
        if len(parts) > 1 and requested is None:
            others = listed([other for other in parts if other != part])
            self.notes.append(f"Read {quoted(part)} in {name}, and skipped {others}.")
        if len(parts) > 1 or requested is not None:
            self.chosen.part = part
        return part
