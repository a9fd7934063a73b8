"""The playground, where learners draw points and erase their class. It runs in the browser.

The app and the static site share the markup, the styles and the scripts in this folder.
"""

from functools import cache
from pathlib import Path
from string import ascii_lowercase, ascii_uppercase, digits

import numpy as np

from erasure.display.figures.style import ACCENT, GREY, PALETTE, SECOND, STATUS_COLOURS
from erasure.utils.arrays import Array

# In order, because a script may use what those before it define.
_SCRIPTS = ("probes", "erasers", "presets", "link", "findings", "plot", "page")
# These three must match link.js, which describes the format.
_DIGITS = ascii_uppercase + ascii_lowercase + digits + "-_"
_STEPS_PER_UNIT = 256
_LEVELS = len(_DIGITS) ** 2


def _read(name: str) -> str:
    return Path(__file__).with_name(name).read_text("utf-8")


@cache
def markup() -> str:
    return _read("playground.html")


@cache
def styles() -> str:
    """Return the playground's style sheet, with the colours that the app's other plots use."""
    colours = {"a": PALETTE[0], "b": PALETTE[1], "eraser": ACCENT, "probe": SECOND, "grey": GREY}
    variables = "".join(
        f"--pg-{name}: {colour}; " for name, colour in (colours | STATUS_COLOURS).items()
    )
    return f".pg {{ {variables}}}\n{_read('playground.css')}"


@cache
def script() -> str:
    """Return the JavaScript that defines `mountPlayground`."""
    return "\n".join(_read(f"{name}.js") for name in _SCRIPTS)


def link_fragment(points: Array, labels: Array, *, has_task: bool = False) -> str:
    """Return the text after the # in a link that opens these 2D points in the playground.

    The labels are 0 and 1. Coordinates are rounded to 1/256, and clipped to lie between -8 and 8.
    With `has_task`, the playground explains that its colours show the concept and not a task.
    """
    levels = np.rint(points * _STEPS_PER_UNIT + _LEVELS / 2).clip(0, _LEVELS - 1).astype(int)
    characters = np.array(list(_DIGITS))[np.stack(np.divmod(levels, len(_DIGITS)), axis=-1)]
    a, b = ("".join(characters[labels == label].ravel()) for label in (0, 1))
    fragment = f"a={a}&b={b}&n={len(labels)}"
    return f"task=1&{fragment}" if has_task else fragment
