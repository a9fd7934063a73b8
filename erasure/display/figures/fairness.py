"""Charts of the true-positive-rate gap between a group and the other rows."""

from collections.abc import Sequence

import numpy as np
import plotly.graph_objects as go

from erasure.display.figures.style import (
    ACCENT,
    GREY,
    add_legend,
    add_level,
    figure,
    one_line,
    plain,
)
from erasure.metrics.gaps import LEAST_ROWS, GapAudit
from erasure.metrics.measurements import BEFORE, FROZEN, REFITTED
from erasure.utils.arrays import Array

_HELP = (
    "A class's true-positive rate is the share of its rows that the classifier gets right. The gap "
    "is that rate in the group, minus the rate in the other rows."
)
_LEGEND = {
    BEFORE: "before erasure",
    FROZEN: "after erasure, not retrained",
    REFITTED: "after erasure, retrained",
}
_NAMED_POINTS = 6
_LETTER_WIDTH, _LINE_HEIGHT = 0.025, 0.1  # as shares of the smallest chart


def _symbols(audit: GapAudit) -> list[str]:
    return ["circle-open" if small else "circle" for small in audit.is_small]


def _mark_small(target: go.Figure, audit: GapAudit) -> None:
    """Explain the hollow markers in the legend, if any class has too few rows."""
    if audit.is_small.any():
        add_legend(target, f"hollow: a group has under {LEAST_ROWS} rows", "", "none")


def gaps_by_class(
    audit: GapAudit, classes: Sequence[str], after: str, sides: tuple[str, str]
) -> go.Figure:
    """Plot each class's gap before and after erasure, with 95% intervals.

    `after` is the key of the classifier to show after erasure. `sides` holds the name of the group
    and the name of the other rows.
    """
    order = np.argsort(np.nan_to_num(audit.classifiers[BEFORE].per_class[:, 0]))[::-1]
    place, (group, others) = np.argsort(order), (plain(side, 20) for side in sides)
    target = figure(
        "True-positive-rate gap in each class, with 95% intervals",
        _HELP,
        xaxis={
            "title_text": f"← better for {others}  ·  better for {group} →",
            "tickformat": "+.0%",
        },
        yaxis={
            "tickvals": place.tolist(),
            "ticktext": [f"{plain(name, 24)} " for name in classes],
            "range": [len(classes) - 0.4, -0.6],
        },
    )
    for name, colour, shift in ((BEFORE, GREY, -0.17), (after, ACCENT, 0.17)):
        value, low, high = audit.classifiers[name].per_class.T
        bars = {"array": (high - value).tolist(), "arrayminus": (value - low).tolist()}
        target.add_scatter(
            x=value.tolist(),
            y=(place + shift).tolist(),
            error_x={**bars, "color": colour, "thickness": 1.2, "width": 0},
            mode="markers",
            marker={"color": colour, "size": 7, "symbol": _symbols(audit)},
            hovertext=[
                f"{plain(c)}: {v:+.1%} ({a:+.1%} to {b:+.1%})<br>{n[1]:,} {group}, {n[0]:,} "
                f"{others}"
                for c, v, a, b, n in zip(classes, value, low, high, audit.counts, strict=True)
            ],
            hoverinfo="text",
        )
        add_legend(target, _LEGEND[name], colour, "dot")
    add_level(target, 0, "no gap", axis="x")
    _mark_small(target, audit)
    return target


def _label_places(audit: GapAudit, classes: Sequence[str], order: Array) -> dict[int, str]:
    """Choose which points get a label, and map each to "top" or "bottom".

    Points are tried in `order`. A label is left out if it would overlap an earlier one on both
    sides of its point. That point then has only its hover text.
    """
    gaps = audit.classifiers[BEFORE].per_class[:, 0]
    all_gaps = np.nan_to_num(
        [0, *(g for c in audit.classifiers.values() for g in c.per_class[:, 0])]
    )
    heights = gaps / (np.ptp(all_gaps) or 1)
    places: dict[int, str] = {}
    taken: list[tuple[float, float, float]] = []
    for point in [i for i in order.tolist() if np.isfinite(gaps[i])][:_NAMED_POINTS]:
        x, half_width = audit.share[point], _LETTER_WIDTH * min(len(classes[point]), 20) / 2
        for side in (1, -1) if gaps[point] > 0 else (-1, 1):
            y = heights[point] + side * _LINE_HEIGHT * 0.75
            if all(abs(x - a) > half_width + w or abs(y - b) > _LINE_HEIGHT for a, b, w in taken):
                places[point] = "top" if side > 0 else "bottom"
                taken.append((x, y, half_width))
                break
    return places


def gap_against_share(audit: GapAudit, classes: Sequence[str], after: str, group: str) -> go.Figure:
    """Plot each class's gap against the share of the class that belongs to the group."""
    target = figure(
        f"Does the gap depend on how common “{one_line(group, 20)}” is in a class?",
        "Each point is a class of the task. A rising line means that the classifier does better "
        "for whichever group is more common in a class, which makes the imbalance worse. The lines "
        "leave out small classes. In the legend, r is the correlation of the gap with the share.",
        xaxis={
            "title_text": f"Share of the class's rows labelled “{plain(group, 20)}”",
            "tickformat": ".0%",
            "range": [-0.03, 1.03],
        },
        yaxis={"title_text": "True-positive-rate gap", "tickformat": "+.0%"},
        margin_t=18,  # room for the label above the highest point
    )
    share, large = audit.share, ~audit.is_small
    widest = np.argsort(-np.nan_to_num(abs(audit.classifiers[BEFORE].per_class[:, 0])) * large)
    for name, colour in ((BEFORE, GREY), (after, ACCENT)):
        gaps = audit.classifiers[name]
        value = gaps.per_class[:, 0]
        named = _label_places(audit, classes, widest) if name == BEFORE else {}
        target.add_scatter(
            x=share.tolist(),
            y=value.tolist(),
            mode="markers+text",
            marker={"color": colour, "size": 9, "symbol": _symbols(audit)},
            text=[plain(c, 20) if i in named else "" for i, c in enumerate(classes)],
            textposition=[f"{named.get(i, 'top')} center" for i in range(len(classes))],
            cliponaxis=False,
            hovertext=[f"{plain(c)}: {gap:+.1%}" for c, gap in zip(classes, value, strict=True)],
            hoverinfo="text",
        )
        label = _LEGEND[name]
        if np.isfinite(gaps.correlation.value):
            ends = [share[large].min(), share[large].max()]
            fitted = np.polyval(np.polyfit(share[large], value[large], 1), ends).tolist()
            target.add_scatter(x=ends, y=fitted, mode="lines", line_color=colour, hoverinfo="skip")
            label += f", r = {gaps.correlation.value:.2f}"
        add_legend(target, label, colour, "dot")
    add_level(target, 0, "no gap")
    _mark_small(target, audit)
    return target
