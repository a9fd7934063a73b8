"""Word vectors in GloVe's and word2vec's formats. They hold one word a row, and no labels."""

import re
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.arrays import row_chunks
from erasure.dataset import Dataset, row_captions
from erasure.errors import InputError, quoted

# What would run into the numbers, or be trimmed away.
_NOT_IN_TEXT = re.compile(r"\A\Z|[\n\r]|\A[ \t\ufeff]|[ \t]\Z|[ \t][-+.\deE]*[.eE][-+.\deE]*\d\Z")
_NOT_IN_BINARY = re.compile(r"\A\Z|[ \n]")


def _words(data: Dataset, unfit: re.Pattern[str]) -> list[str]:
    column = data.columns["word"] if "word" in data.columns else row_captions(data)
    if column is None:
        raise InputError("The data has no column of words to write. Choose NPZ, CSV or Parquet.")
    words = column.astype("str").fillna("").tolist()
    for word in filter(unfit.search, words):
        raise InputError(
            f"This format cannot hold {quoted(word)} as a word. Choose NPZ, CSV or Parquet."
        )
    return words


def _counts(data: Dataset) -> bytes:
    return b"%d %d\n" % data.vectors.shape


def write_glove(data: Dataset, file: IO[bytes]) -> None:
    words, width = _words(data, _NOT_IN_TEXT), data.vectors.shape[1]
    for rows in row_chunks(*data.vectors.shape):
        numbers = pa.array(data.vectors[rows].astype(np.float32).ravel()).cast(pa.string())
        ends = np.arange(0, len(numbers) + 1, width, dtype=np.int32)
        lines = pc.binary_join(pa.ListArray.from_arrays(ends, numbers), " ").to_pylist()
        file.write("".join(f"{w} {n}\n" for w, n in zip(words[rows], lines, strict=True)).encode())


def write_word2vec_text(data: Dataset, file: IO[bytes]) -> None:
    file.write(_counts(data))
    write_glove(data, file)


def write_word2vec_binary(data: Dataset, file: IO[bytes]) -> None:
    file.write(_counts(data))
    for word, vector in zip(_words(data, _NOT_IN_BINARY), data.vectors, strict=True):
        file.write(word.encode() + b" " + vector.astype("<f4").tobytes() + b"\n")
