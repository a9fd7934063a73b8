"""A named task is kept by default, and the audit asks what is left beyond it."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression

from benchmarks.gains import three_batches
from erasure import LEACE, Dataset, InputError, RandomProjection, audit, load
from erasure.display.text.account import within_note
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.live import LiveProbe
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.methods.rlace import RLACE
from erasure.metrics.status import ALL_CLEARS, WORST_FIRST
from erasure.studies.compare import compare


def linked(agreement, rows=4000, seed=0):
    rng = np.random.default_rng(seed)
    t = rng.integers(2, size=rows)
    y = np.where(rng.random(rows) < agreement, t, 1 - t)
    return rng.normal(size=(rows, 8)) + np.c_[3 * y, 3 * t, np.zeros((rows, 6))], y, t


@pytest.mark.parametrize(("agreement", "is_within"), [(0.63, False), (0.69, True)])
def test_the_labels_decide_at_a_tenth(agreement, is_within):
    X, y, t = linked(agreement)
    report = audit(X, y, LEACE(), task=t)
    found, fit = report.to_dict(), report.roles == "fit"
    share = LinearRegression().fit(y[fit, None], t[fit]).score(y[fit, None], t[fit])
    assert found["task"]["explained_by_concept"] == pytest.approx(share, abs=1e-3)
    assert (found["erased_within_task"], "within" in report.eraser.metadata) == (is_within,) * 2
    told = "can still guess “y” from “task”"
    assert (told in repr(report), told in found["notes"][0]) == (is_within,) * 2
    wanted = LEACE().fit(X[fit], y[fit], within=t[fit] if is_within else None).eraser_
    np.testing.assert_allclose(report.eraser.matrix, wanted.matrix, atol=1e-9)


def test_many_classes_explain_nothing_by_chance():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        {"y": (np.arange(1200) % 150).astype(str), "t": rng.integers(2, size=1200)}
    )
    run = Experiment(Dataset(rng.normal(size=(1200, 4)), table), Question(("y",), "t"))
    assert (run.link.share < 0.1, run.within) == (True, None)


def test_a_good_batch_correction_gets_a_better_status_than_a_destructive_one():
    data = three_batches(dimensions=10)
    X, batch, kind = data.vectors, data.columns["batch"], data.columns["type"]
    means = [
        pd.DataFrame(X).groupby(by).transform("mean").to_numpy()
        for by in ([batch, kind], kind, batch)
    ]
    other = three_batches(dimensions=10).vectors - means[0]
    noise = np.random.default_rng(1).permutation(other)  # or its means would be exact
    good, destructive = (
        audit(X, batch, after=0.6 * other + 0.8 * noise + kept, task=kind)
        for kept in (means[1], means[0] - means[2])
    )
    assert good.status in ALL_CLEARS
    assert WORST_FIRST.index(destructive.status) <= WORST_FIRST.index("reduced")
    assert "the audit looks within" in within_note(good)


@pytest.mark.slow
@pytest.mark.parametrize("concept", ["classes", "quantity", "two"])
@pytest.mark.parametrize("task", ["classes", "quantity"])
def test_every_kind_is_cleared_and_a_control_is_not(concept, task):
    rng = np.random.default_rng(0)
    t = rng.normal(size=12_000) if task == "quantity" else 2.0 * rng.integers(2, size=12_000) - 1
    z = t[:, None] + rng.normal(size=(12_000, 2))
    y = {"classes": z[:, :1] > 0, "quantity": z[:, :1], "two": z > 0}[concept]
    X = rng.normal(size=(12_000, 10))
    X[:, : y.shape[1] + 1] += 2 * np.c_[t, y]
    report = audit(X, y, LEACE(), task=t)
    assert (report.is_within_task, report.status) == (True, "erased-within-task")
    assert report.audit.task.score.after.value > report.audit.task.score.before.value - 0.1
    assert audit(X, y, RandomProjection(), task=t).status == "not-erased"


def test_few_rows_give_no_false_find():
    found = [
        audit(*linked(0.85, 400, s)[:2], LEACE(), task=linked(0.85, 400, s)[2]) for s in range(3)
    ]
    assert {report.status for report in found} <= {"inconclusive", "reduced"}
    assert not any(w.code == "below-chance" for report in found for w in report.warnings)


def test_a_task_that_determines_the_concept_is_refused_with_the_way_out():
    X, y, t = linked(0.8, 1200)
    with pytest.raises(InputError, match="determines") as refused:
        audit(X, y, LEACE(), task=2 * y + t)
    assert not audit(X, y, LEACE(), task=2 * y + t, **refused.value.remedy).is_within_task
    with pytest.raises(InputError, match="needs a task, but none is chosen"):
        audit(X, y, LEACE(), within_task=True)


def test_every_seed_answers_one_question():
    X, y, t = linked(0.66, 1200, seed=3)
    ways = {audit(X, y, after=X, task=t, seed=seed).is_within_task for seed in range(4)}
    runs = audit(X, y, after=X, task=t, seeds=4).scores.concepts[0].runs
    assert (len(ways), len({run.beyond_task for run in runs})) == (2, 1)


def test_the_live_probe_ends_at_what_the_task_tells():
    X, y, t = linked(0.9)
    run = Experiment(Dataset(X, pd.DataFrame({"y": y, "t": t})), Question(("y",), "t"))
    probe, fit = LiveProbe(run, relaxed=True), run.split.rows("fit")
    for step in RLACE().steps(X[fit], y[fit], within=t[fit]):
        curves = probe.add(step, thorough=True)
    first, last = curves.points[0].scores, curves.points[-1].scores
    assert first.loss < curves.entropy - 0.1
    assert (last.loss, last.fresh_rows, curves.chance) == pytest.approx(
        (curves.entropy, 0.9, 0.9), abs=0.02
    )


def test_the_shortcut_demo_is_as_described_and_is_broken_by_default():
    data = load("demo:shortcut")
    sizes = data.columns.groupby(["split", "site", "sentiment"]).size()
    assert sizes.tolist() == [150] * 4 + [340, 37, 37, 340]
    run = Experiment(data, Question(("site",), "sentiment", split="split"))
    *_, done = compare(run, ["leace"], [run.span], Callbacks(), learning_curve=False)
    (worst,) = (g for g in done.results[0].audit.concepts[0].gains if g.name == "worst_group")
    assert (done.span, worst.outcome, worst.after > 0.75) == (2, "better", True)
