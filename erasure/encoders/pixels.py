"""Decode an image file into an upright, opaque square, however it was saved."""

import io
import struct
from contextlib import suppress

import numpy as np
from PIL import Image, ImageOps

from erasure.encoders.image_features import ImageFeatures
from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array
from erasure.utils.limits import MAX_IMAGE_PIXELS
from erasure.utils.quiet import without_warnings

Eyes = tuple[complex, complex]  # each eye is at x + y * 1j, with y pointing down

# The formats are listed because Pillow's other decoders include one that runs Ghostscript.
_FORMATS = ("JPEG", "PNG", "WEBP", "PPM", "TIFF", "BMP", "GIF")
_DECODING_ERRORS = (OSError, ValueError, SyntaxError, EOFError, struct.error, TypeError, KeyError)
_ORIENTATION = 0x0112
_NORMAL_MEAN, _NORMAL_DEVIATION = 0.5, 0.2


def _deep_values(image: Image.Image) -> Array | None:
    """Return the values of a grey image with more than 8 bits, or None for any other image.

    Pillow's own conversion would clip these values.
    """
    is_deep = image.mode in ("I", "F") or image.mode.startswith("I;16")
    return np.nan_to_num(np.asarray(image, np.float32), posinf=0, neginf=0) if is_deep else None


def white_level(contents: bytes | Array, name: str) -> float:
    """Return the value that counts as white in an image of more than 8 bits, or else 0.

    White is the largest value of the smallest bit depth that holds all the image's values.
    """
    with suppress(*_DECODING_ERRORS):
        values = _deep_values(_open(contents, name)) if isinstance(contents, bytes) else None
        if values is not None:
            return float(2 ** np.ceil(np.log2(max(float(values.max()), 1) + 1)) - 1)
    return 0


def _opaque(image: Image.Image) -> Image.Image:
    white = Image.new("RGBA", image.size, "white")
    return Image.alpha_composite(white, image.convert("RGBA"))


def _open(contents: bytes, name: str) -> Image.Image:
    too_large = InputError(
        f"The image {quoted(name, 80)} has over {MAX_IMAGE_PIXELS:,} pixels, which is the limit. "
        "Shrink it or take it out."
    )
    try:
        with without_warnings():  # Pillow warns about large images, but our limit is lower
            image = Image.open(io.BytesIO(contents), formats=_FORMATS)
    except Image.DecompressionBombError as error:
        raise too_large from error
    if image.width * image.height > MAX_IMAGE_PIXELS:
        raise too_large
    return image


def decode(
    contents: bytes | Array,
    name: str,
    mode: str,
    least_side: float,
    white: float,
    *,
    exact: bool = False,
) -> Image.Image | None:
    """Decode an image into the Pillow `mode`. Return None if it cannot be read.

    A JPEG is decoded at no more resolution than `least_side` needs. In an image of more than 8
    bits, the value `white` is scaled to 255. With `exact`, the scaled values are not rounded.
    """
    try:
        image = _open(contents, name) if isinstance(contents, bytes) else Image.fromarray(contents)
        image.draft(mode, (round(least_side),) * 2)
        image.load()
        has_exif = "exif" in image.info or image.format == "TIFF"
        if has_exif and image.getexif().get(_ORIENTATION, 1) != 1:
            image = ImageOps.exif_transpose(image)
        values = _deep_values(image)
        if values is not None:
            shades = (values * np.float32(255 / (white or 65535))).clip(0, 255)
            if exact:
                return Image.fromarray(shades)
            image = Image.fromarray(shades.round().astype(np.uint8))
        elif image.has_transparency_data:
            image = _opaque(image)
        return image if image.mode == mode else image.convert(mode)
    except InputError:
        raise
    except _DECODING_ERRORS:
        return None


def square(image: Image.Image, side: int | None, crop: float) -> Image.Image:
    """Crop a square from the middle of the image, and resize it if a `side` is given."""
    length = min(image.size) * crop
    left, top = (image.width - length) / 2, (image.height - length) / 2
    side = side or max(1, round(length))
    box = (left, top, left + length, top + length)
    return image.resize((side, side), Image.Resampling.BICUBIC, box)


def pixel_vector(image: Image.Image, features: ImageFeatures) -> Array:
    """Flatten an image into values from 0 (black) to 1 (white), and normalise them if asked."""
    vector = np.asarray(square(image, features.side, features.crop), np.float32).ravel() / 255
    if image.mode == "F":
        vector = vector.clip(0, 1).repeat(3 if features.colour else 1)
    return normalised(vector) if features.normalise else vector


def normalised(pixels: Array) -> Array:
    """Rescale an image's pixels to a fixed mean and standard deviation."""
    return (pixels - pixels.mean()) / (pixels.std() or 1) * _NORMAL_DEVIATION + _NORMAL_MEAN


def aligned(image: Image.Image, eyes: Eyes, onto: Eyes, size: tuple[int, int]) -> Image.Image:
    """Rotate, scale and crop the image so that the `eyes` land at the positions `onto`.

    `eyes` is in pixels of the input, and `onto` is in shares of the output's width.
    """
    scale = (eyes[1] - eyes[0]) / (size[0] * (onto[1] - onto[0]))
    shift = eyes[0] - scale * size[0] * onto[0]
    matrix = (scale.real, -scale.imag, shift.real, scale.imag, scale.real, shift.imag)
    return image.transform(size, Image.Transform.AFFINE, matrix, Image.Resampling.BICUBIC)
