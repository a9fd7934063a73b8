"""What goes into a reader, and what comes out."""

from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass, field, replace
from typing import Literal

import pandas as pd

from erasure.dataset.encoder import EncoderSpec
from erasure.dataset.encoding import TableEncoding
from erasure.dataset.layout import Layout
from erasure.dataset.pictures import Canvas, ImageFile
from erasure.errors import InputError, listed, quoted
from erasure.io.source import Source
from erasure.utils.arrays import Array
from erasure.utils.names import matching
from erasure.utils.progress import ProgressCallback, silent

BY_ORDER = "order"


@dataclass(frozen=True)
class ReadOptions:
    """The user's word where a reader would guess. `erasure.load` explains each."""

    label_columns: tuple[str, ...] = ()
    vector_columns: tuple[str, ...] = ()
    text: str | None = None
    first: int | None = None
    part: str | None = None
    keep_case: bool = False
    sample: int | None = None
    join: tuple[str, ...] = ()
    name_pattern: str | None = None
    layer: int | None = None
    layer_axis: int | None = None
    all_columns: bool = False

    def __post_init__(self) -> None:
        if self.first is not None and self.first < 1:
            raise InputError(f"Cannot read the first {self.first} rows. Give 1 or more.")
        if self.sample is not None and self.sample < 1:
            raise InputError(f"Cannot take a sample of {self.sample} rows. Give 1 or more.")
        if self.text is not None and self.vector_columns:
            raise InputError("Both vector columns and a text column were given. Give one of them.")
        if self.text is not None and self.all_columns:
            raise InputError("Both all columns and a text column were given. Give one of them.")
        if self.layer_axis not in (None, 0, 1):
            raise InputError(f"The layer axis is {self.layer_axis}. Give 0 or 1.")


@dataclass(frozen=True)
class Fitted:
    """What a saved eraser knows of the table that it was fitted on."""

    name: str
    path: str
    columns: tuple[str, ...]
    encoding: TableEncoding | None


@dataclass
class JoinChoice:
    """The columns that a labels file could join on, and the pairs that it did: none by order."""

    own: list[str]
    theirs: list[str]
    made: tuple[tuple[str, str], ...] | None = None
    note: str = ""
    may_go_by_order: bool = True


@dataclass
class ReadState:
    """One attempt at a file. What it offers outlives a failure, so a user can choose again."""

    options: ReadOptions = field(default_factory=ReadOptions)
    progress: ProgressCallback = silent
    has_labels_file: bool = False
    labelled_rows: Callable[[], int] = int  # about how many the labels file has
    fitted: Fitted | None = None
    optional_labels: tuple[str, ...] = ()  # label columns that the file may lack
    notes: list[str] = field(default_factory=list)
    parts: list[str] = field(default_factory=list)
    vector_sets: list[str] = field(default_factory=list)  # arrays, or columns of lists
    number_columns: list[str] = field(default_factory=list)
    text_columns: list[str] = field(default_factory=list)
    layers: list[int] = field(default_factory=list)
    is_table: bool = False
    has_images: bool = False
    whole_table: pd.DataFrame | None = None  # before its columns were encoded
    # The choices that were made, by the user or by a guess.
    part: str | None = None
    vector_columns: list[str] = field(default_factory=list)
    text: str | None = None
    join: JoinChoice | None = None
    layer_axis: int | None = None
    follows_fitted: bool = False

    @property
    def encodes_table(self) -> bool:
        return self.options.all_columns or bool(self.fitted and self.fitted.encoding)

    def resolve_labels(self, names: Collection[str]) -> None:
        """Put those of `names` that are labels in the place of wildcards."""
        asked = [n for name in self.options.label_columns for n in matching(name, names) or [name]]
        asked += [name for name in self.optional_labels if name in names]
        self.options = replace(self.options, label_columns=tuple(dict.fromkeys(asked)))

    def choose_part(self, name: str, parts: list[str], guess: str | None) -> str:
        """One of an archive's files or a workbook's sheets."""
        self.parts = parts
        # An archive may hold a workbook; the option then names the outer part.
        wanted = self.options.part if self.part is None else None
        if wanted is not None and wanted not in parts:
            raise InputError(f"{name} has no part {quoted(wanted)}. Choose from {listed(parts)}.")
        chosen = wanted or guess
        if chosen is None:
            raise InputError(
                f"{name} holds several files: {listed(parts)}. Choose the one to read.", part=None
            )
        if len(parts) > 1 and wanted is None:
            others = listed([part for part in parts if part != chosen])
            self.notes.append(f"Read {quoted(chosen)} in {name}, and skipped {others}.")
        if len(parts) > 1 or wanted is not None:
            self.part = chosen
        return chosen


@dataclass(frozen=True)
class Contents:
    """`vectors` is None while `images`, or else the reading's texts, wait to be encoded."""

    vectors: Array | None
    columns: pd.DataFrame = field(default_factory=pd.DataFrame)
    encoder: str = ""
    dimension_names: tuple[str, ...] = ()
    suffix: str = ""  # of the writer that gives the same format back
    images: tuple[ImageFile, ...] = ()
    canvas: Canvas | None = None  # if the vectors are an array of images
    layout: Layout | None = None  # if they come from a table
    spec: EncoderSpec | None = None  # if the vectors were made here
    has_vector: Array | None = None  # the other rows hold zeros until their labels are joined

    @property
    def rows(self) -> int:
        return len(self.columns if self.vectors is None else self.vectors)

    @property
    def holds(self) -> Literal["images", "texts", "vectors"]:
        if self.images or self.canvas:
            return "images"
        return "texts" if self.vectors is None else "vectors"


@dataclass(frozen=True)
class Labels:
    """One way to read a labels file. `doubt` adds to the message if its length is wrong."""

    columns: pd.DataFrame
    notes: list[str]
    doubt: str = ""


@dataclass(frozen=True)
class Format:
    """`labels` gets the number of vectors, and gives its readings, the plainest first."""

    suffixes: tuple[str, ...]
    matches: Callable[[Source], bool]
    read: Callable[[Source, ReadState], Contents]
    labels: Callable[[Source, int], Iterable[Labels]] | None = None
    streams: bool = False
