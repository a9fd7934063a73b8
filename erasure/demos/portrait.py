"""Draw one portrait. Lengths are in pixels of the finished image, from the face's centre."""

from dataclasses import dataclass

import numpy as np
from PIL import Image, ImageDraw

from erasure.utils.arrays import Array

SIDE = 64
_SUPERSAMPLING = 3  # drawn this much larger and then reduced, for smooth edges
_ANGLES = np.linspace(0, 2 * np.pi, 48, endpoint=False)
_ACROSS = np.linspace(-1, 1, 15)
_Y, _X = np.mgrid[:SIDE, :SIDE].astype(np.float32) + 0.5

Colour = tuple[int, int, int]


@dataclass(frozen=True)
class Face:
    """The features of one face.

    `smile` runs from 0 to 1. `light` is the direction of the light, from -1 (left) to 1 (right).
    """

    smile: float
    glasses: bool
    moustache: bool
    beard: bool
    bald: bool
    hat: bool
    skin: Colour
    hair: Colour
    iris: Colour
    shirt: Colour
    felt: Colour
    wall: Colour
    x: float
    y: float
    width: float
    chin: float
    jaw: float
    eyes_apart: float
    hair_length: float
    parting: float
    light: float


def _mix(colour: Colour, other: Colour, share: float) -> Colour:
    red, green, blue = (round(a + share * (b - a)) for a, b in zip(colour, other, strict=True))
    return red, green, blue


def _darker(colour: Colour, share: float) -> Colour:
    return _mix(colour, (28, 14, 12), share)


class _Pen:
    """A tool that draws shapes in coordinates relative to the centre of a face."""

    def __init__(self, image: Image.Image, face: Face) -> None:
        self._draw, self._x, self._y = ImageDraw.Draw(image), face.x, face.y

    def _points(self, x: Array, y: Array) -> list[float]:
        points = np.empty(2 * len(x))
        points[::2], points[1::2] = x + self._x, y + self._y
        return (points * _SUPERSAMPLING).tolist()

    def _box(self, x: float, y: float, across: float, down: float) -> list[float]:
        x, y = x + self._x, y + self._y
        return [_SUPERSAMPLING * end for end in (x - across, y - down, x + across, y + down)]

    def oval(self, x: float, y: float, across: float, down: float, fill: Colour) -> None:
        self._draw.ellipse(self._box(x, y, across, down), fill)

    def frame(self, x: float, y: float, across: float, down: float, colour: Colour) -> None:
        self._draw.rounded_rectangle(
            self._box(x, y, across, down), 3 * _SUPERSAMPLING, None, colour, 4
        )

    def shape(self, x: Array, y: Array, fill: Colour) -> None:
        self._draw.polygon(self._points(x, y), fill)

    def band(self, x: Array, top: Array, bottom: Array, fill: Colour) -> None:
        self.shape(np.concatenate([x, x[::-1]]), np.concatenate([top, bottom[::-1]]), fill)

    def line(self, x: Array, y: Array, colour: Colour, width: int = 2) -> None:
        self._draw.line(self._points(x, y), colour, width)


def _outline(face: Face) -> tuple[Array, Array]:
    """Return the x and y coordinates of the head's outline."""
    down = np.sin(_ANGLES)
    x = face.width * np.cos(_ANGLES) * (1 - face.jaw * down.clip(0) ** 2)
    return x, np.where(down > 0, face.chin, 21) * down


def _body(pen: _Pen, face: Face) -> None:
    """Draw the hair behind the head, the shirt, the neck, the ears and the head."""
    if not face.bald:
        top, bottom = -24.5, face.hair_length
        pen.oval(0, -8.5, face.width + 3.6, 16, _darker(face.hair, 0.15))
        pen.oval(
            0, (top + bottom) / 2, face.width + 4.2, (bottom - top) / 2, _darker(face.hair, 0.25)
        )
    pen.oval(0, 37, 27, 12.5, face.shirt)
    pen.oval(0, 22, 7.5, 8, _darker(face.skin, 0.25))
    for side in (-1, 1):
        pen.oval(side * (face.width + 0.3), 1, 2.3, 3.8, _darker(face.skin, 0.12))
    pen.shape(*_outline(face), face.skin)


def _eyes_and_nose(pen: _Pen, face: Face) -> None:
    opening, brow = 2.0 - 0.55 * face.smile, _darker(face.hair, 0.35)
    for side in (-1, 1):
        x = side * face.eyes_apart
        pen.oval(x, -2.5, 3.3, opening + 0.3, _darker(face.skin, 0.7))
        pen.oval(x, -2.1, 3.0, opening - 0.1, (246, 243, 238))
        pen.oval(x, -2.2, 1.6, min(1.6, opening), face.iris)
        pen.oval(x, -2.2, 0.75, 0.75, (18, 14, 14))
        arch = -6.6 - 0.6 * face.smile - 0.9 * (1 - _ACROSS**2)
        pen.line(x + 3.6 * _ACROSS, arch + 0.35 * side * _ACROSS, brow, 4)
    pen.line(2.6 * _ACROSS, 5.0 + 1.2 * (1 - _ACROSS**2), _darker(face.skin, 0.38), 3)
    pen.line(
        -np.sign(face.light) * (1.5 + 0.5 * _ACROSS), 1.5 + 3 * _ACROSS, _darker(face.skin, 0.14)
    )


def _mouth(pen: _Pen, face: Face) -> None:
    smile, bulge = face.smile, 1 - _ACROSS**2
    x = (4.6 + 3.6 * smile) * _ACROSS
    top = 12.2 - 2.3 * smile + (1.5 * smile - 0.4) * bulge
    gap = 6.8 * max(0, smile - 0.33) * bulge**0.8
    pen.band(
        x * 1.07,
        top - 1.0 * bulge**0.5,
        top + gap + 1.5 * bulge**0.5,
        _mix(face.skin, (150, 48, 58), 0.6),
    )
    pen.band(x, top, top + gap + 0.2, (70, 22, 28))
    if smile > 0.4:
        pen.band(x * 0.88, top + 0.2, top + 0.2 + np.minimum(0.8 * gap, 2.6), (250, 248, 242))
    if face.moustache:
        droop = 7.4 + 2.2 * _ACROSS**2
        pen.band(7.4 * _ACROSS, droop - 0.6, droop + 0.5 + 2.1 * bulge, _darker(face.skin, 0.8))


def _beard(pen: _Pen, face: Face) -> None:
    x, y = (values[1 : len(_ANGLES) // 2] for values in _outline(face))
    inner = 16 - 13.5 * np.abs(_ACROSS) ** 2.2
    edge = (
        np.concatenate([x * 1.02, face.width * 0.97 * _ACROSS]),
        np.concatenate([y * 1.15, inner]),
    )
    pen.shape(*edge, _mix(_darker(face.skin, 0.75), face.hair, 0.15))


def _on_top(pen: _Pen, face: Face) -> None:
    """Draw the fringe, the glasses and the hat, if the face has them."""
    if not face.bald:
        x, dome = (face.width + 1.5) * _ACROSS, np.sqrt(1 - _ACROSS**2)
        fringe = -4 - 10.5 * dome**0.8 * (1 - 0.3 * np.abs(_ACROSS - face.parting))
        pen.band(x, -6 - 17.5 * dome**0.8, fringe, face.hair)
    if face.glasses:
        rim = _mix(face.skin, (10, 14, 40), 0.85)
        for side in (-1, 1):
            pen.frame(side * (face.eyes_apart + 0.3), -2, 5.6, 4.6, rim)
            temple = side * np.array([face.eyes_apart + 5.5, face.width + 0.5])
            pen.line(temple, np.array([-3.5, -4.0]), rim, 3)
        pen.line(1.8 * _ACROSS, -3.6 + 0.6 * _ACROSS**2, rim, 4)
    if face.hat:
        x, curve = (face.width + 0.5) * _ACROSS, 1.5 * (1 - _ACROSS**2)
        pen.oval(0, -14.5, face.width + 9.5, 3.8, _darker(face.felt, 0.3))
        pen.band(x, -16 - 13.5 * (1 - _ACROSS**6) ** 0.5, -15.5 + curve, face.felt)
        pen.band(x, -19.5 + curve, -15.8 + curve, _darker(face.felt, 0.65))


def _lit(flat: Array, face: Face) -> Array:
    """Shade the head like a ball, and add a blush to the cheeks."""
    x, y = (_X - face.x) / face.width, (_Y - face.y) / 21
    distance = (x - 0.22 * face.light) ** 2 + (y + 0.2) ** 2
    on_head = np.clip(4 * (1.25 - x**2 - y**2), 0, 1)
    shade = 1 + 0.035 * face.light * x - 0.04 * y + on_head * (0.07 - 0.17 * distance)
    blush = np.exp(-((np.abs(x) - 0.58) ** 2 + (y - 0.24) ** 2 * 2) * 22) * (
        0.05 + 0.05 * face.smile
    )
    lit = flat * shade[:, :, None]
    lit[:, :, 1:] *= (1 - blush)[:, :, None]
    return lit.clip(0, 255).astype(np.uint8)


def draw(face: Face) -> Array:
    """Draw the face as a uint8 array of shape (64, 64, 3)."""
    image = Image.new("RGB", (SIDE * _SUPERSAMPLING,) * 2, face.wall)
    pen = _Pen(image, face)
    _body(pen, face)
    if face.beard:
        _beard(pen, face)
    _eyes_and_nose(pen, face)
    _mouth(pen, face)
    _on_top(pen, face)
    return _lit(np.asarray(image.reduce(_SUPERSAMPLING), np.float32), face)
