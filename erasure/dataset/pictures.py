"""Images that are still to be decoded, and images that show a data set's rows."""

import base64
import io
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from PIL import Image

from erasure.utils.arrays import Array
from erasure.utils.cache import remembered

_GREY = (200, 200, 205)


class ImageFile(NamedTuple):
    """An image that is read on demand. `load` returns the file's bytes, or pixels as uint8."""

    name: str
    load: Callable[[], bytes | Array]


@dataclass(frozen=True)
class Canvas:
    """How a vector of pixels is drawn. `shape` is (h, w), (h, w, 3) or (3, h, w)."""

    shape: tuple[int, ...]
    black: float = 0.0
    white: float = 1.0

    def pixels(self, vector: Array) -> Array:
        shares = (vector.reshape(self.shape) - self.black) / (self.white - self.black)
        if len(self.shape) == 3 and self.shape[2] != 3:
            shares = np.moveaxis(shares, 0, 2)
        return np.round(255 * shares.clip(0, 1)).astype(np.uint8)

    def as_saved(self, vectors: Array) -> Array:
        """Return the vectors as an image file would hold them: clipped, and rounded to 8 bits."""
        span = self.white - self.black
        shades = np.round(255 * ((vectors - self.black) / span).clip(0, 1))
        return np.asarray(shades * (span / 255) + self.black, vectors.dtype)

    def planes(self, vectors: Array) -> Array:
        """Reshape vectors to (images, channels, height, width), with 0 as black and 1 as white."""
        shares = (vectors.astype(np.float32) - self.black) / (self.white - self.black)
        if self.shape[2:] == (3,):
            return np.ascontiguousarray(shares.reshape(-1, *self.shape).transpose(0, 3, 1, 2))
        return shares.reshape(len(vectors), -1, *self.shape[-2:])

    def vector_of(self, change: Array) -> Array:
        """Convert a change to one image's `planes` into the same change to its vector."""
        change = change.transpose(1, 2, 0) if self.shape[2:] == (3,) else change
        return change.ravel() * (self.white - self.black)

    def draw(self, vector: Array) -> Image.Image:
        return Image.fromarray(self.pixels(vector))

    def draw_change(self, change: Array, full: float) -> Image.Image:
        """Draw a change to a vector. No change is mid grey, -`full` is black and `full` white."""
        return Canvas(self.shape, -(full or 1), full or 1).draw(change)


@dataclass(frozen=True, eq=False)
class Sheet:
    """A sprite sheet: every row's thumbnail in one WebP image, which a browser can use directly.

    Each thumbnail is `side` pixels square, and there are `across` of them on each line.
    """

    contents: bytes
    side: int
    across: int

    def of(self, row: int) -> Image.Image:
        """Cut out one row's thumbnail."""
        top, left = (self.side * place for place in divmod(row, self.across))
        sheet = remembered(self, "image", lambda: Image.open(io.BytesIO(self.contents)).copy())
        return sheet.crop((left, top, left + self.side, top + self.side))

    @property
    def url(self) -> str:
        return f"data:image/webp;base64,{base64.b64encode(self.contents).decode()}"


@dataclass(frozen=True, eq=False)
class Pictures:
    """The images that show a data set's rows.

    If there is a `canvas`, the vectors are pixels and it draws them. Otherwise a row's image is on
    the `sheet`, or in `thumbnails` as a JPEG. Empty bytes there mean that it has no image.

    `without(row, attribute)` returns the row's vector as it would be without that attribute, where
    that is known.
    """

    canvas: Canvas | None = None
    thumbnails: Sequence[bytes] = ()
    without: Callable[[int, str], Array | None] | None = None
    sheet: Sheet | None = None

    def of(self, row: int, vectors: Array) -> Image.Image:
        """Return one row's image, or a grey square if it has none."""
        if self.canvas:
            return self.canvas.draw(vectors[row])
        if self.sheet:
            return self.sheet.of(row)
        if not self.thumbnails[row]:
            return Image.new("RGB", (8, 8), _GREY)
        return Image.open(io.BytesIO(self.thumbnails[row]))


def image_bytes(image: Image.Image, kind: str = "PNG", quality: int = 85) -> bytes:
    buffer = io.BytesIO()
    image.save(buffer, kind, quality=quality, compress_level=3)
    return buffer.getvalue()


def data_url(image: Image.Image, kind: str = "PNG", quality: int = 85) -> str:
    packed = base64.b64encode(image_bytes(image, kind, quality)).decode()
    return f"data:image/{kind.lower()};base64,{packed}"
