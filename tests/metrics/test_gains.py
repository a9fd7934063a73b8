import numpy as np
import pandas as pd
import pytest
from fairlearn import metrics as fairlearn
from hypothesis import given
from hypothesis import strategies as st
from sklearn.cluster import KMeans
from sklearn.metrics import accuracy_score, adjusted_rand_score, roc_auc_score
from sklearn.neighbors import NearestNeighbors

from erasure import LEACE, audit
from erasure.dataset.concept import Concept
from erasure.metrics.fairness_gains import fairness_gains
from erasure.metrics.gains import Gain
from erasure.metrics.measurements import BEFORE, REFITTED, TaskPredictions
from erasure.metrics.ranking import class_ranking


def measured(concept, task, before, after):
    rows = np.arange(len(before))
    predictions = TaskPredictions(rows, {BEFORE: before, REFITTED: after}, {}, {})
    return {gain.name: gain for gain in fairness_gains(predictions, concept, task, rows)}


def answers(seed, classes=2, rows=900, biases=(0.15, 0.15)):
    rng = np.random.default_rng(seed)
    z, t = rng.integers(classes, size=rows), rng.integers(2, size=rows)
    said = [(rng.random(rows) < 0.25 + 0.4 * t + bias * (z == 0)).astype(int) for bias in biases]
    labels = Concept("z", z, tuple("abc"[:classes])), Concept("t", t, ("no", "yes"))
    return measured(*labels, *said), z, t, said


@given(st.integers(0, 999), st.integers(2, 3), st.sampled_from([60, 900]))
def test_the_gaps_are_fairlearns_however_small_the_groups(seed, classes, rows):
    gains, z, t, said = answers(seed, classes, rows)
    for when, own in zip(("before", "after"), said, strict=True):
        cells = fairlearn.MetricFrame(
            metrics=accuracy_score, y_true=t, y_pred=own, sensitive_features=2 * z + t
        )
        assert {name: getattr(gain, when) for name, gain in gains.items()} == pytest.approx(
            {
                "worst_group": cells.group_min(),
                "parity_gap": fairlearn.demographic_parity_difference(t, own, sensitive_features=z),
                "odds_gap": fairlearn.equalized_odds_difference(t, own, sensitive_features=z),
            }
        )


def test_with_more_task_classes_the_gap_is_fairlearns_largest_for_one_class():
    rng = np.random.default_rng(0)
    z, t = rng.integers(2, size=900), rng.integers(3, size=900)
    said = np.where((z == 1) & (t == 2) & (rng.random(900) < 0.5), 0, t)
    gains = measured(Concept("z", z, tuple("ab")), Concept("t", t, tuple("xyz")), t, said)
    for name, difference in (
        ("odds_gap", fairlearn.equalized_odds_difference),
        ("parity_gap", fairlearn.demographic_parity_difference),
    ):
        by_class = [difference(t == k, said == k, sensitive_features=z) for k in range(3)]
        assert gains[name].after == pytest.approx(max(by_class))
    assert gains["worst_group"].groups[1] == (("b",), "z", ((z == 1) & (t == 2)).sum())
    assert gains["odds_gap"].groups[1][:2] == (("a", "b"), "z")


def test_a_group_without_rows_is_named_and_one_lucky_row_is_no_gain():
    z, t = np.repeat([(0, 0), (0, 1), (1, 0), (1, 1), (2, 0)], [300, 300, 300, 1, 50], axis=0).T
    before = np.where((z == 1) & (t == 1), 0, t)
    labels = Concept("z", z, tuple("abc")), Concept("t", t, ("no", "yes"))
    worst = measured(*labels, before, t)["worst_group"]
    assert (worst.before, worst.after, worst.outcome) == (0, 1, "no clear change")
    assert "No held-out row has both of the labels 'yes' and 'c'" in worst.unmeasured


def test_no_change_is_seldom_called_one():
    found = [gain for seed in range(100) for gain in answers(seed)[0].values()]
    assert np.mean([gain.is_clear or gain.is_loss for gain in found]) <= 0.06


def test_a_gap_that_keeps_its_size_and_changes_sign_is_a_loss():
    gains = answers(0, rows=4000, biases=(0.15, -0.15))[0]
    assert gains["odds_gap"].low < 0 < gains["odds_gap"].high
    assert (gains["odds_gap"].outcome, gains["odds_gap"].is_loss) == ("reversed", True)
    assert "higher for 'a', and is now" in gains["odds_gap"].reversal


def test_neighbours_matches_and_clusters_are_scikit_learns():
    rng = np.random.default_rng(0)
    item, z = np.divmod(np.arange(1600), 2)
    t = item % 3
    X = (rng.normal(size=(800, 10)) + 4 * rng.normal(size=(3, 10))[np.arange(800) % 3])[item]
    X += 0.7 * rng.normal(size=X.shape) + 9 * np.outer(z, rng.normal(size=10))
    report = audit(X, z, LEACE(), task=t, groups=item)
    gains, held = report.to_dict()["gains"], report.roles != "fit"
    z, t, item = z[held], t[held], item[held]
    for when, rows in (("before", X[held]), ("after", report.eraser(X[held]))):
        near = NearestNeighbors(n_neighbors=10).fit(rows).kneighbors(return_distance=False)
        clusters = KMeans(3, n_init=20, random_state=0).fit_predict(rows)
        wanted = {
            "concept_neighbours": (z[near] == z[:, None]).mean(),
            "task_neighbours": (t[near] == t[:, None]).mean(),
            "match_recall": (item[near] == item[:, None]).any(axis=1).mean(),
            "task_clusters": adjusted_rand_score(t, clusters),
        }
        assert {name: gains[name][when] for name in wanted} == pytest.approx(wanted)
    assert gains["concept_neighbours"]["mixed"] == pytest.approx(0.5, abs=0.01)
    assert gains["match_recall"]["low"] > 0.5


def test_gains_that_do_not_apply_are_null():
    X = np.random.default_rng(0).normal(size=(1200, 4))
    assert not any(audit(X, X[:, 0], LEACE(), task=X[:, 1]).to_dict()["gains"].values())
    gains = audit(X, X[:, 0] > 0, LEACE(), groups=pd.Series(range(1200))).to_dict()["gains"]
    assert [name for name, gain in gains.items() if gain] == ["concept_neighbours"]


@given(st.integers(0, 999))
def test_a_ranking_within_strata_is_the_weighted_mean_of_their_aucs(seed):
    rng = np.random.default_rng(seed)
    t = rng.integers(3, size=300)
    inside = rng.random(300) < np.array([0.3, 0.8, 1])[t]
    scores, strata = (
        rng.integers(5, size=300) + inside + 9 * t,
        [np.flatnonzero(t == c) for c in range(3)],
    )
    aucs = [roc_auc_score(inside[rows], scores[rows]) for rows in strata[:2]]
    weights = [inside[r].sum() * (~inside[r]).sum() / (len(r) + 1) for r in strata[:2]]
    found = class_ranking("a", inside, scores, np.arange(300), strata)
    assert (1 + found.lift) / 2 == pytest.approx(np.average(aucs, weights=weights))


def test_nothing_is_gained_where_the_classes_were_mixed_already():
    assert not Gain("concept_neighbours", 0.50, 0.47, -0.04, -0.02, mixed=0.5).is_clear
    assert Gain("concept_neighbours", 0.60, 0.47, -0.15, -0.1, mixed=0.5).outcome == "better"
