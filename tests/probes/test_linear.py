import numpy as np
import pytest
from sklearn.linear_model import LogisticRegression

from erasure.dataset.concept import read_concepts
from erasure.probes.linear import fit_tuned
from tests import oracles


@pytest.mark.parametrize(
    ("rows", "dimensions", "classes"), [(400, 10, 2), (400, 10, 4), (90, 1200, 3)]
)
def test_a_probe_is_scikit_learns_converged_logistic_regression(rows, dimensions, classes):
    X, y = oracles.blobs(2 * rows, dimensions, classes=classes)
    X = ((X - X.mean(0)) / X.std(0)).astype("f4")
    X[1] = X[0]
    ours = fit_tuned(X[:rows], read_concepts(y[:rows], rows)[0], np.arange(rows), 0.01)
    theirs = LogisticRegression(C=0.01, tol=1e-9, max_iter=5000).fit(
        X[:rows].astype(float), y[:rows]
    )
    np.testing.assert_allclose(ours.predict(X[rows:]), theirs.predict_proba(X[rows:]), atol=5e-3)
