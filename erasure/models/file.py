"""The scrubber file: safetensors with a format version. docs/models.md describes it."""

import json
from collections.abc import Mapping
from typing import IO, Any

from erasure.eraser import Eraser
from erasure.eraser.envelope import SCRUBBER_FORMAT, Envelope, checksum, verify
from erasure.eraser.file import SHAPES
from erasure.models.identity import Identity
from erasure.models.steering import Steering
from erasure.utils.arrays import Array

# A scrubber that erases is still written as version 1, which earlier releases can open.
ERASING, STEERING = VERSIONS = ("1", "2")
_ENVELOPE = Envelope(SCRUBBER_FORMAT, "a", "scrubber", VERSIONS)
_PARTS = tuple(SHAPES["linear"])


def _checksum(tensors: Mapping[str, Array], about: str) -> str:
    return checksum((tensors[name] for name in sorted(tensors)), about)


def encode(
    erasers: Mapping[str, Eraser], steering: Steering | None, about: Mapping[str, Any]
) -> bytes:
    """Return the contents of a scrubber file. `about` is stored in it as JSON."""
    tensors = {
        f"{name}.{p}": getattr(eraser, p) for name, eraser in erasers.items() for p in _PARTS
    }
    modules = {name: dict(eraser.metadata) for name, eraser in erasers.items()}
    if steering:
        tensors = {f"{name}.gap": gap for name, gap in steering.gaps.items()}
        settings = {"modules": list(steering.gaps), "target": steering.target}
        about = {**about, "steering": settings | {"strength": steering.strength}}
    text, version = json.dumps({**about, "modules": modules}), STEERING if steering else ERASING
    return _ENVELOPE.pack(tensors, version, {"about": text, "sha256": _checksum(tensors, text)})


def read(file: IO[bytes], name: str) -> tuple[dict[str, Eraser], Any, Identity, Steering | None]:
    """Read a scrubber file, and return its erasers, positions, model and steering."""
    with _ENVELOPE.opened(file, name) as (header, tensors):
        verify(header, _checksum(tensors, header["about"]))
        about = json.loads(header["about"])
        erasers = {
            module: Eraser(**{p: tensors[f"{module}.{p}"] for p in _PARTS}, metadata=metadata)
            for module, metadata in about.pop("modules").items()
        }
        if steering := about.pop("steering", None):
            gaps = {module: tensors[f"{module}.gap"] for module in steering.pop("modules")}
            steering = Steering(gaps, **steering)
        identity = Identity(
            **about["model"], **about.get("exact", {}), sha256=about.get("weights_sha256", "")
        )
        return erasers, about["positions"], identity, steering
