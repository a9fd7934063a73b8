"""NPY and NPZ. Headers are checked before any array is loaded, and nothing is unpickled."""

import io
import math
import tokenize
import warnings
import zipfile
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np
import pandas as pd
from numpy.lib import format as npy

from erasure.dataset import Dataset
from erasure.errors import InputError, quoted
from erasure.io.formats.named_arrays import (
    ONLY_ARRAY,
    Arrays,
    Entry,
    arrays_format,
    arrays_to_write,
    encoder_entry,
)
from erasure.io.formats.packed import open_zip
from erasure.io.formats.refusals import BFLOAT16
from erasure.io.source import Source, as_damage
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_values

_HEADER_ERRORS = (ValueError, EOFError, TypeError, SyntaxError, OverflowError, tokenize.TokenError)
_PICKLED = "holds pickled Python objects, which can run code and are never loaded"


def read_header(file: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    """The shape, whether it is stored by columns, and the type."""
    with _parsing(name):
        old = npy.read_magic(file) == (1, 0)
        return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)


def cut_short(name: str, declared: int, size: int) -> InputError:
    return InputError(
        f"{name} is cut short: its header promises {declared:,} bytes, and it has {size:,}. Save "
        "or copy it again."
    )


def _entry(open_file: Callable[[], IO[bytes]], size: int, name: str, remedy: str) -> Entry:
    file = open_file()
    shape, by_columns, dtype = read_header(file, name)
    if dtype.hasobject:
        raise InputError(f"{name} {_PICKLED}. If you trust it, convert it in Python: {remedy}")
    if dtype.names:
        raise InputError(
            f"{name} is a structured array. Save it as a table: "
            "pandas.DataFrame(array).to_parquet('data.parquet')"
        )
    if dtype.kind == "V" and dtype.itemsize == 2:
        raise InputError(f"{name} holds raw pairs of bytes. If they are bfloat16, save {BFLOAT16}.")
    declared = math.prod(shape) * max(dtype.itemsize, 1)

    def load() -> Array:
        check_values(math.prod(shape[:1]), 1)
        check_bytes(name, declared, MAX_ARRAY_BYTES)
        if not 0 <= declared <= size - file.tell():
            raise cut_short(name, declared, size)
        if isinstance(file, io.BytesIO) and dtype.itemsize:  # an upload is not held twice
            flat = np.frombuffer(file.getvalue(), dtype, math.prod(shape), file.tell())
            return flat.reshape(shape, order="F" if by_columns else "C")
        return npy.read_array(open_file(), allow_pickle=False)

    return Entry(shape, dtype.kind in "biuf", load)


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    # NumPy warns of headers that Python 2 wrote.
    with as_damage(name, *_HEADER_ERRORS), warnings.catch_warnings(action="ignore"):
        yield


@contextmanager
def _open_npy(source: Source) -> Iterator[Arrays]:
    def rewound() -> IO[bytes]:
        source.file.seek(0)
        return source.file

    remedy = f"np.save('plain.npy', np.array(np.load({source.name!r}, allow_pickle=True).tolist()))"
    with _parsing(source.name):
        yield Arrays({ONLY_ARRAY: _entry(rewound, source.size, source.name, remedy)})


@contextmanager
def open_npz(source: Source) -> Iterator[Arrays]:
    remedy = (
        "np.savez('plain.npz', **{k: np.array(v.tolist()) for k, v in "
        f"np.load({source.name!r}, allow_pickle=True).items()}})"
    )
    with _parsing(source.name), open_zip(source) as archive:
        entries = {}
        for member in archive.infolist():
            key = member.filename.removesuffix(".npy")
            name = f"{quoted(key)} in {source.name}"
            entries[key] = _entry(partial(archive.open, member), member.file_size, name, remedy)
        if entries.keys() >= {"data", "format", "shape"} and entries["format"].shape == ():
            raise InputError(
                f"{source.name} is a sparse matrix. Convert it in Python: "
                f"np.save('plain.npy', scipy.sparse.load_npz({source.name!r}).toarray())"
            )
        has_encoder = "encoder" in entries and entries["encoder"].shape == ()
        yield Arrays(entries, str(entries.pop("encoder").load()) if has_encoder else "")


def _is_npz(source: Source) -> bool:
    return bool(source.zip_names) and all(name.endswith(".npy") for name in source.zip_names)


NPY = arrays_format(("npy",), lambda source: source.head.startswith(b"\x93NUMPY"), _open_npy)
NPZ = arrays_format(("npz",), _is_npz, open_npz)


def write_npy(data: Dataset, file: IO[bytes]) -> None:
    npy.write_array(file, data.vectors)


def add_to_npz(
    archive: zipfile.ZipFile, columns: pd.DataFrame, encoder: str, **more: Array
) -> None:
    # numpy.savez would take a column called "file" for its own argument.
    for name, values in (arrays_to_write(columns, **more) | encoder_entry(encoder)).items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            npy.write_array(member, np.asarray(values), allow_pickle=False)


def write_npz(data: Dataset, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        add_to_npz(archive, data.columns, data.encoder, vectors=data.vectors)
