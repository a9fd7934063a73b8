import numpy as np
import pandas as pd
import pytest
from scipy.linalg import orthogonal_procrustes
from sklearn.decomposition import PCA

from erasure import RLACE
from erasure.dataset.concept import read_concepts
from erasure.display.figures.scatter import before_and_after, colouring
from erasure.display.figures.views import view
from tests import oracles

X, Y = oracles.blobs(200)
ERASER = RLACE().fit(X, Y).eraser_


@pytest.mark.parametrize("dimensions", [12, 700])
def test_the_axes_are_principal_components(dimensions):
    X, y = oracles.blobs(200, dimensions, classes=4)
    eraser = RLACE(1, max_rounds=5).fit(X, y).eraser_
    shared, refitted = (view(X, eraser, axes) for axes in ("shared", "refitted"))
    X = X[shared.rows]
    pca = PCA(2, svd_solver="full").fit(X)
    np.testing.assert_allclose(abs(shared.before.points), abs(pca.transform(X)), atol=1e-3)
    np.testing.assert_allclose(abs(shared.after.points), abs(pca.transform(eraser(X))), atol=1e-3)
    assert f"{pca.explained_variance_ratio_[0]:.1%}" in shared.before.titles[0]
    own = PCA(2, svd_solver="full").fit_transform(eraser(X))
    turn = orthogonal_procrustes(own, refitted.before.points)[0]
    np.testing.assert_allclose(refitted.after.points, own @ turn, atol=1e-3)


def test_the_concept_direction_collapses():
    placed = view(X, ERASER, "concept", read_concepts(Y, 200)[0])
    assert oracles.probe(placed.before.points[:, :1], Y[placed.rows]) > 0.9
    np.testing.assert_allclose(placed.after.points[:, 0], 0, atol=1e-5)


def test_recolouring_never_moves_a_point():
    placed = view(X, ERASER)

    def positions(column):
        traces = [f.data[0] for f in before_and_after(placed, colouring(column, 200), "")]
        return [sorted(zip(t.customdata, t.x, t.y, strict=True)) for t in traces]

    assert positions(pd.Series(Y)) == positions(pd.Series(X[:, 0]).mask(Y == 0))


def test_classes_get_colours_and_quantities_a_scale():
    many = colouring(pd.Series([*"abcdefghijkl", *"cdefghijkl", None]), 23)
    assert [entry["name"] for entry in many.legend] == [*"cdefghijkl", "2 others", "unlabelled"]
    assert many.colours[many.codes[2]] == many.legend[0]["colour"]
    scale = colouring(pd.Series([0.5, 1.5, 9.5]), 3)
    assert (scale.legend[0]["name"], scale.codes.tolist()) == ("0.5 to 9.5", [1, 4, 32])


def test_a_drawn_sample_keeps_the_classes_shares():
    y = np.repeat([0, 1, 2], [8900, 1000, 100])
    vectors = np.random.default_rng(0).normal(size=(len(y), 3))
    rows = view(vectors, None, concept=read_concepts(y, len(y))[0], most=500).rows
    assert np.bincount(y[rows]).tolist() == pytest.approx([445, 50, 5], abs=1)
