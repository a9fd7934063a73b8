"""The scrubber file: safetensors with a format version. docs/models.md describes it."""

import hashlib
import json
from collections.abc import Mapping
from typing import IO, Any

import safetensors.numpy
from safetensors import SafetensorError

from erasure.eraser import Eraser
from erasure.eraser.file import SCRUBBER_FORMAT, SHAPES
from erasure.errors import InputError, quoted
from erasure.models.steering import Steering
from erasure.utils.arrays import Array
from erasure.utils.files import safetensors_header

# One that erases is still written as version 1, which earlier releases can open.
ERASING, STEERING = VERSIONS = ("1", "2")
_PARTS = tuple(SHAPES["linear"])


def _checksum(tensors: Mapping[str, Array], about: str) -> str:
    parts = [tensors[name].tobytes() for name in sorted(tensors)]
    return hashlib.sha256(b"".join([*parts, about.encode()])).hexdigest()


def encode(
    erasers: Mapping[str, Eraser], steering: Steering | None, about: Mapping[str, Any]
) -> bytes:
    tensors = {f"{name}.{p}": getattr(own, p) for name, own in erasers.items() for p in _PARTS}
    modules = {name: dict(eraser.metadata) for name, eraser in erasers.items()}
    if steering:
        tensors = {f"{name}.gap": gap for name, gap in steering.gaps.items()}
        own = {"modules": list(steering.gaps), "target": steering.target}
        about = {**about, "steering": own | {"strength": steering.strength}}
    text, version = json.dumps({**about, "modules": modules}), STEERING if steering else ERASING
    header = {"format": SCRUBBER_FORMAT, "format_version": version, "about": text}
    return safetensors.numpy.save(tensors, header | {"sha256": _checksum(tensors, text)})


def read(file: IO[bytes], name: str) -> tuple[dict[str, Eraser], Steering | None, dict[str, Any]]:
    try:
        header = safetensors_header(file).get("__metadata__") or {}
        if header.get("format") != SCRUBBER_FORMAT:
            raise InputError(
                f"{name} is not a scrubber file. Choose one that Scrubber.save or `erasure scrub` "
                "wrote; a single eraser opens with Eraser.load."
            )
        if header["format_version"] not in VERSIONS:
            raise InputError(
                f"{name} has scrubber format version {quoted(header['format_version'])}; this "
                f"release reads up to version {VERSIONS[-1]}. Upgrade Erasure Lab."
            )
        file.seek(0)
        tensors = safetensors.numpy.load(file.read())
        if _checksum(tensors, header["about"]) != header["sha256"]:
            raise ValueError("it does not match its checksum")
        about = json.loads(header["about"])
        erasers = {
            module: Eraser(**{p: tensors[f"{module}.{p}"] for p in _PARTS}, metadata=metadata)
            for module, metadata in about.pop("modules").items()
        }
        if steering := about.pop("steering", None):
            gaps = {module: tensors[f"{module}.gap"] for module in steering.pop("modules")}
            steering = Steering(gaps, **steering)
    except InputError:
        raise
    except (SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
        raise InputError(
            f"{name} is damaged or not a scrubber file ({error}). Download or save it again."
        ) from error
    return erasers, steering, about
