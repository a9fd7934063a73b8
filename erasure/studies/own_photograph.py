"""Align a visitor's photograph with a data set's images, and edit it.

The photograph is never stored, and nothing is fitted on it.
"""

from collections.abc import Callable
from dataclasses import replace
from functools import partial

import numpy as np
from PIL import Image

from erasure.dataset import Dataset
from erasure.demos.london import EYES, LONDON
from erasure.encoders.image_features import ImageFeatures
from erasure.encoders.pixels import Eyes, aligned, decode, normalised
from erasure.eraser.repainting import Repainting, blurred
from erasure.errors import InputError, quoted
from erasure.experiment.source import MethodChoice
from erasure.studies.images import MOST_CLASSES, ImageStudy
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_IMAGE_PIXELS

WORKING_SIDE, _SMOOTHED = 1200, 3
_LEAST_APART = 0.02  # the least distance between the eyes, as a share of the photograph's width
_FADING_EDGE = 0.1  # the width of the edge over which an edit fades, as a share of the square
_DARKEST = 0.02

# A function that blends an edit into a copy of the photograph, which may have any size.
Edit = Callable[[Image.Image], Image.Image]


def opened(contents: bytes, name: str, longest_side: int = MAX_IMAGE_PIXELS) -> Image.Image:
    """Decode an image file as RGB, and shrink it so that no side exceeds `longest_side`."""
    image = decode(contents, name, "RGB", longest_side, 0)
    if image is None:
        raise InputError(f"{quoted(name)} cannot be read as an image. Save it as JPEG or PNG.")
    image.thumbnail((longest_side, longest_side))
    return image


def known_eyes(data: Dataset) -> Eyes | None:
    """Return where every image of the set has its eyes, if that is known."""
    return EYES if data.name == LONDON.name and "crop" not in data.encoder else None


def clicked_eyes(clicks: list[list[float]]) -> Eyes:
    """Turn two clicks into the positions of the left and the right eye.

    Each click is [x, y], in units of the photograph's width. Either eye may come first.
    """
    left, right = (complex(*click) for click in sorted(clicks))
    if not abs(right - left) >= _LEAST_APART:
        raise InputError("Both clicks are on one spot. Click one eye, and then the other.")
    return left, right


class PlacedFace:
    """The square of a photograph that corresponds to the data set's images.

    The square is found by mapping the photograph's `eyes` onto the eye positions of the data set,
    `onto`. `vector` holds the square's pixels in the same form as the data set's vectors.
    """

    def __init__(self, study: ImageStudy, photograph: Image.Image, eyes: Eyes, onto: Eyes) -> None:
        self._canvas, self._eyes, self._onto = study.canvas, eyes, onto
        channels, height, width = self._canvas.planes(study.vectors[:1]).shape[1:]
        in_pixels = eyes[0] * photograph.width, eyes[1] * photograph.width
        large = aligned(photograph, in_pixels, onto, (_SMOOTHED * width, _SMOOTHED * height))
        self._colour = _planes(large.resize((width, height)))
        self._pixels = (
            self._colour if channels == 3 else _planes(large.convert("L").resize((width, height)))
        )
        is_normalised = ImageFeatures.named(study.result.data.encoder).normalise
        self._normalised = normalised(self._pixels) if is_normalised else self._pixels
        vector = self._canvas.black + self._canvas.vector_of(self._normalised)
        self.vector = vector.astype(study.vectors.dtype)

    def _denormalised(self, change: Array) -> Array:
        """Scale a change of the normalised square back to the photograph's own contrast."""
        return np.asarray(change * self._pixels.std() / (self._normalised.std() or 1))

    def erased(self, after: Array) -> Edit:
        """Return the edit that turns the face's vector into `after`, fading out at the edges."""
        change = self._denormalised(self._canvas.planes(after[None])[0] - self._normalised)
        return partial(self._blended, _fading(change.shape[1:]), change, is_added=True)

    def repainted(self, mask: Array, fill: Array) -> Edit:
        """Return the edit that replaces the masked pixels with `fill`.

        A grey fill takes the colour of the skin around it.
        """
        fill = self._pixels + self._denormalised(fill - self._normalised)
        if len(fill) == 1:
            around = [
                blurred((part + _DARKEST) * (1 - mask), 14) for part in (self._colour, self._pixels)
            ]
            fill = (fill + _DARKEST) * around[0] / around[1] - _DARKEST
        mask = mask * _fading(mask.shape)
        return partial(self._blended, mask, fill)

    def _blended(
        self, mask: Array, patch: Array, photograph: Image.Image, is_added: bool = False
    ) -> Image.Image:
        """Return a copy of the photograph in which `patch` replaces the masked part of the square.

        With `is_added`, the patch is added to that part instead.
        """
        height, width = mask.shape
        (left, right), onto = (eye * photograph.width for eye in self._eyes), self._onto
        scale = (right - left) / (width * (onto[1] - onto[0]))
        origin = left - scale * width * onto[0]
        corners = origin + scale * np.array([0, width, 1j * height, width + 1j * height])
        xs, ys = corners.real.clip(0, photograph.width), corners.imag.clip(0, photograph.height)
        box = int(xs.min()), int(ys.min()), int(np.ceil(xs.max())), int(np.ceil(ys.max()))
        step, start = 1 / scale, (complex(*box[:2]) - origin) / scale
        matrix = step.real, -step.imag, start.real, step.imag, step.real, start.imag
        face = photograph.crop(box)

        def enlarged(plane: Array) -> Array:
            small, affine = Image.fromarray(plane.astype(np.float32)), Image.Transform.AFFINE
            return np.asarray(small.transform(face.size, affine, matrix, Image.Resampling.BICUBIC))

        planes, large_patch = _planes(face), np.array([*map(enlarged, patch)])
        planes += enlarged(mask).clip(0, 1) * (large_patch if is_added else large_patch - planes)
        pixels = np.round(255 * planes.clip(0, 1)).astype(np.uint8).transpose(1, 2, 0)
        edited = photograph.copy()
        edited.paste(Image.fromarray(pixels), box)
        return edited


def _planes(image: Image.Image) -> Array:
    """Return an image as an array of shape (channels, height, width), with values from 0 to 1."""
    return np.atleast_3d(np.asarray(image, np.float32)).transpose(2, 0, 1) / 255


def _fading(shape: tuple[int, ...]) -> Array:
    """Return weights that rise from 0 at the edges to 1 a little way in."""
    down, across = (1 - np.abs(np.linspace(-1, 1, length)) for length in shape)
    return np.asarray((np.minimum.outer(down, across) / (2 * _FADING_EDGE)).clip(0, 1))


def every_edit(study: ImageStudy, face: PlacedFace) -> dict[str, Edit | None]:
    """Return, by title, the edit that erases the concept and one that moves the face to each class.

    A move is None if no image of that class matches the face well. The face is moved to every
    class, including its own, because no probe can be trusted to tell the class of a new face.
    """
    edits: dict[str, Edit | None] = {"Erased": face.erased(study.projection(face.vector))}
    for name in study.concept.classes[:MOST_CLASSES]:
        move = study.fitted(MethodChoice("repaint", settings={"target": name}))
        assert isinstance(move, Repainting)
        patch = replace(move, bar=-np.inf, is_in_target={}).patch(face.vector)
        edits[f"Moved to {study.concept.name}: {name}"] = face.repainted(*patch) if patch else None
    return edits
