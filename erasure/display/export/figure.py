"""The before and after picture as one SVG file, with its titles and legend, for print."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from erasure.display.export.presentation import Presentation
from erasure.display.export.rendering import render
from erasure.display.figures.scatter import marker_size, shared_ranges, unlabelled_first
from erasure.display.figures.style import one_line
from erasure.utils.names import NOT_IN_XML

_WIDTH, _PANEL, _TOP = 1000, np.array([440, 360]), 40
_LEFTS = (45, 545)
_LETTER_WIDTH, _LINE_HEIGHT = 9, 24


def _legend(presentation: Presentation) -> Iterator[dict[str, Any]]:
    """Entries placed in lines."""
    x, y = _LEFTS[0], _TOP + _PANEL[1] + 60
    heading = {"name": f"{presentation.colour_name}:", "colour": "", "mark": ""}
    for entry in [heading, *presentation.colours.legend]:
        name = one_line(NOT_IN_XML.sub(" ", entry["name"]))
        mark = {"": 0, "dot": 16, "scale": 104}[entry["mark"]]
        width = mark + _LETTER_WIDTH * len(name) + 12
        if x + width > _WIDTH:
            x, y = _LEFTS[0], y + _LINE_HEIGHT
        yield {**entry, "name": name, "x": x, "y": y, "text_x": x + mark}
        x += width


def figure_svg(presentation: Presentation) -> str:
    placed, colours = presentation.view, presentation.colours
    assert placed.after is not None
    result = presentation.result
    title = one_line(NOT_IN_XML.sub(" ", result.title))
    after = f"After: {title}" if not result.fitted else f"After {title}"
    panels = {"Before": placed.before, after: placed.after}
    low, high = np.array(shared_ranges(list(panels.values()))).T
    order = unlabelled_first(placed, colours)
    codes = colours.codes[placed.rows[order]].tolist()
    drawn = []
    for left, (title, panel) in zip(_LEFTS, panels.items(), strict=True):
        x, y = ((panel.points[order] - low) / (high - low) * _PANEL).T
        dots = zip(x.round(1).tolist(), (_PANEL[1] - y).round(1).tolist(), codes, strict=True)
        drawn.append({"left": left, "title": title, "axes": panel.titles, "dots": dots})
    legend = list(_legend(presentation))
    return render(
        "figure.svg",
        width=_WIDTH,
        height=legend[-1]["y"] + 20,
        top=_TOP,
        size=_PANEL,
        panels=drawn,
        # Not every drawing program reads rgba().
        fills=["#DDDEE3", *colours.colours[1:]],
        radius=round(marker_size(len(order)) / 2, 1),
        legend=legend,
    )
