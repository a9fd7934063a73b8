import subprocess
import sys
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
from sklearn.base import clone
from sklearn.decomposition import PCA

from erasure import Dataset
from erasure.display.export.plot import ExportOptions, coordinates
from erasure.display.export.report import figure_svg
from erasure.display.export.run_files import write_run
from erasure.display.export.snippets import SNIPPETS
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.request.codec import to_command
from erasure.request.request import Request
from erasure.utils.outputs import OutputFolder
from tests import oracles

X, Y = oracles.blobs(400, 6)
CLASSES = ["</text><b>&\x01", "=1+1"]


@pytest.fixture(scope="module")
def result():
    data = Dataset(X, pd.DataFrame({"y": np.array(CLASSES)[Y], "age": X[:, 0]}))
    return Experiment(data, Question(("y",))).run(MethodChoice("leace"))


@pytest.fixture
def expected(result, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    folder = OutputFolder(tmp_path, "run")
    write_run(result, ExportOptions(), folder, [])
    eraser = result.fit.eraser
    return (X - eraser.mean) @ eraser.matrix.T + eraser.mean


@pytest.mark.parametrize("title", SNIPPETS)
def test_each_snippet_erases(expected, tmp_path, title):
    names = {"X": X}
    exec(SNIPPETS[title], names)
    np.testing.assert_allclose(names["erased"], expected, atol=1e-9)
    assert SNIPPETS[title] in (tmp_path / "using-the-eraser.md").read_text()
    if "model" in names:
        np.testing.assert_allclose(clone(names["model"]).fit(X, Y)[0].transform(X), expected)


@pytest.mark.usefixtures("expected")
def test_the_numpy_snippet_needs_nothing_else():
    report = "print({'erasure', 'safetensors', 'torch', 'sklearn'} & set(sys.modules))"
    code = f"import sys, numpy\nX = numpy.ones((2, 6))\n{SNIPPETS['NumPy alone']}\n{report}"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"


def test_the_coordinates_are_each_rows_principal_components(result, expected):
    table = coordinates(result, ExportOptions("refitted"))
    assert table["row"].tolist() == list(range(len(X)))
    for when, vectors in (("before", X), ("after", expected)):
        drawn, points = table[[f"{when}_x", f"{when}_y"]].to_numpy(), PCA(2).fit_transform(vectors)
        np.testing.assert_allclose(drawn @ drawn.T, points @ points.T, atol=1e-2)  # however turned
    shared = coordinates(result, ExportOptions("shared"))[["after_x", "after_y"]]
    points = (expected - expected.mean(0)) @ PCA(2).fit(X).components_.T
    np.testing.assert_allclose(abs(shared), abs(points), atol=1e-3)


@pytest.mark.parametrize(("colour", "legend"), [(None, "</text><b>&"), ("age", "age:")])
def test_the_figure_is_valid_svg_with_a_dot_a_row(result, colour, legend):
    root = ElementTree.fromstring(figure_svg(result, ExportOptions(colour=colour)))
    assert len(root.findall("./{*}g/{*}g/{*}circle")) == 2 * len(X)
    assert legend in [text.text for text in root.findall("./{*}text")]


def test_on_windows_the_command_is_quoted_for_its_shell(monkeypatch):
    request = Request(InputFile("my data.npz"), question=Question(("R&D",)))
    monkeypatch.setattr("platform.system", lambda: "Windows")
    assert 'my data.npz" --concept R^&D' in to_command(request)
