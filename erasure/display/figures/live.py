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


def _line(target: go.Figure, name: str, colour: str, pairs: Sequence[tuple[int, float]]) -> None:
    """Add a named line through pairs of a round and a value."""
    target.add_scatter(
        x=[round_ for round_, _ in pairs],
        y=[value for _, value in pairs],
        name=name,
        mode="lines+markers" if len(pairs) <= 30 else "lines",
        line={"color": colour, "width": 2},
        marker_size=4,
        hovertemplate=f"{name}, round %{{x}}: %{{y:.3g}}<extra></extra>",
    )
    add_legend(target, name, colour)


def _kernel_figures(curves: Curves, rounds: dict[str, Any]) -> list[go.Figure]:
    """Plot the kernel game's MMD and its probes' scores. `rounds` holds the x axis' settings."""
    distance = figure(
        "Loss: down is erased",
        "The squared MMD between the classes, on the fit rows. At 0, no predictor built from "
        "the kernel tells them apart on those rows. Only fresh rows show what is really left.",
        xaxis=rounds,
        yaxis={"exponentformat": "power", "rangemode": "tozero"},
    )
    _line(
        distance, "MMD²", SECOND, [(p.round, p.loss) for p in curves.points if p.loss is not None]
    )
    scores = figure(
        f"Probe {score_name(curves.metric)}",
        "Quick probes, trained on fresh rows and scored on the test rows. The game starts from "
        "a closed form, which is why the first round gains most.",
        xaxis=rounds,
        yaxis={"tickformat": score_format(curves.metric), "rangemode": "tozero"},
    )
    probed = [(p.round, p.scores) for p in curves.points if p.scores]
    _line(scores, "neighbours", ACCENT, [(at, r.neighbours or 0.0) for at, r in probed])
    _line(scores, "linear", SECOND, [(at, r.fresh_rows) for at, r in probed])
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
    return layout.describe([main], height=f"calc({HEIGHT} - 1.5rem)", min_width=200, large=True)


def live_figures(curves: Curves) -> list[go.Figure]:
    """Return every chart of a method's progress, with the loss first."""
    points = curves.points
    probed = [(p.round, p.scores) for p in points if p.scores]
    last = max(_SHORTEST_AXIS, points[-1].round if points else 0)
    rounds = {"range": [-0.04 * last, 1.04 * last], "title_text": "round", "showgrid": False}
    if curves.kernel:
        return _kernel_figures(curves, rounds)

    losses = figure(
        "Loss: up is erased",
        "The predictor's loss inside the game is no evidence. A probe refitted on the erased fit "
        "rows is: once its loss is that of a blind guess, it has learnt nothing from them.",
        xaxis=rounds,
        yaxis_rangemode="tozero",
    )
    if len(points) < 2 or points[-1].loss is not None:
        game_losses = [(p.round, p.loss) for p in points if p.loss is not None]
        _line(losses, "predictor", SECOND, game_losses)
    _line(losses, "probe", ACCENT, [(round_, scores.loss) for round_, scores in probed])

    scores = figure(
        f"Probe {score_name(curves.metric)}",
        "Quick linear probes, trained on the fit rows or on fresh rows, and scored on the test "
        "rows. The audit's probes are tuned, so they can differ a little.",
        xaxis=rounds,
        yaxis={"tickformat": score_format(curves.metric), "rangemode": "tozero"},
    )
    _line(scores, "same rows", ACCENT, [(round_, r.same_rows) for round_, r in probed])
    _line(scores, "fresh", SECOND, [(round_, r.fresh_rows) for round_, r in probed])
    if not probed:  # Plotly's own empty axis would run to 400%
        scores.update_yaxes(range=[0, 1])
    if curves.entropy is not None and curves.chance is not None:
        add_level(losses, curves.entropy, "blind guess")
        add_level(scores, curves.chance, "chance")

    gaps = [(p.round, max(p.gap_left, _GAP_FLOOR)) for p in points]
    logs = [-6.0, 0.0, *(math.log10(value) for _, value in gaps)]
    gap = figure(
        "Gap left",
        "How much of the difference between the class means remains. At 0, no linear predictor "
        "can beat a constant on the fit rows.",
        xaxis=rounds,
        yaxis={
            "type": "log",
            "range": [min(logs) - 0.3, max(logs) + 0.3],
            "dtick": 2,
            "exponentformat": "power",
        },
    )
    _line(gap, "gap_left", ACCENT, gaps)
    figures = [losses, scores, gap]
    if curves.relaxed:
        figures.append(_eigenvalues(curves))
    return figures


def _eigenvalues(curves: Curves) -> go.Figure:
    """Draw the largest eigenvalues of the relaxed projection in the latest round."""
    values = curves.points[-1].eigenvalues if curves.points else ()
    bars = figure(
        "Relaxed projection",
        "The largest eigenvalues of Q: 1 removes a direction, 0 keeps it, and the relaxation "
        "allows anything between.",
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
