import numpy as np
import pytest
from scipy.stats import mannwhitneyu, norm, pearsonr
from sklearn.metrics import roc_auc_score

from erasure.metrics.ranking import Ranking, class_ranking, quantity_ranking
from erasure.metrics.status import status_over_seeds

ROWS = np.arange(600)


def test_lifts_and_errors_match_scipy():
    rng = np.random.default_rng(0)
    inside, scores = ROWS < 60, rng.normal(size=600)
    found = class_ranking("a", inside, scores, ROWS)
    assert (1 + found.lift) / 2 == pytest.approx(roc_auc_score(inside, scores))
    test = mannwhitneyu(scores[inside], scores[~inside], use_continuity=False)
    assert abs(found.evidence) == pytest.approx(norm.isf(test.pvalue / 2), rel=0.1)
    tied = class_ranking("a", inside, scores.round(), ROWS)
    assert (1 + tied.lift) / 2 == pytest.approx(roc_auc_score(inside, scores.round()))
    truth = scores + 3 * rng.normal(size=600)
    assert quantity_ranking(truth, scores, ROWS).lift == pytest.approx(pearsonr(truth, scores)[0])


@pytest.mark.parametrize("spread", [1, 5], ids=["alike", "one class wider"])
@pytest.mark.parametrize("size", [1, 10])
def test_the_error_is_the_spread_of_the_lift_when_nothing_is_there(size, spread):
    rng, groups, inside = np.random.default_rng(0), ROWS // size, ROWS < 200
    found = [
        class_ranking(
            "a", inside, rng.normal(size=600)[groups] * np.where(inside, spread, 1), groups
        )
        for _ in range(300)
    ]
    assert np.std([r.lift for r in found]) == pytest.approx(
        np.mean([r.error for r in found]), rel=0.12
    )
    assert found[0].units == 200 // size


def test_the_ceiling_recovers_what_a_half_taught_probe_misses():
    rng, y, best = np.random.default_rng(0), np.arange(20_000) % 2, 0.3
    X = rng.normal(size=(20_000, 200))
    X[:, 0] += y * 2**0.5 * norm.ppf((1 + best) / 2)
    lifts = []
    for train in np.arange(20_000).reshape(20, -1):
        direction = (2 * y[train] - 1) @ X[train]
        lifts.append(2 * norm.cdf(direction[0] / np.linalg.norm(direction) * norm.ppf(0.65)) - 1)
    seen = Ranking("a", np.mean(lifts), error=1e-5, units=10**9)
    assert seen.lift < 0.6 * best
    assert seen.upper_bound(blur=200 * 4 * seen.weight / 1000) == pytest.approx(best, abs=0.02)


@pytest.mark.parametrize(
    ("statuses", "together"),
    [
        (["erased", "erased"], "erased"),
        (["erased", "linearly-erased"], "linearly-erased"),
        (["erased", "erased", "reduced"], "inconclusive"),
        (["erased", "reduced", "reduced"], "reduced"),
        (["reduced", "not-erased"], "not-erased"),
    ],
)
def test_an_all_clear_needs_every_seed(statuses, together):
    assert status_over_seeds(statuses) == together
