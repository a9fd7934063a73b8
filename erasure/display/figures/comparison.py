"""The charts that compare erasure methods."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import plotly.graph_objects as go

from erasure.display.figures.method_styles import METHOD_STYLES, MethodStyle, style_of
from erasure.display.figures.probes import interval_bars
from erasure.display.figures.style import (
    ACCENT,
    GREY,
    PALETTE,
    SECOND,
    add_legend,
    add_level,
    figure,
    one_line,
    plain,
    score_format,
    score_name,
)
from erasure.eraser.base import BaseEraser, removed_directions
from erasure.experiment.result import Result
from erasure.methods.registry import METHODS
from erasure.metrics.advice import is_two_balanced_classes, leak_ceiling
from erasure.metrics.gains import GAINS, WORST_GROUP, Gain
from erasure.metrics.measurements import SAME, Score, as_measured
from erasure.metrics.table import ScoreRow, ScoreTable
from erasure.studies.comparison import Comparison, best_trade_offs
from erasure.utils.linalg import orthonormal


def _series(comparison: Comparison) -> list[list[Result]]:
    """Return the runs of each method, and then each erasure from elsewhere on its own."""
    return [*comparison.by_method().values(), *([run] for run in comparison.outside)]


def method_legend(comparison: Comparison) -> list[dict[str, str]]:
    """Return a legend entry for each method and each erasure from elsewhere."""
    styles = [(runs[0].title, style_of(runs[0], comparison)) for runs in _series(comparison)]
    return [{"name": one_line(name), "colour": s.colour, "glyph": s.glyph} for name, s in styles]


def _add_line(
    target: go.Figure,
    name: str,
    style: MethodStyle,
    x: Sequence[float],
    y: Sequence[Score | float],
    **trace: Any,
) -> None:
    """Add one method's line to the figure, with error bars if the `y` values are scores."""
    scores = [value for value in y if isinstance(value, Score)]
    is_open = style.symbol.endswith("open")
    target.add_scatter(
        x=list(x),
        y=[value.value if isinstance(value, Score) else value for value in y],
        error_y=interval_bars(scores, style.colour) if scores else None,
        name=plain(name),
        mode="lines+markers",
        line={"color": style.colour, "width": 2, "dash": style.dash},
        marker={
            "symbol": style.symbol,
            "size": 13 if is_open else 9,
            "line_width": 2 if is_open else 0,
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
    comparison: Comparison, title: str, help: str, row_of: Callable[[ScoreTable], ScoreRow]
) -> go.Figure:
    """Plot one row of the table of scores against the rank, with a line for each method.

    Every line starts at rank 0, which is the data before erasure.
    """
    ranks = sorted({0, *(result.fit.eraser.rank for result in comparison.results)})
    xaxis: dict[str, Any] = {"title_text": "directions removed", "tickvals": ranks}
    if ranks[-1] > 16:  # space the ranks evenly, so that the low ones do not overlap
        xaxis = {"title_text": "directions removed", "type": "category", "categoryarray": ranks}
    original = row_of(comparison.nothing_erased)
    target = figure(title, help, xaxis=xaxis, yaxis=_score_axis(original.measure))
    for method, results in comparison.by_method().items():
        x = [0, *(result.fit.eraser.rank for result in results)]
        y = [original.before, *(row_of(result.scores).after for result in results)]
        _add_line(target, results[0].title, METHOD_STYLES[method], x, y)
    add_level(target, original.chance, "chance")
    return target


def leak_figure(comparison: Comparison, concept: int) -> go.Figure:
    """Plot the best linear probe's score against the rank."""
    measure = comparison.results[0].scores.concepts[concept].measure
    return _by_rank(
        comparison,
        f"The best linear probe's {score_name(measure)} against the rank",
        "Lower is better. The probes include one that is trained on rows that the eraser never "
        "saw, which finds the part of the concept that the eraser missed. The bars are 95% "
        "intervals.",
        lambda scores: scores.concepts[concept].linear,
    )


def training_rows_figure(comparison: Comparison, concept: int) -> go.Figure:
    """Plot the score of a probe trained on the eraser's training rows, as the R-LACE paper does."""
    measure = comparison.results[0].scores.concepts[concept].measure
    return _by_rank(
        comparison,
        f"A linear probe's {score_name(measure)}, trained on the eraser's training rows",
        "This is the test in the R-LACE paper. After erasure, a linear probe is trained on the "
        "rows that the eraser was trained on. The bars are 95% intervals.",
        lambda scores: scores.concepts[concept].probes[SAME],
    )


def _task_row(scores: ScoreTable) -> ScoreRow:
    assert scores.task is not None
    return scores.task.row


def task_figure(comparison: Comparison) -> go.Figure:
    """Plot the task's score against the rank. The comparison must have a task."""
    task = _task_row(comparison.nothing_erased)
    return _by_rank(
        comparison,
        f"Task {score_name(task.measure)}: “{task.name}”",
        "A linear model for the task is trained again after erasure. If its score falls, the "
        "erasure has damaged the task.",
        _task_row,
    )


def trade_off_figure(comparison: Comparison, concept: int) -> go.Figure:
    """Plot the strongest probe's score against the share of nearest neighbours that changed."""
    original = comparison.nothing_erased.concepts[concept]
    before = original.strongest.before.value
    probes_used = "all the probes" if original.has_every_probe else "the linear and kernel probes"
    target = figure(
        f"The strongest probe's {score_name(original.measure)} against the damage",
        f"Each point is one method at one rank. Its height is the best score of {probes_used}. "
        "The lower left is best. A ring marks a run that clearly lowers the score, if no other "
        "run has both a lower score and less damage.",
        xaxis={"tickformat": ".1~%", "title_text": "neighbours changed"},
        yaxis=_score_axis(original.measure),
    )
    candidates: list[tuple[float, float]] = []
    for runs in _series(comparison):
        damages = [1 - run.scores.neighbours_kept for run in runs]
        leaks = [run.scores.concepts[concept].strongest.after for run in runs]
        ranks = [f"rank {run.fit.eraser.rank}" if run.fitted else "" for run in runs]
        style, heights = style_of(runs[0], comparison), [leak.value for leak in leaks]
        _add_line(target, runs[0].title, style, damages, heights, hovertext=ranks)
        candidates += [
            (damage, leak.value)
            for damage, leak in zip(damages, leaks, strict=True)
            if leak.high < before
        ]
    best = [candidates[index] for index in best_trade_offs(candidates)]
    target.add_scatter(
        x=[damage for damage, _ in best],
        y=[leak for _, leak in best],
        mode="markers",
        marker={"symbol": "circle-open", "size": 22, "color": GREY, "line_width": 1.5},
        hoverinfo="skip",
        cliponaxis=False,
    )
    target.layout.meta["legend"].append({"name": "best trade-off", "colour": GREY, "glyph": "◯"})
    add_level(target, before, "before erasure", colour=PALETTE[4])
    add_level(target, original.strongest.chance, "chance")
    return target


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
        insidetextanchor="start",
        marker_color=[style_of(run, comparison).colour for run in runs],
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
        _add_line(
            target,
            METHODS[method].title,
            METHOD_STYLES[method],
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
