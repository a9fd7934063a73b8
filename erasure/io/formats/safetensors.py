"""Read and write safetensors files of vectors and labels."""

import json
from collections.abc import Iterator, Mapping
from contextlib import suppress
from functools import partial
from typing import IO, Any

import numpy as np
from safetensors import SafetensorError, deserialize
from safetensors.numpy import save

from erasure.dataset import Dataset
from erasure.eraser.envelope import FORMAT, SCRUBBER_FORMAT
from erasure.errors import InputError, quoted
from erasure.io.arrays.arrays import Arrays, Entry
from erasure.io.arrays.writing import arrays_to_write, encoder_entry
from erasure.io.formats.format import Format
from erasure.io.numbers import from_bytes, to_bytes
from erasure.io.source import Source, wrap_parse_errors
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
        kind = tensor["dtype"]
        if kind not in _TYPES:
            raise InputError(
                f"{quoted(key)} in {name} has the type {quoted(kind)}, which cannot be read. "
                "Convert it with .float(), and save it again."
            )
        if kind == "BF16":
            return from_bytes(tensor["data"], "bfloat16").reshape(tensor["shape"])
        return np.frombuffer(tensor["data"], _TYPES[kind]).reshape(tensor["shape"])

    number_type = "bfloat16" if tensor["dtype"] == "BF16" else None
    return Entry(tuple(tensor["shape"]), True, load, number_type=number_type)


def _rewrite(
    tensors: dict[str, Any], metadata: dict[str, Any], arrays: Mapping[str, Array], file: IO[bytes]
) -> None:
    """Write a copy of the file with the named arrays replaced.

    The header is written here, because the safetensors library cannot write types that NumPy lacks,
    such as bfloat16.
    """
    header: dict[str, Any] = {"__metadata__": metadata} if metadata else {}
    blocks, end = [], 0
    for key, tensor in tensors.items():
        kind, shape, block = tensor["dtype"], tensor["shape"], tensor["data"]
        if key in arrays and kind == "BF16":
            block = to_bytes(arrays[key], "bfloat16")
        elif key in arrays:
            array = arrays[key]
            kind = f"{array.dtype.kind.upper()}{8 * array.itemsize}"
            shape, block = array.shape, array.tobytes()
        header[key] = {"dtype": kind, "shape": shape, "data_offsets": [end, end + len(block)]}
        blocks.append(block)
        end += len(block)
    text = json.dumps(header, separators=(",", ":")).encode()
    text += b" " * (-len(text) % 8)
    file.writelines([len(text).to_bytes(8, "little"), text, *blocks])


def _listed_labels(metadata: dict[str, Any]) -> Iterator[tuple[str, Entry]]:
    """Yield the columns of labels that are stored as JSON lists in the file's metadata.

    Text labels are stored there because safetensors has no type for strings.
    """
    for key, text in metadata.items():
        with suppress(ValueError, TypeError):
            values = json.loads(text)
            if isinstance(values, list):
                yield key, Entry.of_list(values)


def _read(source: Source) -> Arrays:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    errors = (SafetensorError, ValueError, TypeError, AttributeError, RecursionError)
    with wrap_parse_errors(source.name, *errors):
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
        unordered = dict(deserialize(source.read_bytes()))
        tensors = {key: unordered[key] for key in header}
        entries = dict(_listed_labels(metadata))
        entries |= {key: _entry(source.name, key, tensor) for key, tensor in tensors.items()}
    rewrite, encoder = partial(_rewrite, tensors, metadata), str(metadata.get("encoder", ""))
    return Arrays(source.name, entries, (".safetensors",), rewrite, encoder)


SAFETENSORS = Format(("safetensors",), lambda s: s.head[5:10] == b'\0\0\0{"', _read)


def write_safetensors(data: Dataset, file: IO[bytes]) -> None:
    named = arrays_to_write(data, vectors=data.vectors)
    texts = {name: json.dumps(values) for name, values in named.items() if isinstance(values, list)}
    tensors = {name: np.ascontiguousarray(v) for name, v in named.items() if name not in texts}
    file.write(save(tensors, (texts | encoder_entry(data.encoder)) or None))
