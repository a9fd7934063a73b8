"""Open a file or a demo by name, and encode it if it is text."""

from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, replace
from pathlib import Path

from erasure.dataset import Dataset, Origin
from erasure.demos import load_demo
from erasure.demos.demo import PREFIX
from erasure.encoders.catalogue import DEFAULT_MODEL, TextEncoder
from erasure.encoders.text import encode_texts
from erasure.errors import InputError, counted, quoted
from erasure.files import PathLike, open_for_reading
from erasure.progress import Report, silent
from erasure.readers import read
from erasure.readers.reading import Contents, Reading, ReadOptions
from erasure.readers.source import Source


@contextmanager
def opened(data: PathLike, labels: PathLike | None) -> Iterator[tuple[Source, Source | None]]:
    with ExitStack() as files:

        def source(path: PathLike) -> Source:
            return Source(Path(path).name, files.enter_context(open_for_reading(path)))

        yield source(data), None if labels is None else source(labels)


def _encoded(contents: Contents, reading: Reading, encoder: TextEncoder, on_disk: bool) -> Contents:
    texts = contents.columns[reading.text].astype("str").fillna("")
    has_text = texts.str.strip() != ""
    column = quoted(reading.text)
    if not has_text.any():
        raise InputError(f"The column {column} is empty. Choose the one with the texts (--text).")
    if empty := int((~has_text).sum()):
        reading.notes.append(f"Skipped {counted(empty, 'row')} with no text in {column}.")
    reading.notes.append(f"Encoded the texts in {column} with {encoder.name}.")
    vectors = encode_texts(
        texts[has_text].tolist(), encoder, reading.notes, reading.report, on_disk=on_disk
    )
    return replace(
        contents, vectors=vectors, columns=contents.columns[has_text], encoder=encoder.name
    )


def as_dataset(
    contents: Contents,
    reading: Reading,
    paths: tuple[PathLike, PathLike | None],
    encoder: TextEncoder,
    *,
    on_disk: bool = True,
) -> Dataset:
    """`paths` names the data and its labels. `on_disk` lets encoded texts into the cache."""
    options = asdict(reading.options) | {"labels": paths[1] and str(paths[1])}
    if contents.vectors is None:
        contents = _encoded(contents, reading, encoder, on_disk)
        options |= {"text": reading.text, "encoder": encoder.model, "pooling": encoder.pooling}
    assert contents.vectors is not None
    chosen = {name: value for name, value in options.items() if value}
    return Dataset(
        contents.vectors,
        contents.columns,
        reading.notes,
        Path(paths[0]).name,
        contents.encoder,
        contents.dimension_names,
        Origin(str(paths[0]), chosen, contents.suffix),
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
    progress: Report | None = None,
    default_encoder: str = DEFAULT_MODEL,
) -> Dataset:
    """Read a file in any format of docs/formats.md, or a demo such as "demo:reviews".

    labels: a second file, joined on a shared id column or else by order.
    label_columns: columns that are never part of the vectors.
    vector_columns: names, ranges ("a..z") or wildcards ("dim_*"), in place of the guess.
    text: the column to encode; guessed if the table has no vectors.
    encoder: a model's Hub name or folder. pooling: "mean" or "cls", if not the model's own.
    first, sample: keep only so many rows, from the top or at random.
    part: a file in a zip archive, or a workbook's sheet.
    keep_case: keep classes such as "Male" and "male" apart.
    progress: called with a line of text and the share done.
    default_encoder: used if the file turns out to be text, such as an eraser's `encoder`.
    """
    options = ReadOptions(
        _names(label_columns), _names(vector_columns), text, first, part, keep_case, sample
    )
    if str(data).startswith(PREFIX):
        if labels is not None:
            raise InputError(f"{data} has labels of its own. Leave the labels file out.")
        given = asdict(options) | {"encoder": encoder and str(encoder), "pooling": pooling}
        given = {name: value for name, value in given.items() if value and name != "label_columns"}
        return load_demo(str(data), given, progress or silent)
    usual = TextEncoder.named(default_encoder)
    chosen = TextEncoder(
        str(encoder or usual.model), pooling or (None if encoder else usual.pooling)
    )
    reading = Reading(options, progress or silent)
    with opened(data, labels) as sources:
        contents = read(*sources, reading)
    if contents.vectors is not None and (encoder or pooling):
        raise InputError(
            f"{Path(data).name} has vectors already. To encode one of its columns instead, name "
            "it (--text); otherwise leave the encoder and pooling out."
        )
    return as_dataset(contents, reading, (data, labels), chosen)
