"""Open a file or a demo by name, and encode it if it is text or images."""

import io
import os
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from typing import Any

from erasure.dataset import Dataset, Origin
from erasure.dataset.mending import mended
from erasure.dataset.pictures import Pictures
from erasure.errors import InputError, counted, quoted
from erasure.io.contents import Contents, ReadOptions, ReadState
from erasure.io.demos import load_demo
from erasure.io.demos.demo import PREFIX
from erasure.io.encoders.catalogue import DEFAULT_MODEL, TextEncoder
from erasure.io.encoders.image_features import ImageFeatures
from erasure.io.encoders.text import encode_texts
from erasure.io.images import encoded_images, paired_images
from erasure.io.read import read
from erasure.io.source import Source
from erasure.utils.files import PathLike, open_for_reading
from erasure.utils.progress import ProgressCallback, silent


@dataclass(frozen=True)
class InputFile:
    """A path on this machine; or with `contents`, the name of an upload."""

    name: str
    contents: bytes | None = None

    @contextmanager
    def opened(self) -> Iterator[Source]:
        if self.contents is not None:
            yield Source(self.name, io.BytesIO(self.contents))
            return
        with open_for_reading(self.name) as file:
            yield Source(Path(self.name).name, file)

    def opened_or_folder(self) -> AbstractContextManager[Source | Path]:
        folder = os.path.expanduser(self.name)  # noqa: PTH111 - Path's raises on an unknown user
        is_folder = self.contents is None and os.path.isdir(folder)  # noqa: PTH112
        return nullcontext(Path(folder)) if is_folder else self.opened()


@dataclass(frozen=True)
class Files:
    data: InputFile
    labels: InputFile | None = None
    images: InputFile | None = None

    @contextmanager
    def opened(self) -> Iterator[tuple[Source | Path, Source | None]]:
        """The data and its labels. Images and streams are read late, so keep them open."""
        labels = self.labels.opened() if self.labels else nullcontext()
        with self.data.opened_or_folder() as source, labels as labels_source:
            yield source, labels_source


def _encoded(
    contents: Contents, reading: ReadState, encoder: TextEncoder, on_disk: bool
) -> Contents:
    texts = contents.columns[reading.text].astype("str").fillna("")
    has_text = texts.str.strip() != ""
    column = quoted(reading.text)
    if not has_text.any():
        raise InputError(f"The column {column} is empty. Choose the one with the texts (--text).")
    if empty := int((~has_text).sum()):
        reading.notes.append(f"Skipped {counted(empty, 'row')} with no text in {column}.")
    reading.notes.append(f"Encoded the texts in {column} with {encoder.name}.")
    vectors = encode_texts(
        texts[has_text].tolist(), encoder, reading.notes, reading.progress, on_disk=on_disk
    )
    return replace(
        contents, vectors=vectors, columns=contents.columns[has_text], encoder=encoder.name
    )


def as_dataset(
    contents: Contents,
    reading: ReadState,
    files: Files,
    encoding: Mapping[str, Any],
    default_encoder: str | None = None,
    *,
    on_disk: bool = True,
) -> Dataset:
    """`encoding` holds the arguments of `load` that say how texts or images become vectors; an
    array of images stays as it is without any. `on_disk` lets a model's vectors into the cache."""
    name = Path(files.data.name).name or files.data.name
    beside = {"labels": files.labels, "images": files.images}
    options = asdict(reading.options) | {role: file.name for role, file in beside.items() if file}
    pictures = Pictures(contents.canvas) if contents.canvas else None
    if contents.holds == "images":
        if contents.images or encoding or default_encoder:
            features = ImageFeatures.named(default_encoder or "pixels").changed(**encoding)
            contents, pictures = encoded_images(contents, reading, features, on_disk)
            options |= features.options
    elif unused := [option for option in encoding if option not in ("encoder", "pooling")]:
        raise InputError(f"{name} holds no images, so it has no use for {unused[0]}. Leave it out.")
    elif contents.holds == "texts":
        named = TextEncoder.named(encoding.get("encoder") or default_encoder or DEFAULT_MODEL)
        encoder = TextEncoder(named.model, encoding.get("pooling") or named.pooling)
        contents = _encoded(contents, reading, encoder, on_disk)
        options |= {"text": reading.text, **encoder.options}
    elif encoding:
        raise InputError(
            f"{name} has vectors already. To encode one of its columns instead, name it "
            "(--text); otherwise leave the encoder and pooling out."
        )
    if files.images:
        with files.images.opened_or_folder() as images:
            pictures = paired_images(contents, images, reading)
    assert contents.vectors is not None
    chosen = {option: value for option, value in options.items() if value}
    return Dataset(
        contents.vectors,
        contents.columns,
        reading.notes,
        name,
        contents.encoder,
        contents.dimension_names,
        Origin(files.data.name, chosen, contents.suffix),
        pictures,
    )


def _names(names: Collection[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def load(
    data: PathLike,
    labels: PathLike | None = None,
    *,
    label_columns: Collection[str] = (),
    vector_columns: Collection[str] = (),
    text: str | None = None,
    encoder: PathLike | None = None,
    pooling: str | None = None,
    first: int | None = None,
    sample: int | None = None,
    part: str | None = None,
    keep_case: bool = False,
    images: PathLike | None = None,
    features: str | None = None,
    size: int | None = None,
    colour: bool = False,
    crop: float | None = None,
    normalise: bool = False,
    together: str | None = None,
    leave_out: Collection[int] = (),
    missing: Collection[str] = (),
    progress: ProgressCallback | None = None,
    default_encoder: str | None = None,
) -> Dataset:
    """Read vectors, texts or images, with their labels.

    data: a file or folder in any format of docs/formats.md, or a demo such as "demo:reviews".
    labels: a second file, joined on a shared id column or else by order.
    label_columns: columns that are never part of the vectors.
    vector_columns: names, ranges ("a..z") or wildcards ("dim_*"), in place of the guess.
    text: the column to encode; guessed if the table has no vectors.
    encoder: a model's Hub name or folder. pooling: "mean" or "cls", if not the model's own.
    first, sample: keep only so many rows, from the top or at random.
    part: a file in a zip archive, or a workbook's sheet.
    keep_case: keep classes such as "Male" and "male" apart.
    images: a folder or zip archive of pictures for vectors that were computed elsewhere.
    features: for images, "pixels" or "model". size, colour, crop, normalise: how they are prepared.
    together: for demo:faces, two attributes and how strongly they go together.
    leave_out: rows to drop, by their number from 0.
    missing: codes to read as missing labels, each as "column=value", such as "age=999".
    progress: called with a line of text and the share done.
    default_encoder: used if the file turns out to be text or images, such as an eraser's `encoder`.

    >>> load("demo:reviews").vectors.shape
    (3000, 384)
    """
    options = ReadOptions(
        _names(label_columns), _names(vector_columns), text, first, part, keep_case, sample
    )
    how: dict[str, Any] = {
        "features": features,
        "encoder": encoder and str(encoder),
        "pooling": pooling,
    }
    how |= {"size": size, "colour": colour, "crop": crop, "normalise": normalise}
    given = {name: value for name, value in how.items() if value is not None and value is not False}
    if str(data).startswith(PREFIX):
        if labels is not None:
            raise InputError(f"{data} has labels of its own. Leave the labels file out.")
        rest = asdict(options) | {"images": images, "together": together, "label_columns": ()}
        given |= {name: value for name, value in rest.items() if value}
        return mended(load_demo(str(data), given, progress or silent), leave_out, _names(missing))
    if together:
        raise InputError("Only demo:faces can link two attributes. Leave --together out.")
    files = Files(
        InputFile(str(data)), *(InputFile(str(path)) if path else None for path in (labels, images))
    )
    reading = ReadState(options, progress or silent)
    with files.opened() as sources:
        found = as_dataset(read(*sources, reading), reading, files, given, default_encoder)
    return mended(found, leave_out, _names(missing))
