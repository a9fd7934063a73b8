"""The probes before and after, with chance and intervals."""

from collections.abc import Mapping, Sequence
from typing import Any

import plotly.graph_objects as go

from erasure.display.figures import layout
from erasure.display.figures.style import (
    ACCENT,
    GREY,
    SECOND,
    add_legend,
    add_level,
    figure,
    score_format,
    score_name,
)
from erasure.metrics.measurements import (
    PROBES,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    Measurements,
    Score,
    as_measured,
    measure_for,
    show,
    show_interval,
)

_ROOM = 0.3
_PROBE_HELP = (
    "Same rows: trained on the rows that the eraser was fitted on, as in the paper. Every other "
    "probe is trained on fresh rows. All are scored on the test rows, with 95% intervals."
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
        xaxis={"range": [lowest - 0.08, 1.12], "tickformat": score_format(metric)},
        yaxis={
            "range": [len(changes) - 0.5, -0.5],
            "tickvals": list(range(len(changes))),
            "ticktext": [f"{name} " for name in changes],
            "showgrid": False,
        },
    )
    shift = min(0.16, 0.05 + 0.04 * len(changes))
    for when, other, colour, offset in (
        ("before", "after", GREY, -shift),
        ("after", "before", ACCENT, shift),
    ):
        scores, others = ([getattr(c, w) for c in changes.values()] for w in (when, other))
        on_the_left = [
            0 < rival.value - score.value < _ROOM or (score.value == rival.value and offset > 0)
            for score, rival in zip(scores, others, strict=True)
        ]
        # Each number stands past an end of its interval, where it meets no other.
        target.add_scatter(
            x=[s.low if left else s.high for s, left in zip(scores, on_the_left, strict=True)],
            y=[row + offset for row in range(len(scores))],
            mode="text",
            text=[f" {show(score.value, metric)} " for score in scores],
            textposition=[f"middle {'left' if left else 'right'}" for left in on_the_left],
            cliponaxis=False,
            hoverinfo="skip",
        )
        target.add_scatter(
            x=[score.value for score in scores],
            y=[row + offset for row in range(len(scores))],
            error_x=interval_bars(scores, colour),
            mode="markers",
            marker={"color": colour, "size": 9},
            cliponaxis=False,
            hovertext=[f"{when}: {show_interval(score, metric, 1)}" for score in scores],
            hoverinfo="text",
        )
        add_legend(target, when, colour, "dot")
    chance = next(iter(changes.values())).before.chance
    add_level(target, chance, f"chance, {show(chance, metric)}", axis="x")
    return target


def _finding(concept: ConceptAudit) -> go.Figure:
    # The probe within a task class has another chance level, and so stands only in the table.
    shown = {k: v for k, v in concept.titled().items() if k != PROBES[WITHIN_TASK][0]}
    measure = measure_for(concept.fresh_rows.before, concept.metric)
    measure, title = (measure, " beyond the task") if concept.beyond_task else (concept.metric, "")
    shown = {
        k: Change(*(as_measured(s, measure) for s in (v.before, v.after))) for k, v in shown.items()
    }
    target = _changes(f"Finding “{concept.name}”{title}", _PROBE_HELP, measure, shown)
    if (told := concept.from_task) and not concept.beyond_task:
        name = f"from the task alone, {show(told.value, concept.metric)}"
        add_level(target, told.value, name, axis="x", colour=SECOND)
    return target


def describe_probes(audit: Measurements) -> str:
    figures = [_finding(concept) for concept in audit.concepts]
    if task := audit.task:
        help = "A linear model for the task, refitted after erasure. It should not fall."
        figures.append(
            _changes(f"Keeping “{task.name}”", help, task.metric, {"Task model": task.score})
        )
    return layout.describe(figures, height=60 + 34 * len(audit.concepts[0].probes), min_width=340)
