"""The charts that compare erasure methods."""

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
from erasure.metrics.gains import GAINS, WORST_GROUP, Gain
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
_FIXED_COLOURS = {
    "random": GREY,
    "kernel-game": ACCENT,
    "transport": SECOND,
    "quadratic": PALETTE[8],
}


def _method_style(method: str) -> tuple[str, str, str]:
    """Return a method's colour, its Plotly marker, and the character that shows it in a legend."""
    position = list(METHODS).index(method)
    colour = _FIXED_COLOURS.get(method, PALETTE[position % len(PALETTE)])
    return colour, *_MARKERS[position % len(_MARKERS)]


def method_legend(comparison: Comparison) -> list[dict[str, str]]:
    """Return a legend entry for each method in the comparison."""
    styles = {METHODS[name].title: _method_style(name) for name in comparison.by_method()}
    return [{"name": name, "colour": style[0], "glyph": style[2]} for name, style in styles.items()]


def _add_method_line(
    target: go.Figure, method: str, x: Sequence[float], y: Sequence[Score | float], **trace: Any
) -> None:
    """Add one method's line to the figure, with error bars if the `y` values are scores."""
    colour, symbol, _ = _method_style(method)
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
            "line_width": 2 if "open" in symbol else 0,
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
    """Plot `value` against the rank, with a line for each method.

    Every line starts at rank 0, which is the data before erasure.
    """
    ranks = sorted({0, *(result.fit.eraser.rank for result in comparison.results)})
    xaxis: dict[str, Any] = {"title_text": "directions removed", "tickvals": ranks}
    if ranks[-1] > 16:  # space the ranks evenly, so that the low ones do not overlap
        xaxis = {"title_text": "directions removed", "type": "category", "categoryarray": ranks}
    target = figure(title, help, xaxis=xaxis, yaxis=yaxis)
    for method, results in comparison.by_method().items():
        values = [value(result) for result in results]
        start = values[0].before if isinstance(values[0], ScoreRow) else 0.0
        ends = [v.after if isinstance(v, ScoreRow) else v for v in values]
        _add_method_line(
            target, method, [0, *(result.fit.eraser.rank for result in results)], [start, *ends]
        )
    return target


def leak_figures(comparison: Comparison, concept: int) -> list[go.Figure]:
    """Plot the linear probe's score against the rank, in two figures.

    In the first, the probe is trained on the eraser's training rows, as in the paper's main figure.
    In the second, it is trained on held-out rows.
    """
    first = comparison.results[0].scores.concepts[concept].linear
    name, axis = f"A linear probe's {score_name(first.measure)}", _score_axis(first.measure)
    on_training_rows = _by_rank(
        comparison,
        f"{name}, trained on the eraser's training rows",
        "This is the test in the R-LACE paper. After erasure, a linear probe is trained on the "
        "rows that the eraser was trained on. The bars are 95% intervals.",
        axis,
        lambda result: result.scores.concepts[concept].probes[SAME],
    )
    on_held_out_rows = _by_rank(
        comparison,
        f"{name}, trained on held-out rows",
        "This probe is trained on rows that the eraser never saw. It finds the part of the concept "
        "that the eraser missed because it learned from a limited sample.",
        axis,
        lambda result: result.scores.concepts[concept].probes[FRESH],
    )
    scores = [s for r in comparison.results for s in _linear_scores(r, concept)]
    low, high = min(first.chance, *(s.low for s in scores)), max(s.high for s in scores)
    for target in (on_training_rows, on_held_out_rows):
        add_level(target, first.chance, "chance")
        target.update_yaxes(range=[low - 0.03, high + 0.03])
    return [on_training_rows, on_held_out_rows]


def _linear_scores(result: Result, concept: int) -> list[Score]:
    """Return every score that `leak_figures` draws for this result."""
    probes = result.scores.concepts[concept].probes
    return [score for name in (SAME, FRESH) for score in (probes[name].before, probes[name].after)]


def cost_figures(comparison: Comparison, concept: int) -> list[go.Figure]:
    """Plot the task's score and the edit size by rank, and the probe's score by edit size."""
    figures = []
    scores = comparison.results[0].scores
    if task := scores.task:
        task_figure = _by_rank(
            comparison,
            f"Task {score_name(task.row.measure)}: “{task.name}”",
            "A linear model for the task is trained again after erasure. If its score falls, the "
            "erasure has damaged the task.",
            _score_axis(task.row.measure),
            lambda result: result.scores.task.row if result.scores.task else np.nan,
        )
        add_level(task_figure, task.row.chance, "chance")
        figures.append(task_figure)

    percent_axis = {"tickformat": ".0%", "hoverformat": ".1%", "rangemode": "tozero"}
    help = (
        "The edit size measures how much the vectors changed. It is their mean squared change, as "
        "a share of their total variance."
    )
    figures.append(
        _by_rank(comparison, "Edit size", help, percent_axis, lambda r: r.audit.edit_size or 0.0)
    )

    first = scores.concepts[concept].linear
    trade_off = figure(
        f"The best linear probe's {score_name(first.measure)} against the edit size",
        "Each point is one method at one rank. The lower left is best: there the concept is hard "
        "to read, and the vectors have changed little.",
        xaxis={**percent_axis, "title_text": "edit size"},
        yaxis=_score_axis(first.measure),
    )
    for method, results in comparison.by_method().items():
        leaks = [result.scores.concepts[concept].linear.after for result in results]
        ranks = [f"rank {result.fit.eraser.rank}" for result in results]
        _add_method_line(
            trade_off, method, [r.audit.edit_size or 0.0 for r in results], leaks, hovertext=ranks
        )
    add_level(trade_off, first.chance, "chance")
    return [*figures, trade_off]


def trade_off_figures(comparison: Comparison, concept: int) -> list[go.Figure]:
    """Plot the strongest probe's score against the neighbours changed and against the edit size."""
    first = comparison.results[0].scores.concepts[concept].strongest
    original = comparison.nothing_erased.concepts[concept]
    before = original.strongest.before.value
    probes_used = "all the probes" if original.has_every_probe else "the linear and kernel probes"
    damages: dict[str, Callable[[Result], float]] = {
        "neighbours changed": lambda result: 1 - result.scores.neighbours_kept,
        "edit size": lambda result: result.audit.edit_size or 0.0,
    }
    figures = []
    for name, damage in damages.items():
        target = figure(
            f"Strongest probe against {name}",
            f"Each point is one method at one rank. Its height is the best score of {probes_used}. "
            "The lower left is best. A ring marks a run that clearly lowers the score, if no other "
            "run has both a lower score and less change.",
            xaxis={"tickformat": ".0%", "hoverformat": ".1%", "title_text": name},
            yaxis={**_score_axis(first.measure), "title_text": f"best of {probes_used}"},
        )
        points: list[tuple[float, float]] = []
        for method, results in comparison.by_method().items():
            method_points = [
                (damage(r), r.scores.concepts[concept].strongest.after.value) for r in results
            ]
            ranks = [f"rank {result.fit.eraser.rank}" for result in results]
            _add_method_line(
                target,
                method,
                [x for x, _ in method_points],
                [y for _, y in method_points],
                hovertext=ranks,
            )
            lowers_score = (
                r.scores.concepts[concept].strongest.after.high < before for r in results
            )
            points += compress(method_points, lowers_score)
        best_x, best_y = (
            [points[place][axis] for place in best_trade_offs(points)] for axis in (0, 1)
        )
        ring = {"symbol": "circle-open", "size": 22, "color": GREY, "line_width": 1.5}
        target.add_scatter(
            x=best_x, y=best_y, mode="markers", marker=ring, hoverinfo="skip", cliponaxis=False
        )
        target.layout.meta["legend"].append(
            {"name": "best trade-off", "colour": GREY, "glyph": "◯"}
        )
        add_level(target, before, "before erasure", colour=PALETTE[4])
        add_level(target, first.chance, "chance")
        figures.append(target)
    return figures


def gain_figure(comparison: Comparison, concept: int, name: str) -> go.Figure:
    """Draw a bar chart of one downstream measure after erasure, with the best result on top.

    `name` is a key of `GAINS`, the measures that erasure may improve, such as worst-group accuracy.
    `concept` is the concept's index. A dashed line marks the value before erasure.
    Each method has one bar, for its best rank. Each erasure made outside the app also has one.
    """
    kind, best = GAINS[name], dict[str, tuple[Result, Gain]]()
    run_gains = [
        (r, g) for r in comparison.runs for g in r.scores.concepts[concept].gains if g.name == name
    ]
    for run, gain in sorted(run_gains, key=lambda pair: -pair[1].gained):
        best.setdefault(run.title, (run, gain))
    runs, gains = zip(*best.values(), strict=True)
    names = [
        plain(run.title) + (f" (rank {run.fit.eraser.rank}) " if run.fitted else " ")
        for run in runs
    ]
    measure = "Accuracy on the worst group" if name == WORST_GROUP else kind.title
    target = figure(
        f"{measure} after erasure ({'higher' if kind.wanted > 0 else 'lower'} is better)",
        f"{kind.explained()} Each method is shown at its best rank. The rank is the number of "
        "directions removed.",
        xaxis={"tickformat": kind.style},
        yaxis={"autorange": "reversed", "showgrid": False, "type": "category"},
    )
    target.add_bar(
        x=[gain.after for gain in gains],
        y=names,
        orientation="h",
        marker_color=[_method_style(run.source.method)[0] if run.fitted else GREY for run in runs],
        text=[f"{gain.show(gain.after)}, {gain.outcome}" for gain in gains],
        hoverinfo="skip",
    )
    before = gains[0].before
    # A white stripe behind the dashed line keeps it visible on a bar of any colour.
    stripe = {"color": "white", "width": 4}
    target.add_shape(type="line", line=stripe, x0=before, x1=before, y0=0, y1=1, yref="paper")
    add_level(target, before, f"before erasure, {gains[0].show(before)}", "x", SECOND)
    return target.update_shapes(layer="above")


def learning_figure(comparison: Comparison, concept: int) -> go.Figure:
    """Plot the held-out probe's score against the number of rows that the eraser was trained on."""
    first = comparison.results[0]
    shown = first.scores.concepts[concept]
    sizes = sorted({leak.fit_rows for leak in comparison.leaks})
    target = figure(
        "Would more labels help?",
        "Each method is trained again on fewer labelled rows, at the rank closest to the one that "
        "the concept needs. A linear probe is then trained on held-out rows. If a line is still "
        "falling at its right end, more labels would help that method.",
        xaxis={
            "type": "log",
            "title_text": "the eraser's labelled training rows",
            "tickvals": sizes,
        },
        yaxis={
            **_score_axis(shown.measure),
            "title_text": f"linear probe's {score_name(shown.measure)}",
        },
    )
    for method in dict.fromkeys(leak.choice.method for leak in comparison.leaks):
        leaks = [leak for leak in comparison.leaks if leak.choice.method == method]
        scores = [as_measured(leak.scores[concept], shown.measure) for leak in leaks]
        _add_method_line(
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
        add_legend(target, "rough upper limit for an exact eraser", GREY, "dotted")
    add_level(target, shown.linear.chance, "chance")
    return target


def largest_angle(first: BaseEraser, second: BaseEraser) -> float:
    """Return the largest principal angle between two erasers' removed subspaces, in degrees.

    The angle is 0 when one subspace lies inside the other.
    """
    one, other = (orthonormal(removed_directions(eraser)) for eraser in (first, second))
    cosines = np.linalg.svd(one.T @ other, compute_uv=False)
    return float(np.degrees(np.arccos(cosines.min(initial=1))))


def angles_figure(results: Sequence[Result]) -> go.Figure:
    """Draw a heatmap of the largest principal angle between each pair of erasers."""
    names = [f"{result.title} ({result.fit.eraser.rank})" for result in results]
    angles = [[largest_angle(a.fit.eraser, b.fit.eraser) for a in results] for b in results]
    return figure(
        "Angles between the removed subspaces",
        "Each cell is the largest principal angle between the directions that two methods remove. "
        "Their ranks are in brackets. At 0°, both remove the same directions, although they may "
        "move the points differently. At 90°, one removes a direction that the other leaves "
        "untouched.",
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
