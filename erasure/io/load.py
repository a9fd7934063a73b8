"""Open a file or a demo by name, and encode it if it is text or images."""

import io
import os
import re
import zlib
from collections.abc import Collection, Iterator, Mapping
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import asdict, dataclass, fields, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np

from erasure.dataset import Dataset, Origin
from erasure.dataset.encoding import TableEncoding
from erasure.dataset.mending import mended, without_rows
from erasure.dataset.pictures import Pictures
from erasure.eraser import read_eraser
from erasure.eraser.base import BaseEraser, named_columns
from erasure.errors import InputError, listed
from erasure.io.contents import Contents, Fitted, ReadOptions, ReadState
from erasure.io.demos import load_demo
from erasure.io.demos.demo import PREFIX
from erasure.io.encoders.catalogue import TEXT_OPTIONS, TextEncoder
from erasure.io.encoders.image_features import ImageFeatures
from erasure.io.images import encoded_images, paired_images
from erasure.io.read import read, refuse_unmatched_labels
from erasure.io.source import Source
from erasure.io.texts import Texts
from erasure.utils.files import PathLike, open_for_reading
from erasure.utils.progress import ProgressCallback, silent

_MOST_STAMPED = 200_000
_IMAGE_OPTIONS = ("features", "size", "colour", "crop", "normalise")
_ENCODING_OPTIONS = (*_IMAGE_OPTIONS, "encoder", "pooling", "prompt")
_NOT_FOR_DEMOS = {"label_columns", "optional_labels", "like", "default_encoder"}
_NOT_FOR_DEMOS |= {"like_eraser", "leave_out", "missing", "check_labels"}


@dataclass(frozen=True)
class InputFile:
    """A path on this machine; or with `contents`, the name of an upload."""

    name: str
    contents: bytes | None = None

    def __str__(self) -> str:
        return self.tag

    @cached_property
    def tag(self) -> str:
        """Its name and a checksum, which tell it from other files and from its own past."""
        if (checked := self.contents) is None:
            path = Path(os.path.expanduser(self.name))  # noqa: PTH111
            with suppress(OSError, ValueError):  # reading it will say why
                files = (path, *islice(path.rglob("*"), _MOST_STAMPED))
                stats = (file.stat() for file in files if file.exists())
                checked = str([(s.st_size, s.st_mtime_ns) for s in stats]).encode()
            checked = os.fsencode(self.name) + (checked or b"")
        return f"{Path(self.name).name}~{zlib.crc32(checked):08x}"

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

    def eraser(self) -> BaseEraser:
        with self.opened() as source:
            return read_eraser(source.file, self.name)


def _as_file(file: PathLike | InputFile) -> InputFile:
    return file if isinstance(file, InputFile) else InputFile(str(file))


@dataclass(frozen=True)
class Files:
    data: InputFile
    labels: InputFile | None = None
    images: InputFile | None = None

    @classmethod
    def at(cls, data: PathLike | InputFile, options: Mapping[str, Any]) -> "Files":
        """With the files that `load`'s arguments name."""
        labels, images = (options.get(role) for role in ("labels", "images"))
        return cls(_as_file(data), labels and _as_file(labels), images and _as_file(images))

    @contextmanager
    def opened(self) -> Iterator[tuple[Source | Path, Source | None]]:
        """The data and its labels. Images and streams are read late, so keep them open."""
        labels = self.labels.opened() if self.labels else nullcontext()
        with self.data.opened_or_folder() as source, labels as labels_source:
            yield source, labels_source


def untagged(tag: str) -> str:
    return re.sub(r"~[0-9a-f]{8}$", "", tag)


def _given(options: Mapping[str, Any]) -> dict[str, Any]:
    """A 0 is a choice too."""
    return {k: v for k, v in options.items() if v or (v is not False and v == 0)}


def as_dataset(
    contents: Contents,
    reading: ReadState,
    files: Files,
    encoding: Mapping[str, Any],
    default_encoder: str | None = None,
) -> Dataset:
    """`encoding` holds the arguments of `load` that say how texts or images become vectors; an
    array of images stays as it is without any."""
    name = Path(files.data.name).name or files.data.name
    beside = {"labels": files.labels, "images": files.images}
    options = asdict(reading.options) | {role: file.name for role, file in beside.items() if file}
    options["like"] = reading.fitted and reading.follows_fitted and reading.fitted.path
    pictures = Pictures(contents.canvas) if contents.canvas else None
    if "prompt" in encoding and contents.holds == "images":
        raise InputError(f"{name} holds images, so it has no use for a prompt. Leave it out.")
    if contents.holds == "images":
        if contents.images or encoding or default_encoder:
            features = ImageFeatures.named(default_encoder or "pixels").changed(**encoding)
            contents, pictures = encoded_images(contents, reading, features)
            options |= features.options
    elif unused := [option for option in encoding if option in _IMAGE_OPTIONS]:
        raise InputError(f"{name} holds no images, so it has no use for {unused[0]}. Leave it out.")
    elif contents.holds == "texts":
        encoder = TextEncoder.chosen({"layer": options["layer"], **encoding}, default_encoder)
        texts = Texts.among(contents.columns, str(reading.text))
        found = texts.encoded(encoder, reading.progress)
        contents = replace(
            contents,
            vectors=found.vectors,
            columns=found.columns,
            encoder=found.encoder,
            spec=found.origin.spec,
        )
        reading.notes += found.notes
        options |= found.origin.options
    elif encoding:
        raise InputError(
            f"{name} has vectors already. To encode one of its columns instead, name it; "
            "otherwise leave the encoder, pooling and prompt out.",
            text=None,
        )
    if files.images:
        with files.images.opened_or_folder() as images:
            pictures = paired_images(contents, images, reading)
    assert contents.vectors is not None
    chosen = _given(options)
    data = Dataset(
        contents.vectors,
        contents.columns,
        reading.notes,
        name,
        contents.encoder,
        contents.dimension_names,
        Origin(
            files.data.name, chosen, contents.suffix, layout=contents.layout, spec=contents.spec
        ),
        pictures,
    )
    if contents.has_vector is None or contents.has_vector.all():
        return data
    gaps = np.flatnonzero(~contents.has_vector).tolist()
    return without_rows(data, gaps, f"with no vector: {listed(gaps)} (counting from 0)")


def _names(names: Collection[str]) -> tuple[str, ...]:
    return (names,) if isinstance(names, str) else tuple(dict.fromkeys(names))


def start_reading(options: Mapping[str, Any], progress: ProgressCallback = silent) -> ReadState:
    """`options` holds arguments of `load`. Those that are not for the readers are passed over."""
    own = {option.name: option.default for option in fields(ReadOptions)}
    given: dict[str, Any] = {
        k: _names(v) if own[k] == () else v for k, v in options.items() if k in own
    }
    reading = ReadState(ReadOptions(**given), progress)
    reading.optional_labels = tuple(options.get("optional_labels", ()))
    if like := options.get("like"):
        path = "" if isinstance(like, BaseEraser) else _as_file(like).name
        eraser = options.get("like_eraser") or (_as_file(like).eraser() if path else like)
        name, columns = Path(path).name or "the eraser", named_columns(eraser, "dimension_names")
        encoding = TableEncoding.in_metadata(eraser.metadata, name)
        reading.fitted = Fitted(name, path, tuple(columns), encoding)
    return reading


def load(
    data: PathLike,
    labels: PathLike | None = None,
    *,
    label_columns: Collection[str] = (),
    vector_columns: Collection[str] = (),
    text: str | None = None,
    encoder: PathLike | None = None,
    pooling: str | None = None,
    prompt: str | None = None,
    first: int | None = None,
    sample: int | None = None,
    part: str | None = None,
    keep_case: bool = False,
    join: Collection[str] = (),
    name_pattern: str | None = None,
    layer: int | None = None,
    layer_axis: int | None = None,
    all_columns: bool = False,
    like: BaseEraser | PathLike | None = None,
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
    label_columns: names or wildcards ("meta_*") of columns that are never part of the vectors.
    vector_columns: names, ranges ("a..z") or wildcards ("dim_*"), in place of the guess.
    text: the column to encode; guessed if the table has no vectors.
    encoder: a model's Hub name or folder. pooling: "mean", "cls" or "last", if not the model's own.
    prompt: goes before each text, or around it if it holds "{text}".
    first, sample: keep only so many rows, from the top or at random.
    part: a file in a zip archive, or a workbook's sheet.
    keep_case: keep classes such as "Male" and "male" apart.
    join: how the labels meet the rows: "id" for a column of both files, "mine=theirs" for two
        names, or "order". Several columns make one key.
    name_pattern: takes labels from file names, such as "{age}_{gender}_*".
    layer: of the encoder, or of saved hidden states. 0 is the embeddings, and -1 the last.
    layer_axis: for saved hidden states, 0 or 1, if not as guessed.
    all_columns: make features of a table's categories too. `label_columns` stay out.
    like: an eraser or its file. A table is read with its columns, encoded as they were for it.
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
    options = {name: value for name, value in locals().items() if name not in ("data", "progress")}
    options["encoder"] = encoder and str(encoder)
    return load_with(data, options, progress or silent)


def load_with(
    data: PathLike | InputFile,
    options: Mapping[str, Any],
    progress: ProgressCallback = silent,
    reading: ReadState | None = None,
    *,
    encodes_texts: bool = True,
) -> Dataset:
    """`load`, for uploads too. The options may also hold `optional_labels`, which the data may
    lack, and `like_eraser`, which saves reading `like`. A function under `check_labels` sees the
    labels before anything is encoded. Texts that are not encoded get a stand-in
    for their vectors. Give a `reading` to see afterwards what was guessed."""
    files = Files.at(data, options)
    if files.data.contents is None and (name := files.data.name).startswith(PREFIX):
        if options.get("labels") is not None:
            raise InputError(f"{name} has labels of its own. Leave the labels file out.")
        given = _given({k: v for k, v in options.items() if k not in _NOT_FOR_DEMOS})
        found = load_demo(name, given, progress, options.get("default_encoder"))
        labels = _names(options.get("label_columns", ()))
        refuse_unmatched_labels(labels, list(found.columns), found.name)
    elif options.get("together"):
        raise InputError("Only demo:faces can link two attributes. Link none.", together=None)
    else:
        reading = reading or start_reading(options, progress)
        encoding = _given({name: options.get(name) for name in _ENCODING_OPTIONS})
        with files.opened() as sources:
            contents = read(*sources, reading)
            if check_labels := options.get("check_labels"):
                check_labels(contents.columns)
            reading.has_images = contents.holds == "images"
            if reading.text is not None and not encodes_texts:
                kept, encoding = Texts.among(contents.columns, reading.text), {}
                reading.notes += kept.notes
                stand_in = np.zeros((len(kept.columns), 1))
                contents = replace(contents, vectors=stand_in, columns=kept.columns, encoder="")
            found = as_dataset(contents, reading, files, encoding, options.get("default_encoder"))
    return mended(found, options.get("leave_out", ()), _names(options.get("missing", ())))


def load_texts(
    data: PathLike | InputFile, options: Mapping[str, Any], progress: ProgressCallback = silent
) -> Texts:
    """As `load` with these arguments, but nothing is encoded."""
    options = {k: v for k, v in options.items() if k not in TEXT_OPTIONS}
    if unused := [name for name in (*_IMAGE_OPTIONS, "together") if options.get(name)]:
        raise InputError(f"Texts have no use for {unused[0]}. Leave it out.")
    column = options.pop("text", None) if _as_file(data).name.startswith(PREFIX) else None
    reading = start_reading(options, progress)
    found = load_with(data, options, progress, reading, encodes_texts=False)
    if reading.has_images:
        raise InputError(f"{found.name} holds images. Give a table of texts.")
    texts = Texts.of(found, column or reading.text)
    return replace(texts, notes=(*found.notes, *texts.notes))
