"""Data that opens by name. One file a source, listed here."""

from dataclasses import replace
from typing import Any

from erasure.dataset import Dataset
from erasure.demos.bios import BIOS
from erasure.demos.faces import FACES
from erasure.demos.glove import GLOVE
from erasure.demos.london import LONDON
from erasure.demos.shipped import EMOJI, PEOPLE, REVIEWS, SENTIMENT, SHORTCUT, TENSE, WORDS
from erasure.encoders.catalogue import TextEncoder
from erasure.errors import InputError, quoted
from erasure.utils.cache import PROCESS_CACHE
from erasure.utils.progress import ProgressCallback, silent

_ALL = (EMOJI, REVIEWS, SHORTCUT, WORDS, TENSE, FACES, PEOPLE, SENTIMENT, GLOVE, BIOS, LONDON)
DEMOS = {demo.name: demo for demo in _ALL}
DEFAULT_DEMO = EMOJI.name


def load_demo(
    name: str, given: dict[str, Any], progress: ProgressCallback, usual_encoder: str | None = None
) -> Dataset:
    """`given` holds the reading options that the user set. An eraser's `usual_encoder` counts
    only if it has a layer or a prompt, which no demo's own vectors do."""
    if name not in DEMOS:
        raise InputError(f"There is no demo {quoted(name)}. Choose from {', '.join(DEMOS)}.")
    demo = DEMOS[name]
    if unused := [option for option in given if option not in demo.options]:
        raise InputError(f"{name} comes ready, and has no use for {unused[0]}. Leave that out.")
    usual = TextEncoder.named(usual_encoder) if usual_encoder else TextEncoder()
    if "layer" in demo.options and (usual.layer is not None or usual.prompt):
        chosen = TextEncoder.chosen(given, usual.name).options
        given = given | {option: value for option, value in chosen.items() if value is not None}
    data = demo.load(progress, given)
    return replace(data, name=name, origin=replace(data.origin, path=name, options=given))


def held_demo(name: str) -> Dataset:
    """One copy for the whole process, however many ask at once. Callers must not change it."""
    return PROCESS_CACHE.get("demo", name, lambda: load_demo(name, {}, silent), len(DEMOS))


def is_ready_demo(name: str) -> bool:
    """One that needs no download."""
    return name in DEMOS and DEMOS[name].page is None
