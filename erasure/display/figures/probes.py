"""Charts of each probe's score before and after erasure, with chance and 95% intervals."""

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
    SAME,
    WITHIN_TASK,
    Score,
    as_measured,
    show,
    show_interval,
)
from erasure.metrics.table import ConceptScores, ScoreRow, ScoreTable

_ROOM = 0.3
_PROBE_HELP = (
    "Each row is a probe, a classifier that tries to guess the concept. The probe called "
    f"“{PROBES[SAME][0]}” is trained on the eraser's training rows, as in the R-LACE paper. Every "
    "other probe is trained on held-out rows. All are scored on the test rows, and the bars are "
    "95% intervals."
)


def interval_bars(scores: Sequence[Score], colour: str) -> dict[str, Any]:
    """Return Plotly error bars for the scores' 95% intervals."""
    return {
        "array": [score.high - score.value for score in scores],
        "arrayminus": [score.value - score.low for score in scores],
        "color": colour,
        "thickness": 1.5,
        "width": 3,
    }


def _before_and_after_figure(
    title: str, help: str, metric: str, changes: Mapping[str, ScoreRow]
) -> go.Figure:
    """Plot each named score before and after erasure on its own row, with a line at chance."""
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
        # Put each number at the end of its interval where it cannot overlap the other number.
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


def _concept_figure(concept: ConceptScores) -> go.Figure:
    """Plot every probe's score for one concept."""
    # The probe within the task has a different chance accuracy, so it is drawn only when the
    # other probes are also within the task.
    rows = {
        concept.runs[0].probe_names(name)[0]: row
        for name, row in concept.probes.items()
        if name != WITHIN_TASK or concept.is_within_task
    }
    scope = f" {concept.scope}" if concept.is_within_task else ""
    target = _before_and_after_figure(
        f"Probes for “{concept.name}”{scope}", _PROBE_HELP, concept.measure, rows
    )
    from_task = concept.runs[0].from_task
    if from_task and not concept.is_within_task:
        value = as_measured(from_task, concept.measure).value
        name = f"guessed from the task alone, {show(value, concept.measure)}"
        add_level(target, value, name, axis="x", colour=SECOND)
    return target


def describe_probes(scores: ScoreTable) -> str:
    """Return the JSON of a chart for each concept's probes, and of one for the task."""
    figures = [_concept_figure(concept) for concept in scores.concepts]
    if task := scores.task:
        help = (
            "A linear model for the task is trained again after erasure. If its score falls, the "
            "erasure has damaged the task."
        )
        rows = {"Task model": task.row}
        figures.append(
            _before_and_after_figure(f"The task “{task.name}”", help, task.row.measure, rows)
        )
    return layout.describe(figures, height=60 + 34 * len(scores.concepts[0].probes), min_width=340)
