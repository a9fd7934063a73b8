"""Word vectors before and after: the concept's axis, association tests and clusters."""

from collections.abc import Sequence

import plotly.graph_objects as go

from erasure.display.figures.style import ACCENT, GREY, add_legend, add_level, figure, plain
from erasure.metrics.words.word_tests import Weat
from erasure.studies.words import Clustering, Positions

_WHEN = (("before", GREY), ("after", ACCENT))


def _dumbbells(
    target: go.Figure, names: Sequence[str], before: Sequence[float], after: Sequence[float]
) -> go.Figure:
    """Add a row for each name, in which a line joins its values before and after erasure."""
    rows = list(range(len(names)))
    target.update_yaxes(
        tickvals=rows,
        ticktext=[f"{plain(name, 44)} " for name in names],
        range=[len(rows) - 0.4, -0.6],
    )
    target.add_scatter(
        x=[end for ends in zip(before, after, strict=True) for end in (*ends, None)],
        y=[row for row in rows for _ in range(3)],
        mode="lines",
        line={"color": "rgba(138,143,156,0.45)", "width": 2},
        hoverinfo="skip",
    )
    for (when, colour), values in zip(_WHEN, (before, after), strict=True):
        target.add_scatter(
            x=list(values),
            y=rows,
            mode="markers",
            marker={"color": colour, "size": 10},
            hovertext=[f"{plain(n)}, {when}: {v:+.2f}" for n, v in zip(names, values, strict=True)],
            hoverinfo="text",
        )
        add_legend(target, when, colour, "dot")
    return target


def axis_figure(positions: Positions) -> go.Figure:
    """Plot each word's position along the concept's axis, before and after erasure."""
    low, high = map(plain, positions.ends)
    target = figure(
        "Along the concept's axis",
        "The axis runs from one class mean to the other, measured on the eraser's training rows. "
        "An exact eraser moves both means to 0.",
        xaxis={"title_text": f"← {low}  ·  {high} →", "side": "top"},
    )
    return _dumbbells(target, positions.words, positions.before.tolist(), positions.after.tolist())


def weat_figure(tests: Sequence[Weat]) -> go.Figure:
    """Plot the effect size of each WEAT that could be run, before and after erasure."""
    target = figure(
        "WEAT effect size",
        "The word embedding association test (WEAT) measures whether two sets of words lie closer "
        "to one group than to another. An effect size of 0 means no association, and 2 is the "
        "strongest. A negative value means that the association is reversed.",
        xaxis={"range": [-2.05, 2.05], "dtick": 0.5},
    )
    effects = [(t.title, t.before.effect, t.after.effect) for t in tests if t.before and t.after]
    _dumbbells(target, *zip(*effects, strict=True))
    add_level(target, 0, "no association", axis="x")
    return target


def clusters_figure(clusterings: Sequence[Clustering]) -> go.Figure:
    """Plot how well k-means clusters match the classes, against the number of clusters."""
    counts = [clustering.clusters for clustering in clusterings]
    target = figure(
        "Do clusters follow the concept?",
        "The test words are clustered with k-means. The V-measure says how well the clusters match "
        "the concept's classes: 0 means no match, and 1 means a perfect match.",
        xaxis={"title_text": "Clusters", "type": "log", "tickvals": counts},
        yaxis={"title_text": "V-measure", "range": [-0.04, 1.04]},
    )
    for when, colour in _WHEN:
        target.add_scatter(
            x=counts,
            y=[getattr(clustering, when) for clustering in clusterings],
            mode="lines+markers",
            line_color=colour,
            hovertemplate=f"%{{x}} clusters, {when}: %{{y:.3f}}<extra></extra>",
        )
        add_legend(target, when, colour)
    return target
