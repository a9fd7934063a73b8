"""The audit never confirms what it did not check."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from erasure import LEACE, Dataset, audit, load
from erasure.dataset.mending import apply_row_edits
from erasure.display.export.plot import ExportOptions
from erasure.display.export.run_files import RUN_FILES
from erasure.display.text.answers import answers
from tests.experiment.test_traps import shifted, warning
from tests.experiment.test_within_task import linked


def auc(X, y):
    model = LogisticRegression().fit(X[::2], y[::2])
    return roc_auc_score(y[1::2], model.decision_function(X[1::2]))


@pytest.mark.parametrize("columns", [np.s_[:], np.s_[1:]], ids=["readable", "only-by-the-task"])
def test_erasure_within_the_task_says_so_everywhere(columns):
    X, y, task = linked(0.95, 20_000)
    X[:, 1] += 3 * task
    report = audit(X[:, columns], y, LEACE(), task=task)
    assert report.status == "erased-within-task"
    plain = report.scores.concepts[0].plain
    assert plain.after.auc == pytest.approx(auc(report.eraser(X[:, columns]), y), abs=0.02)
    first = answers(report)[0]
    assert (first.word, first.bars[-1].now) == ("Erased only within the task", "95%")
    assert "gets 95%" in report.verdict
    assert report.eraser.metadata["audit"]["status"] == "erased-within-task"
    options = ExportOptions(most_drawn=300)
    for name in RUN_FILES.keys() - {"rows.csv", "coordinates.csv"}:
        assert b"within the task" in RUN_FILES[name](report, options).lower(), name


def test_rows_without_a_task_label_are_erased_and_counted_and_the_task_stays():
    X, y, task = linked(0.75, 20_000)
    is_known = np.random.default_rng(1).random(len(y)) < 0.3
    X = np.c_[X, np.random.default_rng(2).normal(size=(len(y), 24))]
    X[:, 2] += 4 * (y - 0.5) * ~is_known
    report = audit(X, y, LEACE(), task=np.where(is_known, task, np.nan))
    assert report.status in ("inconclusive", "reduced")
    assert report.to_dict()["rows_not_audited"] == (~is_known).sum()
    after, rows = report.eraser(X), ~is_known & (task == 0)
    assert auc(after[rows], y[rows]) < 0.56
    assert auc(after, task) > 0.96


def test_a_method_says_how_many_rows_its_fit_left_out():
    X, y, task = linked(0.8, 400)
    method = LEACE().fit(X, y, within=np.where(np.arange(400) < 7, np.nan, task))
    assert "left out 7 rows with no label for the task" in method.notes_[-1]


@pytest.mark.parametrize("its_task", [np.nan, 2], ids=["unlabelled", "a-task-class-of-its-own"])
def test_a_class_that_cannot_be_compared_is_named(its_task):
    X, y, task = linked(0.8, 8000)
    names, task = np.array(["a", "b"])[y].astype(object), task.astype(float)
    names[:800], task[:800] = "query", its_task
    X[:800, 2] += 5
    report = audit(X, names, LEACE(), task=task)
    assert (report.status, report.to_dict()["rows_not_audited"]) == ("inconclusive", 800)
    assert "every row of 'query'" in warning(report, "rows-not-audited")
    assert "could not check 800 rows" in answers(report)[0].note


def test_rows_without_another_concepts_label_are_counted_and_can_be_left_out():
    X, y = shifted(8000, 6)
    second = (X[:, 1] > 0).astype(float)
    X[:, 2], X[:, 1] = X[:, 2] + 3 * second, X[::-1, 1].copy()
    second[:30] = np.nan
    data = Dataset(X, pd.DataFrame({"y": y, "second": second}))
    report = audit(data, ["y", "second"], LEACE())
    assert [c["rows_not_audited"] for c in report.to_dict()["concepts"]] == [30, 0]
    assert report.status == "inconclusive"
    complete = apply_row_edits(data, **warning(report, "rows-not-audited").remedy)
    assert audit(complete, ["y", "second"], LEACE()).status == "erased"


def test_the_status_does_not_depend_on_the_order_of_the_rows():
    rng = np.random.default_rng(0)
    age = np.sort(rng.normal(size=20_000))
    stars = np.clip(np.round(2 * (3 + 0.6 * age + rng.normal(size=len(age)))) / 2, 1, 5) + 0.1
    X = rng.normal(size=(len(age), 4)) + np.c_[30 * age, 2 * stars, 0 * age, 0 * age]
    after = np.c_[age + rng.normal(size=len(age)), X[:, 1:]]
    scores = []
    for order in (np.arange(len(age)), rng.permutation(len(age))):
        report = audit(X[order], age[order], after=after[order], task=stars[order])
        assert report.status == "reduced"
        concept = report.scores.concepts[0]
        scores.append([concept.linear.after.value, concept.runs[0].from_task.value])
    assert scores[0] == pytest.approx(scores[1], abs=0.03)


@pytest.mark.parametrize("layout", ["list", "arrays", "labels file", "erased elsewhere"])
def test_a_column_that_passes_through_is_found_in_every_layout(layout, tmp_path):
    X, y = shifted(4000, 4)
    table = pd.DataFrame({"gender": np.where(y, "F", "M"), "title": np.where(y, "Ms", "Mr")})
    table.assign(embedding=list(X)).to_parquet(tmp_path / "list.parquet")
    np.savez(tmp_path / "arrays.npz", vectors=X, **{n: c.to_numpy(str) for n, c in table.items()})
    np.save(tmp_path / "x.npy", X)
    table.to_csv(tmp_path / "labels.csv", index=False)
    if layout == "erased elsewhere":
        table.assign(embedding=list(X[:, 1:])).to_parquet(tmp_path / "after.parquet")
        report = audit(X, table["gender"], after=tmp_path / "after.parquet")
    else:
        files = {"list": ["list.parquet"], "arrays": ["arrays.npz"]}
        data = load(*(tmp_path / name for name in files.get(layout, ["x.npy", "labels.csv"])))
        report = audit(data, "gender", LEACE())
    assert (report.status, "'title'" in warning(report, "passed-through")) == ("reduced", True)


def test_the_encoded_items_own_column_is_named_and_leaves_the_status_alone(tmp_path):
    X, y = shifted(4000, 4)
    words = [f"w{row}{'ao'[label]}" for row, label in enumerate(y)]
    pd.DataFrame(X, words).to_csv(tmp_path / "glove.txt", sep=" ", header=False)
    report = audit(load(tmp_path / "glove.txt"), y, LEACE())
    assert report.status == "erased"
    assert "also hold 'word', unchanged" in report.notes[-1]


def test_rounding_in_float64_is_no_leak():
    rng = np.random.default_rng(1)
    y, X = rng.integers(2, size=4000), rng.normal(size=(4000, 200)) / np.arange(1, 201) ** 0.7
    X[:, 0] += 3 * y
    report = audit(X, y, LEACE(drop_quiet=True))
    assert report.status == "erased"
    elsewhere = audit(X, y, after=report.eraser(X), split=report.roles)
    assert elsewhere.scores.concepts[0].probes["whitened"].after.auc < 0.58
