"""Read and write HDF5 files of named arrays. Links to other files are never followed."""

import io
import math
from collections.abc import Iterator, Mapping
from functools import partial
from typing import IO, Any

import numpy as np

from erasure.dataset import Dataset
from erasure.errors import InputError, quoted
from erasure.io.arrays.arrays import Arrays, Entry
from erasure.io.arrays.sparse import sparse_entry
from erasure.io.arrays.writing import arrays_to_write, encoder_entry
from erasure.io.formats.format import Format
from erasure.io.source import Source, wrap_parse_errors
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, check_values
from erasure.utils.names import free_name

HDF5_ERRORS = (OSError, KeyError, ValueError, TypeError, RuntimeError, IndexError, AttributeError)
_MAX_DEPTH = 8


def open_hdf5(source: Source) -> Any:
    import h5py

    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    with wrap_parse_errors(source.name, *HDF5_ERRORS):
        return h5py.File(source.file, "r")


def members(group: Any) -> dict[str, Any]:
    """Return a group's members by name. Links are skipped, because they could open any file."""
    import h5py

    held = (name for name in group if isinstance(group.get(name, getlink=True), h5py.HardLink))
    return {name: group[name] for name in held}


def is_group(node: Any) -> bool:
    return hasattr(node, "keys")


def attribute(node: Any, name: str) -> str:
    """Return a node's attribute as text, or an empty string if the node does not have it."""
    value = node.attrs.get(name, "")
    return value.decode(errors="replace") if isinstance(value, bytes) else str(value)


def read_array(dataset: Any, source: Source) -> Array:
    """Load an HDF5 dataset, after checking its size and that its values are inside this file."""
    import h5py

    with wrap_parse_errors(source.name, *HDF5_ERRORS):
        if dataset.is_virtual or dataset.external:
            raise InputError(
                f"{quoted(dataset.name)} in {source.name} keeps its values in other files, which "
                "are never opened. Copy the values into this file."
            )
        check_values(math.prod(dataset.shape[:1]), 1)
        check_unpacked(
            source.name, source.stored.size, math.prod(dataset.shape) * dataset.dtype.itemsize
        )
        is_text = h5py.check_string_dtype(dataset.dtype)
        return np.asarray((dataset.asstr("utf-8", "replace") if is_text else dataset)[()])


def matrix_entry(node: Any, source: Source) -> Entry | None:
    """Return an entry for a dataset or for a sparse matrix's group, and None for other nodes."""
    if not is_group(node):
        is_plain = getattr(node, "shape", None) is not None and node.dtype.kind in "biufSO"
        load = partial(read_array, node, source)
        return Entry(node.shape, node.dtype.kind in "biuf", load) if is_plain else None
    layout = attribute(node, "encoding-type").removesuffix("_matrix")
    layout = attribute(node, "h5sparse_format") or layout
    if layout not in ("csr", "csc"):
        return None
    shape = tuple(map(int, node.attrs.get("shape", node.attrs.get("h5sparse_shape"))))
    return sparse_entry(
        layout, shape, lambda part: read_array(members(node)[part], source), source.name
    )


def _entries(
    group: Any, source: Source, seen: set[Any], prefix: str = ""
) -> Iterator[tuple[str, Entry]]:
    """Yield the path and the entry of each array in a group and in its subgroups."""
    for name, node in members(group).items():
        if entry := matrix_entry(node, source):
            yield prefix + name, entry
        elif is_group(node) and node not in seen and prefix.count("/") < _MAX_DEPTH:
            seen.add(node)
            yield from _entries(node, source, seen, f"{prefix}{name}/")


def _copy(old: Any, new: Any, arrays: Mapping[str, Array]) -> None:
    """Copy the node `old` into `new`, and replace the datasets that are named in `arrays`.

    A new file is needed because a file that is changed in place can keep its old bytes.
    """
    import h5py

    for name in old.attrs:
        new.attrs.create(name, old.attrs[name], dtype=old.attrs.get_id(name).dtype)
    for name in old if is_group(old) else ():
        path, link = f"{old.name}/{name}".lstrip("/"), old.get(name, getlink=True)
        if not isinstance(link, h5py.HardLink):
            new[name] = link
        elif path in arrays and is_group(old[name]):  # a sparse matrix, which is now dense
            new[name] = arrays[path]
        elif path in arrays:
            compression = {
                key: getattr(old[name], key) for key in ("compression", "compression_opts")
            }
            _copy(old[name], new.create_dataset(name, data=arrays[path], **compression), arrays)
        elif any(key.startswith(f"{path}/") for key in arrays):
            _copy(old[name], new.create_group(name), arrays)
        else:
            old.copy(name, new)


def _read(source: Source) -> Arrays:
    import h5py

    stored, notes = open_hdf5(source), []
    with wrap_parse_errors(source.name, *HDF5_ERRORS):
        if any("pandas_type" in node.attrs for node in members(stored).values()):
            raise InputError(
                f"{source.name} is a pandas store, which may hold pickled objects. If you trust "
                f"it, convert it in Python: pandas.read_hdf({source.name!r})"
                ".to_parquet('data.parquet')"
            )
        entries, encoder = dict(_entries(stored, source, set())), attribute(stored, "encoder")
    shapes = [entry.shape for entry in entries.values()]
    may_be_one_array_per_row = len(shapes) > 2 and len(set(shapes)) == 1 and len(shapes[0]) == 1
    if may_be_one_array_per_row and all(stored[key].dtype.kind == "f" for key in entries):
        notes.append(f"Read each array, such as {quoted(next(iter(entries)))}, as one row.")
        rows = entries
        vectors = Entry(
            (len(rows), *shapes[0]),
            True,
            lambda: np.stack([row.load() for row in rows.values()]),
            unjoin=lambda array: dict(zip(rows, array, strict=True)),
        )
        entries = {"key": Entry.of_list(list(rows)), "vectors": vectors}

    def rewrite(arrays: Mapping[str, Array], file: IO[bytes]) -> None:
        buffer = io.BytesIO()
        with h5py.File(buffer, "w") as new:
            _copy(stored, new, arrays)
        file.write(buffer.getbuffer())

    return Arrays(source.name, entries, (".h5", ".hdf5"), rewrite, encoder, notes)


def is_hdf5(source: Source) -> bool:
    return source.head.startswith(b"\x89HDF\r\n\x1a\n")


HDF5 = Format(("h5", "hdf5"), is_hdf5, _read)


def dataset_name(name: str, taken: Any) -> str:
    """Return a valid dataset name that is not in `taken`.

    Slashes are replaced, because HDF5 would treat the text before a slash as a group.
    """
    return free_name(name.replace("/", "_").replace("\0", "_"), {*taken, ".", ""})


def write_hdf5(data: Dataset, file: IO[bytes]) -> None:
    import h5py

    buffer = io.BytesIO()
    with h5py.File(buffer, "w", track_order=True) as new:
        new.attrs.update(encoder_entry(data.encoder))
        for name, values in arrays_to_write(data, vectors=data.vectors).items():
            kind = h5py.string_dtype() if isinstance(values, list) else None
            new.create_dataset(dataset_name(name, new), data=values, dtype=kind)
    file.write(buffer.getbuffer())
