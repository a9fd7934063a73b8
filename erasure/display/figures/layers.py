"""A probe's score at each layer of a model."""

from collections.abc import Collection, Mapping

import plotly.graph_objects as go

from erasure.display.figures.probes import interval_bars
from erasure.display.figures.style import (
    ACCENT,
    GREY,
    PALETTE,
    add_legend,
    add_level,
    figure,
    score_format,
    score_name,
)
from erasure.metrics.measurements import Score, show, show_interval

_COLOURS = {"original": GREY, "control": PALETTE[1], "scrubbed": ACCENT}
_HELP = (
    "A linear probe is trained on some texts' vectors at each layer, and scored on others, with "
    "its 95% interval. Layer 0 is the embeddings."
)


def scores_by_layer(
    curves: Mapping[str, Mapping[int, Score]],
    concept: str,
    metric: str,
    chosen: Collection[int],
    strongest: Score | None = None,
) -> go.Figure:
    """`curves` has the "original", and any of "scrubbed" and "control". `chosen` are shaded.
    `strongest` is the best probe of any kind on the scrubbed model's last layer."""
    original = curves["original"]
    lowest = min(min(s.low, s.chance) for curve in curves.values() for s in curve.values())
    target = figure(
        f"Finding “{concept}” at each layer: {score_name(metric)}",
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
