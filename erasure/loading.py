"""Open files or a demo by name, and encode them if they are text or images."""

import os
import zlib
from collections.abc import Callable, Collection, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import replace
from functools import partial
from typing import IO

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.mending import apply_row_edits
from erasure.dataset.pictures import Pictures
from erasure.demos import load_demo
from erasure.demos.demo import PREFIX
from erasure.encoders.all_columns import encoded_table
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.image_contents import encoded_images, paired_images
from erasure.encoders.image_features import ImageFeatures
from erasure.encoders.texts import Texts
from erasure.eraser.base import BaseEraser
from erasure.errors import InputError
from erasure.io.contents import Contents
from erasure.io.files import InputFile, as_file
from erasure.io.options import ENCODER_OPTIONS, IMAGE_OPTIONS, LoadOptions
from erasure.io.read import read, refuse_unmatched_labels
from erasure.io.reading import Reading
from erasure.io.to_dataset import APPLIED_LATER, data_name, to_dataset
from erasure.utils.arrays import Array
from erasure.utils.files import PathLike
from erasure.utils.progress import ProgressCallback, silent

_NOT_FOR_DEMOS = ("label_columns", "like", *APPLIED_LATER)


@contextmanager
def _contents_of(file: InputFile, reading: Reading) -> Iterator[Contents]:
    """Read the data and its labels, and keep their files open for what is read late."""
    files, labels = (file, *reading.options.also), reading.options.labels
    with ExitStack() as stack:
        sources = [stack.enter_context(each.opened_or_folder()) for each in files]
        labels_source = stack.enter_context(labels.opened()) if labels else None
        contents = read(sources, labels_source, reading, stack, [each.name for each in files])
        if reading.options.encodes_table and contents.layout:
            contents = encoded_table(contents, reading)
        yield contents


def _fingerprint(contents: Contents, reading: Reading) -> int:
    """Return a checksum of the vectors, or of the texts that they will be made from."""
    if contents.vectors is None:
        texts = contents.columns[reading.chosen.text]
        return zlib.crc32(pd.util.hash_pandas_object(texts, index=False).to_numpy().tobytes())
    return zlib.crc32(np.ascontiguousarray(contents.vectors).reshape(-1).view(np.uint8).data)


def _rewrite(
    file: InputFile,
    options: LoadOptions,
    fingerprint: int,
    rows: Array,
    vectors: Array,
    out: IO[bytes],
) -> None:
    """Read the file again as a template. Holding on to it would take several times its size."""
    with _contents_of(file, reading := Reading(options)) as contents:
        template = contents.original.template
        if not (template and template.write) or _fingerprint(contents, reading) != fingerprint:
            raise InputError(
                f"{file.name} has changed since it was read, so the erased vectors no longer "
                "belong to its rows. Open it again, or write another format."
            )
        template.write(rows, vectors, out)


def _without_open_files(contents: Contents, file: InputFile, reading: Reading) -> Contents:
    if (template := contents.original.template) is None or template.write is None:
        return contents
    write = partial(_rewrite, file, reading.options, _fingerprint(contents, reading))
    original = replace(contents.original, template=replace(template, write=write))
    return replace(contents, original=original)


def _rows_with_text(contents: Contents, reading: Reading) -> tuple[Contents, Texts]:
    texts = Texts.among(contents.columns.reset_index(drop=True), str(reading.chosen.text))
    return contents.take(texts.columns.index.to_numpy()), texts


def _encoded(
    contents: Contents, reading: Reading, file: InputFile, *, encodes_texts: bool = True
) -> Dataset:
    """Encode any texts or images. An array of images stays as it is, unless an option says how."""
    options, name = reading.options, data_name(file, reading)
    recorded: dict[str, object] = {}
    encoding = options.given(ENCODER_OPTIONS)
    pictures = Pictures(contents.canvas) if contents.canvas else None
    if options.prompt and contents.holds == "images":
        raise InputError(f"{name} holds images, so it has no use for a prompt. Leave it out.")
    if contents.holds == "images":
        if contents.images or encoding or options.default_encoder:
            features = ImageFeatures.named(options.default_encoder or "pixels").changed(**encoding)
            contents, pictures = encoded_images(contents, reading, features)
            recorded |= features.options
    elif unused := list(options.given(IMAGE_OPTIONS)):
        raise InputError(f"{name} holds no images, so it has no use for {unused[0]}. Leave it out.")
    elif contents.holds == "texts" and not encodes_texts:
        contents, texts = _rows_with_text(contents, reading)
        contents = replace(contents, vectors=np.zeros((contents.rows, 1)), encoder="")
        reading.notes.extend(texts.notes)
    elif contents.holds == "texts":
        encoder = TextEncoder.chosen({"layer": options.layer, **encoding}, options.default_encoder)
        contents, texts = _rows_with_text(contents, reading)
        found = texts.encoded(encoder, reading.progress)
        contents = replace(
            contents, vectors=found.vectors, encoder=found.encoder, spec=found.origin.spec
        )
        reading.notes.extend(found.notes)
        recorded |= found.origin.options | options.given(["text"])
    elif encoding:
        raise InputError(
            f"{name} has vectors already. To encode one of its columns instead, name it; "
            "otherwise leave the encoder, pooling and prompt out.",
            text=None,
        )
    if options.images:
        with options.images.opened_or_folder() as images:
            pictures = paired_images(contents, images, reading)
    return to_dataset(contents, reading, file, pictures, recorded)


def load(
    data: PathLike | Sequence[PathLike],
    labels: PathLike | None = None,
    *,
    label_columns: Collection[str] = (),
    vector_columns: Collection[str] = (),
    text: str | Sequence[str] | None = None,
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
    feature_columns: Collection[str] = (),
    column_names: Sequence[str] = (),
    encoding: str | None = None,
    number_type: str | None = None,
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
        A list of files is one data set, with the added columns "source" and "row".
    labels: a second file, joined on a shared id column or else by order.
    label_columns: names or wildcards ("meta_*") of columns that are never part of the vectors.
    vector_columns: names, ranges ("a..z") or wildcards ("dim_*"), in place of the guess.
    text: the column to encode; guessed if the table has no vectors. Several columns are stacked
        into "text", with the added columns "source" and "row".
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
    feature_columns: with `all_columns`, columns that are features although they look like ids.
    column_names: for a table without a header. "..." stands for columns that keep their numbers.
    encoding: of text files, such as "cp1250", if it is not UTF-8, UTF-16 or Windows-1252.
    number_type: what vectors of raw bytes or integers hold: "float16", "bfloat16", "float32",
        "float64", "bits" or "integers".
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
    first_file, *other_files = [data] if isinstance(data, str | os.PathLike) else data or [""]
    options = LoadOptions.of(
        {
            "also": other_files,
            "labels": labels,
            "label_columns": label_columns,
            "vector_columns": vector_columns,
            "text": text,
            "encoder": encoder,
            "pooling": pooling,
            "prompt": prompt,
            "first": first,
            "sample": sample,
            "part": part,
            "keep_case": keep_case,
            "join": join,
            "name_pattern": name_pattern,
            "layer": layer,
            "layer_axis": layer_axis,
            "all_columns": all_columns,
            "feature_columns": feature_columns,
            "column_names": column_names,
            "encoding": encoding,
            "number_type": number_type,
            "like": like,
            "images": images,
            "features": features,
            "size": size,
            "colour": colour,
            "crop": crop,
            "normalise": normalise,
            "together": together,
            "leave_out": leave_out,
            "missing": missing,
            "default_encoder": default_encoder,
        }
    )
    return load_with(first_file, Reading(options, progress or silent))


def _demo(name: str, reading: Reading) -> Dataset:
    options = reading.options
    if options.labels or options.also:
        raise InputError(f"{name} is complete as it is. Leave the other files out.")
    given = {key: value for key, value in options.given().items() if key not in _NOT_FOR_DEMOS}
    if len(options.text) > 1:
        raise InputError(f"{name} has one text for each row. Name one column.", text=None)
    data = load_demo(name, given, reading.progress, options.default_encoder)
    refuse_unmatched_labels(options.label_columns, list(data.columns), data.name)
    return data


def load_with(
    data: PathLike | InputFile,
    reading: Reading,
    *,
    encodes_texts: bool = True,
    check_labels: Callable[[pd.DataFrame], None] | None = None,
) -> Dataset:
    """Load a path or an upload, and leave in `reading` what was guessed.

    Texts that are not encoded get a stand-in for their vectors. `check_labels` sees the labels
    before anything is encoded, which can take minutes.
    """
    file, options = as_file(data), reading.options
    if file.contents is None and file.name.startswith(PREFIX):
        found = _demo(file.name, reading)
    elif options.together:
        raise InputError("Only demo:faces can link two attributes. Link none.", together=None)
    else:
        with _contents_of(file, reading) as contents:
            if check_labels:
                check_labels(contents.columns)
            contents = _without_open_files(contents, file, reading)
            found = _encoded(contents, reading, file, encodes_texts=encodes_texts)
    return apply_row_edits(found, options.leave_out, options.missing)


def load_texts(
    data: PathLike | InputFile, options: LoadOptions, progress: ProgressCallback = silent
) -> Texts:
    """Read as `load` does with these options, but encode nothing."""
    options = replace(options, encoder=None, pooling=None, layer=None, prompt=None)
    if unused := list(options.given([*IMAGE_OPTIONS, "together"])):
        raise InputError(f"Texts have no use for {unused[0]}. Leave it out.")
    column = None
    if as_file(data).name.startswith(PREFIX):
        column, options = next(iter(options.text), None), replace(options, text=())
    found = load_with(data, reading := Reading(options, progress), encodes_texts=False)
    if reading.menus.has_images:
        raise InputError(f"{found.name} holds images. Give a table of texts.")
    texts = Texts.of(found, column or reading.chosen.text)
    return replace(texts, notes=(*found.notes, *texts.notes))
