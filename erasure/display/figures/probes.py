"""The probes before and after, with chance and intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from erasure.display.figures.style import (
    ACCENT,
    GREY,
    add_legend,
    add_level,
    figure,
    score_format,
    score_name,
)
from erasure.metrics.report import Audit, Change, Score, show, show_interval

_PROBE_HELP = (
    "Same rows: trained on the rows that the eraser was fitted on, as in the paper. Fresh rows: "
    "trained on other rows, so it finds what sampling error left. Non-linear: a kernel machine. "
    "All are scored on the test rows, with 95% intervals."
)


def interval_bars(scores: Sequence[Score], colour: str) -> dict[str, Any]:
    return {
        "array": [score.high - score.value for score in scores],
        "arrayminus": [score.value - score.low for score in scores],
        "color": colour,
        "thickness": 1.5,
        "width": 3,
    }


def _changes(title: str, help: str, metric: str, changes: Mapping[str, Change]) -> go.Figure:
    lowest = min(0, *(s.low for c in changes.values() for s in (c.before, c.after)))
    target = figure(
        f"{title}: {score_name(metric)}",
        help,
        xaxis={"range": [lowest - 0.02, 1.06], "tickformat": score_format(metric)},
        yaxis={
            "range": [len(changes) - 0.5, -0.75],
            "tickvals": list(range(len(changes))),
            "ticktext": [f"{name} " for name in changes],
            "showgrid": False,
        },
    )
    shift = 0.04 * len(changes)
    for when, colour, offset, side in (
        ("before", GREY, -shift, "top"),
        ("after", ACCENT, shift, "bottom"),
    ):
        scores = [getattr(change, when) for change in changes.values()]
        target.add_scatter(
            x=[score.value for score in scores],
            y=[row + offset for row in range(len(scores))],
            error_x=interval_bars(scores, colour),
            mode="markers+text",
            marker={"color": colour, "size": 10},
            text=[show(score.value, metric) for score in scores],
            textposition=f"{side} center",
            cliponaxis=False,
            hovertext=[f"{when}: {show_interval(score, metric, 1)}" for score in scores],
            hoverinfo="text",
        )
        add_legend(target, when, colour, "dot")
    chance = next(iter(changes.values())).before.chance
    add_level(target, chance, f"chance, {show(chance, metric)}", axis="x")
    return target


def probe_figures(audit: Audit) -> list[go.Figure]:
    figures = [
        _changes(f"Finding “{c.name}”", _PROBE_HELP, c.metric, c.probes) for c in audit.concepts
    ]
    if task := audit.task:
        help = "A linear model for the task, refitted after erasure. It should not fall."
        figures.append(
            _changes(f"Keeping “{task.name}”", help, task.metric, {"Task model": task.score})
        )
    return figures
