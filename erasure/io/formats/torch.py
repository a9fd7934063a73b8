"""Read and write PyTorch files. They are loaded with `weights_only`, which runs no code in them."""

import io
import pickle
import threading
from collections.abc import Callable, Iterator, Mapping
from copy import copy
from typing import IO, Any

import numpy as np

from erasure.dataset import Dataset
from erasure.errors import InputError, quoted
from erasure.io.arrays.arrays import ONLY_ARRAY, Arrays, Entry
from erasure.io.arrays.writing import arrays_to_write, encoder_entry
from erasure.io.formats.format import Format
from erasure.io.formats.packed import open_zip
from erasure.io.formats.pickled_arrays import STAND_INS, without_stand_ins
from erasure.io.source import Source, wrap_parse_errors
from erasure.utils.arrays import Array, is_tensor, tensor_to_numpy
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, check_values
from erasure.utils.quiet import without_warnings

_MAX_DEPTH = 4
_safe_globals_lock = threading.Lock()  # torch has one list of allowed classes for the whole process


def _is_array(value: Any) -> bool:
    return isinstance(value, np.ndarray) or is_tensor(value)


def _are_rows(values: list[Any]) -> bool:
    """Return True if the values are vectors or single numbers of one shape, saved one by one."""
    if not values or not all(map(_is_array, values)):
        return False
    return len({value.shape for value in values}) == 1 and values[0].squeeze().ndim <= 1


def _by_field(batches: Any) -> dict[Any, list[Any]] | None:
    """Turn a data loader's list of dictionaries or tuples into one list for each field.

    Return None if the list does not look like batches that all have the same fields.
    """
    if not isinstance(batches, list) or len(batches) < 2:
        return None
    if not all(isinstance(batch, dict | tuple) for batch in batches):
        return None
    records = [batch if isinstance(batch, dict) else dict(enumerate(batch)) for batch in batches]
    if len({tuple(record) for record in records}) > 1 or not any(
        map(_is_array, records[0].values())
    ):
        return None
    return {field: [record[field] for record in records] for field in records[0]}


class _Contents:
    """A finder of the arrays inside a saved object.

    `parts` maps each array's name to the saved objects that it was assembled from.
    """

    def __init__(self, source: Source) -> None:
        self._source = source
        self.parts: dict[str, list[Any]] = {}

    def _joined(self, key: str, parts: list[Any], shape: tuple[int, ...]) -> tuple[str, Entry]:
        """Return the key and an entry that concatenates the parts into an array of this shape."""

        def load() -> Array:
            # Check the size first. A view with a stride of 0 is tiny in the file, but can be huge.
            size = sum(int(np.prod(part.shape)) * part.itemsize for part in parts)
            check_unpacked(self._source.name, self._source.stored.size, size)
            arrays = [tensor_to_numpy(p.to_dense()) if is_tensor(p) else p for p in parts]
            flat = arrays[0] if len(arrays) == 1 else np.concatenate([a.ravel() for a in arrays])
            return flat.reshape(shape)

        self.parts[key], stored_type = parts, str(parts[0].dtype).removeprefix("torch.")
        is_numeric = is_tensor(parts[0]) or parts[0].dtype.kind in "biuf"
        return key, Entry(
            shape, is_numeric, load, number_type=stored_type if "float16" in stored_type else None
        )

    def _of_batches(self, batches: dict[Any, list[Any]], key: str) -> Iterator[tuple[str, Entry]]:
        """Yield an entry for each field of a data loader's batches, with the batches joined."""
        holds_rows = any(_is_array(parts[0]) and parts[0].ndim > 1 for parts in batches.values())
        for field, parts in batches.items():
            name = f"{key}.{field}" if key else str(field)
            are_arrays = all(_is_array(part) and part.ndim for part in parts)
            if holds_rows and are_arrays and len({part.shape[1:] for part in parts}) == 1:
                yield self._joined(name, parts, (sum(map(len, parts)), *parts[0].shape[1:]))
            elif holds_rows and all(isinstance(part, list | tuple) for part in parts):
                yield name, Entry.of_list([value for part in parts for value in part])
            else:
                yield from self.entries(parts, name, _MAX_DEPTH)

    def entries(self, value: Any, key: str, depth: int = 0) -> Iterator[tuple[str, Entry]]:
        """Yield the name and the entry of each array inside `value`, whose own name is `key`."""
        is_list = isinstance(value, list | tuple)
        if _is_array(value):
            yield self._joined(key, [value], tuple(value.shape))
        elif is_list and _are_rows(list(value)):
            check_values(len(value), 1)
            yield self._joined(key, list(value), (len(value), *value[0].squeeze().shape))
        elif batches := _by_field(value):
            yield from self._of_batches(batches, key)
        elif is_list and not any(map(_is_array, value)):
            if value and all(isinstance(row, list) for row in value):
                size = 8 * sum(map(len, value))
                check_unpacked(self._source.name, self._source.stored.size, size)
                self.parts[key] = list(value)
            yield key, Entry.of_list(list(value))
        elif (is_list or isinstance(value, dict)) and depth < _MAX_DEPTH:
            for name, item in enumerate(value) if is_list else value.items():
                if depth == 0 or _is_array(item) or len(value) < 100:
                    yield from self.entries(item, f"{key}.{name}" if key else str(name), depth + 1)


def _mapped(value: Any, change: Callable[[Any], Any]) -> Any:
    """Copy nested dictionaries, lists and tuples, with `change` applied to everything in them."""
    changed = change(value)
    if changed is not value:
        return changed
    if isinstance(value, dict):
        inner = copy(value)
        for key, item in value.items():
            inner[key] = _mapped(item, change)
        return inner
    if type(value) in (list, tuple):
        return type(value)(_mapped(item, change) for item in value)
    return value


def _load(source: Source) -> Any:
    """Load the saved object without running any code, and check that it is not too large."""
    import torch

    source.file.seek(0)
    try:
        with (
            _safe_globals_lock,
            torch.serialization.safe_globals(STAND_INS),
            without_warnings(),
        ):
            saved = torch.load(source.file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{source.name} holds pickled Python objects other than tensors, arrays, lists and "
            "dictionaries. Those can run code and are never loaded. If you trust it, convert it "
            f"in Python: np.savez('plain.npz', **torch.load({source.name!r}, weights_only=False))"
        ) from error
    # A pickle can refer to one list many times over, and so be far larger than its file.
    visited = 0

    def unwrapped(value: Any) -> Any:
        nonlocal visited
        visited += 1
        if visited % 100_000 == 0:
            check_unpacked(source.name, source.stored.size, 64 * visited)
        return without_stand_ins(value)

    return _mapped(saved, unwrapped)


def _like(old: Any, values: Array) -> Any:
    """Convert the values to the type and the shape of `old`, which is a list, array or tensor."""
    import torch

    if isinstance(old, list):
        return values.tolist()
    values = values.reshape(old.shape)
    if not is_tensor(old):
        return values.copy()
    tensor = torch.tensor(values)
    return tensor.to(old.dtype) if old.is_floating_point() else tensor


def _save(value: Any, file: IO[bytes]) -> None:
    import torch

    # Save to memory first, because torch reports a full disk as an unclear RuntimeError.
    buffer = io.BytesIO()
    torch.save(value, buffer)
    file.write(buffer.getbuffer())


def _read(source: Source) -> Arrays:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    with open_zip(source):
        pass  # opening checks the unpacked size
    contents, encoder, notes = _Contents(source), "", []
    # A damaged pickle can make torch raise any kind of exception.
    with wrap_parse_errors(source.name, Exception):
        saved = named = _load(source)
        if isinstance(saved, dict):
            if isinstance(saved.get("encoder"), str):
                encoder = saved["encoder"]
                named = {k: v for k, v in saved.items() if k != "encoder"}
            rows = list(named.values())
            if len(rows) > 2 and _are_rows(rows) and "float" in str(rows[0].dtype):
                notes.append(f"Read each key, such as {quoted(next(iter(named)))}, as one row.")
                named = {"key": [str(key) for key in named], "vectors": rows}
        entries = dict(contents.entries(named, ONLY_ARRAY))

    def rewrite(arrays: Mapping[str, Array], file: IO[bytes]) -> None:
        replacements = {}
        for key, array in arrays.items():
            parts = contents.parts[key]
            ends = np.cumsum(
                [int(np.prod(np.shape(p) if isinstance(p, list) else p.shape)) for p in parts]
            )
            for old, values in zip(parts, np.split(array.ravel(), ends[:-1]), strict=True):
                replacements[id(old)] = _like(old, values)
        _save(_mapped(saved, lambda value: replacements.get(id(value), value)), file)

    return Arrays(source.name, entries, (".pt", ".pth"), rewrite, encoder, notes)


def _matches(source: Source) -> bool:
    return any(name.endswith("/data.pkl") for name in source.zip_names)


TORCH = Format(("pt", "pth"), _matches, _read)


def write_torch(data: Dataset, file: IO[bytes]) -> None:
    import torch

    saved: dict[str, Any] = {
        name: values if isinstance(values, list) else torch.tensor(values)
        for name, values in arrays_to_write(data, vectors=data.vectors).items()
    }
    _save(saved | encoder_entry(data.encoder), file)
