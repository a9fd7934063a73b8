"""The settings that turn an image into a vector, and the name under which they are recorded."""

import re
from dataclasses import dataclass, replace
from typing import Any

from erasure.encoders.catalogue import check_pooling
from erasure.errors import InputError, quoted

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
PAPER_SIZE = 50
SIZES = range(8, 257)
LEAST_CROP = 0.1
_OWN_EMBEDDING = "own embedding"


@dataclass(frozen=True)
class ImageFeatures:
    """How an image becomes a vector: as its pixels, or as the output of a `model`.

    `crop` is the share of the central square's side that is kept.
    """

    model: str | None = None
    size: int | None = None
    colour: bool = False
    crop: float = 1.0
    normalise: bool = False
    pooling: str | None = None

    def __post_init__(self) -> None:
        check_pooling(self.pooling, ("mean", "cls"))
        if self.size is not None and self.size not in SIZES:
            raise InputError(f"The size is {self.size}; choose from {SIZES[0]} to {SIZES[-1]}.")
        if not LEAST_CROP <= self.crop <= 1:
            raise InputError(f"The crop is {self.crop}; choose a share from {LEAST_CROP} to 1.")
        if self.model and (self.colour or self.normalise):
            raise InputError(
                "Colour and normalising apply only to pixels, because a model prepares its own "
                "input. Leave both options out."
            )
        if self.pooling and not self.model:
            raise InputError("Pixels are not pooled. Leave the pooling out, or choose a model.")

    @property
    def side(self) -> int:
        return self.size or PAPER_SIZE

    @property
    def name(self) -> str:
        return self.full_name(is_own_embedding=False)

    def full_name(self, *, is_own_embedding: bool) -> str:
        """Return the name of these features, and mark it if they are the model's own embedding.

        Files and erasers may hold a model's first token under the plain name. The mark keeps the
        model's own pooled embedding from being mistaken for those vectors.
        """
        details = []
        if self.size or not self.model:
            details.append(f"{self.side} x {self.side}")
        if not self.model:
            details.append("colour" if self.colour else "grey")
        if self.crop < 1:
            details.append(f"crop {self.crop:g}")
        if self.normalise:
            details.append("normalised")
        if self.pooling:
            details.append(f"{self.pooling} pooling")
        if is_own_embedding:
            details.append(_OWN_EMBEDDING)
        listing = ", ".join(details)
        return (self.model or "pixels") + (f" ({listing})" if listing else "")

    @classmethod
    def named(cls, name: str) -> "ImageFeatures":
        """Parse the `name` of some features back into those features."""
        model, _, details = name.partition(" (")
        patterns = r"(\d{1,4}) x", r"crop (0\.\d+)", r"(mean|cls) pooling"
        matches = [re.search(pattern, details) for pattern in patterns]
        size, crop, pooling = (match[1] if match else None for match in matches)
        return cls(
            None if model == "pixels" else model,
            int(size) if size else None,
            "colour" in details,
            float(crop or 1),
            "normalised" in details,
            pooling,
        )

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments of `erasure.load` that select these features."""
        settings = {
            name: getattr(self, name) for name in ("size", "colour", "normalise", "pooling")
        }
        return {"encoder": self.model, "crop": self.crop if self.crop < 1 else None, **settings}

    def changed(
        self, features: str | None = None, encoder: Any = None, **overrides: Any
    ) -> "ImageFeatures":
        """Return a copy updated with keyword arguments of `erasure.load`, unless None or False."""
        if features not in (None, "pixels", "model"):
            raise InputError(f"There are no features {quoted(features)}. Choose pixels or model.")
        if features == "pixels" and encoder:
            raise InputError("Pixels need no encoder. Leave one of the two out.")
        base = self
        if encoder or (features == "model" and not self.model):
            base = ImageFeatures(str(encoder or DEFAULT_IMAGE_MODEL))
        elif features == "pixels" and self.model:
            base = ImageFeatures()
        return replace(
            base, **{k: v for k, v in overrides.items() if v is not None and v is not False}
        )
