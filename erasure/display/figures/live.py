"""The charts that show a method's progress, round by round."""

import math
from collections.abc import Sequence
from typing import Any

import plotly.graph_objects as go

from erasure.dataset import Dataset
from erasure.display.figures import layout
from erasure.display.figures.explorer import HEIGHT
from erasure.display.figures.moves import describe_moves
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
from erasure.display.figures.views import View
from erasure.display.text.nouns import capitalised
from erasure.display.text.rounds import round_explanation, round_headline
from erasure.experiment.curves import MOST_PROBED_COLUMNS, Curves

_SHORTEST_AXIS, _SHORTEST_SLOW_AXIS = 15, 40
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


def _round_axis(curves: Curves) -> dict[str, Any]:
    """Return the settings of the x axis, which leaves room for the rounds that are to come."""
    shortest = _SHORTEST_SLOW_AXIS if curves.has_short_steps else _SHORTEST_AXIS
    last = max(shortest, curves.points[-1].round if curves.points else 0)
    return {"range": [-0.04 * last, 1.04 * last], "title_text": "round", "showgrid": False}


def _main_help(curves: Curves) -> str:
    """Explain the chart of the probe's loss and score."""
    parts = [
        "In each round, a new linear probe is trained on the eraser's training rows, as that "
        "round's eraser leaves them. Its loss on those rows measures how wrong or unsure it is. "
        f"Its {score_name(curves.metric)} is measured on the test rows. The dashed lines are "
        "the scores of guessing. The audit also trains probes on held-out rows, which can score "
        "higher."
    ]
    if relaxation := curves.points[-1].relaxation:
        parts.append(
            "While it trains, R-LACE only shrinks the concept's directions. The probe grows "
            "unsure, but it can still tell the classes apart until almost nothing is left. The "
            "final eraser removes those directions completely, even if you stop early."
        )
        if len(relaxation.left) > MOST_PROBED_COLUMNS:
            parts.append("For speed, this probe sees a random projection of these long vectors.")
    if curves.has_short_steps:
        parts.append("These rounds use short steps. Full steps need fewer rounds.")
    return " ".join(parts)


def _main_figure(curves: Curves) -> go.Figure:
    """Draw the probe's loss above its score, with the rounds as their shared axis."""
    probed = [(p.round, p.scores) for p in curves.points if p.scores]
    has_gaps = len(probed) < len(curves.points)  # a solid line would suggest the skipped scores
    name = score_name(curves.metric)
    top = max([curves.entropy or 1, *(scores.loss for _, scores in probed)])
    lowest = min([0, *(scores.same_rows for _, scores in probed)])
    lower = {"domain": [0, 0.38], "range": [lowest, 1.08], "dtick": 0.5, "zeroline": False}
    lower |= {"tickformat": score_format(curves.metric), "gridcolor": "rgba(138,143,156,0.16)"}
    chart = figure(
        "A linear probe, round by round",
        _main_help(curves),
        xaxis=_round_axis(curves) | {"anchor": "y2", "automargin": False},
        yaxis={"domain": [0.49, 0.92], "range": [0, 1.08 * top], "automargin": False},
        yaxis2=lower,
        margin={"l": 42, "b": 42},
        hovermode=False,
    )
    panels = {
        "y": ("Loss (higher is better erased)", ACCENT, [scores.loss for _, scores in probed]),
        "y2": (capitalised(name), SECOND, [scores.same_rows for _, scores in probed]),
    }
    for (axis, (title, colour, values)), level in zip(
        panels.items(), (curves.entropy, curves.chance), strict=True
    ):
        chart.add_scatter(
            x=[round_ for round_, _ in probed],
            y=values,
            yaxis=axis,
            mode="lines+markers" if has_gaps or len(probed) < 2 else "lines",
            line={"color": colour, "width": 1, "dash": "dot"}
            if has_gaps
            else {"color": colour, "width": 3},
        )
        place = {"xref": "paper", "x": 0, "yref": f"{axis} domain", "y": 1, "yanchor": "bottom"}
        chart.add_annotation(text=title, showarrow=False, font_size=13, borderpad=0, **place)
        if level is not None:
            ends = {"xref": "paper", "x0": 0, "x1": 1, "yref": axis, "y0": level, "y1": level}
            dashes = {"color": GREY, "dash": "dash", "width": 1.5}
            chart.add_shape(type="line", line=dashes, layer="below", **ends)
    if curves.chance is not None:
        place = {"xref": "paper", "x": 0, "yref": "y2", "y": curves.chance}
        side = "top" if curves.chance > 0.25 else "bottom"
        chart.add_annotation(text="guessing", showarrow=False, font_size=12, yanchor=side, **place)
    return chart


def describe_curves(
    curves: Curves,
    *,
    first: bool,
    plotted: tuple[Dataset, View] | None = None,
    is_live: bool = False,
) -> str:
    """Return the JSON of the large chart if `first` is set, or else of the other charts.

    The large chart comes with what the browser needs to show each round, or only the latest one if
    it `is_live`. `plotted` is the data and its view, whose points then follow the rounds.
    """
    if not first:
        return layout.describe(_other_figures(curves), height=170, min_width=200)
    if curves.kernel:
        chart = _kernel_figures(curves, _round_axis(curves))[0].update_traces(line_width=3)
    else:
        chart = _main_figure(curves)
    points = curves.points[-1:] if is_live else curves.points
    game = {
        "isLive": is_live,
        "latest": points[-1].round,
        "captions": [
            f"{round_headline(curves, p)}. {round_explanation(curves, p)}" for p in points
        ],
        "moves": describe_moves(*plotted, points) if plotted else None,
    }
    if not is_live:
        chart.update_xaxes(title_text="round (drag to see any again)")
    height = f"calc({HEIGHT} + 0.2rem)"
    return layout.describe([chart], height=height, min_width=200, large=True, game=game)


def _other_figures(curves: Curves) -> list[go.Figure]:
    """Return every chart of a method's progress except the main one."""
    points, rounds = curves.points, _round_axis(curves)
    probed = [(p.round, p.scores) for p in points if p.scores]
    if curves.kernel:
        return _kernel_figures(curves, rounds)[1:]

    losses = figure(
        "The opponent's loss",
        "The eraser's opponent is the linear classifier that the eraser is trained against, so its "
        "loss alone does not prove that the concept is gone. The new linear probe is trained from "
        "scratch in each round. When its loss reaches the chance line, it can learn nothing about "
        "the concept from the eraser's training rows.",
        xaxis=rounds,
        yaxis_rangemode="tozero",
    )
    game_losses = [(p.round, p.loss) for p in points if p.loss is not None]
    _line(losses, "eraser's opponent", SECOND, game_losses)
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
    figures = [losses, scores, gap] if game_losses else [scores, gap]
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
