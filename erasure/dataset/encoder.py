"""Record exactly how texts or images became vectors, and compare two such records."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, fields
from typing import Any

from erasure.errors import InputError

_KEY = "encoder_spec"
_REFIT = "Encode the data again, and fit a new eraser."


@dataclass(frozen=True)
class EncoderSpec:
    """The settings that determine an encoder's vectors.

    weights, template: fingerprints of the model's weights and of its chat template.
    picture: how an image is prepared.
    earlier: how release 0.2.0 encoded, if that gave different vectors under the same name.
    weights_sha256: a checksum of the weights, which files up to release 0.3.0 do not have.
    added_end_token: True if the tokenizer's configuration asks for an end token that the tokenizer
        would not add itself.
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
        """Read the spec from an eraser's metadata.

        Return None if there is none, as for an eraser that was fitted on precomputed vectors.
        """
        stored = metadata.get(_KEY)
        if not isinstance(stored, dict) or "model" not in stored:
            return None
        names = [spec_field.name for spec_field in fields(cls)]
        return cls(**{name: stored[name] for name in names if name in stored})


def mismatch(metadata: Mapping[str, Any], name: str, spec: EncoderSpec | None) -> str | None:
    """Return a warning if the encoder `name` differs from the one that an eraser was fitted with.

    `metadata` is the eraser's. Return None if no difference is known. Raise InputError if the model
    has the same name but other weights.
    """
    fitted_name, fitted = str(metadata.get("encoder") or ""), EncoderSpec.in_metadata(metadata)
    known = fitted or spec
    if fitted and spec:
        is_same_model = (fitted.model, fitted.layer is None) == (spec.model, spec.layer is None)
        has_other_weights = fitted.weights != spec.weights
        if fitted.weights_sha256 and spec.weights_sha256:
            has_other_weights = fitted.weights_sha256 != spec.weights_sha256
        if is_same_model and has_other_weights:
            raise InputError(
                f"{spec.model} has other weights than when the eraser was fitted, so the eraser "
                "would remove nothing. Use the model as it was then, or fit a new eraser."
            )
        differing = [
            f"{part.replace('_', ' ')} ({getattr(fitted, part)!r} against {getattr(spec, part)!r})"
            for part in (spec_field.name for spec_field in fields(fitted) if spec_field.compare)
            if getattr(fitted, part) != getattr(spec, part)
        ]
        if has_other_weights and fitted.weights == spec.weights:
            differing.append("the order of their weights")
        if not differing:
            return None
        cause = f" They differ in {', '.join(differing)}."
    elif fitted_name and name and fitted_name != name:
        cause = ""
    elif fitted_name and name and known and known.earlier:
        return (
            f"The eraser or the vectors may be from release 0.2.0, which {known.earlier}. If so, "
            f"the eraser's directions may mean nothing here. {_REFIT}"
        )
    else:
        return None
    return (
        f"The eraser is for {fitted_name}, but the vectors are from {name}.{cause} The eraser's "
        "directions may mean nothing here, so it may not remove the concept. Encode the data as "
        "it was encoded for the eraser, or fit a new eraser."
    )
