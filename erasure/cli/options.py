"""Arguments that several commands share, and opening the data that they name."""

import inspect
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager, nullcontext
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from erasure.cli.output import ProgressPrinter
from erasure.errors import InputError
from erasure.io.encoders.catalogue import DEFAULT_MODEL
from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.utils.names import flag

if TYPE_CHECKING:
    from erasure.dataset import Dataset
    from erasure.experiment.saved import SavedEraser
    from erasure.io.stream import LargeData

DATA_HELP = "A file of vectors or texts, a folder or zip of images, or a demo such as demo:reviews."

Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Concepts = Annotated[
    list[str] | None, Option("--concept", metavar="COLUMN", help="The column to erase. May repeat.")
]
WordPairs = Annotated[
    list[str] | None,
    Option("--pair", metavar="A,B", help="For word vectors: a concept such as he,she. May repeat."),
]
PerSide = Annotated[
    int | None,
    Option(metavar="N", help="With --pair: words to label at each end. Default: up to 7,500."),
]
WordLists = Annotated[
    list[str] | None,
    Option("--list", metavar="A,B,...", help="For word vectors: one side's words. Give it twice."),
]
Task = Annotated[str | None, Option(metavar="COLUMN", help="A column that should survive.")]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Rows that share a value stay together in the split.")
]
Pairs = Annotated[
    str | None,
    Option(metavar="COLUMN", help="For pair-pca: two rows that share a value. Default: the group."),
]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="KIND", help="auto, classes or continuous; once, or once a concept."),
]
TaskKind = Annotated[str, Option(metavar="KIND", help="As --kind, for the task.")]
Seed = Annotated[
    int, Option(metavar="N", min=0, max=2**32 - 1, help="For the split and the method.")
]


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Iterable[str | Path | None]) -> None:
    read = {Path(path).expanduser().resolve() for path in inputs if path}
    for output in outputs:
        if output.expanduser().resolve() in read:
            raise InputError(f"Writing {output} would replace an input. Choose another place.")


# Keyword arguments of `erasure.load`.
HowToRead = dict[str, Any]

# Arguments of `erasure.load`, which every command takes: type, placeholder and help.
_READING: dict[str, tuple[Any, str | None, str]] = {
    "labels": (Path | None, "FILE", "Joined on a shared id column, or else by order."),
    "vector_columns": (
        list[str] | None,
        "COLUMNS",
        "In place of the guess: a name, a range (a..z) or a wildcard (dim_*). May repeat.",
    ),
    "label_columns": (list[str] | None, "COLUMN", "Keep it out of the vectors. May repeat."),
    "text": (str | None, "COLUMN", "The column of text to encode."),
    "encoder": (str | None, "MODEL", f"A Hub name or a folder. For text: {DEFAULT_MODEL}."),
    "pooling": (str | None, "KIND", "mean or cls. Default: the model's own."),
    "first": (int | None, "N", "Only the first N words or rows."),
    "sample": (int | None, "N", "Only N rows, always the same random ones."),
    "part": (str | None, "NAME", "A file in a zip archive, or a sheet."),
    "keep_case": (bool, None, "Keep classes like Male and male apart."),
    "images": (Path | None, "PATH", "A folder or zip of the vectors' pictures."),
    "features": (str | None, "KIND", f"For images: pixels, or model ({DEFAULT_IMAGE_MODEL})."),
    "size": (int | None, "N", "Images become N x N pixels. Default: 50."),
    "colour": (bool, None, "Keep the pixels in colour."),
    "crop": (float | None, "SHARE", "Keep this share of the central square."),
    "normalise": (bool, None, "Even out brightness and contrast."),
    "together": (str | None, "A,B,R", "For demo:faces: link attributes, as smile,glasses,0.8."),
}


def takes_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the reading options; the command gets those that were given, as `how`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        values = {name: given.pop(name) for name in _READING}
        command(**given, how={k: v for k, v in values.items() if v is not None and v is not False})

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "how"]
    parameters += [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if kind is bool else None,
            annotation=Annotated[
                kind, Option(flag(name), metavar=metavar, help=help, rich_help_panel="Reading")
            ],
        )
        for name, (kind, metavar, help) in _READING.items()
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def completed(
    how: HowToRead, label_columns: Iterable[str] = (), saved: "SavedEraser | None" = None
) -> HowToRead:
    """Text is encoded as it was for the `saved` eraser, unless the options say otherwise."""
    kept_out = [*how.get("label_columns", ()), *label_columns]
    kept_out += saved.names("label_columns") if saved else []
    usual = saved.encoder.strip() if saved else ""
    return how | {"label_columns": kept_out, "default_encoder": usual or None}


def read_data(data: str, how: HowToRead) -> "Dataset":
    from erasure.io.load import load

    return load(data, **how, progress=ProgressPrinter().reading)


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
