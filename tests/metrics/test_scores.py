import numpy as np
import pytest
from scipy.stats import binomtest
from sklearn import metrics

from erasure.dataset.concept import read_concepts
from erasure.metrics import geometry
from erasure.metrics.scores import score
from tests import oracles


def test_scores_match_scikit_learn_and_scipy():
    rng = np.random.default_rng(0)
    y = rng.choice(3, 300, p=[0.6, 0.3, 0.1])
    p = rng.dirichlet([3] * 3, 300) * 0.8 + np.eye(3)[y] * 0.2
    found = score(read_concepts(y, 300)[0], p, np.arange(300))
    interval = binomtest(int((p.argmax(1) == y).sum()), 300).proportion_ci(method="wilson")
    assert (found.low, found.high) == pytest.approx(interval)
    assert found.chance == np.mean(y == 0)
    assert found.balanced_accuracy == pytest.approx(metrics.balanced_accuracy_score(y, p.argmax(1)))
    assert found.log_loss == pytest.approx(metrics.log_loss(y, p))
    assert found.auc == pytest.approx(metrics.roc_auc_score(y, p, multi_class="ovr"))

    copies = np.repeat(np.arange(300), 5)
    repeated = score(read_concepts(y[copies], 1500)[0], p[copies], copies)
    assert (repeated.low, repeated.high) == pytest.approx(interval)

    z = rng.normal(size=300)
    guess = z + rng.normal(size=300) / 2
    found = score(read_concepts(z, 300)[0], guess[:, None], np.arange(300))
    assert found.low < found.value == pytest.approx(metrics.r2_score(z, guess))


def test_geometry_matches_brute_force():
    X, _ = oracles.blobs(80)
    erased = X * (np.arange(12) > 1)
    near = [np.argsort(((v[:, None] - v) ** 2).sum(2))[:, 1:11] for v in (X, erased)]
    kept = np.mean([len(set(a) & set(b)) / 10 for a, b in zip(*near, strict=True)])
    assert geometry.neighbour_overlap(X, erased) == pytest.approx(kept)
    assert geometry.edit_size(X, erased) == pytest.approx(
        (X[:, :2] ** 2).sum() / 80 / X.var(0).sum()
    )
