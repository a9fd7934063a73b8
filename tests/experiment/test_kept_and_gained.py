"""The second and third answers, on data where a careless summary would mislead."""

import numpy as np
import pytest

from benchmarks.false_gains import EDITS, false_claims
from benchmarks.gains import three_batches
from erasure import LEACE, RLACE, audit
from erasure.display.text.answers import GOOD, answers
from erasure.metrics import geometry
from tests.experiment.test_traps import shifted, warning
from tests.experiment.test_within_task import linked


def test_a_rare_task_is_judged_by_its_auc_and_its_loss_is_not_called_fairer():
    rng = np.random.default_rng(1)
    y, X = rng.integers(2, size=8000), rng.normal(size=(8000, 8))
    X[:, 0] += 2 * y
    task = (rng.random(len(y)) < 1 / (1 + np.exp(6.5 - 1.7 * X[:, 0]))).astype(int)
    report = audit(X, y, after=X[:, 1:], task=task)
    _, kept, gained = answers(report)
    assert (kept.word, kept.bars[0].label) == ("“task” is hurt", "AUC")
    assert report.to_dict()["gains"]["parity_gap"]["outcome"] == "due to damage"
    assert (gained.colour == GOOD, "no longer predicts '1'" in gained.note) == (False, True)


def test_one_rare_class_among_common_ones_can_hurt_the_task():
    X, y = shifted(8000, 6)
    task = np.where(np.arange(8000) % 50, np.arange(8000) // 50 % 5, 5)
    X[:, 1] += 3 * (task % 5)
    X[:, 2] += 4 * (task == 5)
    X[:, 1] += 3 * (task == 5) * (np.arange(8000) // 50 % 5)
    report = audit(X, y, after=np.delete(X, 2, axis=1), task=task)
    assert (report.scores.task.outcome, report.scores.task.hurt_class.name) == ("hurt", "5")
    assert "its AUC for '5' fell" in warning(report, "task-hurt")


def test_merged_clusters_are_not_called_kept():
    data = three_batches(rows=3000)
    merged = audit(data, "batch", RLACE())
    kept = answers(merged)[1]
    assert merged.scores.neighbours_kept > 2 / 3
    assert kept.word == "The overall structure changed"
    test = merged.roles == "test"
    left = (
        merged.eraser(data.vectors[test]).var(axis=0).sum() / data.vectors[test].var(axis=0).sum()
    )
    assert f"removed {1 - left:.0%} of the variance" in kept.note
    careful = audit(data, "batch", LEACE(), task="type").eraser
    assert audit(data, "batch", careful).audit.structure_kept > 0.95


def test_no_group_fills_the_sample_and_few_groups_are_called_few():
    rng, donor = np.random.default_rng(11), np.repeat(np.arange(16), 2000)
    task, X = rng.integers(3, size=len(donor)), rng.normal(size=(len(donor), 8))
    X[:, 0] += 6 * (donor % 2)
    X[np.arange(len(donor)), 1 + task] += 4
    report = audit(X, donor % 2, LEACE(), task=task, groups=donor)
    mixing = report.to_dict()["gains"]["concept_neighbours"]
    assert (mixing["before"], mixing["after"]) == pytest.approx((0.997, 0.504), abs=0.01)
    gone, kept, _ = answers(report)
    assert ("only 4 groups" in gone.note, kept.word) == (True, "“task” is kept")
    assert "not-detectable" not in [warning.code for warning in report.warnings]


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_ties_between_neighbours_are_not_broken_by_position(dtype):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3, 5))[rng.integers(3, size=900)].astype(dtype)
    nearest, is_early = geometry.nearest_rows(X), np.arange(900) < 450
    assert (X[nearest] == X[:, None]).all()
    assert is_early[nearest].mean() == pytest.approx(0.5, abs=0.04)
    assert geometry.neighbour_overlap(X, X @ np.linalg.qr(X[:5] + np.eye(5, dtype=dtype))[0]) == 1


@pytest.mark.parametrize("edit", EDITS, ids=lambda edit: edit.name)
def test_an_edit_that_changes_nothing_or_destroys_everything_gains_nothing(edit):
    assert false_claims(edit, seed=1) == []


def test_the_question_decides_which_gains_are_shown():
    X, y, task = linked(0.6, 1200)
    pairs = np.where(y, np.cumsum(y), np.cumsum(1 - y))

    def shown(**roles):
        report = audit(X, y, LEACE(), **roles)
        first, *others = gains = report.scores.concepts[0].main_gains
        on_the_card = [first, *(gain for gain in others if gain.is_clear or gain.is_loss)]
        assert [bar.label for bar in answers(report)[2].bars] == [g.kind.title for g in on_the_card]
        return [gain.kind.title for gain in gains]

    fairness = ["Worst group", "Error gap", "Parity gap"]
    assert shown() == ["Same-class neighbours"]
    assert shown(groups=pairs) == ["Search hit rate"]
    assert shown(task=task) == fairness
    assert shown(task=task, groups=pairs) == ["Search hit rate", *fairness]
