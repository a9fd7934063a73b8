"""The demo data sets, which open by name. Each source has its own file, and is listed here."""

from dataclasses import replace
from typing import Any

from erasure.dataset import Dataset
from erasure.demos.bios import BIOS
from erasure.demos.faces import FACES
from erasure.demos.glove import GLOVE
from erasure.demos.london import LONDON
from erasure.demos.shipped import EMOJI, EXPLORE, PEOPLE, REVIEWS, SENTIMENT, SHORTCUT, TENSE, WORDS
from erasure.encoders.catalogue import TextEncoder
from erasure.errors import InputError, quoted
from erasure.utils.cache import PROCESS_CACHE
from erasure.utils.progress import ProgressCallback, silent

_ALL = (
    EMOJI,
    REVIEWS,
    SHORTCUT,
    WORDS,
    TENSE,
    FACES,
    EXPLORE,
    PEOPLE,
    SENTIMENT,
    GLOVE,
    BIOS,
    LONDON,
)
DEMOS = {demo.name: demo for demo in _ALL}
DEFAULT_DEMO = EMOJI.name


def load_demo(
    name: str, options: dict[str, Any], progress: ProgressCallback, usual_encoder: str | None = None
) -> Dataset:
    """Load the demo called `name` with the reading options that the user set.

    `usual_encoder` names the encoder that an eraser was fitted on. It is used only if it has a
    layer or a prompt, because no demo's ready-made vectors have either.
    """
    if name not in DEMOS:
        raise InputError(f"There is no demo {quoted(name)}. Choose from {', '.join(DEMOS)}.")
    demo = DEMOS[name]
    if unused := [option for option in options if option not in demo.options]:
        raise InputError(
            f"{name} is a ready-made demo, and has no use for the option {unused[0]}. Leave that "
            "option out."
        )
    usual = TextEncoder.named(usual_encoder) if usual_encoder else TextEncoder()
    if "layer" in demo.options and (usual.layer is not None or usual.prompt):
        chosen = TextEncoder.chosen(options, usual.name).options
        options = options | {option: value for option, value in chosen.items() if value is not None}
    data = demo.load(progress, options)
    return replace(data, name=name, origin=replace(data.origin, path=name, options=options))


def held_demo(name: str) -> Dataset:
    """Return the one copy of a demo that the process shares. Callers must not change it."""
    return PROCESS_CACHE.get("demo", name, lambda: load_demo(name, {}, silent), len(DEMOS))


def is_ready_demo(name: str) -> bool:
    """Return True if `name` is a demo that needs no download."""
    return name in DEMOS and DEMOS[name].page is None
