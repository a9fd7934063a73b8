import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from erasure.probes import logistic
from erasure.probes.logistic import LogisticModels
from tests import oracles


@pytest.mark.parametrize("classes", [2, 3, 6])
@pytest.mark.parametrize("c", [1e-3, 1.0])
def test_folds_that_are_trained_together_get_scikit_learns_weights_for_each_fold(classes, c):
    X, y = oracles.blobs(300, 8, classes=classes)
    X = (X - X.mean(0)) / X.std(0)
    is_training = np.random.default_rng(classes).random((3, 300)) < [[0.9], [0.6], [0.4]]
    models = LogisticModels(X, y, classes, is_training)
    assert models.fit(c, 1e-9)
    for parameters, rows in zip(models.parameters, is_training, strict=True):
        oracle = LogisticRegression(C=c, tol=1e-10, max_iter=5000).fit(X[rows], y[rows])
        np.testing.assert_allclose(parameters[:, :-1], oracle.coef_, atol=2e-4)


def test_a_class_that_a_fold_never_sees_gets_no_probability():
    X, y = oracles.blobs(300, 8, classes=3)
    X = ((X - X.mean(0)) / X.std(0)).astype("f4")
    models = LogisticModels(X, y, 3, (y != 2)[None])
    assert models.fit(1.0, 1e-4)
    assert set(models.scores(models.parameters)[0].argmax(axis=0)) == {0, 1}


def test_separable_rows_with_huge_outliers_leave_the_weights_finite():
    X = np.random.default_rng(0).normal(size=(200, 5)).astype("f4")
    y = (X[:, 0] > 0).astype(int)
    X[:3] *= 1e4
    models = LogisticModels(X, y, 2, np.ones((1, 200), bool))
    assert models.fit(1e3, 1e-4)
    assert ((models.scores(models.parameters)[0, 0] > 0) == y).all()


def test_a_fit_that_runs_out_of_steps_says_so(monkeypatch):
    monkeypatch.setattr(logistic, "_MOST_NEWTON_STEPS", 1)
    X, y = oracles.blobs(300, 8)
    assert not LogisticModels(X, y, 2, np.ones((1, 300), bool)).fit(1.0, 1e-6)
