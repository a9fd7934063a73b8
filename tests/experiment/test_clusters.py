"""Erasing and auditing within clusters, on synthetic batches whose types are known."""

import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.metrics import adjusted_rand_score

import erasure
from erasure import LEACE, Dataset
from erasure.dataset.clusters import find_clusters
from erasure.dataset.concept import Concept
from erasure.display.text.account import within_note
from erasure.display.text.answers import is_it_gone
from erasure.display.text.next_steps import step_effect
from erasure.display.text.verdict import verdict_text
from erasure.eraser.base import ErasedVectors
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.outside import ready
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.methods.registry import METHODS
from erasure.metrics.status import ALL_CLEARS
from erasure.studies.compare import compare
from erasure.studies.next_steps import next_steps

UNEQUAL = [[0.85, 0.15], [0.15, 0.85]]
WIDTH = 12


def batches(rows=2000, mixtures=UNEQUAL, offset=3.0, seed=0):
    """Return vectors, batches and types. Each type and each batch has an axis of its own."""
    rng, mixtures = np.random.default_rng(seed), np.array(mixtures, float)
    batch = rng.integers(len(mixtures), size=rows)
    kind = (rng.random((rows, 1)) > mixtures.cumsum(axis=1)[batch, :-1]).sum(axis=1)
    axes = np.eye(WIDTH)
    return rng.normal(size=(rows, WIDTH)) + 8 * axes[kind] + offset * axes[-1 - batch], batch, kind


def accuracy(X, y):
    return LinearDiscriminantAnalysis().fit(X[::2], y[::2]).score(X[1::2], y[1::2])


def run(X, batch, kind=None, **question):
    columns = pd.DataFrame({"batch": batch} if kind is None else {"batch": batch, "kind": kind})
    experiment = Experiment(Dataset(X, columns), Question(("batch",), **question))
    return experiment.run(MethodChoice("leace"), panel=False)


@pytest.mark.parametrize("offset", [0, 3, 40])
@pytest.mark.parametrize(
    "mixtures",
    [UNEQUAL, [[1, 0], [0, 1], [0.5, 0.5]], [[0.6, 0.2, 0.1, 0.1], [0.1, 0.1, 0.2, 0.6]]],
)
def test_the_clusters_are_the_types_however_large_the_offset(mixtures, offset):
    X, batch, kind = batches(mixtures=mixtures, offset=offset)
    rows, names = np.arange(1000), tuple(map(str, range(len(mixtures))))
    model = find_clusters(X, rows, [Concept("batch", batch[rows], names)])
    assert adjusted_rand_score(kind[1000:], model.assign(X, np.arange(1000, 2000))) > 0.97


def test_the_types_are_kept_where_plain_erasure_merges_them():
    X, batch, kind = batches(offset=0.7)
    method = LEACE().fit(X, batch, within="clusters")
    erased = method.transform(X)
    assert method.eraser_.rank == 1
    assert accuracy(erased, kind) > 0.99
    for code in (0, 1):
        gap = np.subtract(*(erased[(kind == code) & (batch == b)].mean(axis=0) for b in (0, 1)))
        assert np.linalg.norm(gap) < 0.4
    assert accuracy(LEACE().fit_transform(X, batch), kind) < 0.9
    np.testing.assert_allclose(method.transform(erased), erased, atol=1e-8)


@pytest.mark.parametrize("name", ["rlace", "inlp", "mean-projection", "splince", "quadratic"])
def test_other_methods_erase_within_clusters(name):
    X, batch, kind = batches(600)
    erased = METHODS[name].load()().fit(X, batch, within="clusters").transform(X)
    assert accuracy(erased, kind) > 0.99
    assert accuracy(erased[kind == 0], batch[kind == 0]) < 0.9 < accuracy(X, batch)


def test_a_quantity_several_concepts_and_unlabelled_rows():
    X, batch, kind = batches()
    dose = np.random.default_rng(1).normal(size=len(X)) + kind
    X[:, 5] += 2 * dose
    labels = pd.DataFrame({"batch": batch, "dose": dose}).mask(
        np.arange(len(X))[:, None] % [5, 7] == 0
    )
    method = LEACE().fit(X, labels, within="clusters")
    erased = method.transform(X)
    assert method.eraser_.rank == 2
    assert accuracy(erased, kind) > 0.99
    assert abs(np.corrcoef(erased[kind == 0, 5], dose[kind == 0])[0, 1]) < 0.2


def test_a_true_erasure_is_confirmed_and_says_clusters():
    X, batch, kind = batches(12_000, [[0.7, 0.3], [0.3, 0.7]], seed=1)
    result = run(X, batch, kind, task="kind", within_clusters=True)
    scores = result.scores.worst_concept
    assert result.status == "linearly-erased-within-task"
    assert scores.plain.after.value > 0.65
    assert result.audit.task.score.after.value > 0.99
    answer = is_it_gone(result)
    for text in (verdict_text(result), within_note(result), answer.word, answer.note):
        assert "cluster" in text
        assert "task" not in text
    probes = result.table[result.table["column"] == "batch"]
    assert list(probes["probe"][probes["scope"] != "within clusters"]) == [
        "Linear, ignoring the clusters"
    ]


@pytest.mark.parametrize("rows", [800, 3000])
@pytest.mark.parametrize("offset", [0.7, 40])
@pytest.mark.parametrize("edit", ["identity", "random", "shrunk"])
def test_an_offset_that_survives_is_found(rows, offset, edit):
    X, batch, _ = batches(rows, offset=offset)
    direction = np.linalg.qr(np.random.default_rng(2).normal(size=(WIDTH, 1)))[0]
    after = {
        "identity": X,
        "random": X - X @ direction @ direction.T,
        "shrunk": X * np.r_[np.ones(WIDTH - 2), 0.05, 0.05],
    }[edit]
    columns = pd.DataFrame({"batch": batch})
    experiment = Experiment(Dataset(X, columns), Question(("batch",), within_clusters=True))
    source = ready(edit, ErasedVectors(after))
    assert experiment.run(source, panel=False).status in ("not-erased", "reduced")


def test_unequal_mixtures_alone_are_not_a_leak():
    X, batch, _ = batches(6000, offset=0)
    concept = run(X, batch, within_clusters=True).audit.concepts[0]
    assert not any(c.before.finds_concept or c.after.finds_concept for c in concept.probes.values())
    assert concept.plain.after.finds_concept


def test_clusters_that_split_by_batch_are_never_confirmed():
    X, batch, kind = batches(12_000)
    X[:, 5] += 15 * (kind == 1) * (batch == 1)  # this shift is in only one of the types
    result = run(X, batch, within_clusters=True)
    assert result.status not in ALL_CLEARS
    assert result.audit.concepts[0].rows_not_audited > 1000
    assert any("same cluster" in warning for warning in result.warnings)


@pytest.mark.parametrize("shift", [2, 4.5])
def test_a_shift_in_one_type_is_never_confirmed(shift):
    X, batch, kind = batches(8000, [[0.7, 0.3], [0.3, 0.7]], seed=1)
    X[:, 5] += shift * (kind == 1) * (batch == 1)
    assert run(X, batch, within_clusters=True).status not in ALL_CLEARS


def test_batches_that_share_no_type_are_never_confirmed():
    X, batch, _ = batches(6000, [[0.5, 0.5, 0, 0], [0, 0, 0.5, 0.5]])
    result = run(X, batch, within_clusters=True)
    assert result.status not in ALL_CLEARS
    assert any("hardly mix" in note for note in result.notes)


@pytest.mark.parametrize("mixtures", [[[1], [1]], [[1, 0], [0, 1]]])
def test_data_without_shared_clusters_is_refused(mixtures):
    X, batch, _ = batches(mixtures=mixtures)
    with pytest.raises(InputError, match="form no clusters"):
        LEACE().fit(X, batch, within="clusters")


def test_each_fold_finds_its_clusters_without_its_held_out_rows():
    X, batch, _ = batches(600)
    question, columns = Question(("batch",), within_clusters=True), pd.DataFrame({"batch": batch})
    experiment = Experiment(Dataset(X, columns), question)
    assert len(experiment.split.rotations) == 4
    for fold in experiment.split.rotations:
        rows = experiment.open_rows(fold)
        alone = find_clusters(X[rows], np.arange(len(rows)), [experiment.concepts[0].take(rows)])
        expected = alone.assign(X, np.arange(len(X)))
        np.testing.assert_array_equal(experiment.within.in_fold(fold).values, expected)
        fitted = experiment.refit(MethodChoice("leace"), rows, Callbacks())
        oracle = LEACE().fit(X[rows], batch[rows], within="clusters")
        np.testing.assert_allclose(fitted(X), oracle.transform(X), atol=1e-4)


def test_the_audit_function_takes_seeds_and_its_report_can_be_pickled():
    X, batch, _ = batches(300)
    report = erasure.audit(X, batch, LEACE(), within_clusters=True, seeds=2)
    assert [audit.concepts[0].clusters for audit in (report.audit, *report.repeats)] == [2, 2]
    assert pickle.loads(pickle.dumps(report)).status == report.status


def test_what_cannot_work_is_refused():
    X, batch, kind = batches(300)
    with pytest.raises(InputError, match="both within the task and within clusters"):
        run(X, batch, kind, task="kind", within_task=True, within_clusters=True)
    with pytest.raises(InputError, match='Give "clusters"'):
        LEACE().fit(X, batch, within="cluster")
    with pytest.raises(InputError, match="partial_fit cannot erase within clusters"):
        LEACE().partial_fit(X, batch, within="clusters")
    with pytest.raises(InputError, match="use_unlabelled cannot erase within clusters"):
        LEACE(use_unlabelled=True).fit(X, np.r_[np.nan, batch[1:]], within="clusters")


def test_the_step_is_offered_only_when_clusters_were_merged():
    def offered(X, *labels, **question):
        return [s for s in next_steps(run(X, *labels, **question)) if s.name == "clustered"]

    X, batch, kind = batches(offset=0.7)
    (step,) = offered(X, batch)
    assert step.is_recommended
    assert step.effect.same_cluster[1] > 0.99
    assert "from the same cluster rose by" in step_effect(step)
    assert not offered(X, batch, kind, task="kind", within_task=False)
    assert not offered(*batches(mixtures=[[0.5, 0.5]] * 2)[:2])
    assert not offered(*batches(mixtures=[[1], [1]])[:2])


def test_a_comparison_shows_plain_erasure_too():
    X, batch, kind = batches(offset=0.7)
    data = Dataset(X, pd.DataFrame({"batch": batch, "kind": kind}))
    experiment = Experiment(data, Question(("batch",), "kind", within_clusters=True))
    *_, comparison = compare(experiment, ["leace"], [1], Callbacks(), learning_curve=False)
    kept = {run.title: run.audit.task.score.after.value for run in comparison.runs}
    assert kept["Plain LEACE"] < 0.9 < 0.99 < kept["LEACE"]


def test_a_task_that_is_ignored_gets_a_note():
    X, batch, kind = batches(300)
    assert any("does not use `task`" in note for note in LEACE().fit(X, batch, kind).notes_)
    assert not any("`task`" in note for note in LEACE(drop_quiet=True).fit(X, batch, kind).notes_)
