"""Safetensors, read directly: the library's NumPy side knows no bfloat16 and no open files."""

import json
import math
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np

from erasure.dataset import Dataset
from erasure.eraser.file import FORMAT
from erasure.errors import InputError, quoted
from erasure.io.formats.named_arrays import (
    Arrays,
    Entry,
    arrays_format,
    arrays_to_write,
    encoder_entry,
)
from erasure.io.source import Source, as_damage
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_ARRAY_BYTES, MAX_TEXT_BYTES, check_bytes

_TYPES = {"BOOL": "?", "BF16": "<u2"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind in "fiu"
    for size in (1, 2, 4, 8)
    if (kind, size) != ("f", 1)
}


def _entry(source: Source, key: str, spec: dict[str, Any], data_start: int) -> Entry:
    shape, (start, end) = tuple(map(int, spec["shape"])), spec["data_offsets"]

    def load() -> Array:
        if spec["dtype"] not in _TYPES:
            raise InputError(
                f"{quoted(key)} in {source.name} has the type {quoted(spec['dtype'])}. Save it "
                "with .float()."
            )
        dtype = np.dtype(_TYPES[spec["dtype"]])
        if end - start != math.prod(shape) * dtype.itemsize or start < 0:
            raise ValueError(f"the size of {quoted(key)} does not fit its shape")
        if data_start + end > source.size:
            raise ValueError(f"its header promises {data_start + end:,} bytes")
        source.file.seek(data_start + start)
        array = np.frombuffer(source.file.read(end - start), dtype).reshape(shape)
        # A bfloat16 is the upper half of a float32.
        return (array.astype("<u4") << 16).view("<f4") if spec["dtype"] == "BF16" else array

    return Entry(shape, True, load)


def _listed_labels(metadata: dict[str, Any]) -> Iterator[tuple[str, Entry]]:
    """Safetensors holds no strings, so text labels travel as JSON lists in its metadata."""
    for key, text in metadata.items():
        with suppress(ValueError, TypeError):
            if isinstance(values := json.loads(text), list):
                yield key, Entry.of_list(values)


@contextmanager
def _open(source: Source) -> Iterator[Arrays]:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    length = int.from_bytes(source.head[:8], "little")
    errors = (ValueError, KeyError, TypeError, AttributeError, OverflowError, RecursionError)
    with as_damage(source.name, *errors):
        if length > min(source.size, MAX_TEXT_BYTES):
            raise ValueError(f"its header promises {length:,} bytes")
        source.file.seek(8)
        header = json.loads(source.file.read(length))
        metadata = header.pop("__metadata__", None) or {}
        if header.keys() == {"left", "right", "mean"} and FORMAT in str(metadata):
            raise InputError(
                f"{source.name} is an eraser, not data. Open data first, then load the eraser on "
                "the Export page or with --eraser."
            )
        entries = {key: _entry(source, key, spec, 8 + length) for key, spec in header.items()}
        yield Arrays(dict(_listed_labels(metadata)) | entries, str(metadata.get("encoder", "")))


SAFETENSORS = arrays_format(("safetensors",), lambda s: s.head[5:10] == b'\0\0\0{"', _open)


def write_safetensors(data: Dataset, file: IO[bytes]) -> None:
    from safetensors.numpy import save

    named = arrays_to_write(data.columns, vectors=data.vectors)
    texts = {name: json.dumps(values) for name, values in named.items() if isinstance(values, list)}
    tensors = {name: np.ascontiguousarray(v) for name, v in named.items() if name not in texts}
    file.write(save(tensors, (texts | encoder_entry(data.encoder)) or None))
