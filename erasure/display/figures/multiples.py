"""The row of small scatterplots that leads a comparison. web/multiples.js draws it."""

import json
from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from erasure.dataset import Dataset, row_captions
from erasure.dataset.concept import Concept
from erasure.display.figures.method_styles import METHOD_STYLES, MethodStyle, style_of
from erasure.display.figures.scatter import colouring, shared_ranges
from erasure.display.figures.style import one_line
from erasure.display.figures.views import Panel, View, drawn_rows, view
from erasure.display.text.comparison import headline_scores
from erasure.display.text.nouns import named, noun_for
from erasure.eraser.base import ErasedVectors
from erasure.experiment.result import Result
from erasure.methods.registry import METHODS
from erasure.studies.comparison import Comparison
from erasure.utils.arrays import Array
from erasure.utils.cache import remembered

# The keys are those of `views.AXES`. Only the first two give every plot the same axes.
ROW_AXES = {
    "concept": "The concept's direction",
    "shared": "PCA of the original vectors",
    "refitted": "A new PCA for each plot",
    "remains": "Concept first, then new PCAs",
}
_POINTS = 500
_MOST_ROWS = 5000  # the concept's direction is estimated from at most this many rows
_LONGEST_CAPTION = 120
_STEPS = 1000  # a position is a whole number of steps from the lower left corner of its plot


class Multiples(NamedTuple):
    """The JSON from which the browser draws the row of plots, and the caption under them."""

    spec: str
    caption: str


def _placed(run: Result, concept: Concept, axes: str) -> View:
    """Place a sample of the labelled rows, which is the same for every run on this data."""

    def place() -> View:
        rows = np.flatnonzero(concept.labelled)
        rows = rows[drawn_rows(rows, _MOST_ROWS, concept.take(rows))]
        erasure = run.erasure
        if isinstance(erasure, ErasedVectors):
            erasure = ErasedVectors(erasure.vectors[rows])
        vectors, labels = run.data.vectors[rows], concept.take(rows)
        placed = view(vectors, erasure, axes, labels, _POINTS, own_direction=False)
        return View(rows[placed.rows], placed.before, placed.after, placed.is_refitted)

    # A comparison is drawn again after each run, so the earlier runs keep their positions.
    return remembered(run, ("small plot", concept.name, axes), place)


def _positions(panel: Panel, ranges: Array) -> dict[str, Any]:
    """Return the points' positions in a plot. A point outside the `ranges` moves to the edge."""
    shares = (panel.points - ranges[:, 0]) / (ranges[:, 1] - ranges[:, 0])
    x, y = np.rint(_STEPS * shares.clip(0, 1)).astype(int).T.tolist()
    outside = int(((shares < 0) | (shares > 1)).any(axis=1).sum())
    note = f"Points beyond the edge: {outside}" if outside else ""
    return {"x": x, "y": y, "note": note}


def _heading(title: str, style: MethodStyle) -> dict[str, Any]:
    return {"title": one_line(title), "colour": style.colour, "glyph": style.glyph}


def _row_descriptions(data: Dataset, name: str, rows: Array) -> list[list[str]]:
    """Return the lines of each row's tooltip: its number and label, and its text if it has one."""
    labels, captions = data.columns[name], row_captions(data)
    descriptions = []
    for row in rows.tolist():
        label = labels.iloc[row]
        shown = f"{label:.6g}" if isinstance(label, float | np.floating) else one_line(label)
        lines = [f"Row {row} · {one_line(name)}: {shown}"]
        if captions is not None and captions.name != name and isinstance(captions.iloc[row], str):
            lines.append(one_line(captions.iloc[row], _LONGEST_CAPTION))
        descriptions.append(lines)
    return descriptions


def _caption(comparison: Comparison, concept: int, placed: View) -> str:
    """Say what the plots show, and what their scores mean."""
    scores = comparison.nothing_erased.concepts[concept]
    noun = noun_for(comparison.results[0].data)
    if placed.is_refitted:
        axes = "on axes of its own"
    elif placed.before.titles[0].startswith("PC"):
        axes = "on the original's first two principal components"
    else:
        axes = f"with the direction of {named(scores.name)} from left to right"
    shrinking = " A cloud shrinks if its method removes the drawn directions."
    if placed.is_refitted:
        shrinking = ""
    scope = f" {scores.scope}" if scores.is_within_task else ""
    return (
        f"Each plot shows the same {len(placed.rows):,} {noun.plural}, {axes}.{shrinking} Point "
        "at a dot to mark it in every plot. The probes use all the directions. Their scores are "
        f"test {scores.linear.unit}{scope}, where guessing gets {scores.linear.shown_chance}."
    )


def _why_missing(comparison: Comparison, method: str, is_running: bool) -> str:
    """Say why a method has no plot."""
    if any(failure.choice.method == method for failure in comparison.failures):
        return "This method could not run. The warning below says why."
    return "Waiting for this method…" if is_running else "Stopped before this method finished."


def describe_multiples(
    comparison: Comparison,
    methods: Sequence[str],
    concept: int,
    rank: int,
    axes: str,
    *,
    is_running: bool = False,
) -> Multiples:
    """Describe a plot of the original vectors, and one for each erasure.

    `methods` are all those that were asked for. One without a result gets an empty plot, so that
    the others keep their places while the runs come in. The others are shown at their run that is
    closest to `rank`. `concept` is the concept's index, and `axes` is a key of `ROW_AXES`.
    """
    data, name = comparison.results[0].data, comparison.question.concepts[concept]
    labels = comparison.question.read(data)[0][concept]
    nearest = {run.source.method: run for run in comparison.nearest(rank)}
    views = {run: _placed(run, labels, axes) for run in (*nearest.values(), *comparison.outside)}
    first = next(iter(views.values()))
    # Vectors from elsewhere may have any scale, so they do not stretch the axes of the others.
    ranges = np.array(shared_ranges([p for run in nearest.values() for p in views[run].panels]))

    def plot(run: Result) -> dict[str, Any]:
        after = views[run].after
        assert after is not None
        described = _heading(run.title, style_of(run, comparison)) | _positions(after, ranges)
        described["rank"] = f"rank {run.fit.eraser.rank}" if run.fitted else ""
        if (
            isinstance(run.erasure, ErasedVectors)
            and run.erasure.vectors.shape != data.vectors.shape
        ):
            described["note"] = "On its own axes, as its vectors have another length"
        return described | {"scores": list(headline_scores(run.scores, concept).items())}

    original_scores = list(headline_scores(comparison.nothing_erased, concept).items())
    plots = [{"title": "Original", **_positions(first.before, ranges), "scores": original_scores}]
    for method in methods:
        if method in nearest:
            plots.append(plot(nearest[method]))
        else:
            heading = _heading(METHODS[method].title, METHOD_STYLES[method])
            plots.append(heading | {"note": _why_missing(comparison, method, is_running)})
    plots += [plot(run) for run in comparison.outside]
    colours = colouring(data.columns[name], len(data.vectors))
    spec = json.dumps(
        {
            "plots": plots,
            "steps": _STEPS,
            "rows": _row_descriptions(data, name, first.rows),
            "codes": colours.codes[first.rows].tolist(),
            "colours": colours.colours,
            "legend": [entry for entry in colours.legend if entry["colour"] != colours.colours[0]],
        }
    )
    return Multiples(spec, _caption(comparison, concept, first))


@cache
def multiples_script() -> str:
    """Return the JavaScript module that draws what `describe_multiples` describes."""
    return (Path(__file__).with_name("web") / "multiples.js").read_text("utf-8")
