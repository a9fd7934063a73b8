"""Hold the options of `erasure.load` in one typed object."""

import codecs
from collections.abc import Collection, Mapping
from dataclasses import dataclass, fields
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from erasure.dataset.encoding import TableEncoding
from erasure.eraser.base import BaseEraser, named_columns
from erasure.errors import InputError, listed, quoted
from erasure.io.files import InputFile, as_file
from erasure.io.numbers import NUMBER_TYPES

IMAGE_OPTIONS = ("features", "size", "colour", "crop", "normalise")
ENCODER_OPTIONS = (*IMAGE_OPTIONS, "encoder", "pooling", "prompt")
_SET_BY_THE_CALLER = ("optional_labels", "like_eraser", "default_encoder")


@dataclass(frozen=True)
class EraserSchema:
    """What a saved eraser records about the table that it was trained on."""

    name: str
    path: str
    columns: tuple[str, ...]
    encoding: TableEncoding | None


@dataclass(frozen=True, kw_only=True)
class LoadOptions:
    """The options for reading a data set. `erasure.load` explains all of them except these.

    also: further data files, whose rows follow those of the first file.
    optional_labels: columns to keep out of the vectors, if the data has them.
    like_eraser: the eraser in the file `like`, if it has already been loaded.
    """

    also: tuple[InputFile, ...] = ()
    labels: InputFile | None = None
    label_columns: tuple[str, ...] = ()
    vector_columns: tuple[str, ...] = ()
    text: tuple[str, ...] = ()
    first: int | None = None
    part: str | None = None
    keep_case: bool = False
    sample: int | None = None
    join: tuple[str, ...] = ()
    name_pattern: str | None = None
    layer: int | None = None
    layer_axis: int | None = None
    all_columns: bool = False
    feature_columns: tuple[str, ...] = ()
    column_names: tuple[str, ...] = ()
    encoding: str | None = None
    number_type: str | None = None
    like: InputFile | None = None
    images: InputFile | None = None
    encoder: str | None = None
    pooling: str | None = None
    prompt: str | None = None
    features: str | None = None
    size: int | None = None
    colour: bool = False
    crop: float | None = None
    normalise: bool = False
    together: str | None = None
    leave_out: tuple[int | str, ...] = ()
    missing: tuple[str, ...] = ()
    optional_labels: tuple[str, ...] = ()
    like_eraser: BaseEraser | None = None
    default_encoder: str | None = None

    def __post_init__(self) -> None:
        if self.first is not None and self.first < 1:
            raise InputError(f"Cannot read the first {self.first} rows. Give 1 or more.")
        if self.sample is not None and self.sample < 1:
            raise InputError(f"Cannot take a sample of {self.sample} rows. Give 1 or more.")
        if self.text and self.vector_columns:
            raise InputError("Both vector columns and a text column were given. Give one of them.")
        if self.text and self.all_columns:
            raise InputError(
                "You asked both to use all columns and to encode a text column. Choose one of "
                "the two."
            )
        if self.feature_columns and not self.all_columns:
            raise InputError(
                "Feature columns can be named only when all columns are used.", all_columns=True
            )
        if self.layer_axis not in (None, 0, 1):
            raise InputError(f"The layer axis is {self.layer_axis}. Give 0 or 1.")
        if self.number_type not in (None, *NUMBER_TYPES):
            raise InputError(
                f"There is no number type {quoted(self.number_type)}. Choose from "
                f"{listed(NUMBER_TYPES)}."
            )
        if self.encoding is not None:
            _check_encoding(self.encoding)

    @classmethod
    def of(cls, options: Mapping[str, Any]) -> Self:
        """Build the options from values as users give them: paths, lists and single names."""
        defaults = {option.name: option.default for option in fields(cls)}
        typed: dict[str, Any] = {}
        for name, value in options.items():
            if value is None:
                continue
            if isinstance(value, BaseEraser):
                typed["like_eraser"] = value
            elif name in ("labels", "images", "like"):
                typed[name] = as_file(value)
            elif name == "also":
                typed[name] = tuple(map(as_file, value))
            elif name == "column_names":
                typed[name] = tuple(p.strip() for item in _items(value) for p in item.split(","))
            elif defaults[name] == ():
                typed[name] = tuple(dict.fromkeys(_items(value)))
            else:
                typed[name] = str(value) if name == "encoder" else value
        return cls(**typed)

    def given(self, names: Collection[str] | None = None) -> dict[str, Any]:
        """Return the options that differ from their defaults, in the form that `load` takes.

        If `names` is given, only those options are considered.
        """
        non_default: dict[str, Any] = {}
        for option in fields(self):
            name, value = option.name, getattr(self, option.name)
            is_included = name not in _SET_BY_THE_CALLER if names is None else name in names
            if not is_included or value in (option.default, ""):
                continue
            if name == "also":
                value = tuple(file.name for file in value)
            elif name == "column_names":
                value = ",".join(value)
            elif name == "text" and len(value) == 1:
                value = value[0]
            non_default[name] = value.name if isinstance(value, InputFile) else value
        return non_default

    @cached_property
    def eraser_schema(self) -> EraserSchema | None:
        """The schema of the eraser whose columns the data should match, if there is one."""
        eraser = self.like_eraser or (self.like.eraser() if self.like else None)
        if eraser is None:
            return None
        path = self.like.name if self.like else ""
        name = Path(path).name or "the eraser"
        columns = tuple(named_columns(eraser, "dimension_names"))
        return EraserSchema(name, path, columns, TableEncoding.in_metadata(eraser.metadata, name))

    @property
    def encodes_table(self) -> bool:
        """Whether a table's numeric and categorical columns are converted to features."""
        return self.all_columns or bool(self.eraser_schema and self.eraser_schema.encoding)


def _items(value: Any) -> tuple[Any, ...]:
    """Return the value as a tuple, in which a single string counts as one item."""
    return (value,) if isinstance(value, str) else tuple(value)


def _check_encoding(encoding: str) -> None:
    try:
        "".encode(codecs.lookup(encoding).name)  # Python also has codecs that are not for text
    except (LookupError, ValueError) as error:
        raise InputError(
            f"There is no text encoding {quoted(encoding)}. Give a name such as utf-8, cp1250, "
            "mac-roman or shift-jis."
        ) from error
