"""The eraser file: safetensors with a format version. docs/library.md describes it."""

import hashlib
import json
from collections.abc import Mapping
from typing import IO, Any

import safetensors.numpy
from safetensors import SafetensorError

from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array
from erasure.utils.files import safetensors_header
from erasure.utils.names import ENCODING_KEY

FORMAT, SCRUBBER_FORMAT = "erasure-lab-eraser", "erasure-lab-scrubber"
# What an older reader would misapply gets a version that it refuses: another kind of map, or an
# eraser that is no use without its table's encoding.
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
_REMEDY = "Download or save the eraser again."


def check_shapes(kind: str, tensors: Mapping[str, Array]) -> None:
    sizes: dict[str, int] = {}
    for name, axes in SHAPES[kind].items():
        shape = tensors[name].shape
        if len(shape) != len(axes) or shape != tuple(map(sizes.setdefault, axes, shape)):
            needed = ", ".join(f"{n} ({', '.join(axes)})" for n, axes in SHAPES[kind].items())
            given = ", ".join(str(tensor.shape) for tensor in tensors.values())
            raise InputError(f"An eraser needs {needed}, not {given}.")


def _checksum(kind: str, tensors: Mapping[str, Array], encoding: str) -> str:
    parts = [*(tensors[name].tobytes() for name in SHAPES[kind]), encoding.encode()]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def encode(kind: str, tensors: dict[str, Array], metadata: Mapping[str, Any]) -> bytes:
    extra = dict(metadata)
    encoding = json.dumps(extra.pop(ENCODING_KEY)) if ENCODING_KEY in extra else ""
    is_plain = kind == "linear" and not encoding
    header = {
        "format": FORMAT,
        "format_version": PLAIN_VERSION if is_plain else VERSION_WITH_KINDS,
        "method": str(extra.pop("method", "")),
        "encoder": str(extra.pop("encoder", "")),
        "settings": json.dumps(extra.pop("settings", {})),
        "extra": json.dumps(extra),
        "sha256": _checksum(kind, tensors, encoding),
        **({} if is_plain else {"kind": kind}),
        **({ENCODING_KEY: encoding} if encoding else {}),
    }
    return safetensors.numpy.save(tensors, metadata=header)


def _read_header(file: IO[bytes], name: str) -> dict[str, str]:
    """Checked before the tensors are read, so that a model's weights are refused at once."""
    header: dict[str, str] = safetensors_header(file).get("__metadata__") or {}
    if header.get("format") == SCRUBBER_FORMAT:
        raise InputError(
            f"{name} is a scrubber, which works inside its model. Open it with Scrubber.load."
        )
    if header.get("format") != FORMAT:
        raise InputError(
            f"{name} is a safetensors file, but not an eraser file. Choose one that Erasure Lab "
            "saved."
        )
    if header["format_version"] not in (PLAIN_VERSION, VERSION_WITH_KINDS):
        raise InputError(
            f"{name} has eraser format version {quoted(header['format_version'])}; this release "
            f"reads versions {PLAIN_VERSION} and {VERSION_WITH_KINDS}. Upgrade Erasure Lab."
        )
    if header["format_version"] == PLAIN_VERSION:
        header["kind"] = "linear"
    if header.get("kind") not in SHAPES:
        raise InputError(f"{name} holds a kind of eraser that this release lacks. Upgrade it.")
    return header


def read(file: IO[bytes], name: str) -> tuple[str, dict[str, Array], dict[str, Any]]:
    """Return the kind, its arrays and the metadata."""
    try:
        header = _read_header(file, name)
        file.seek(0)
        tensors = safetensors.numpy.load(file.read())
        encoding = header.get(ENCODING_KEY, "")
        if _checksum(kind := header["kind"], tensors, encoding) != header["sha256"]:
            raise ValueError("its numbers do not match their checksum")
        metadata = {
            "method": header["method"],
            "encoder": header["encoder"],
            "settings": json.loads(header["settings"]),
            **json.loads(header["extra"]),
            **({ENCODING_KEY: json.loads(encoding)} if encoding else {}),
        }
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        cause = f"it lacks {error}" if isinstance(error, KeyError) else error
        raise InputError(f"{name} is damaged or not an eraser file ({cause}). {_REMEDY}") from error
    return kind, {name: tensors[name] for name in SHAPES[kind]}, metadata
