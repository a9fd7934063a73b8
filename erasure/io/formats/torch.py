"""Files of torch.save, opened with `weights_only`, which runs no code from them."""

import pickle
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO, Any

import numpy as np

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
from erasure.io.source import Source, as_damage
from erasure.utils.arrays import Array, is_tensor, tensor_to_numpy
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, check_values

_DEEPEST = 4


def _stacked(tensors: list[Any], shape: tuple[int, ...], source: Source) -> Entry:
    def load() -> Array:
        # A view with a stride of 0 is tiny in the file, whatever its shape.
        size = sum(tensor.numel() * tensor.element_size() for tensor in tensors)
        check_unpacked(source.name, source.stored.size, size)
        arrays = [tensor_to_numpy(tensor.to_dense()) for tensor in tensors]
        return (arrays[0] if len(arrays) == 1 else np.stack(arrays)).reshape(shape)

    return Entry(shape, True, load)


def _are_rows(values: list[Any]) -> bool:
    """Vectors, or single numbers, that were saved one by one."""
    if not values or not all(map(is_tensor, values)):
        return False
    shapes = {value.shape for value in values}
    return len(shapes) == 1 and values[0].squeeze().ndim <= 1


def _entries(value: Any, key: str, source: Source, depth: int = 0) -> Iterator[tuple[str, Entry]]:
    if is_tensor(value):
        yield key, _stacked([value], tuple(value.shape), source)
    elif isinstance(value, list | tuple) and _are_rows(list(value)):
        check_values(len(value), 1)
        yield key, _stacked(list(value), (len(value), *value[0].squeeze().shape), source)
    elif isinstance(value, list | tuple) and not any(map(is_tensor, value)):
        if value and all(isinstance(row, list) for row in value):
            check_unpacked(source.name, source.stored.size, 8 * sum(map(len, value)))
        yield key, Entry.of_list(list(value))
    elif isinstance(value, dict | list | tuple) and depth < _DEEPEST:
        items = value.items() if isinstance(value, dict) else enumerate(value)
        for name, item in items:
            if depth == 0 or is_tensor(item) or len(value) < 100:
                yield from _entries(item, f"{key}.{name}" if key else str(name), source, depth + 1)


def _load(source: Source) -> Any:
    import torch

    source.file.seek(0)
    try:
        with warnings.catch_warnings(action="ignore"):
            return torch.load(source.file, map_location="cpu", weights_only=True)
    except pickle.UnpicklingError as error:
        raise InputError(
            f"{source.name} holds pickled Python objects other than tensors, lists and "
            "dictionaries. Those can run code and are never loaded. If you trust it, convert it "
            f"in Python: np.savez('plain.npz', **torch.load({source.name!r}, weights_only=False))"
        ) from error


@contextmanager
def _open(source: Source) -> Iterator[Arrays]:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    with open_zip(source):
        pass  # opening checks the unpacked size
    with as_damage(source.name, Exception):  # torch raises whatever a damaged pickle leads to
        saved, encoder, notes = _load(source), "", []
        if isinstance(saved, dict):
            if isinstance(saved.get("encoder"), str):
                encoder = saved.pop("encoder")
            rows = list(saved.values())
            if len(rows) > 2 and _are_rows(rows) and rows[0].is_floating_point():
                notes.append(f"Read each key, such as {quoted(next(iter(saved)))}, as one row.")
                saved = {"key": [str(key) for key in saved], "vectors": rows}
        yield Arrays(dict(_entries(saved, ONLY_ARRAY, source)), encoder, notes)


def _matches(source: Source) -> bool:
    return any(name.endswith("/data.pkl") for name in source.zip_names)


TORCH = arrays_format(("pt", "pth"), _matches, _open)


def write_torch(data: Dataset, file: IO[bytes]) -> None:
    import torch

    saved: dict[str, Any] = {
        name: values if isinstance(values, list) else torch.tensor(values)
        for name, values in arrays_to_write(data.columns, vectors=data.vectors).items()
    }
    torch.save(saved | encoder_entry(data.encoder), file)
