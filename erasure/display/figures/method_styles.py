"""The colour, marker and dash by which every chart of a comparison shows a method."""

from typing import NamedTuple

from erasure.display.figures.style import GREY
from erasure.experiment.result import Result
from erasure.studies.comparison import Comparison


class MethodStyle(NamedTuple):
    """How a method is drawn. `glyph` is the character that shows its Plotly `symbol` in text."""

    colour: str
    symbol: str
    glyph: str
    dash: str = "solid"


# None of these colours is in the classes' palette. They were chosen by a search that keeps them far
# apart in the Oklab colour space, also with each of the three kinds of colour blindness, and
# visible on both a light and a dark page. So many colours cannot all be easy to tell apart, so each
# method also has its own marker. Exact erasers often land on one spot, where open markers of
# different shapes all stay visible.
METHOD_STYLES = {
    "rlace": MethodStyle("#8822FF", "circle", "●"),
    "whitened-rlace": MethodStyle("#00BBCC", "circle-open", "○", "dash"),
    "inlp": MethodStyle("#FF0000", "triangle-up", "▲"),
    "leace": MethodStyle("#99BB00", "square-open", "□", "dot"),
    "splince": MethodStyle("#CC2277", "diamond-open", "◇", "dashdot"),
    "mean-projection": MethodStyle("#FF55FF", "triangle-down-open", "▽", "longdash"),
    "pls": MethodStyle("#227788", "triangle-up-open", "△", "dashdot"),
    "pair-pca": MethodStyle("#AA1100", "star", "★", "dot"),
    "top-variance": MethodStyle("#887700", "square", "■", "dash"),
    "random": MethodStyle(GREY, "x", "✖"),
    "kernel-game": MethodStyle("#EE9988", "diamond", "◆"),
    "transport": MethodStyle("#BB66CC", "cross", "✚", "dash"),
    "quadratic": MethodStyle("#3344CC", "triangle-down", "▼", "longdash"),
    "repaint": MethodStyle("#990099", "star-open", "☆", "dot"),
}
# Erasures from elsewhere take these in turn, so the first twelve all differ in colour or marker.
_OUTSIDE_COLOURS = ("#7799FF", "#BB6655", "#555544")
_OUTSIDE_MARKERS = (
    ("hexagram", "✶"),
    ("triangle-left-open", "◁"),
    ("triangle-right-open", "▷"),
    ("pentagon", "⬟"),
)


def style_of(run: Result, comparison: Comparison) -> MethodStyle:
    """Return the style of a run's method, or of the erasure from elsewhere that it audits."""
    if run not in comparison.outside:
        return METHOD_STYLES[run.source.method]
    position = comparison.outside.index(run)
    colour = _OUTSIDE_COLOURS[position % len(_OUTSIDE_COLOURS)]
    return MethodStyle(colour, *_OUTSIDE_MARKERS[position % len(_OUTSIDE_MARKERS)])
