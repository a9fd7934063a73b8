"""NPY and NPZ. Headers are checked before any array is loaded, and nothing is unpickled."""

import math
import tokenize
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any, NamedTuple

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from erasure.arrays import Array
from erasure.dataset import Dataset
from erasure.errors import InputError, listed, quoted
from erasure.limits import MAX_ARRAY_BYTES, check_bytes, check_values
from erasure.readers.source import Source

NPY_MAGIC = b"\x93NUMPY"
_VECTOR_NAMES = ("vectors", "embeddings", "features", "x")
_PICKLED = "holds pickled Python objects, which are never loaded"


class _Header(NamedTuple):
    shape: tuple[int, ...]
    dtype: np.dtype[Any]

    @property
    def bytes(self) -> int:
        return math.prod(self.shape) * self.dtype.itemsize

    @property
    def is_matrix(self) -> bool:
        return self.dtype.kind in "biuf" and math.prod(self.shape[1:]) > 1


@contextmanager
def _reading(name: str) -> Iterator[None]:
    try:
        yield
    except InputError:
        raise
    except (
        ValueError,
        EOFError,
        OSError,
        RuntimeError,
        zipfile.BadZipFile,
        zlib.error,
        tokenize.TokenError,
    ) as error:
        raise InputError(
            f"{name} is damaged or cut short ({error}). Save or copy it again."
        ) from error


def _header(file: IO[bytes]) -> _Header:
    old = npy.read_magic(file) == (1, 0)
    shape, _, dtype = (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)
    file.seek(0)
    return _Header(shape, dtype)


def _vectors(file: IO[bytes], name: str, notes: list[str]) -> Array:
    header = _header(file)
    if header.dtype.hasobject:
        raise InputError(f"{name} {_PICKLED}. Save numpy.stack(vectors) instead.")
    check_bytes(name, header.bytes, MAX_ARRAY_BYTES)
    check_values(math.prod(header.shape[:1]), math.prod(header.shape[1:]))
    array = npy.read_array(file, allow_pickle=False)
    if array.ndim > 2 and array.size:
        notes.append(f"Flattened each row's {array.shape[1:]} values into one vector.")
        return array.reshape(len(array), -1)
    return array


def read_npy(source: Source) -> Dataset:
    notes: list[str] = []
    with _reading(source.name):
        return Dataset(_vectors(source.file, source.name, notes), notes=notes, name=source.name)


def _vector_key(name: str, headers: dict[str, _Header], notes: list[str]) -> str:
    matrices = [key for key, header in headers.items() if header.is_matrix]
    for known in _VECTOR_NAMES:
        for key, header in headers.items():
            if key.lower() == known and (header.is_matrix or header.dtype.hasobject):
                return key
    if not matrices:
        raise InputError(
            f"{name} has no rows x dimensions array of numbers (it has "
            f"{listed(list(headers)) or 'nothing'}). Save one with numpy.savez(path, vectors=...)."
        )
    key = max(matrices, key=lambda key: math.prod(headers[key].shape))
    notes.append(f"Took {quoted(key)} as the vectors; name an array 'vectors' to choose.")
    return key


def _column(array: Array) -> pd.Series:
    array = array.ravel()
    if array.dtype.kind == "S":
        array = np.char.decode(array, "utf-8", "replace")
    if array.dtype.kind == "f":
        return pd.Series(array.astype(float))
    if array.dtype.kind in "biu":
        return pd.Series(array.astype(array.dtype.newbyteorder("=")))
    column = pd.Series(array.astype(str))
    return column.mask(column == "")


def read_npz(source: Source) -> Dataset:
    notes: list[str] = []
    with _reading(source.name), zipfile.ZipFile(source.file) as archive:
        keys = [name[:-4] for name in archive.namelist() if name.endswith(".npy")]
        headers = {key: _header(archive.open(f"{key}.npy")) for key in keys}
        check_bytes(source.name, sum(header.bytes for header in headers.values()), MAX_ARRAY_BYTES)
        key = _vector_key(source.name, headers, notes)
        vectors = _vectors(archive.open(f"{key}.npy"), f"{quoted(key)} in {source.name}", notes)
        del headers[key]

        rows, columns, encoder = len(vectors), {}, ""
        for key, header in headers.items():
            if header.dtype.hasobject:
                notes.append(f"Skipped {quoted(key)}: it {_PICKLED}. Save it with .astype(str).")
            elif key == "encoder" and header.shape == ():
                encoder = str(npy.read_array(archive.open(f"{key}.npy")))
            elif header.shape in ((rows,), (rows, 1)):
                columns[key] = _column(npy.read_array(archive.open(f"{key}.npy")))
            else:
                notes.append(
                    f"Skipped {quoted(key)}: its shape is {header.shape}, but there are {rows:,} "
                    "vectors. A column needs one value for each."
                )
    return Dataset(vectors, pd.DataFrame(columns), notes, source.name, encoder)
