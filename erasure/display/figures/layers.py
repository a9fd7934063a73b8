"""Charts of a model: a probe's score at each layer, the next word, and the effect of steering."""

import math
from collections.abc import Collection, Mapping
from typing import TYPE_CHECKING, Any

import plotly.graph_objects as go

from erasure.display.figures.probes import interval_bars
from erasure.display.figures.style import (
    ACCENT,
    GREY,
    PALETTE,
    add_legend,
    add_level,
    figure,
    plain,
    score_format,
    score_name,
)
from erasure.metrics.measurements import Score, show, show_interval

if TYPE_CHECKING:
    from erasure.studies.predictive_words import Contrast
    from erasure.studies.steering import SteerReport

_COLOURS = {"original": GREY, "control": PALETTE[1], "scrubbed": ACCENT}
_HELP = (
    "At each layer, a linear probe is trained on the vectors of some texts and tested on the other "
    "texts. The bars are 95% intervals. Layer 0 holds the token embeddings, which are the input "
    "to the first layer."
)


def scores_by_layer(
    curves: Mapping[str, Mapping[int, Score]],
    concept: str,
    metric: str,
    chosen: Collection[int],
    strongest: Score | None = None,
) -> go.Figure:
    """Plot a linear probe's score at each layer of a model.

    curves: the scores by layer for "original", and optionally for "scrubbed" and "control".
    chosen: the layers to shade.
    strongest: the best score of any probe on the scrubbed model's last layer.
    """
    original = curves["original"]
    lowest = min(min(s.low, s.chance) for curve in curves.values() for s in curve.values())
    target = figure(
        f"A probe's {score_name(metric)} for “{concept}” at each layer",
        _HELP,
        xaxis={"title": {"text": "Layer"}, "range": [-0.4, max(original) + 0.4], "showgrid": False},
        yaxis={"range": [lowest - 0.05, 1.03], "tickformat": score_format(metric)},
        hovermode="x",
    )
    target.update_xaxes(dtick=1 + len(original) // 25)
    for layer in chosen:
        target.add_vrect(
            layer - 0.5,
            layer + 0.5,
            fillcolor=ACCENT,
            opacity=0.07,
            line_width=0,
            exclude_empty_subplots=False,
        )
    for version, colour in _COLOURS.items():
        if curve := curves.get(version):
            name = "random control" if version == "control" else version
            target.add_scatter(
                x=list(curve),
                y=[score.value for score in curve.values()],
                error_y=interval_bars(list(curve.values()), colour),
                mode="lines+markers",
                line={"color": colour, "dash": "dot" if version == "control" else "solid"},
                marker={"size": 6 if version == "control" else 10},
                cliponaxis=False,
                hovertext=[f"{name}: {show_interval(s, metric, 1)}" for s in curve.values()],
                hoverinfo="text",
            )
            add_legend(target, name, colour)
    if strongest:
        target.add_scatter(
            x=[max(original)],
            y=[strongest.value],
            marker={"size": 13, "symbol": "diamond", "color": PALETTE[2]},
            cliponaxis=False,
            hovertext=[f"strongest probe, scrubbed: {show_interval(strongest, metric, 1)}"],
            hoverinfo="text",
        )
        add_legend(target, "scrubbed, strongest probe", PALETTE[2])
    add_level(target, original[0].chance, f"chance, {show(original[0].chance, metric)}")
    return target


def next_words(contrast: "Contrast") -> list[go.Figure]:
    """Draw the probabilities of two next words, as bars for each version of the model.

    There is a figure for each prompt of the pair, and one for the mean of each class's prompts.
    """
    means = [f"Mean of {contrast.pairs} prompts: {name}" for name in contrast.classes]
    panels = [
        (title, {version: probabilities[side] for version, probabilities in chances.items()})
        for titles, chances in ((contrast.pair, contrast.chances), (means, contrast.means))
        for side, title in enumerate(titles)
    ]
    top = 1.2 * max(
        max(probabilities) for _, chances in panels for probabilities in chances.values()
    )
    figures = []
    for title, chances in panels:
        short = f"…{title[-30:].partition(' ')[2]}" if len(title) > 30 else title
        target = figure(short, title, yaxis={"range": [0, top], "visible": False}, bargap=0.15)
        for place, word in enumerate(contrast.words):
            target.add_bar(
                x=[version.replace("control", "random") for version in chances],
                y=[float(probabilities[place]) for probabilities in chances.values()],
                marker_color=PALETTE[place],
                texttemplate="%{y:.0%}",
                textposition="outside",
                constraintext="none",
                hovertemplate=f"{plain(word).replace('%', '&#37;')}: %{{y:.1%}}<extra></extra>",
            )
            add_legend(target, f"next word: “{word.strip()}”", PALETTE[place], "dot")
        figures.append(target)
    return figures


def _perplexity_axis(values: list[float]) -> dict[str, Any]:
    """Return the settings of the perplexity axis, which is logarithmic if the values vary widely.

    The tick labels are given explicitly, because Plotly would label 200 and 300 as 2 and 3.
    """
    axis: dict[str, Any] = {"title_text": "Perplexity (higher means less fluent)"}
    if max(values) < 5 * min(values):
        return axis
    powers = range(math.floor(math.log10(min(values))), math.ceil(math.log10(max(values))) + 1)
    ticks = [
        step * 10.0**power for power in powers for step in ((1, 2, 5) if len(powers) < 6 else [1])
    ]
    return axis | {"type": "log", "tickvals": ticks, "ticktext": [f"{tick:,g}" for tick in ticks]}


def effect_against_cost(report: "SteerReport") -> go.Figure:
    """Plot the effect against the perplexity, or against the strength for a classifier."""
    from erasure.display.text.steering import odds_factor  # loads torch

    perplexities = [
        p.perplexity for curve in report.curves.values() for p in curve.values() if p.perplexity
    ]
    target = figure(
        f"How steering changes the odds of {report.odds}",
        report.method,
        xaxis=_perplexity_axis(perplexities) if perplexities else {"title_text": "Strength"},
        yaxis={"title_text": "Change in log-odds"},
    )
    reports = [report.at(strength) for strength in report.strengths]
    for version, colour in (("control", PALETTE[1]), ("steered", ACCENT)):
        target.add_scatter(
            x=[
                at_strength.change(version)[1].perplexity or at_strength.strength
                for at_strength in reports
            ],
            y=[at_strength.log_odds_change(version) for at_strength in reports],
            text=[
                f"{at_strength.strength:g}" if at_strength.strength and version == "steered" else ""
                for at_strength in reports
            ],
            textposition="top center",
            hovertext=[
                f"Strength {r.strength:g}: odds multiplied by {odds_factor(r, version)}"
                for r in reports
            ],
            hoverinfo="text",
            mode="lines+markers+text",
            line_color=colour,
            marker_size=[
                18 if at_strength.strength == report.strength else 8 for at_strength in reports
            ],
            cliponaxis=False,
        )
        name = (
            "random direction" if version == "control" else "steered (labelled with the strength)"
        )
        add_legend(target, name, colour)
    if start := report.damaged_past:
        add_level(target, start, "the model is damaged past here", "x")
    return target
