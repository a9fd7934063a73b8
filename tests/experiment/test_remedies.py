"""Follow each warning's advice, and see it go. test_traps.py and test_all_clears.py follow
that of wild rows, identical rows, missing codes, rare categories, few rows and
columns that pass through."""

import numpy as np
import pytest

from erasure import LEACE, audit, load
from erasure.display.text.next_steps import step_label
from erasure.display.text.verdict import verdict_text
from erasure.experiment.run import Experiment
from erasure.studies.next_steps import next_steps
from tests.experiment.test_traps import shifted
from tests.experiment.test_within_task import linked

ROWS = 4000


def rare_class(mend):
    X, y = shifted(ROWS, 3)
    y[np.flatnonzero(y)[:12]] = 1 if mend else 2
    return audit(X, y, LEACE())


def unit_length(mend):
    y = np.arange(ROWS) % 2
    X = np.random.default_rng(0).normal(size=(ROWS, 12)) * np.where(y, 0.5, 1.2)[:, None] + 1
    X[:, 0] += 3 * (y - 0.5)
    return audit(X if mend else X / np.linalg.norm(X, axis=1, keepdims=True), y, LEACE())


def quiet_direction(mend):
    X, y = shifted(ROWS, 6)
    turn = np.linalg.qr(X[:6])[0]
    along = turn[0] * np.sqrt(1 if mend else 1 - 1e-5)  # as sloppy arithmetic normalises it
    return audit(X @ turn, y, lambda rows: rows - np.outer(rows @ along, along))


def range_leak(mend):
    X, _ = shifted(2 * ROWS, 8, share=0)
    z = np.random.default_rng(2).uniform(-1, 1, len(X))
    X[:, :2] += 3 * np.c_[z, z**2]
    report = audit(X, np.digitize(z, [-0.6, -0.2, 0.2, 0.6]) if mend else z, LEACE())
    return audit(X, z, report.eraser, split=report.roles) if mend else report


def combination_leak(mend):
    X, _ = shifted(2 * ROWS, 8, share=0)
    labels = np.random.default_rng(2).integers(2, size=(len(X), 2))
    X[:, :3] += 4 * np.c_[labels, labels.sum(axis=1) % 2]
    report = audit(X, labels @ [2, 1] if mend else labels, LEACE())
    return audit(X, labels, report.eraser, split=report.roles) if mend else report


def large_group(mend):
    rows = np.arange(ROWS)
    groups = np.where(rows < 1400, -1 - mend * (rows // 10), rows)
    return audit(*shifted(ROWS, 4), LEACE(), groups=groups)


def near_duplicates(mend):
    (X, y), source = shifted(1200, 30), np.arange(1200) // 4
    return audit(X[source] + 1e-4 * X, y[source], LEACE(), groups=source if mend else None)


def split_crossed(mend):
    groups = np.arange(1200) // 2
    roles = np.array(["fit", "fit", "probe", "test"])[(groups if mend else np.arange(1200)) % 4]
    return audit(*shifted(1200, 4), LEACE(), groups=groups, split=roles)


def unknown_fit_rows(mend):
    X, y = shifted(1200, 4)
    return audit(X, y, after=X, split=np.resize(["train", "test"], 1200) if mend else None)


def rows_shuffled(mend):
    X, y = shifted(1200, 8)
    return audit(X, y, after=X if mend else np.random.default_rng(0).permutation(X))


@pytest.mark.parametrize(
    "run",
    [
        *(rare_class, unit_length, quiet_direction, large_group, near_duplicates, split_crossed),
        *(unknown_fit_rows, rows_shuffled),
        *(pytest.param(f, marks=pytest.mark.slow) for f in (range_leak, combination_leak)),
    ],
)
def test_the_advice_in_words_removes_the_warning(run):
    code = run.__name__.replace("_", "-")
    assert [code in (w.code for w in run(mend).warnings) for mend in (False, True)] == [True, False]


def follow(report, name):
    (step,) = (step for step in next_steps(report) if step.name == name)
    return Experiment(report.data, step.question).run(step.choice)


def codes(result):
    return {warning.code for warning in result.warnings}


def test_erasing_within_the_task_mends_a_reversed_gap_and_a_hurt_task():
    X, y, t = linked(0.85)
    plain = audit(X, y, LEACE(), task=t, within_task=False)
    faults = {"gap-worse", "task-hurt", "within-task"}
    assert (faults <= codes(plain), "changed sign" in verdict_text(plain)) == (True, True)
    first = next_steps(plain)[0]
    assert (step_label(first), first.is_recommended) == ("Erase within the task", True)
    assert not faults & codes(follow(plain, "other_way"))


@pytest.mark.slow
def test_the_steps_for_the_reviews_each_lower_their_probe():
    first = audit(load("demo:reviews"), "site", LEACE(), task="sentiment")
    before, (quiet, kernel) = (
        first.scores.concepts[0],
        (follow(first, n) for n in ("quiet", "beside")),
    )
    assert (
        quiet.audit.concepts[0].fresh_rows.after.auc
        <= 0.56
        < before.runs[0].fresh_rows.after.auc - 0.04
    )
    assert kernel.scores.concepts[0].strongest.after.value < before.strongest.after.value - 0.2
    assert quiet.audit.task.score.after.value > first.audit.task.score.before.value - 0.02
