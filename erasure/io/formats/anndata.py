"""Read and write AnnData's .h5ad files with h5py.

As in scanpy, the vectors are in `obsm["X_pca"]` by default, and the erased vectors are added to
`obsm` under a new name.
"""

import io
from collections.abc import Mapping
from functools import partial
from typing import IO, Any

import numpy as np
import pyarrow as pa

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.arrays.arrays import Arrays, Entry
from erasure.io.arrays.writing import arrays_to_write
from erasure.io.formats.format import Format
from erasure.io.formats.hdf5 import (
    HDF5_ERRORS,
    attribute,
    dataset_name,
    is_group,
    is_hdf5,
    matrix_entry,
    members,
    open_hdf5,
    read_array,
)
from erasure.io.source import Source, wrap_parse_errors
from erasure.utils.arrays import Array
from erasure.utils.names import free_name

_ERASED = "_erased"
_USUAL_VECTOR_KEYS = (f"X_pca{_ERASED}", f"X{_ERASED}", "X_pca", "X")


def _cells(node: Any, categories: Any, source: Source) -> pa.Array:
    """Read a column of `obs`. Files from before anndata 0.8 store its `categories` separately."""
    with wrap_parse_errors(source.name, *HDF5_ERRORS, pa.ArrowException):
        parts = members(node) if is_group(node) else {}
        if categories is not None:
            parts = {"codes": node, "categories": categories}
        if "codes" in parts:
            codes = read_array(parts["codes"], source)
            return _cells(parts["categories"], None, source).take(pa.array(codes, mask=codes < 0))
        if parts:
            is_missing = read_array(parts["mask"], source).astype(bool)
            return pa.array(read_array(parts["values"], source), mask=is_missing)
        return pa.array(read_array(node, source))


def _obs_entries(obs: Any, source: Source) -> dict[str, Entry]:
    """Return an entry for each column of the `obs` table, and for its index if that has names."""
    nodes, index = members(obs), attribute(obs, "_index")
    old_categories = members(nodes["__categories"]) if "__categories" in nodes else {}
    column_order = (
        name.decode() if isinstance(name, bytes) else name for name in obs.attrs["column-order"]
    )
    entries = {}
    for name in [index, *column_order]:
        node = nodes[name]
        values = (
            next(node[part] for part in ("codes", "values") if part in members(node))
            if is_group(node)
            else node
        )
        cells = partial(_cells, node, old_categories.get(name), source)
        key = free_name("obs_id", nodes) if name == "_index" else name
        if name == "_index" and cells().to_pylist() == [str(row) for row in range(len(values))]:
            continue  # the index holds only row numbers
        entries[key] = Entry(values.shape, False, partial(read_array, values, source), cells)
    return entries


def _set_encoding(node: Any, encoding: str, version: str) -> None:
    """Set the attributes that tell anndata how an HDF5 node is encoded."""
    node.attrs.update({"encoding-type": encoding, "encoding-version": version})


def _erased_key(key: str) -> str:
    """Name the erased vectors. A second erasure replaces the first, which readers would prefer."""
    return key.removeprefix("layers/").removesuffix(_ERASED) + _ERASED


def _add_to_obsm(stored: Any, key: str, vectors: Array) -> None:
    if "obsm" not in stored:
        _set_encoding(stored.create_group("obsm"), "dict", "0.1.0")
    obsm = members(stored)["obsm"]
    if key in obsm:
        del obsm[key]
    _set_encoding(obsm.create_dataset(key, data=vectors), "array", "0.2.0")


def _read(source: Source) -> Arrays:
    import h5py

    with wrap_parse_errors(source.name, *HDF5_ERRORS, StopIteration):
        top = members(open_hdf5(source))
        if not is_group(top["obs"]):
            raise InputError(
                f"{source.name} is from anndata 0.6 or earlier. Save it again in Python: "
                f"anndata.read_h5ad({source.name!r}).write_h5ad('new.h5ad')"
            )
        nodes = members(top["obsm"]) if "obsm" in top else {}
        if "X" in top:
            nodes["X"] = top["X"]
        for name, node in (members(top["layers"]) if "layers" in top else {}).items():
            nodes[f"layers/{name}"] = node
        candidates = {name: matrix_entry(node, source) for name, node in nodes.items()}
        entries = {name: entry for name, entry in candidates.items() if entry and entry.is_matrix}
        usual = next((key for key in (*_USUAL_VECTOR_KEYS, *entries) if key in entries), None)
        for name, entry in _obs_entries(top["obs"], source).items():
            entries[free_name(name, entries)] = entry

    def rewrite(arrays: Mapping[str, Array], file: IO[bytes]) -> None:
        buffer = io.BytesIO(source.read_bytes())
        with h5py.File(buffer, "r+") as stored:
            for key, vectors in arrays.items():
                _add_to_obsm(stored, _erased_key(key), vectors)
        file.write(buffer.getbuffer())

    return Arrays(source.name, entries, (".h5ad",), rewrite, usual=usual, keeps_vectors=True)


def _matches(source: Source) -> bool:
    if not is_hdf5(source):
        return False
    with wrap_parse_errors(source.name, *HDF5_ERRORS):
        stored = open_hdf5(source)
        return attribute(stored, "encoding-type") == "anndata" or {"obs", "var"} <= set(stored)


ANNDATA = Format(("h5ad",), _matches, _read)


def _add_table(
    stored: Any, name: str, columns: Mapping[str, Array | list[str]], index: list[str]
) -> None:
    """Write the columns into the file as an AnnData data frame, such as `obs`."""
    import h5py

    group = stored.create_group(name)
    _set_encoding(group, "dataframe", "0.2.0")
    names = []
    for column, values in [("_index", index), *columns.items()]:
        is_text = isinstance(values, list)
        names.append(dataset_name(column, group))
        dataset = group.create_dataset(
            names[-1], data=np.array(values, h5py.string_dtype() if is_text else None)
        )
        _set_encoding(dataset, "string-array" if is_text else "array", "0.2.0")
    group.attrs["_index"] = "_index"
    group.attrs["column-order"] = np.array(names[1:], h5py.string_dtype())


def write_anndata(data: Dataset, file: IO[bytes]) -> None:
    """Write a new file that has the columns as `obs`, and the vectors in `obsm`."""
    import h5py

    columns = arrays_to_write(data)
    index = [str(row) for row in range(len(data.vectors))]
    key = "X"
    if data.origin.suffix == ".h5ad" and data.origin.original:  # some rows of an AnnData file
        index = [str(name) for name in columns.pop("obs_id", index)]
        key = data.origin.original.vectors_name.removeprefix("layers/") or key
    buffer = io.BytesIO()
    with h5py.File(buffer, "w") as stored:
        _set_encoding(stored, "anndata", "0.1.0")
        _add_table(stored, "obs", columns, index)
        _add_table(stored, "var", {}, [])
        _add_to_obsm(stored, _erased_key(key), data.vectors)
    file.write(buffer.getbuffer())
