"""An all-clear covers the rows and the concept that the user has."""

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import roc_auc_score

from benchmarks.audit_traps import TRAPS
from erasure import LEACE, Dataset, audit, load
from erasure.dataset.mending import apply_row_edits
from erasure.display.text.verdict import verdicts
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.metrics.passed_through import passed_through
from erasure.metrics.status import got_worse
from tests.experiment.test_traps import ALL_CLEARS, shifted, warning

ROWS = 6000


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.mark.parametrize("filler", [0.0, 0.37])
def test_identical_rows_are_counted_and_bar_an_all_clear(filler):
    X, y = shifted(ROWS, 6)
    X[np.flatnonzero(y)[:900]] = filler
    data = Dataset(X, pd.DataFrame({"y": y}))
    report = audit(data, "y", LEACE())
    found = warning(report, "identical-rows")
    assert (report.status in ALL_CLEARS, found.startswith("900 rows")) == (False, True)
    assert (report.roles[np.flatnonzero(y)[:900]] == "test").sum() > 150
    assert audit(apply_row_edits(data, **found.remedy), "y", LEACE()).status == "erased"


def test_a_large_group_without_test_rows_bars_an_all_clear():
    X, y = shifted(ROWS, 4)
    groups = np.where(np.arange(ROWS) < 1400, -1, np.arange(ROWS))
    after = np.where(groups[:, None] < 0, X, X - np.outer(y, [3, 0, 0, 0]))
    report = audit(X, y, after=after, groups=groups)
    assert (report.status, "1,400 rows" in warning(report, "large-group")) == ("inconclusive", True)
    assert report.to_dict()["concept"]["rows_to_settle"] is None


def test_rows_that_are_alike_by_chance_are_no_duplicates(rng):
    y = rng.integers(2, size=ROWS)
    columns = [np.where(rng.random(ROWS) < 0.8, y, 1 - y), *rng.integers(4, size=(3, ROWS))]
    X = np.hstack([np.eye(column.max() + 1, dtype="f")[column] for column in columns])
    assert audit(X, y, after=X[:, 2:]).status == "erased"


def test_a_large_census_table_can_be_cleared(rng):
    y, sizes = rng.integers(2, size=32_000), (70, 16, 60, 5)
    after = np.column_stack([rng.binomial(size, 0.4, len(y)) for size in sizes]).astype("f")
    assert audit(np.c_[after, y + rng.integers(3, size=len(y))], y, after=after).status == "erased"


@pytest.mark.slow
@pytest.mark.parametrize(
    "shape", [np.square, lambda z: np.sin(9 * z), lambda z: np.cos(22 * z)], ids=["U", "5", "12"]
)
def test_a_quantity_is_probed_in_ranges(rng, shape):
    z, X = rng.uniform(-1.7, 1.7, ROWS), rng.normal(size=(ROWS, 6))
    X[:, 0] += 3 * z
    assert audit(X, z, LEACE()).status == "erased"
    X[:, 1] = shape(z) + 0.1 * X[:, 1]
    report = audit(X, z, LEACE())
    assert (report.status, warning(report, "range-leak").reason in report.verdict) == (
        "reduced",
        True,
    )


def test_a_range_that_only_the_panel_reads_is_linearly_erased(rng):
    z, after = rng.uniform(-1, 1, ROWS), rng.normal(size=(ROWS, 4))
    after[:, 1] *= np.where(abs(z) < 1 / 3, 0.2, 1)
    report = audit(after + np.outer(z, [4, 0, 0, 0]), z, after=after)
    assert (report.status, bool(warning(report, "range-leak"))) == ("linearly-erased", True)


def test_a_skewed_quantity_is_judged_by_ranks(rng):
    z, noise = rng.normal(size=ROWS), rng.normal(size=(ROWS, 6))
    X, after = (noise + np.outer(z, np.eye(6)[0] * strength) for strength in (3, 0.5))
    report = audit(X, np.exp(2 * z), after=after)
    assert (report.status, "rank correlation goes from 0.9" in report.verdict) == ("reduced", True)
    assert audit(X, np.exp(2 * z), after=noise).status == "erased"


@pytest.mark.slow
@pytest.mark.parametrize("count", [2, 3])
def test_the_combination_of_concepts_is_probed(rng, count):
    labels = rng.integers(2, size=(10_000, count))
    X = rng.normal(size=(10_000, 6))
    X[:, :count] += 4 * labels
    assert audit(X, labels, LEACE()).status == "erased"
    X[:, -1] += 6 * (labels.sum(axis=1) % 2)
    report = audit(X, labels, LEACE())
    assert (report.status, "y[0] = " in warning(report, "combination-leak")) == ("reduced", True)


def test_a_concept_that_is_left_does_not_taint_one_that_is_gone(rng):
    labels, noise = rng.integers(2, size=(ROWS, 2)), rng.normal(size=(ROWS, 2))
    report = audit(noise + 3 * labels, labels, after=noise + labels * [3, 0])
    assert [verdict.status for verdict in verdicts(report)] == ["not-erased", "erased"]


@pytest.mark.parametrize(("dtype", "factor"), [("f4", 1e-5), ("f4", 1e-6), ("f8", 1e-12)])
def test_a_shrunk_direction_is_found(rng, dtype, factor):
    X, y = shifted(ROWS, 12)
    turn = np.linalg.qr(rng.normal(size=(12, 12)))[0]
    after = ((X * np.r_[factor, np.ones(11)]) @ turn).astype(dtype)
    assert roc_auc_score(y, after @ turn[0]) > 0.95
    report = audit((X @ turn).astype(dtype), y, after=after)
    assert (report.status, bool(warning(report, "quiet-direction"))) == ("not-erased", True)


@pytest.mark.parametrize("factor", [1e-8, 1e-20])
def test_a_shrunk_column_is_found_however_small(factor):
    X, y = shifted(ROWS, 4)
    assert audit(X.astype("f"), y, after=(X * [factor, 1, 1, 1]).astype("f")).status == "not-erased"


@pytest.mark.slow
def test_few_rows_a_class_do_not_hide_a_plain_find(rng):
    y = np.repeat(np.arange(40), 10)
    X = rng.normal(size=(400, 32)) + 2 * rng.normal(size=(40, 32))[y]
    assert audit(X, y.astype(str), after=X[:, :8]).status in ("reduced", "not-erased")
    assert audit(X, y.astype(str), after=rng.normal(size=(400, 8))).status == "inconclusive"


@pytest.mark.slow
def test_many_classes_are_cleared_with_the_promised_rows(rng):
    def of_noise(rows):
        y, noise = rng.integers(35, size=rows), rng.normal(size=(rows, 3)).astype("f")
        return audit(
            noise + 2 * rng.normal(size=(35, 3)).astype("f")[y], y.astype(str), after=noise
        )

    assert of_noise(of_noise(4000).to_dict()["concept"]["rows_to_settle"]).status == "erased"


def test_no_rows_are_promised_past_the_limit():
    X, y = shifted(30_000, 2)
    y[:1] = 2
    report = audit(X, y, after=X[:, 1:])
    assert (report.status, report.to_dict()["concept"]["rows_to_settle"]) == ("inconclusive", None)
    assert "as many rows as the audit can hold might be too few" in report.verdict


def test_the_verdict_says_when_it_got_worse():
    X, y = shifted(2000, 4)
    weaker = X - np.outer(y, [2, 0, 0, 0])
    assert "got worse" in audit(weaker, y, after=X).verdict
    assert got_worse(audit(X, y, after=X.copy()).audit.concepts[0]) is None


@pytest.mark.parametrize(("code", "is_named"), [(-1, True), (99, True), (2, False)])
def test_a_class_that_looks_like_no_label_is_named(code, is_named):
    X, y = shifted(ROWS, 4)
    y[:6] = code
    data = Dataset(X, pd.DataFrame({"y": y}))
    report = audit(data, "y", LEACE())
    assert ("no label" in report.verdict, "rows would" in report.verdict) == (
        is_named,
        not is_named,
    )
    if is_named:
        remedy = warning(report, "missing-code").remedy
        assert audit(apply_row_edits(data, **remedy), "y", LEACE()).status == "erased"


REVEALING = {
    "category": lambda y, n: np.array(["nurse", "pilot"])[y ^ (n % 5 == 0)],
    "ending": lambda y, n: [f"N{k}x{'ao'[v]}" for k, v in zip(n, y, strict=True)],
    "amount": lambda y, n: [f"about {k + 40_000 * v} euros" for k, v in zip(n, y, strict=True)],
    "date": lambda y, n: pd.to_datetime(n + 50_000 * y, unit="h").astype(str),
    "last digit but one": lambda y, n: [
        f"ID{k}{2 * (k % 5) + v}{k % 7}" for k, v in zip(n, y, strict=True)
    ],
    "blank": lambda y, n: np.where(y, [f"M{k}" for k in n], ""),
}


def _table(path, X, y, other):
    pd.DataFrame(X).add_prefix("x").assign(y=y, other=other).to_csv(path, index=False)
    return load(path, vector_columns=[f"x{i}" for i in range(X.shape[1])])


@pytest.mark.slow
@pytest.mark.parametrize("kind", REVEALING)
def test_a_telling_column_bars_an_all_clear(tmp_path, rng, kind):
    (X, y), numbers = shifted(4000, 2), rng.integers(100_000, size=4000)
    data = _table(tmp_path / "a.csv", X, y, REVEALING[kind](y, numbers))
    after = X - np.outer(y, [3, 0])
    report = audit(data, "y", lambda rows: after)
    assert (report.status, "'other'" in warning(report, "passed-through")) == ("reduced", True)
    blind = _table(tmp_path / "b.csv", after, y, REVEALING[kind](rng.permutation(y), numbers))
    assert audit(data, "y", after=blind).status == "erased"


def test_the_erased_files_own_columns_are_judged(tmp_path):
    X, y = shifted(4000, 2)
    erased = _table(tmp_path / "b.csv", X - np.outer(y, [3, 0]), y, np.array(["m", "f"])[y])
    report = audit(_table(tmp_path / "a.csv", X, y, "same"), "y", after=erased)
    assert (report.status, warning(report, "passed-through").remedy) == ("reduced", {})


def test_a_faint_leak_in_a_names_last_letter_is_not_blurred_by_its_other_letters():
    trap = next(trap for trap in TRAPS if "column of names" in trap.name)
    for leaks in (True, False):
        data, after = trap.draw(np.random.default_rng(50), leaks)
        run = Experiment(data, Question(tuple(data.columns)))
        found = [passed_through(after().columns, *run.concepts, run.split, False) for _ in range(8)]
        assert sum(w.at_best == "reduced" for warnings in found for w in warnings) == 8 * leaks
