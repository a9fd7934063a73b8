"""The charts of a comparison."""

from collections.abc import Callable, Sequence
from itertools import compress
from typing import Any

import numpy as np
import plotly.graph_objects as go

from erasure.display.figures.probes import interval_bars
from erasure.display.figures.style import (
    ACCENT,
    GREY,
    PALETTE,
    SECOND,
    add_legend,
    add_level,
    figure,
    plain,
    score_format,
    score_name,
)
from erasure.eraser.base import BaseEraser, removed_directions
from erasure.experiment.result import Result
from erasure.methods.registry import METHODS
from erasure.metrics.advice import is_two_balanced_classes, leak_ceiling
from erasure.metrics.gains import GAINS, Gain
from erasure.metrics.measurements import FRESH, SAME, Score, as_measured
from erasure.metrics.table import ScoreRow
from erasure.studies.comparison import Comparison, best_trade_offs
from erasure.utils.linalg import orthonormal

# Exact erasers often land on one spot; open markers of different shapes all stay visible there.
_MARKERS = (
    ("circle", "●"),
    ("triangle-up", "▲"),
    ("square-open", "□"),
    ("diamond-open", "◇"),
    ("circle-open", "○"),
    ("triangle-down-open", "▽"),
    ("star", "★"),
    ("square", "■"),
    ("x", "✖"),
    ("diamond", "◆"),
    ("cross", "✚"),
    ("triangle-down", "▼"),
)
_OWN_COLOURS = {"random": GREY, "kernel-game": ACCENT, "transport": SECOND, "quadratic": PALETTE[8]}


def _look(method: str) -> tuple[str, str, str]:
    position = list(METHODS).index(method)
    colour = _OWN_COLOURS.get(method, PALETTE[position % len(PALETTE)])
    return colour, *_MARKERS[position % len(_MARKERS)]


def method_legend(comparison: Comparison) -> list[dict[str, str]]:
    looks = {METHODS[name].title: _look(name) for name in comparison.by_method()}
    return [{"name": name, "colour": look[0], "glyph": look[2]} for name, look in looks.items()]


def _add(
    target: go.Figure, method: str, x: Sequence[float], y: Sequence[Score | float], **trace: Any
) -> None:
    colour, symbol, _ = _look(method)
    scores = [value for value in y if isinstance(value, Score)]
    target.add_scatter(
        x=list(x),
        y=[value.value if isinstance(value, Score) else value for value in y],
        error_y=interval_bars(scores, colour) if scores else None,
        name=METHODS[method].title,
        mode="lines+markers",
        line={"color": colour, "width": 2},
        marker={
            "symbol": symbol,
            "size": 13 if "open" in symbol else 8,
            "line_width": 2 * ("open" in symbol),
        },
        hoverinfo="name+x+y+text",
        hoverlabel_namelength=-1,
        cliponaxis=False,
        **trace,
    )


def _score_axis(metric: str) -> dict[str, Any]:
    return {
        "tickformat": score_format(metric),
        "hoverformat": ".1%" if metric == "accuracy" else ".3f",
    }


def _by_rank(
    comparison: Comparison,
    title: str,
    help: str,
    yaxis: dict[str, Any],
    value: Callable[[Result], ScoreRow | float],
) -> go.Figure:
    """Every line starts at rank 0, with the data as it was."""
    ranks = sorted({0, *(result.fit.eraser.rank for result in comparison.results)})
    across: dict[str, Any] = {"title_text": "directions removed", "tickvals": ranks}
    if ranks[-1] > 16:  # evenly spaced, or the first few would fall on one spot
        across = {"title_text": "directions removed", "type": "category", "categoryarray": ranks}
    target = figure(title, help, xaxis=across, yaxis=yaxis)
    for method, results in comparison.by_method().items():
        values = [value(result) for result in results]
        start = values[0].before if isinstance(values[0], ScoreRow) else 0.0
        ends = [v.after if isinstance(v, ScoreRow) else v for v in values]
        _add(target, method, [0, *(result.fit.eraser.rank for result in results)], [start, *ends])
    return target


def leak_figures(comparison: Comparison, concept: int) -> list[go.Figure]:
    """The paper's main figure, and the same for a probe trained on fresh rows."""
    first = comparison.results[0].scores.concepts[concept].linear
    name, axis = f"Probe {score_name(first.measure)}", _score_axis(first.measure)
    same = _by_rank(
        comparison,
        f"{name}, trained on the same rows",
        "The paper's test: a linear model trained on the erased fit rows. Bars are 95% intervals.",
        axis,
        lambda result: result.scores.concepts[concept].probes[SAME],
    )
    fresh = _by_rank(
        comparison,
        f"{name}, trained on fresh rows",
        "A linear model trained on rows that the eraser never saw finds what sampling error left.",
        axis,
        lambda result: result.scores.concepts[concept].probes[FRESH],
    )
    scores = [s for r in comparison.results for s in _linear_scores(r, concept)]
    low, high = min(first.chance, *(s.low for s in scores)), max(s.high for s in scores)
    for target in (same, fresh):
        add_level(target, first.chance, "chance")
        target.update_yaxes(range=[low - 0.03, high + 0.03])
    return [same, fresh]


def _linear_scores(result: Result, concept: int) -> list[Score]:
    probes = result.scores.concepts[concept].probes
    return [score for name in (SAME, FRESH) for score in (probes[name].before, probes[name].after)]


def cost_figures(comparison: Comparison, concept: int) -> list[go.Figure]:
    figures = []
    scores = comparison.results[0].scores
    if task := scores.task:
        kept = _by_rank(
            comparison,
            f"Task {score_name(task.row.measure)}: “{task.name}”",
            "A linear model for the task, refitted after erasure. It should not fall.",
            _score_axis(task.row.measure),
            lambda result: result.scores.task.row if result.scores.task else np.nan,
        )
        add_level(kept, task.row.chance, "chance")
        figures.append(kept)

    share = {"tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"}
    help = "The squared change to the vectors, over their total variance."
    figures.append(
        _by_rank(comparison, "Edit size", help, share, lambda r: r.audit.edit_size or 0.0)
    )

    first = scores.concepts[concept].linear
    trade_off = figure(
        "Leak against damage",
        "The best linear probe against the edit size, a point for each rank. Lower left is best.",
        xaxis={**share, "title_text": "edit size"},
        yaxis=_score_axis(first.measure),
    )
    for method, results in comparison.by_method().items():
        leaks = [result.scores.concepts[concept].linear.after for result in results]
        ranks = [f"rank {result.fit.eraser.rank}" for result in results]
        _add(trade_off, method, [r.audit.edit_size or 0.0 for r in results], leaks, hovertext=ranks)
    add_level(trade_off, first.chance, "chance")
    return [*figures, trade_off]


def trade_off_figures(comparison: Comparison, concept: int) -> list[go.Figure]:
    """The strongest probe against two measures of change."""
    first = comparison.results[0].scores.concepts[concept].strongest
    original = comparison.nothing_erased.concepts[concept]
    before = original.strongest.before.value
    among = "every probe" if original.has_every_probe else "the linear and kernel probes"
    damages: dict[str, Callable[[Result], float]] = {
        "neighbours changed": lambda result: 1 - result.scores.neighbours_kept,
        "edit size": lambda result: result.audit.edit_size or 0.0,
    }
    figures = []
    for name, damage in damages.items():
        target = figure(
            f"Strongest probe against {name}",
            f"The best score of {among}, a point for each rank. Lower left is best. A ring marks "
            "a run that clearly lowers the score, and that no other beats on both counts.",
            xaxis={"tickformat": ".0%", "hoverformat": ".1%", "title_text": name},
            yaxis={**_score_axis(first.measure), "title_text": f"best of {among}"},
        )
        points: list[tuple[float, float]] = []
        for method, results in comparison.by_method().items():
            own = [(damage(r), r.scores.concepts[concept].strongest.after.value) for r in results]
            ranks = [f"rank {result.fit.eraser.rank}" for result in results]
            _add(target, method, [x for x, _ in own], [y for _, y in own], hovertext=ranks)
            lowers = (r.scores.concepts[concept].strongest.after.high < before for r in results)
            points += compress(own, lowers)
        across, up = ([points[place][axis] for place in best_trade_offs(points)] for axis in (0, 1))
        ring = {"symbol": "circle-open", "size": 22, "color": GREY, "line_width": 1.5}
        target.add_scatter(
            x=across, y=up, mode="markers", marker=ring, hoverinfo="skip", cliponaxis=False
        )
        target.layout.meta["legend"].append(
            {"name": "best trade-off", "colour": GREY, "glyph": "◯"}
        )
        add_level(target, before, "before", colour=PALETTE[4])
        add_level(target, first.chance, "chance")
        figures.append(target)
    return figures


def gain_figure(comparison: Comparison, concept: int, name: str) -> go.Figure:
    """Each method's best rank, and each outside erasure, with the best on top."""
    kind, best = GAINS[name], dict[str, tuple[Result, Gain]]()
    found = [
        (r, g) for r in comparison.runs for g in r.scores.concepts[concept].gains if g.name == name
    ]
    for run, gain in sorted(found, key=lambda pair: -pair[1].gained):
        best.setdefault(run.title, (run, gain))
    runs, gains = zip(*best.values(), strict=True)
    names = [
        plain(run.title) + (f" ({run.fit.eraser.rank}) " if run.fitted else " ") for run in runs
    ]
    target = figure(
        f"{kind.title}: {'more' if kind.wanted > 0 else 'less'} is better",
        f"{kind.explained()} Each method stands at its best rank, which is in brackets.",
        xaxis={"tickformat": kind.style},
        yaxis={"autorange": "reversed", "showgrid": False, "type": "category"},
    )
    target.add_bar(
        x=[gain.after for gain in gains],
        y=names,
        orientation="h",
        marker_color=[_look(run.source.method)[0] if run.fitted else GREY for run in runs],
        text=[f"{gain.show(gain.after)}, {gain.outcome}" for gain in gains],
        hoverinfo="skip",
    )
    add_level(target, gains[0].before, f"before, {gains[0].show(gains[0].before)}", "x", SECOND)
    return target.update_shapes(layer="above")


def learning_figure(comparison: Comparison, concept: int) -> go.Figure:
    first = comparison.results[0]
    shown = first.scores.concepts[concept]
    sizes = sorted({leak.fit_rows for leak in comparison.leaks})
    target = figure(
        "Would more labels help?",
        "The fresh-rows probe, after erasers fitted on fewer rows, each at the rank nearest the "
        "concept's own. A line that is still falling at the right would gain from more labels.",
        xaxis={"type": "log", "title_text": "labelled fit rows", "tickvals": sizes},
        yaxis={
            **_score_axis(shown.measure),
            "title_text": f"fresh probe's {score_name(shown.measure)}",
        },
    )
    for method in dict.fromkeys(leak.choice.method for leak in comparison.leaks):
        leaks = [leak for leak in comparison.leaks if leak.choice.method == method]
        scores = [as_measured(leak.scores[concept], shown.measure) for leak in leaks]
        _add(
            target,
            method,
            [leak.fit_rows for leak in leaks],
            scores,
            hovertext=f"rank {leaks[0].choice.rank}",
        )
    if shown.measure == "accuracy" and is_two_balanced_classes(shown.runs[0]):
        ceilings = [leak_ceiling(first.fit.eraser.dimensions, rows) for rows in sizes]
        line = {"color": GREY, "dash": "dot", "width": 1}
        target.add_scatter(x=sizes, y=ceilings, mode="lines", line=line, hoverinfo="y")
        add_legend(target, "ceiling for an exact eraser", GREY, "dotted")
    add_level(target, shown.linear.chance, "chance")
    return target


def largest_angle(first: BaseEraser, second: BaseEraser) -> float:
    """In degrees: 0 when one eraser's removed subspace lies inside the other's."""
    one, other = (orthonormal(removed_directions(eraser)) for eraser in (first, second))
    cosines = np.linalg.svd(one.T @ other, compute_uv=False)
    return float(np.degrees(np.arccos(cosines.min(initial=1))))


def angles_figure(results: Sequence[Result]) -> go.Figure:
    names = [f"{result.title} ({result.fit.eraser.rank})" for result in results]
    angles = [[largest_angle(a.fit.eraser, b.fit.eraser) for a in results] for b in results]
    return figure(
        "Angles between the removed subspaces",
        "The largest principal angle, with ranks in brackets. At 0°, two methods remove the same "
        "directions, though they may move the points differently; at 90°, one removes a direction "
        "that the other leaves whole.",
        xaxis_showgrid=False,
        yaxis={"autorange": "reversed", "showgrid": False, "ticksuffix": " "},
    ).add_heatmap(
        x=names,
        y=names,
        z=angles,
        zmin=0,
        zmax=90,
        colorscale=[[0, ACCENT], [1, "#E4E0FA"]],
        showscale=False,
        xgap=2,
        ygap=2,
        texttemplate="%{z:.0f}°",
        hovertemplate="%{x} and %{y}: %{z:.1f}°<extra></extra>",
    )
