"""The charts that show a method's progress, round by round."""

import math
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from erasure.display.figures import layout
from erasure.display.figures.explorer import HEIGHT
from erasure.display.figures.style import (
    ACCENT,
    SECOND,
    add_legend,
    add_level,
    figure,
    score_format,
    score_name,
)
from erasure.experiment.curves import Curves

_SHORTEST_AXIS = 15
_GAP_FLOOR = 1e-9


def _line(
    target: go.Figure,
    name: str,
    colour: str,
    pairs: Sequence[tuple[int, float]],
    hover_format: str = ".3g",
) -> None:
    """Add a named line through pairs of a round and a value."""
    target.add_scatter(
        x=[round_ for round_, _ in pairs],
        y=[value for _, value in pairs],
        name=name,
        mode="lines+markers" if len(pairs) <= 30 else "lines",
        line={"color": colour, "width": 2},
        marker_size=4,
        hovertemplate=f"{name}, round %{{x}}: %{{y:{hover_format}}}<extra></extra>",
    )
    add_legend(target, name, colour)


def _kernel_figures(curves: Curves, rounds: dict[str, Any]) -> list[go.Figure]:
    """Plot the kernel game's MMD and its probes' scores. `rounds` holds the x axis' settings."""
    distance = figure(
        "Distance between the classes (lower means better erased)",
        "The distance is the squared maximum mean discrepancy (MMD), measured on the eraser's "
        "training rows. At 0, no classifier built from the kernel can tell the classes apart on "
        "those rows. Only held-out rows show how much of the concept really remains.",
        xaxis=rounds,
        yaxis={"exponentformat": "power", "rangemode": "tozero"},
    )
    _line(
        distance, "MMD²", SECOND, [(p.round, p.loss) for p in curves.points if p.loss is not None]
    )
    scores = figure(
        f"Probe {score_name(curves.metric)}",
        "These quick probes are trained on held-out rows and scored on the test rows. The kernel "
        "game starts from an eraser that a formula gives, so the first round gains the most.",
        xaxis=rounds,
        yaxis={"tickformat": score_format(curves.metric), "rangemode": "tozero"},
    )
    probed = [(p.round, p.scores) for p in curves.points if p.scores]
    _line(scores, "nearest neighbours", ACCENT, [(at, r.neighbours or 0.0) for at, r in probed])
    _line(scores, "linear probe", SECOND, [(at, r.fresh_rows) for at, r in probed])
    if not probed:
        scores.update_yaxes(range=[0, 1])
    if curves.chance is not None:
        add_level(scores, curves.chance, "chance")
    return [distance, scores]


def describe_curves(curves: Curves, *, first: bool) -> str:
    """Return the JSON of the large loss chart if `first` is set, or else of the other charts."""
    main, *others = live_figures(curves)
    if not first:
        return layout.describe(others, height=170, min_width=200)
    main.update_traces(line_width=4, marker_size=7).update_shapes(line_width=2)
    return layout.describe([main], height=f"calc({HEIGHT} - 2.4rem)", min_width=200, large=True)


def live_figures(curves: Curves) -> list[go.Figure]:
    """Return every chart of a method's progress, with the loss first."""
    points = curves.points
    probed = [(p.round, p.scores) for p in points if p.scores]
    last = max(_SHORTEST_AXIS, points[-1].round if points else 0)
    rounds = {"range": [-0.04 * last, 1.04 * last], "title_text": "round", "showgrid": False}
    if curves.kernel:
        return _kernel_figures(curves, rounds)

    losses = figure(
        "The classifier's loss (higher means better erased)",
        "The loss measures how wrong a classifier is. The eraser's opponent is the linear "
        "classifier that the eraser is trained against, so its loss alone does not prove that the "
        "concept is gone. The new linear probe is trained from scratch on the eraser's training "
        "rows after erasure. When its loss reaches the chance line, it can learn nothing about "
        "the concept from those rows.",
        xaxis=rounds,
        yaxis_rangemode="tozero",
    )
    if len(points) < 2 or points[-1].loss is not None:
        game_losses = [(p.round, p.loss) for p in points if p.loss is not None]
        _line(losses, "eraser's opponent (linear)", SECOND, game_losses)
    _line(losses, "new linear probe", ACCENT, [(round_, scores.loss) for round_, scores in probed])

    scores = figure(
        f"Probe {score_name(curves.metric)}",
        "One quick linear probe is trained on the eraser's training rows, and another on held-out "
        "rows. Both are scored on the test rows. The audit tunes its probes, so its scores can "
        "differ a little from these.",
        xaxis=rounds,
        yaxis={"tickformat": score_format(curves.metric), "rangemode": "tozero"},
    )
    _line(
        scores,
        "trained on the eraser's rows",
        ACCENT,
        [(round_, r.same_rows) for round_, r in probed],
    )
    _line(
        scores, "trained on held-out rows", SECOND, [(round_, r.fresh_rows) for round_, r in probed]
    )
    if not probed:  # Plotly's own empty axis would run to 400%
        scores.update_yaxes(range=[0, 1])
    if curves.entropy is not None and curves.chance is not None:
        add_level(losses, curves.entropy, "chance")
        add_level(scores, curves.chance, "chance")

    gaps = [(p.round, max(p.gap_left, _GAP_FLOOR)) for p in points]
    logs = [-6.0, 0.0, *(math.log10(value) for _, value in gaps)]
    gap = figure(
        "Difference between the class means",
        "The share of the difference between the class means that remains, on a logarithmic scale. "
        "At 0, no linear classifier can beat chance on the eraser's training rows.",
        xaxis=rounds,
        yaxis={
            "type": "log",
            "range": [min(logs) - 0.3, max(logs) + 0.3],
            "dtick": 2,
            "tickformat": "~p",
        },
    )
    _line(gap, "share that remains", ACCENT, gaps, ".3~p")
    figures = [losses, scores, gap]
    if curves.relaxed:
        figures.append(_eigenvalues(curves))
    return figures


def _eigenvalues(curves: Curves) -> go.Figure:
    """Draw the largest eigenvalues of the relaxed projection in the latest round."""
    values = curves.points[-1].eigenvalues if curves.points else ()
    bars = figure(
        "How much of each direction is removed",
        "While it trains, R-LACE may remove a direction only partly. The bars are the largest "
        "eigenvalues of this relaxed projection. A value of 1 removes a direction completely, and "
        "0 keeps it.",
        xaxis={
            "title_text": "direction",
            "showgrid": False,
            "range": [0.4, (len(values) or 8) + 0.6],
            "tick0": 1,
            "dtick": 1 + len(values) // 12,
        },
        yaxis={"range": [0, 1.05], "dtick": 0.5},
    )
    bars.add_bar(
        x=list(range(1, len(values) + 1)),
        y=list(values),
        marker={"color": ACCENT, "line": {"color": ACCENT, "width": 1}},
        hovertemplate="%{y:.4f}<extra></extra>",
    )
    add_legend(bars, "eigenvalues", ACCENT, "dot")
    return bars
