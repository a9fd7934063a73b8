"""Read and write NPY and NPZ files. Headers are checked first, and nothing is unpickled."""

import io
import math
import re
import shutil
import tokenize
import zipfile
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from functools import partial
from typing import IO

import numpy as np
from numpy.lib import format as npy

from erasure.dataset import Dataset
from erasure.errors import InputError, counted, listed, quoted
from erasure.io.arrays.arrays import ONLY_ARRAY, Arrays, Entry
from erasure.io.arrays.parts import VECTOR_NAMES
from erasure.io.arrays.sparse import sparse_entry
from erasure.io.arrays.writing import arrays_to_write, encoder_entry
from erasure.io.formats.format import Format
from erasure.io.formats.packed import open_zip
from erasure.io.source import ARCHIVE_ERRORS, Source, wrap_parse_errors
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_values
from erasure.utils.quiet import without_warnings

_HEADER_ERRORS = (ValueError, EOFError, TypeError, SyntaxError, OverflowError, tokenize.TokenError)
_MAGIC = b"\x93NUMPY"
_PICKLED = "holds pickled Python objects, which can run code and are never loaded"


def read_header(file: IO[bytes], name: str) -> tuple[tuple[int, ...], bool, np.dtype]:
    """Return an NPY array's shape, whether it is stored in Fortran order, and its dtype."""
    with _parsing(name):
        old = npy.read_magic(file) == (1, 0)
        return (npy.read_array_header_1_0 if old else npy.read_array_header_2_0)(file)


def cut_short(name: str, declared: int, size: int) -> InputError:
    """Return the error for a file that has fewer bytes than its header declares."""
    return InputError(
        f"{name} is cut short: its header promises {declared:,} bytes, and it has {size:,}. Save "
        "or copy it again."
    )


def _entry(open_file: Callable[[], IO[bytes]], size: int, name: str) -> Entry | None:
    """Return an entry for an NPY array, or None if the array holds pickled objects.

    `open_file` returns the file, positioned at the start of the array.
    """
    file = open_file()
    shape, by_columns, dtype = read_header(file, name)
    if dtype.hasobject:
        return None
    if dtype.names:
        raise InputError(
            f"{name} is a structured array. Save it as a table: "
            "pandas.DataFrame(array).to_parquet('data.parquet')"
        )
    # NumPy saves a type that it does not know, such as JAX's bfloat16, as raw bytes.
    is_raw = dtype.kind == "V" and dtype.itemsize == 2
    start = file.tell()
    declared = math.prod(shape) * max(dtype.itemsize, 1)

    def load() -> Array:
        check_values(math.prod(shape[:1]), 1)
        check_bytes(name, declared, MAX_ARRAY_BYTES)
        if not 0 <= declared <= size - start:
            raise cut_short(name, declared, size)
        with _parsing(name):
            if isinstance(file, io.BytesIO) and dtype.itemsize:  # avoid copying an upload
                flat = np.frombuffer(file.getvalue(), dtype, math.prod(shape), start)
                array = flat.reshape(shape, order="F" if by_columns else "C")
            else:
                array = npy.read_array(open_file(), allow_pickle=False)
        return array.view("<u2") if is_raw else array

    return Entry(shape, is_raw or dtype.kind in "biuf", load)


@contextmanager
def _parsing(name: str) -> Iterator[None]:
    """Turn NumPy's parsing errors into an InputError, and hide its warnings."""
    # NumPy warns of headers that Python 2 wrote.
    with (
        wrap_parse_errors(name, *_HEADER_ERRORS, *ARCHIVE_ERRORS),
        without_warnings(),
    ):
        yield


def _appended_arrays(source: Source) -> Iterator[Entry]:
    """Yield each array in the file. Calling np.save again on an open file adds another."""

    def at(position: int) -> IO[bytes]:
        source.file.seek(position)
        return source.file

    start = 0
    while at(start).read(len(_MAGIC)) == _MAGIC:
        entry = _entry(partial(at, start), source.size, source.name)
        if entry is None:
            raise InputError(
                f"{source.name} {_PICKLED}. If you trust it, convert it in Python: np.save("
                f"'plain.npy', np.array(np.load({source.name!r}, allow_pickle=True).tolist()))"
            )
        yield entry
        shape, _, dtype = read_header(at(start), source.name)
        start = min(source.size, source.file.tell() + max(0, math.prod(shape) * dtype.itemsize))


def _read_npy(source: Source) -> Arrays:
    arrays = list(_appended_arrays(source))
    names = [f"part_{n}" for n in range(len(arrays))] if len(arrays) > 1 else [ONLY_ARRAY]
    entries = dict(zip(names, arrays, strict=True))

    def rewrite(replaced: Mapping[str, Array], file: IO[bytes]) -> None:
        for key, entry in entries.items():
            npy.write_array(file, replaced[key] if key in replaced else entry.load())

    return Arrays(source.name, entries, (".npy",), rewrite)


def _rewrite_npz(archive: zipfile.ZipFile, arrays: Mapping[str, Array], file: IO[bytes]) -> None:
    """Write a copy of an NPZ archive with the named arrays replaced.

    Every other member is copied byte for byte, so a pickled member is never loaded.
    """
    with zipfile.ZipFile(file, "w") as new:
        for member in archive.infolist():
            key, info = member.filename.removesuffix(".npy"), zipfile.ZipInfo(member.filename)
            info.compress_type = member.compress_type
            with new.open(info, "w", force_zip64=True) as target:
                if key in arrays:
                    npy.write_array(target, arrays[key], allow_pickle=False)
                else:
                    shutil.copyfileobj(archive.open(member), target)


def read_npz(source: Source) -> Arrays:
    with open_zip(source):
        pass  # opening checks the unpacked size
    archive, entries, pickled, notes = zipfile.ZipFile(source.file), {}, [], []
    for member in archive.infolist():
        key = member.filename.removesuffix(".npy")
        name = f"{quoted(key)} in {source.name}"
        with _parsing(name):
            entry = _entry(partial(archive.open, member), member.file_size, name)
        if entry is None:
            pickled.append(key)
        else:
            entries[key] = entry
    if pickled:
        problem = (
            f"{listed(pickled)} in {source.name} {_PICKLED}. If you trust the file, convert it in "
            "Python: np.savez('plain.npz', **{k: np.array(v.tolist()) for k, v in "
            f"np.load({source.name!r}, allow_pickle=True).items()}})"
        )
        has_vectors = any(entry.is_matrix and not entry.is_column for entry in entries.values())
        if not has_vectors or any(key.lower() in VECTOR_NAMES for key in pickled):
            raise InputError(problem)
        notes.append(f"Skipped {counted(len(pickled), 'array')}, because {problem}")
    has_encoder = "encoder" in entries and entries["encoder"].shape == ()
    encoder = str(entries.pop("encoder").load()) if has_encoder else ""
    if entries.keys() >= {"data", "shape"} and entries.keys() & {"indptr", "format"}:
        entries = _with_sparse_matrix(entries, source.name)
        return Arrays(source.name, entries, (".npz",), None, encoder, notes)
    return Arrays(source.name, entries, (".npz",), partial(_rewrite_npz, archive), encoder, notes)


def _with_sparse_matrix(entries: dict[str, Entry], name: str) -> dict[str, Entry]:
    """Replace the arrays that scipy.sparse.save_npz writes with one entry called "vectors"."""
    with _parsing(name):
        layout = entries["format"].load().astype(str).item() if "format" in entries else "csr"
        shape = tuple(int(size) for size in entries["shape"].load())
    parts = ("data", "indices", "indptr", "row", "col", "format", "shape", "_is_array")
    matrix = sparse_entry(layout, shape, lambda part: entries[part].load(), name)
    return {key: entry for key, entry in entries.items() if key not in parts} | {"vectors": matrix}


def _is_npz(source: Source) -> bool:
    names = source.zip_names
    is_folder_of_parts = source.suffix != "npz" and all(re.search(r"\d", name) for name in names)
    return bool(names) and all(name.endswith(".npy") for name in names) and not is_folder_of_parts


NPY = Format(("npy",), lambda source: source.head.startswith(_MAGIC), _read_npy)
NPZ = Format(("npz",), _is_npz, read_npz)


def write_npy(data: Dataset, file: IO[bytes]) -> None:
    npy.write_array(file, data.vectors)


def add_to_npz(archive: zipfile.ZipFile, data: Dataset, **arrays: Array) -> None:
    """Write the data's non-vector columns, its encoder's name and any `arrays` into an archive."""
    # numpy.savez would mistake a column called "file" for its own `file` argument.
    for name, values in (arrays_to_write(data, **arrays) | encoder_entry(data.encoder)).items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            npy.write_array(member, np.asarray(values), allow_pickle=False)


def write_npz(data: Dataset, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        add_to_npz(archive, data, vectors=data.vectors)
