"""Arguments that several commands share, and opening the data that they name."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from erasure.cli.output import ProgressPrinter
from erasure.errors import InputError, quoted
from erasure.io.encoders.catalogue import DEFAULT_MODEL
from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.utils.names import flag

if TYPE_CHECKING:
    from erasure.dataset import Dataset
    from erasure.experiment.saved import SavedEraser
    from erasure.io.stream import LargeData
    from erasure.methods.registry import MethodInfo

DATA_HELP = "A file of vectors or texts, a folder or zip of images, or a demo such as demo:reviews."

Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Seed = Annotated[
    int, Option(metavar="N", min=0, max=2**32 - 1, help="For the split and the method.")
]
Texts = Annotated[
    str, Argument(metavar="DATA", help="A table of texts, or a demo such as demo:people.")
]
Rank = Annotated[
    int | None,
    Option(metavar="K", help="Directions to remove. Default: the least that can erase it."),
]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A setting of the method. May repeat."),
]


def items(values: list[str] | None) -> list[str]:
    """Of an option that may repeat, or be a list with commas."""
    return [item.strip() for value in values or [] for item in value.split(",")]


def settings(info: "MethodInfo", assignments: list[str]) -> dict[str, Any]:
    found = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set got {quoted(assignment)}. Write NAME=VALUE.")
        setting = info.setting(name.strip().replace("-", "_"))
        found[setting.name] = setting.parse(text)
    return found


# Keyword arguments of `erasure.load`.
HowToRead = dict[str, Any]
# The options of `_QUESTION` that were given.
Asked = dict[str, Any]
_Options = dict[str, tuple[Any, str | None, str]]  # type, placeholder and help
_QUESTION: _Options = {
    "concept": (list[str] | None, "COLUMN", "The column to erase. May repeat."),
    "pair": (list[str] | None, "A,B", "For word vectors: a concept such as he,she. May repeat."),
    "per_side": (int | None, "N", "With --pair: words to label at each end. Default: up to 7,500."),
    "list": (list[str] | None, "A,B,...", "For word vectors: one side's words. Give it twice."),
    "task": (str | None, "COLUMN", "A column that should survive."),
    "group": (str | None, "COLUMN", "Rows that share a value stay together in the split."),
    "split": (str | None, "COLUMN", "Each row's role: fit, probe, test; or train, dev, test."),
    "pairs": (str | None, "COLUMN", "For pair-pca: rows that share a value. Default: the group."),
    "kind": (list[str] | None, "KIND", "auto, classes or continuous; once, or once a concept."),
    "task_kind": (str | None, "KIND", "As --kind, for the task."),
}
_READING: _Options = {
    "labels": (Path | None, "FILE", "Joined on a shared id column, or else by order."),
    "join": (
        list[str] | None,
        "COLUMN",
        "Join the labels on this column, on DATA=LABELS for two names, or by order. May repeat.",
    ),
    "name_pattern": (str | None, "PATTERN", "Labels in file names, as in '{age}_{gender}_*'."),
    "vector_columns": (
        list[str] | None,
        "COLUMNS",
        "In place of the guess: a name, a range (a..z) or a wildcard (dim_*). May repeat.",
    ),
    "label_columns": (
        list[str] | None,
        "COLUMN",
        "Keep it out of the vectors: a name or a wildcard (meta_*). May repeat.",
    ),
    "all_columns": (bool, None, "Make features of a table's categories as well as its numbers."),
    "like": (Path | None, "ERASER", "Read a table as it was read for this saved eraser."),
    "layer": (int | None, "N", "Of the encoder or saved states: from 0, or -1 for the last."),
    "layer_axis": (int | None, "AXIS", "0 or 1: the axis that counts the layers."),
    "text": (str | None, "COLUMN", "The column of text to encode."),
    "encoder": (str | None, "MODEL", f"A Hub name or a folder. For text: {DEFAULT_MODEL}."),
    "pooling": (
        str | None,
        "KIND",
        "mean, cls or last. Default: the model's own, or a layer's mean.",
    ),
    "prompt": (str | None, "TEXT", "Goes before each text, or around it if it holds {text}."),
    "first": (int | None, "N", "Only the first N words or rows."),
    "sample": (int | None, "N", "Only N rows, always the same random ones."),
    "part": (str | None, "NAME", "A file in a zip archive, a sheet, or a saved split."),
    "keep_case": (bool, None, "Keep classes like Male and male apart."),
    "images": (Path | None, "PATH", "A folder or zip of the vectors' pictures."),
    "features": (str | None, "KIND", f"For images: pixels, or model ({DEFAULT_IMAGE_MODEL})."),
    "size": (int | None, "N", "Images become N x N pixels. Default: 50."),
    "colour": (bool, None, "Keep the pixels in colour."),
    "crop": (float | None, "SHARE", "Keep this share of the central square."),
    "normalise": (bool, None, "Even out brightness and contrast."),
    "leave_out": (list[str] | None, "ROWS", "Drop these rows, counted from 0, as in 3,17."),
    "missing": (list[str] | None, "COLUMN=VALUE", "Read this code as missing. May repeat."),
    "together": (str | None, "A,B,R", "For demo:faces: link attributes, as smile,glasses,0.8."),
}


def _parameters(table: _Options, panel: str | None = None) -> list[inspect.Parameter]:
    return [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[
                kind, Option(flag(name), metavar=metavar, help=help, rich_help_panel=panel)
            ],
        )
        for name, (kind, metavar, help) in table.items()
    ]


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """In place of a command's `asked` and `how`, Typer sees the options above. The command gets
    those that were given, as two dictionaries."""
    own = inspect.signature(command).parameters
    shared = {"asked": _parameters(_QUESTION), "how": _parameters(_READING, "Reading")}

    @wraps(command)
    def with_options(**given: Any) -> None:
        for group in shared.keys() & own.keys():
            values = {option.name: given.pop(option.name) for option in shared[group]}
            given[group] = {k: v for k, v in values.items() if v is not None and v is not False}
        command(**given)

    keyword = inspect.Parameter.KEYWORD_ONLY
    parameters = [p for name in own for p in shared.get(name, [own[name].replace(kind=keyword)])]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def completed(
    how: HowToRead, label_columns: Iterable[str] = (), saved: "SavedEraser | None" = None
) -> HowToRead:
    """Data is read as it was for the `saved` eraser, unless the options say otherwise."""
    from erasure.eraser.base import named_columns

    kept_out = list(label_columns)
    kept_out += named_columns(saved.eraser, "label_columns") if saved else []
    usual = saved.encoder.strip() if saved else ""
    like = {"like": saved.name} if saved else {}
    return like | how | {"optional_labels": kept_out, "default_encoder": usual or None}


def read_data(data: str, how: HowToRead) -> "Dataset":
    from erasure.io.load import load_with

    return load_with(data, how, ProgressPrinter().advance)


@contextmanager
def open_data(
    data: str, how: HowToRead, output_suffixes: Iterable[str], *, needs_rows: bool = False
) -> Iterator["Dataset | LargeData"]:
    """A large file is streamed, unless the work `needs_rows` all at once, or an output does."""
    from erasure.io.save_erased import STREAM_WRITERS
    from erasure.io.stream import open_large

    streams = not needs_rows and set(output_suffixes) <= STREAM_WRITERS.keys()
    with open_large(data, how) if streams else nullcontext() as large:
        yield large or read_data(data, how)
