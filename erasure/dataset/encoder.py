"""Exactly how a text or an image became a vector, and whether two such ways agree."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from erasure.errors import InputError

_KEY = "encoder_spec"
_REFIT = "Encode the data again, and fit a new eraser."


@dataclass(frozen=True)
class EncoderSpec:
    """`weights` and `template` are fingerprints, and `picture` says how an image is prepared.

    `earlier` says how release 0.2.0 did it, if that gave other vectors under the same name.
    Files up to release 0.3.0 have no `weights_sha256`. `added_end_token` says that the tokenizer's
    configuration asks for an end token that it would not add itself.
    """

    model: str = field(compare=False)
    weights: str = ""
    layer: int | None = None
    pooling: str = ""
    prompt: str = ""
    template: str = ""
    most_tokens: int | None = None
    picture: str = ""
    precision: str = "float32"
    earlier: str = field(default="", compare=False)
    weights_sha256: str = field(default="", compare=False)
    added_end_token: bool = False

    def as_metadata(self) -> dict[str, Any]:
        return {_KEY: asdict(self)}

    @classmethod
    def in_metadata(cls, metadata: Mapping[str, Any]) -> "EncoderSpec | None":
        """None for a file that has none, as one fitted on ready vectors does."""
        if not isinstance(stored := metadata.get(_KEY), dict) or "model" not in stored:
            return None
        return cls(**{own.name: stored[own.name] for own in fields(cls) if own.name in stored})


def mismatch(metadata: Mapping[str, Any], name: str, spec: EncoderSpec | None) -> str | None:
    """How vectors from the encoder `name` differ from those that an eraser was fitted on."""
    own_name, own = str(metadata.get("encoder") or ""), EncoderSpec.in_metadata(metadata)
    if own and spec:
        is_same_model = (own.model, own.layer is None) == (spec.model, spec.layer is None)
        has_other_weights = own.weights != spec.weights
        if own.weights_sha256 and spec.weights_sha256:
            has_other_weights = own.weights_sha256 != spec.weights_sha256
        if is_same_model and has_other_weights:
            raise InputError(
                f"{spec.model} has other weights than when the eraser was fitted, so the eraser "
                f"would remove nothing. Use the model as it was then, or fit a new eraser."
            )
        differing = [
            f"{part.replace('_', ' ')} ({getattr(own, part)!r} against {getattr(spec, part)!r})"
            for part in (own_field.name for own_field in fields(own) if own_field.compare)
            if getattr(own, part) != getattr(spec, part)
        ]
        if has_other_weights and own.weights == spec.weights:
            differing.append("the order of their weights")
        if not differing:
            return None
        cause = f"They differ in {', '.join(differing)}."
    elif own_name and name and own_name != name:
        cause = ""
    elif own_name and name and (known := own or spec) and known.earlier:
        return (
            f"The eraser or the vectors may be from release 0.2.0, which {known.earlier}. If so, "
            f"the eraser's directions may mean nothing here. {_REFIT}"
        )
    else:
        return None
    lead = f"The eraser is for {own_name}, but the vectors are from {name}."
    return " ".join(filter(None, [lead, cause, "Its directions may mean nothing here."]))
