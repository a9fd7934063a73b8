"""The eraser file: safetensors with a format version. docs/library.md describes it."""

import json
from collections.abc import Mapping
from typing import IO, Any

from erasure.eraser.envelope import FORMAT, Envelope, checksum, verify
from erasure.errors import InputError
from erasure.utils.arrays import Array
from erasure.utils.names import ENCODING_KEY

# A file that an older release would apply wrongly gets version 2, which that release refuses. This
# covers any map that is not linear, and any eraser that needs its table's encoding.
PLAIN_VERSION, VERSION_WITH_KINDS = "1", "2"
# Each kind's arrays, in the checksum's order, with a letter for each axis. The kinds share no name,
# so that code written for one fails on the other.
SHAPES = {
    "linear": {"left": "dk", "right": "kd", "mean": "d"},
    "transport": {
        "centre": "d",
        "probe": "dc",
        "bias": "c",
        "read": "di",
        "maps": "cij",
        "write": "jd",
        "shifts": "cd",
        "removed": "dk",
        "anchor": "d",
    },
}
_ENVELOPE = Envelope(FORMAT, "an", "eraser", (PLAIN_VERSION, VERSION_WITH_KINDS))


def check_shapes(kind: str, tensors: Mapping[str, Array]) -> None:
    """Raise an error unless the arrays' shapes agree with each other as `SHAPES` requires."""
    sizes: dict[str, int] = {}
    for name, axes in SHAPES[kind].items():
        shape = tensors[name].shape
        if len(shape) != len(axes) or shape != tuple(map(sizes.setdefault, axes, shape)):
            needed = ", ".join(f"{n} ({', '.join(axes)})" for n, axes in SHAPES[kind].items())
            actual = ", ".join(str(tensor.shape) for tensor in tensors.values())
            raise InputError(f"An eraser needs {needed}, not {actual}.")


def _checksum(kind: str, tensors: Mapping[str, Array], encoding: str) -> str:
    return checksum((tensors[name] for name in SHAPES[kind]), encoding)


def encode(kind: str, tensors: dict[str, Array], metadata: Mapping[str, Any]) -> bytes:
    """Return the contents of an eraser file, in the oldest version that can hold the eraser."""
    extra = dict(metadata)
    encoding = json.dumps(extra.pop(ENCODING_KEY)) if ENCODING_KEY in extra else ""
    is_plain = kind == "linear" and not encoding
    header = {
        "method": str(extra.pop("method", "")),
        "encoder": str(extra.pop("encoder", "")),
        "settings": json.dumps(extra.pop("settings", {})),
        "extra": json.dumps(extra),
        "sha256": _checksum(kind, tensors, encoding),
        **({} if is_plain else {"kind": kind}),
        **({ENCODING_KEY: encoding} if encoding else {}),
    }
    return _ENVELOPE.pack(tensors, PLAIN_VERSION if is_plain else VERSION_WITH_KINDS, header)


def read(file: IO[bytes], name: str) -> tuple[str, dict[str, Array], dict[str, Any]]:
    """Read an eraser file, and return the eraser's kind, its arrays and its metadata."""
    with _ENVELOPE.opened(file, name) as (header, tensors):
        kind = "linear" if header["format_version"] == PLAIN_VERSION else header.get("kind", "")
        if kind not in SHAPES:
            raise InputError(
                f"{name} holds a kind of eraser that this release lacks. Upgrade Erasure Lab."
            )
        encoding = header.get(ENCODING_KEY, "")
        verify(header, _checksum(kind, tensors, encoding))
        metadata = {
            "method": header["method"],
            "encoder": header["encoder"],
            "settings": json.loads(header["settings"]),
            **json.loads(header["extra"]),
            **({ENCODING_KEY: json.loads(encoding)} if encoding else {}),
        }
    return kind, {name: tensors[name] for name in SHAPES[kind]}, metadata
