import numpy as np
import pandas as pd
import pytest

from erasure import LEACE, RLACE, Dataset, InputError, audit
from erasure.display.export.summary import summary
from erasure.display.text.verdict import verdicts
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from tests import oracles


def experiment(X, y, group=None, task=None):
    extra = {name: v for name, v in {"group": group, "task": task}.items() if v is not None}
    data = Dataset(X, pd.DataFrame({"y": y, **extra}))
    return Experiment(data, Question(("y",), **{name: name for name in extra}))


def run(X, y, **columns):
    return experiment(X, y, **columns).run(MethodChoice())


def test_the_reviews_lose_their_site_and_keep_their_sentiment(reviews):
    result = Experiment(reviews, Question(("site",), "sentiment")).run(MethodChoice())
    site, task = result.audit.concepts[0], result.audit.task.score
    assert site.same_rows.before.value > 0.85
    assert site.same_rows.after.value == pytest.approx(1 / 3, abs=0.01)
    assert 0.4 < site.fresh_rows.after.value < 0.55
    assert site.nonlinear.after.value > 0.75
    assert task.after.value == pytest.approx(task.before.value, abs=0.02)
    assert site.v_measure[0] > 0.4 > 0.05 > site.v_measure[1]
    assert result.status == "reduced"
    codes = [warning.code for warning in result.warnings]
    assert codes == ["fresh-leak", "unit-length", "within-task", "nonlinear-leak"]

    fit = result.roles == "fit"
    alone = RLACE().fit(reviews.vectors[fit], reviews.columns["site"][fit])
    np.testing.assert_allclose(result.fit.eraser.matrix, alone.eraser_.matrix, atol=1e-9)


def test_probes_do_not_depend_on_scale():
    X, y = oracles.blobs(1000, classes=3)
    plain, tiny = (summary(run(v, y))["concept"] for v in (X, X * 1e-4))
    for key in ("before", "after_same_rows", "after_fresh_rows", "nonlinear_after"):
        assert tiny[key] == pytest.approx(plain[key], abs=0.005)


@pytest.mark.parametrize("factor", [1e-6, 1e5])
def test_random_removal_does_not_look_like_erasure_when_columns_differ_in_scale(factor):
    X, y = oracles.blobs(1000, 20)
    X[:, :2] *= factor
    concept = experiment(X, y).run(MethodChoice("random", 2)).audit.concepts[0]
    assert min(change.after.value for change in concept.probes.values()) > 0.95


def test_rings_are_only_seen_by_the_non_linear_probe():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1200, 4))
    result = run(X, np.linalg.norm(X, axis=1) > 1.83)
    assert result.status == "not-erased"
    assert "No linear probe found" in result.warnings[0]
    assert result.audit.concepts[0].nonlinear.before.value > 0.9


def test_data_erased_in_advance_is_flagged_as_below_chance():
    X, y = oracles.blobs(200, 100)
    result = run(RLACE().fit_transform(X, y), y)
    assert any("below chance" in warning for warning in result.warnings)
    assert any("four-fold cross-validation" in note for note in result.notes)


def test_a_leak_that_accuracy_hides_is_flagged():
    rng = np.random.default_rng(0)
    y = rng.random(4000) < 0.05
    X = rng.normal(size=(4000, 6)) + y[:, None] * 0.4
    result = experiment(X, y).run(MethodChoice("random"))
    assert any("looks like chance. The probe still ranks" in warning for warning in result.warnings)
    assert "is not erased" in verdicts(result)[0]


def test_too_few_test_rows_to_tell_is_flagged():
    assert any(
        "too few rows to confirm" in w for w in run(*oracles.blobs(12, 6, classes=3)).warnings
    )


def test_a_task_that_is_hurt_is_flagged():
    X, y = oracles.blobs(1000)
    assert "hurt the task" in audit(X, y, LEACE(), task=-y, within_task=False).warnings[-1]


def test_a_continuous_concept_is_scored_by_r2():
    X, _ = oracles.blobs(1000)
    concept = summary(run(X, X @ np.arange(12)))["concept"]
    assert (concept["metric"], concept["chance"]) == ("r2", 0)
    assert concept["before"] > 0.99
    assert abs(concept["after_same_rows"]) < 0.02


def test_a_group_that_is_the_concept_cannot_be_split():
    X, y = oracles.blobs()
    with pytest.raises(InputError, match=r"cannot be split.* 2 groups"):
        run(X, y, group=y)


def test_a_class_of_one_row_does_not_break_the_audit():
    X, y = oracles.blobs(60)
    y[0] = 2
    assert run(X, y).audit.concepts[0].same_rows.before.value > 0.8


def test_stopping_keeps_the_best_eraser_and_pauses_are_not_timed(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr("erasure.experiment.run.time.perf_counter", lambda: clock[0])
    gaps = []

    class StopAtASetback(Callbacks):
        def step(self, step):
            clock[0] += 100
            gaps.append(step.gap_left)
            return step.gap_left == min(gaps)

    fit = experiment(*oracles.hard_blobs()).run(MethodChoice(), StopAtASetback()).fit
    assert (fit.stop_reason, fit.rounds, fit.seconds) == ("stopped", len(gaps), 0)
    assert fit.gap_left == gaps[-2] < gaps[-1]
