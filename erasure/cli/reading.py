"""The options that say how a file is read. Every command takes the same ones."""

import inspect
import time
from collections.abc import Callable, Iterable
from functools import wraps
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, get_args

from typer import Option

from erasure.cli.output import tell
from erasure.io.encoders.catalogue import DEFAULT_MODEL
from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL

if TYPE_CHECKING:
    from erasure.dataset import Dataset
    from erasure.experiment.saved import SavedEraser

# Keyword arguments of `erasure.load`.
HowToRead = dict[str, Any]

_SECONDS_BETWEEN_LINES = 2


def _option(kind: Any, flag: str, metavar: str | None, help: str) -> Any:
    return Annotated[kind, Option(flag, metavar=metavar, help=help, rich_help_panel="Reading")]


_OPTIONS = {
    "labels": _option(
        Path | None, "--labels", "FILE", "Joined on a shared id column, or else by order."
    ),
    "vector_columns": _option(
        list[str] | None,
        "--vectors",
        "COLUMNS",
        "In place of the guess: a name, a range (a..z) or a wildcard (dim_*). May repeat.",
    ),
    "label_columns": _option(
        list[str] | None, "--label-column", "COLUMN", "Keep it out of the vectors. May repeat."
    ),
    "text": _option(str | None, "--text", "COLUMN", "The column of text to encode."),
    "encoder": _option(
        str | None, "--encoder", "MODEL", f"A Hub name or a folder. For text: {DEFAULT_MODEL}."
    ),
    "pooling": _option(str | None, "--pooling", "KIND", "mean or cls. Default: the model's own."),
    "first": _option(int | None, "--first", "N", "Only the first N words or rows."),
    "sample": _option(int | None, "--sample", "N", "Only N rows, always the same random ones."),
    "part": _option(str | None, "--part", "NAME", "A file in a zip archive, or a sheet."),
    "keep_case": _option(bool, "--keep-case", None, "Keep classes like Male and male apart."),
    "images": _option(Path | None, "--images", "PATH", "A folder or zip of the vectors' pictures."),
    "features": _option(
        str | None, "--features", "KIND", f"For images: pixels, or model ({DEFAULT_IMAGE_MODEL})."
    ),
    "size": _option(int | None, "--size", "N", "Images become N x N pixels. Default: 50."),
    "colour": _option(bool, "--colour", None, "Keep the pixels in colour."),
    "crop": _option(float | None, "--crop", "SHARE", "Keep this share of the central square."),
    "normalise": _option(bool, "--normalise", None, "Even out brightness and contrast."),
    "together": _option(
        str | None, "--together", "A,B,R", "For demo:faces: link attributes, as smile,glasses,0.8."
    ),
}


def takes_reading_options(command: Callable[..., None]) -> Callable[..., None]:
    """Typer sees the options above; the command gets those that were given, as `how`."""

    @wraps(command)
    def with_options(**given: Any) -> None:
        values = {name: given.pop(name) for name in _OPTIONS}
        command(**given, how={k: v for k, v in values.items() if v is not None and v is not False})

    parameters = [p for p in inspect.signature(command).parameters.values() if p.name != "how"]
    parameters += [
        inspect.Parameter(
            name,
            inspect.Parameter.KEYWORD_ONLY,
            default=False if get_args(annotation)[0] is bool else None,
            annotation=annotation,
        )
        for name, annotation in _OPTIONS.items()
    ]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


class _Teller:
    def __init__(self) -> None:
        self._told_at = time.monotonic()

    def __call__(self, text: str, done: float) -> None:
        if text.startswith("Loading") or time.monotonic() - self._told_at > _SECONDS_BETWEEN_LINES:
            tell(f"{text}...")
            self._told_at = time.monotonic()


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

    return load(data, **how, progress=_Teller())
