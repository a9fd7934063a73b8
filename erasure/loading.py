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
    """Yield the data with its labels, and keep their files open for parts that are read lazily."""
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
    """Write a copy of the user's file in which these rows have new vectors.

    The file is read again as the template, because keeping it in memory would take several times
    its size. Raise InputError if it has changed since it was first read.
    """
    reading = Reading(options)
    with _contents_of(file, reading) as contents:
        template = contents.original.template
        if not (template and template.write) or _fingerprint(contents, reading) != fingerprint:
            raise InputError(
                f"{file.name} has changed since it was read, so the erased vectors no longer "
                "belong to its rows. Open it again, or write another format."
            )
        template.write(rows, vectors, out)


def _without_open_files(contents: Contents, file: InputFile, reading: Reading) -> Contents:
    """Return the contents with a template that reopens the file, so that it can be closed now."""
    template = contents.original.template
    if template is None or template.write is None:
        return contents
    write = partial(_rewrite, file, reading.options, _fingerprint(contents, reading))
    original = replace(contents.original, template=replace(template, write=write))
    return replace(contents, original=original)


def _rows_with_text(contents: Contents, reading: Reading) -> tuple[Contents, Texts]:
    """Return the rows that have a text, and those texts."""
    texts = Texts.among(contents.columns.reset_index(drop=True), str(reading.chosen.text))
    return contents.take(texts.columns.index.to_numpy()), texts


def _encoded(
    contents: Contents, reading: Reading, file: InputFile, *, encodes_texts: bool = True
) -> Dataset:
    """Turn the contents into a Dataset, encoding any texts or images.

    An array of images is kept as it is, unless an option says how to encode it.
    """
    options, name = reading.options, data_name(file, reading)
    recorded_options: dict[str, object] = {}
    encoder_options = options.given(ENCODER_OPTIONS)
    pictures = Pictures(contents.canvas) if contents.canvas else None
    if options.prompt and contents.holds == "images":
        raise InputError(f"{name} holds images, so it has no use for a prompt. Leave it out.")
    if contents.holds == "images":
        if contents.images or encoder_options or options.default_encoder:
            features = ImageFeatures.named(options.default_encoder or "pixels").changed(
                **encoder_options
            )
            contents, pictures = encoded_images(contents, reading, features)
            recorded_options |= features.options
    elif unused := list(options.given(IMAGE_OPTIONS)):
        raise InputError(f"{name} holds no images, so it has no use for {unused[0]}. Leave it out.")
    elif contents.holds == "texts" and not encodes_texts:
        contents, texts = _rows_with_text(contents, reading)
        contents = replace(contents, vectors=np.zeros((contents.rows, 1)), encoder="")
        reading.notes.extend(texts.notes)
    elif contents.holds == "texts":
        encoder = TextEncoder.chosen(
            {"layer": options.layer, **encoder_options}, options.default_encoder
        )
        contents, texts = _rows_with_text(contents, reading)
        encoded = texts.encoded(encoder, reading.progress)
        contents = replace(
            contents, vectors=encoded.vectors, encoder=encoded.encoder, spec=encoded.origin.spec
        )
        reading.notes.extend(encoded.notes)
        recorded_options |= encoded.origin.options | options.given(["text"])
    elif encoder_options:
        raise InputError(
            f"{name} has vectors already. To encode one of its text columns instead, name that "
            "column. Otherwise, leave the encoder, pooling and prompt out.",
            text=None,
        )
    if options.images:
        with options.images.opened_or_folder() as images:
            pictures = paired_images(contents, images, reading)
    return to_dataset(contents, reading, file, pictures, recorded_options)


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
        A list of files is read as one data set, with the added columns "source" and "row".
    labels: a second file that holds the labels. It is joined on a shared id column if there is
        one, and otherwise by the order of the rows.
    label_columns: names or wildcards ("meta_*") of columns that are never part of the vectors.
    vector_columns: names, ranges ("a..z") or wildcards ("dim_*") of the columns that hold the
        vectors. By default they are guessed.
    text: the column of texts to encode. It is guessed if the table has no vectors. Several columns
        are stacked into one called "text", with the added columns "source" and "row".
    encoder: the model that encodes texts or images, as a name on the Hugging Face Hub or a folder.
    pooling: how the tokens' vectors become one vector: "mean", "cls" or "last". By default the
        model's own pooling is used.
    prompt: a text to put before each text, or around it if the prompt contains "{text}".
    first, sample: keep only this many rows, taken from the top or at random.
    part: the file to read from a zip archive, or the sheet to read from a workbook.
    keep_case: keep classes such as "Male" and "male" apart, instead of merging them.
    join: how to match the labels file to the data. Give a column that both files have, such as
        "id", or "data_column=labels_column", or "order". Several columns are matched together.
    name_pattern: a pattern that takes labels from file names, such as "{age}_{gender}_*".
    layer: the layer to take from the encoder, or from saved hidden states. 0 is the embedding
        layer, and -1 is the last layer.
    layer_axis: the axis of saved hidden states that holds the layers, 0 or 1. By default it is
        guessed.
    all_columns: turn a table's categorical columns into features too, except for `label_columns`.
    feature_columns: with `all_columns`, columns to use as features although they look like ids.
    column_names: names for the columns of a table without a header. "..." stands for any number
        of columns that stay numbered.
    encoding: the character encoding of text files, such as "cp1250". It is needed only if the
        encoding is not UTF-8, UTF-16 or Windows-1252.
    number_type: the type of the numbers in vectors that are stored as raw bytes or integers:
        "float16", "bfloat16", "float32", "float64", "bits" or "integers".
    like: an eraser or its file. A table is then read with the columns that the eraser was fitted
        on, and they are encoded in the same way.
    images: a folder or zip archive of images to show for vectors that were computed elsewhere.
    features: what an image's vector is made of, "pixels" or "model".
    size, colour, crop, normalise: how images are prepared before they become vectors.
    together: for demo:faces, two attributes and how strongly they are correlated.
    leave_out: the rows to drop, by their numbers, counting from 0.
    missing: codes to read as missing labels, each as "column=value", such as "age=999".
    progress: a function that is called with a line of text and the fraction of the work done.
    default_encoder: the encoder to use if the file turns out to hold texts or images, such as an
        eraser's `encoder`.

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
    demo_options = {
        key: value for key, value in options.given().items() if key not in _NOT_FOR_DEMOS
    }
    if len(options.text) > 1:
        raise InputError(f"{name} has one text for each row. Name one column.", text=None)
    data = load_demo(name, demo_options, reading.progress, options.default_encoder)
    refuse_unmatched_labels(options.label_columns, list(data.columns), data.name)
    return data


def load_with(
    data: PathLike | InputFile,
    reading: Reading,
    *,
    encodes_texts: bool = True,
    check_labels: Callable[[pd.DataFrame], None] | None = None,
) -> Dataset:
    """Load a path or an upload, and record in `reading` what was guessed.

    With `encodes_texts=False`, texts get placeholder vectors. `check_labels` is called with the
    labels before anything is encoded, because encoding can take minutes.
    """
    file, options = as_file(data), reading.options
    if file.contents is None and file.name.startswith(PREFIX):
        dataset = _demo(file.name, reading)
    elif options.together:
        raise InputError(
            "Only demo:faces can link two attributes. Leave that option out.", together=None
        )
    else:
        with _contents_of(file, reading) as contents:
            if check_labels:
                check_labels(contents.columns)
            contents = _without_open_files(contents, file, reading)
            dataset = _encoded(contents, reading, file, encodes_texts=encodes_texts)
    return apply_row_edits(dataset, options.leave_out, options.missing)


def load_texts(
    data: PathLike | InputFile, options: LoadOptions, progress: ProgressCallback = silent
) -> Texts:
    """Read texts as `load` would with these options, but do not encode them."""
    options = replace(options, encoder=None, pooling=None, layer=None, prompt=None)
    if unused := list(options.given([*IMAGE_OPTIONS, "together"])):
        raise InputError(f"Texts have no use for {unused[0]}. Leave it out.")
    column = None
    if as_file(data).name.startswith(PREFIX):
        column, options = next(iter(options.text), None), replace(options, text=())
    reading = Reading(options, progress)
    dataset = load_with(data, reading, encodes_texts=False)
    if reading.menus.has_images:
        raise InputError(f"{dataset.name} holds images. Give a table of texts.")
    texts = Texts.of(dataset, column or reading.chosen.text)
    return replace(texts, notes=(*dataset.notes, *texts.notes))
