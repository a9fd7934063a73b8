"""Synthetic portraits, in which every attribute is known and can be redrawn as absent."""

from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.pictures import Canvas, Pictures
from erasure.demos.demo import Demo
from erasure.demos.portrait import SIDE, Colour, Face, draw
from erasure.encoders.image_features import ImageFeatures
from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array
from erasure.utils.progress import ProgressCallback

COUNT = 2400
# The R-LACE paper's six attributes, with the share of faces that have each. After erasure, every
# face shows the attribute at about that strength.
ATTRIBUTES = {"smile": 0.3, "glasses": 0.2, "moustache": 0.2, "beard": 0.2, "bald": 0.2, "hat": 0.2}
AMOUNT = "smile amount"
MOST_TOGETHER = 0.95
_SKINS = np.array(
    [(250, 218, 196), (234, 188, 152), (202, 148, 108), (160, 108, 74), (122, 80, 56)]
)
_HAIRS = ((38, 32, 34), (66, 44, 34), (104, 68, 42), (140, 74, 40), (176, 134, 74), (122, 120, 124))
_IRISES = ((72, 46, 30), (46, 32, 26), (70, 110, 146), (84, 110, 72))
_CLOTHS = (
    (54, 96, 160),
    (178, 72, 72),
    (52, 128, 112),
    (104, 84, 164),
    (206, 146, 52),
    (70, 78, 96),
)
_FELTS = ((62, 70, 100), (76, 68, 92), (60, 78, 88))
_WALLS = ((222, 230, 240), (234, 228, 220), (222, 234, 226), (230, 224, 238))


def _linked(together: str) -> tuple[str, str, float]:
    """Parse an option such as "smile,glasses,0.8" into two attributes and a strength."""
    try:
        first, second, strength = (part.strip() for part in together.split(","))
        if (
            {first, second} <= ATTRIBUTES.keys()
            and first != second
            and 0 <= float(strength) <= MOST_TOGETHER
        ):
            return first, second, float(strength)
    except ValueError:
        pass
    raise InputError(
        f"Cannot link {quoted(together)}. Give two of {', '.join(ATTRIBUTES)} and a strength from "
        f"0 to {MOST_TOGETHER}, as in smile,glasses,0.8."
    )


def _attributes(rng: np.random.Generator, together: str | None) -> dict[str, Array]:
    """Draw, for each attribute, a mask of the faces that have it."""
    has = {name: rng.random(COUNT) < share for name, share in ATTRIBUTES.items()}
    copies = rng.random(COUNT)
    if together:  # in that share of the faces, the second attribute copies the first
        first, second, strength = _linked(together)
        has[second] = np.where(copies < strength, has[first], has[second])
    return has


def _face(rng: np.random.Generator, has: dict[str, bool]) -> Face:
    """Draw the random features of a face that has the given attributes."""

    def one_of(colours: tuple[Colour, ...]) -> Colour:
        return colours[int(rng.random() * len(colours))]

    tone = rng.uniform(0, len(_SKINS) - 1)
    red, green, blue = (round(np.interp(tone, range(len(_SKINS)), part)) for part in _SKINS.T)
    return Face(
        smile=rng.uniform(0, 0.25) + (0.75 if has["smile"] else 0),
        glasses=has["glasses"],
        moustache=has["moustache"],
        beard=has["beard"],
        bald=has["bald"],
        hat=has["hat"],
        skin=(red, green, blue),
        hair=one_of(_HAIRS),
        iris=one_of(_IRISES),
        shirt=one_of(_CLOTHS),
        felt=one_of(_FELTS),
        wall=one_of(_WALLS),
        x=32 + rng.uniform(-0.45, 0.45),
        y=32.5 + rng.uniform(-0.3, 0.3),
        width=rng.uniform(15.3, 17.2),
        chin=rng.uniform(20.4, 21.6),
        jaw=rng.uniform(0, 0.25),
        eyes_apart=rng.uniform(6.85, 7.15),
        hair_length=rng.uniform(4, 10) if rng.random() < 0.55 else rng.uniform(22, 34),
        parting=rng.uniform(-0.6, 0.6),
        light=rng.uniform(-1, 1),
    )


def _vector(face: Face) -> Array:
    return draw(face).ravel() / np.float32(255)


def _build(name: str, progress: ProgressCallback, together: str | None) -> Dataset:
    rng = np.random.default_rng(0)
    has = _attributes(rng, together)
    faces = [
        _face(rng, {key: bool(flags[row]) for key, flags in has.items()}) for row in range(COUNT)
    ]
    vectors = np.empty((COUNT, SIDE * SIDE * 3), np.float32)
    for row, face in enumerate(faces):
        if row % 100 == 0:
            progress(f"Drew {row:,} of {COUNT:,} faces", row / COUNT)
        vectors[row] = _vector(face)

    def without(row: int, column: str) -> Array | None:
        """Redraw a face without an attribute. Return None if `column` is not an attribute."""
        face = faces[row]
        if column in ("smile", AMOUNT):
            return _vector(
                replace(face, smile=min(face.smile, 0.15) if has["smile"][row] else face.smile)
            )
        return _vector(replace(face, **{column: False})) if column in ATTRIBUTES else None  # type: ignore[arg-type]

    columns = pd.DataFrame({key: np.where(flags, "yes", "no") for key, flags in has.items()})
    columns[AMOUNT] = [round(face.smile, 3) for face in faces]
    notes = ["These faces are drawn by a program, so their labels are exact."]
    if together:
        first, second, _ = _linked(together)
        correlation = np.corrcoef(has[first], has[second])[0, 1]
        notes.append(
            f"{first.capitalize()} and {second} go together, with a correlation of "
            f"{correlation:.2f}."
        )
    pictures = Pictures(Canvas((SIDE, SIDE, 3)), without=without)
    encoder = ImageFeatures(size=SIDE, colour=True).name
    return Dataset(vectors, columns, notes, encoder=encoder, pictures=pictures)


FACES = Demo(
    "demo:faces",
    "Drawn faces",
    f"These {COUNT:,} drawn portraits have smiles, glasses, beards and hats. Erase one of these "
    "from the pixels, and see how the faces change.",
    _build,
    concept="smile",
    asks="Can a face lose its smile?",
    options={"together": None},
)
