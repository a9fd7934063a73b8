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

FORMAT = "erasure-lab-eraser"
# An eraser that is no use without its table's encoding gets a version that older readers refuse.
PLAIN_VERSION, ENCODED_VERSION = "1", "2"
_TENSORS = ("left", "right", "mean")
_REMEDY = "Download or save the eraser again."


def _checksum(tensors: Mapping[str, Array], encoding: str) -> str:
    parts = [*(tensors[name].tobytes() for name in _TENSORS), encoding.encode()]
    return hashlib.sha256(b"".join(parts)).hexdigest()


def encode(left: Array, right: Array, mean: Array, metadata: Mapping[str, Any]) -> bytes:
    tensors = {"left": left, "right": right, "mean": mean}
    extra = dict(metadata)
    encoding = json.dumps(extra.pop(ENCODING_KEY)) if ENCODING_KEY in extra else ""
    header = {
        "format": FORMAT,
        "format_version": ENCODED_VERSION if encoding else PLAIN_VERSION,
        "method": str(extra.pop("method", "")),
        "encoder": str(extra.pop("encoder", "")),
        "settings": json.dumps(extra.pop("settings", {})),
        "extra": json.dumps(extra),
        "sha256": _checksum(tensors, encoding),
        **({"kind": "linear", ENCODING_KEY: encoding} if encoding else {}),
    }
    return safetensors.numpy.save(tensors, metadata=header)


def _read_header(file: IO[bytes], name: str) -> dict[str, str]:
    """Checked before the tensors are read, so that a model's weights are refused at once."""
    header: dict[str, str] = safetensors_header(file).get("__metadata__") or {}
    if header.get("format") != FORMAT:
        raise InputError(
            f"{name} is a safetensors file, but not an eraser file. Choose one that Erasure Lab "
            "saved."
        )
    if header["format_version"] not in (PLAIN_VERSION, ENCODED_VERSION):
        raise InputError(
            f"{name} has eraser format version {quoted(header['format_version'])}; this release "
            f"reads versions {PLAIN_VERSION} and {ENCODED_VERSION}. Upgrade Erasure Lab."
        )
    if header["format_version"] != PLAIN_VERSION and header.get("kind") != "linear":
        raise InputError(f"{name} holds a kind of eraser that this release lacks. Upgrade it.")
    return header


def read(file: IO[bytes], name: str) -> tuple[Array, Array, Array, dict[str, Any]]:
    """Return left, right, mean and the metadata."""
    try:
        header = _read_header(file, name)
        file.seek(0)
        tensors = safetensors.numpy.load(file.read())
        encoding = header.get(ENCODING_KEY, "")
        if _checksum(tensors, encoding) != header["sha256"]:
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
    return tensors["left"], tensors["right"], tensors["mean"], metadata
