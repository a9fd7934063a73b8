"""A visitor's photograph, aligned like a data set's and edited. It is never fitted on or stored."""

import numpy as np
from PIL import Image

from erasure.dataset import Dataset
from erasure.dataset.pictures import Canvas
from erasure.errors import InputError, quoted
from erasure.io.demos.london import EYES, LONDON
from erasure.io.encoders.image_features import ImageFeatures
from erasure.io.encoders.pixels import Eyes, aligned, decode, normalised
from erasure.utils.arrays import Array

_LONGEST_SIDE, _SMOOTHED = 1200, 3
_LEAST_APART = 0.02  # of the picture's width


def opened(contents: bytes, name: str) -> Image.Image:
    if (image := decode(contents, name, "RGB", _LONGEST_SIDE, 0)) is None:
        raise InputError(f"{quoted(name)} is no picture that can be read. Save it as JPEG or PNG.")
    image.thumbnail((_LONGEST_SIDE,) * 2)
    return image


def known_eyes(data: Dataset) -> Eyes | None:
    """Where every picture has them."""
    return EYES if data.name == LONDON.name and "crop" not in data.encoder else None


def clicked_eyes(clicks: list[list[float]]) -> Eyes:
    """Each click is across and down, in widths of the picture. Either eye may come first."""
    left, right = (complex(*click) for click in sorted(clicks))
    if not abs(right - left) >= _LEAST_APART:
        raise InputError("Both clicks are on one spot. Click one eye, and then the other.")
    return left, right


def own_vector(data: Dataset, canvas: Canvas, image: Image.Image, eyes: Eyes, onto: Eyes) -> Array:
    channels, height, width = canvas.planes(data.vectors[:1]).shape[1:]
    found = eyes[0] * image.width, eyes[1] * image.width
    large = aligned(image, found, onto, (_SMOOTHED * width, _SMOOTHED * height))
    small = large.convert("RGB" if channels == 3 else "L").resize((width, height))
    planes = np.atleast_3d(np.asarray(small, np.float32)).transpose(2, 0, 1) / 255
    if ImageFeatures.named(data.encoder).normalise:
        planes = normalised(planes)
    return (canvas.black + canvas.vector_of(planes)).astype(data.vectors.dtype)
