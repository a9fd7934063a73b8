"""The row of small plots that leads a comparison, and the methods' colours."""

import json
import re
from dataclasses import replace
from itertools import combinations

import numpy as np
import pandas as pd
import pytest
from PIL import ImageColor

from erasure import Dataset
from erasure.display.export.comparison import comparison_table
from erasure.display.figures.comparison import method_legend, trade_off_figure
from erasure.display.figures.method_styles import METHOD_STYLES
from erasure.display.figures.multiples import ROW_AXES, describe_multiples
from erasure.display.figures.style import PALETTE
from erasure.display.figures.views import AXES
from erasure.eraser.base import ErasedVectors
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.outside import ready
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.methods.registry import METHODS
from erasure.studies.compare import compare
from tests import oracles

X, Y = oracles.blobs(700, 10)
LABELLED = np.arange(len(X)) >= 100
COLUMNS = pd.DataFrame({"y": np.where(Y, "yes", "no"), "age": X[:, 0] + X[:, 1]})
DATA = Dataset(X, COLUMNS[LABELLED].reindex(COLUMNS.index))

# Machado, Oliveira and Fernandes' matrices for protanopia, deuteranopia and tritanopia.
BLINDNESSES = (
    [[0.152, 1.053, -0.205], [0.115, 0.786, 0.099], [-0.004, -0.048, 1.052]],
    [[0.367, 0.861, -0.228], [0.280, 0.673, 0.047], [-0.012, 0.043, 0.969]],
    [[1.256, -0.077, -0.179], [-0.078, 0.931, 0.148], [0.005, 0.691, 0.304]],
)
TO_CONES = np.array([[0.4122, 0.5363, 0.0514], [0.2119, 0.6807, 0.1074], [0.0883, 0.2817, 0.63]])
TO_OKLAB = np.array(
    [[0.2105, 0.7936, -0.0041], [1.978, -2.4286, 0.4506], [0.0259, 0.7828, -0.8087]]
)


def finished(methods, concept="y", outside=()):
    experiment = Experiment(DATA, Question((concept,)))
    *_, done = compare(experiment, methods, [1], Callbacks(), learning_curve=False, outside=outside)
    return done


def described(comparison, methods, axes="concept", **options):
    return json.loads(describe_multiples(comparison, methods, 0, 1, axes, **options).spec)


def rows_of(spec):
    return np.array([int(re.match(r"Row (\d+)", lines[0])[1]) for lines in spec["rows"]])


def test_every_plot_is_the_same_projection_of_the_rows_that_the_tooltips_name():
    methods = ["leace", "random", "quadratic"]
    comparison = finished(methods)
    spec = described(comparison, methods)
    rows = rows_of(spec)
    assert (len(set(rows)), LABELLED[rows].all()) == (500, True)
    assert [lines[0].split(": ")[1] for lines in spec["rows"]] == list(COLUMNS["y"][rows])
    assert [spec["colours"][code] for code in spec["codes"]] == [PALETTE[y] for y in Y[rows]]
    clouds = [X[rows], *(run.fit.eraser(X[rows]) for run in comparison.results)]
    centred = np.vstack([cloud - cloud.mean(axis=0) for cloud in clouds])
    drawn = np.vstack([np.column_stack([plot["x"], plot["y"]]) for plot in spec["plots"]])
    inputs = np.column_stack([centred, np.ones(len(centred))])
    projection = np.linalg.lstsq(inputs, drawn)[0]
    assert np.abs(inputs @ projection - drawn).max() < 1  # positions are rounded to whole steps
    gap = X[LABELLED & (Y == 1)].mean(axis=0) - X[LABELLED & (Y == 0)].mean(axis=0)
    assert abs(np.corrcoef(X[rows] @ gap, spec["plots"][0]["x"])[0, 1]) > 0.999
    shown = [dict(plot["scores"])["Linear probe"] for plot in spec["plots"]]
    assert shown == [f"{score:.0%}" for score in comparison_table(comparison)["linear"]]


def test_a_method_without_a_result_keeps_its_place_and_says_why():
    comparison, methods = finished(["splince", "leace"]), ["pls", "splince", "leace"]
    running = described(comparison, methods, is_running=True)["plots"]
    assert [plot["title"] for plot in running] == ["Original", "PLS", "SPLINCE", "LEACE"]
    assert ["x" in plot for plot in running] == [True, False, False, True]
    assert ("Waiting" in running[1]["note"], "could not run" in running[2]["note"]) == (True, True)
    assert "Stopped" in described(comparison, methods)["plots"][1]["note"]


@pytest.mark.parametrize("axes", AXES)
def test_a_number_is_coloured_on_a_scale_with_any_axes(axes):
    spec = described(finished(["leace"], "age"), ["leace"], axes)
    assert (axes in ROW_AXES, spec["legend"][0]["mark"]) == (True, "scale")
    assert np.corrcoef(spec["codes"], COLUMNS["age"][rows_of(spec)])[0, 1] > 0.99


def test_vectors_from_elsewhere_are_drawn_and_leave_the_other_plots_as_they_were():
    files = {"same": X, "large": 100 * X, "narrow": X[:, :4]}
    comparison = finished(["leace"], outside=[ready(n, ErasedVectors(v)) for n, v in files.items()])
    original, leace, same, large, narrow = described(comparison, ["leace"])["plots"]
    assert [original, leace] == described(replace(comparison, outside=()), ["leace"])["plots"]
    assert (same["x"], same["y"], same["note"]) == (original["x"], original["y"], "")
    assert ("beyond the edge" in large["note"], "own axes" in narrow["note"]) == (True, True)
    assert len({entry["colour"] for entry in method_legend(comparison)}) == 4
    assert [trace.name for trace in trade_off_figure(comparison, 0).data[:4]] == ["LEACE", *files]


def distance(first, second, vision=None):
    """Return the distance between two colours in Oklab, where about 2 is just noticeable."""
    rgb = np.array([ImageColor.getrgb(first), ImageColor.getrgb(second)]).T / 255
    linear = np.where(rgb <= 0.04045, rgb / 12.92, ((rgb + 0.055) / 1.055) ** 2.4)
    seen = linear if vision is None else (vision @ linear).clip(0, 1)
    return 100 * np.linalg.norm(np.diff(TO_OKLAB @ np.cbrt(TO_CONES @ seen)))


def test_every_method_has_its_own_marker_and_a_colour_that_can_be_told_apart():
    assert METHOD_STYLES.keys() == METHODS.keys()
    colours, symbols, glyphs, _ = zip(*METHOD_STYLES.values(), strict=True)
    assert len(set(symbols)) == len(set(glyphs)) == len(METHODS)
    pairs = list(combinations(colours, 2))
    assert min(distance(*pair) for pair in pairs) > 13
    assert min(distance(*pair, vision) for pair in pairs for vision in BLINDNESSES) > 6
    assert min(distance(colour, other) for colour in colours for other in PALETTE) > 6
