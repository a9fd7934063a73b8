"""Safetensors files of vectors and labels."""

import json
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any

import numpy as np
from safetensors import SafetensorError, deserialize
from safetensors.numpy import save

from erasure.dataset import Dataset
from erasure.eraser.file import FORMAT, SCRUBBER_FORMAT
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
from erasure.utils.files import safetensors_header
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes

_TYPES = {"BOOL": "?", "BF16": "<u2"} | {
    f"{kind.upper()}{8 * size}": f"<{kind}{size}"
    for kind in "fiu"
    for size in (1, 2, 4, 8)
    if (kind, size) != ("f", 1)
}


def _entry(name: str, key: str, tensor: dict[str, Any]) -> Entry:
    def load() -> Array:
        if (kind := tensor["dtype"]) not in _TYPES:
            raise InputError(
                f"{quoted(key)} in {name} has the type {quoted(kind)}. Save it with .float()."
            )
        array = np.frombuffer(tensor["data"], _TYPES[kind]).reshape(tensor["shape"])
        # A bfloat16, which NumPy lacks, is the upper half of a float32.
        return (array.astype("<u4") << 16).view("<f4") if kind == "BF16" else array

    return Entry(tuple(tensor["shape"]), True, load)


def _listed_labels(metadata: dict[str, Any]) -> Iterator[tuple[str, Entry]]:
    """Safetensors holds no strings, so text labels travel as JSON lists in its metadata."""
    for key, text in metadata.items():
        with suppress(ValueError, TypeError):
            if isinstance(values := json.loads(text), list):
                yield key, Entry.of_list(values)


@contextmanager
def _open(source: Source) -> Iterator[Arrays]:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    errors = (SafetensorError, ValueError, TypeError, AttributeError, RecursionError)
    with as_damage(source.name, *errors):
        header = safetensors_header(source.file)
        metadata = header.pop("__metadata__", None) or {}
        if metadata.get("format") == FORMAT:
            raise InputError(
                f"{source.name} is an eraser, not data. Open data first, then load the eraser on "
                "the Export page, or with Eraser.load.",
                eraser=None,
            )
        if metadata.get("format") == SCRUBBER_FORMAT:
            raise InputError(
                f"{source.name} is a scrubber, not data. It works inside its model: open it in "
                "Python with Scrubber.load."
            )
        source.file.seek(0)
        tensors = dict(deserialize(source.file.read()))
        entries = {key: _entry(source.name, key, tensors[key]) for key in header}
        yield Arrays(dict(_listed_labels(metadata)) | entries, str(metadata.get("encoder", "")))


SAFETENSORS = arrays_format(("safetensors",), lambda s: s.head[5:10] == b'\0\0\0{"', _open)


def write_safetensors(data: Dataset, file: IO[bytes]) -> None:
    named = arrays_to_write(data.columns, vectors=data.vectors)
    texts = {name: json.dumps(values) for name, values in named.items() if isinstance(values, list)}
    tensors = {name: np.ascontiguousarray(v) for name, v in named.items() if name not in texts}
    file.write(save(tensors, (texts | encoder_entry(data.encoder)) or None))
