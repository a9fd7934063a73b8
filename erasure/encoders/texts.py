"""A table of texts with their labels, before any model has read it."""

from dataclasses import dataclass, field, replace

import pandas as pd

from erasure.dataset import Dataset, Origin, named_column
from erasure.dataset.encoder import EncoderSpec
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.text import encode_texts, settled
from erasure.errors import InputError, counted, quoted
from erasure.utils.arrays import Array
from erasure.utils.progress import ProgressCallback, silent

_SNIFFED_ROWS = 1000
NOT_FOR_TEXTS = (
    "vector_columns",
    "all_columns",
    "feature_columns",
    "number_type",
    "layer_axis",
    "like",
)


@dataclass(frozen=True, eq=False)
class Texts:
    """A table in which every row has some text in the `column`."""

    columns: pd.DataFrame
    column: str
    name: str = "data"
    notes: tuple[str, ...] = ()
    origin: Origin = field(default_factory=Origin)

    @classmethod
    def among(cls, columns: pd.DataFrame, column: str) -> "Texts":
        """Keep the rows that have text in the `column`, and note how many were skipped."""
        has_text = named_column(columns, column).astype("str").fillna("").str.strip() != ""
        if not has_text.any():
            raise InputError(
                f"The column {quoted(column)} is empty. Choose the one with the texts.", text=None
            )
        empty = int((~has_text).sum())
        note = f"Skipped {counted(empty, 'row')} with no text in {quoted(column)}."
        return cls(columns[has_text], column, notes=(note,) if empty else ())

    @classmethod
    def of(cls, data: Dataset, column: str | None = None) -> "Texts":
        """Take the texts from a data set's `column`, by default the first of `text_columns`."""
        column = column or next(iter(text_columns(data)), None)
        if column is None:
            raise InputError(f"{data.name} has no column of texts. Give a table that has one.")
        texts = cls.among(data.columns, column)
        return replace(texts, name=data.name, origin=data.origin)

    @property
    def texts(self) -> list[str]:
        return list(named_column(self.columns, self.column).astype("str"))

    def with_vectors(
        self, vectors: Array, encoder: TextEncoder, spec: EncoderSpec, notes: list[str]
    ) -> Dataset:
        """Build a data set from these texts and their vectors.

        Its origin records the options with which `load` gives the same data set.
        """
        earlier_options = {k: v for k, v in self.origin.options.items() if k not in NOT_FOR_TEXTS}
        text = earlier_options["text"] if self.origin.text_column == self.column else self.column
        options = earlier_options | {"text": text, **encoder.options}
        origin = Origin(
            self.origin.path, {k: v for k, v in options.items() if v is not None}, spec=spec
        )
        notes = [
            *self.notes,
            f"Encoded the texts in {quoted(self.column)} with {encoder.name}.",
            *notes,
        ]
        return Dataset(vectors, self.columns, notes, self.name, encoder.name, origin=origin)

    def encoded(self, encoder: TextEncoder, progress: ProgressCallback = silent) -> Dataset:
        notes: list[str] = []
        encoder = settled(encoder, progress)
        vectors, spec = encode_texts(self.texts, encoder, notes, progress)
        return self.with_vectors(vectors, encoder, spec, notes)


def text_columns(data: Dataset) -> list[str]:
    """Return the names of the columns that hold words and seldom repeat a value.

    The column that was encoded comes first. The others follow, with the longest texts first.
    """
    if data.pictures:
        return []
    lengths = {}
    for name, column in data.columns.iloc[:_SNIFFED_ROWS].items():
        values = column.dropna().astype("str")
        is_wordy = values.str.contains(r"[^\W\d_]\s|^\D+$").mean() > 0.5
        if pd.api.types.is_string_dtype(column) and is_wordy and values.nunique() > len(values) / 3:
            lengths[str(name)] = values.str.len().mean()
    text_column = data.origin.text_column
    encoded = [text_column] if text_column else []
    return list(dict.fromkeys([*encoded, *sorted(lengths, key=lambda name: -lengths[name])]))
