"""Which numbers stand for an image, and the name that they go by."""

import re
from dataclasses import dataclass, replace
from typing import Any

from erasure.encoders.catalogue import check_pooling
from erasure.errors import InputError, quoted

DEFAULT_IMAGE_MODEL = "facebook/dinov2-small"
PAPER_SIZE = 50
SIZES = range(8, 257)
LEAST_CROP = 0.1
_OWN = "own embedding"


@dataclass(frozen=True)
class ImageFeatures:
    """Pixels, or with a `model` its output. `crop` is the share of the central square kept."""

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
            raise InputError("A model prepares its own input. Leave colour and normalising out.")
        if self.pooling and not self.model:
            raise InputError("Pixels are not pooled. Leave the pooling out, or choose a model.")

    @property
    def side(self) -> int:
        return self.size or PAPER_SIZE

    @property
    def name(self) -> str:
        return self.full_name(is_own_embedding=False)

    def full_name(self, *, is_own_embedding: bool) -> str:
        """Vectors that are more than a model's first token are told apart from those that are not,
        which files and erasers may hold under the plain name."""
        details = [
            f"{self.side} x {self.side}" if self.size or not self.model else "",
            "" if self.model else "colour" if self.colour else "grey",
            f"crop {self.crop:g}" if self.crop < 1 else "",
            "normalised" if self.normalise else "",
            f"{self.pooling} pooling" if self.pooling else "",
            _OWN if is_own_embedding else "",
        ]
        listing = ", ".join(filter(None, details))
        return (self.model or "pixels") + (f" ({listing})" if listing else "")

    @classmethod
    def named(cls, name: str) -> "ImageFeatures":
        """The features whose `name` this is."""
        model, _, details = name.partition(" (")
        size, crop, pooling = (
            match[1] if (match := re.search(pattern, details)) else None
            for pattern in (r"(\d{1,4}) x", r"crop (0\.\d+)", r"(mean|cls) pooling")
        )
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
        """As arguments of `erasure.load`."""
        own = {name: getattr(self, name) for name in ("size", "colour", "normalise", "pooling")}
        return {"encoder": self.model, "crop": self.crop if self.crop < 1 else None, **own}

    def changed(
        self, features: str | None = None, encoder: Any = None, **given: Any
    ) -> "ImageFeatures":
        """With those of `erasure.load`'s arguments that were given."""
        if features not in (None, "pixels", "model"):
            raise InputError(f"There are no features {quoted(features)}. Choose pixels or model.")
        if features == "pixels" and encoder:
            raise InputError("Pixels need no encoder. Leave one of the two out.")
        base = self
        if encoder or (features == "model" and not self.model):
            base = ImageFeatures(str(encoder or DEFAULT_IMAGE_MODEL))
        elif features == "pixels" and self.model:
            base = ImageFeatures()
        return replace(base, **{k: v for k, v in given.items() if v is not None and v is not False})
