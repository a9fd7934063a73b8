import numpy as np
import pytest
from fairlearn.metrics import MetricFrame, true_positive_rate
from hypothesis import given, settings
from hypothesis import strategies as st
from scipy.stats import pearsonr

from erasure.display.text.fairness import gap_verdict
from erasure.metrics.gaps import audit_gaps
from erasure.studies.fairness import (
    BEFORE,
    REFITTED,
)


def predictions(seed, rows=1500, classes=5, biases=(0.2, 0.2)):
    """Each classifier is right `bias` more often for the group."""
    rng = np.random.default_rng(seed)
    truth = rng.integers(classes, size=rows)
    group = rng.random(rows) < np.linspace(0.3, 0.7, classes)[truth]
    guesses = [
        np.where(rng.random(rows) < 0.6 + b * group, truth, (truth + 1) % classes) for b in biases
    ]
    return (
        truth,
        classes,
        group,
        dict(zip((BEFORE, REFITTED), guesses, strict=True)),
        np.arange(rows),
    )


@settings(max_examples=5)
@given(st.integers(0, 999))
def test_gaps_equal_fairlearns(seed):
    truth, classes, group, guessed, _ = inputs = predictions(seed)
    found = audit_gaps(*inputs).classifiers[REFITTED]
    frames = [
        MetricFrame(
            metrics=true_positive_rate,
            y_true=truth == c,
            y_pred=guessed[REFITTED] == c,
            sensitive_features=group,
        )
        for c in range(classes)
    ]
    expected = np.array([frame.by_group[True] - frame.by_group[False] for frame in frames])
    shares = [group[truth == c].mean() for c in range(classes)]
    np.testing.assert_allclose(found.per_class[:, 0], expected)
    assert found.rms.value == pytest.approx(np.sqrt(np.mean(expected**2)))
    assert found.correlation.value == pytest.approx(pearsonr(expected, shares)[0])


def test_intervals_cover_and_a_change_is_rarely_announced_by_chance():
    audits = [audit_gaps(*predictions(seed)) for seed in range(100)]
    _, low, high = np.vstack([audit.classifiers[BEFORE].per_class for audit in audits]).T
    assert 0.92 < np.mean((low < 0.2) & (high > 0.2)) < 0.99
    assert sum("no clear change" in gap_verdict(audit, REFITTED) for audit in audits) >= 92


@pytest.mark.parametrize(("biases", "word"), [((0.35, 0), "narrows"), ((0, 0.35), "widens")])
def test_a_real_change_is_announced(biases, word):
    assert word in gap_verdict(audit_gaps(*predictions(0, biases=biases)), REFITTED)


def test_copies_of_a_row_do_not_narrow_the_interval():
    truth, classes, group, guessed, units = predictions(0)
    copies = np.tile(units, 9)
    repeated = {name: guess[copies] for name, guess in guessed.items()}
    once, often = (
        audit_gaps(truth, classes, group, guessed, units),
        audit_gaps(truth[copies], classes, group[copies], repeated, copies),
    )
    assert often.classifiers[BEFORE].rms == pytest.approx(once.classifiers[BEFORE].rms)


def test_small_classes_are_marked_and_left_out():
    truth, classes, group, guessed, units = predictions(0)
    whole = audit_gaps(truth, classes, group, guessed, units)
    truth = np.r_[truth, 5, 5, 6]
    more = {name: np.r_[guess, 5, 0, 6] for name, guess in guessed.items()}
    found = audit_gaps(truth, 7, np.r_[group, True, False, True], more, np.arange(len(truth)))
    assert found.is_small.tolist() == [False] * 5 + [True] * 2
    assert found.classifiers[BEFORE].rms.value == whole.classifiers[BEFORE].rms.value
    assert "no gap can be judged" in gap_verdict(audit_gaps(*predictions(0, rows=60)), REFITTED)


def test_a_gap_that_changes_sign_is_not_called_unchanged():
    rng = np.random.default_rng(0)
    truth, in_group = rng.integers(2, size=(2, 8000))
    said = {
        name: np.where(rng.random(8000) < 0.7 + bias * in_group, truth, 1 - truth)
        for name, bias in ((BEFORE, 0.15), (REFITTED, -0.15))
    }
    text = gap_verdict(audit_gaps(truth, 2, in_group, said, np.arange(8000)), REFITTED)
    assert ("changes sign in 2" in text, "no clear change" in text) == (True, False)
