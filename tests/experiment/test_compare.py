import numpy as np
import pandas as pd
import pytest

from erasure import PLS, Dataset, load
from erasure.display.export.comparison import comparison_table
from erasure.display.figures.comparison import largest_angle, trade_off_figure
from erasure.display.text.comparison import (
    comparison_warnings,
    failure_reasons,
    skipped_ranks,
)
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.studies.compare import compare
from erasure.studies.comparison import best_trade_offs
from erasure.utils import parallel
from tests import oracles

X, Y = oracles.blobs(1200, 40)
DATA = Dataset(X, pd.DataFrame({"y": Y, "copy": Y}))


def finished(methods, ranks, task=None):
    *_, comparison = compare(
        Experiment(DATA, Question(("y",), task, within_task=False)), methods, ranks, Callbacks()
    )
    return comparison


def test_one_methods_failure_leaves_the_rest_standing(monkeypatch):
    monkeypatch.setattr(PLS, "_directions", lambda *_: 1 / 0)
    comparison = finished(["splince", "pair-pca", "pls", "leace", "random"], [2, 1], task="copy")
    table = comparison_table(comparison)
    assert table[["method", "rank"]].to_numpy().tolist() == [
        ["none", 0],
        ["leace", 1],
        ["random", 1],
        ["random", 2],
    ]
    reasons = failure_reasons(comparison)
    for reason, words in zip(
        reasons, ["share a direction", "needs pairs", "ZeroDivision"], strict=True
    ):
        assert words in reason
    assert "not run at rank 2 or higher" in skipped_ranks(comparison)[0]


@pytest.mark.usefixtures("complete_audit")
def test_a_row_equals_a_run_and_more_rows_leak_less():
    comparison = finished(["mean-projection"], [1])
    alone = Experiment(DATA, Question(("y",))).run(MethodChoice("mean-projection"), panel=False)
    assert comparison.results[0].audit == alone.audit
    assert [leak.fit_rows for leak in comparison.leaks] == [38, 75, 150, 300, 600]
    first, *_, last = (leak.scores[0] for leak in comparison.leaks)
    assert first.low > last.high
    assert last == alone.audit.concepts[0].fresh_rows.after


def test_probe_and_test_rows_stay_out_of_a_fit_with_unlabelled_rows():
    labels = pd.DataFrame({"y": np.where(np.arange(1200) < 200, Y, np.nan)})
    choice = MethodChoice("leace", settings={"use_unlabelled": True})

    def run(vectors):
        return Experiment(Dataset(vectors, labels), Question(("y",))).run(choice)

    result = run(X)
    held_out = np.isin(result.roles, ["probe", "test"])[:, None]
    np.testing.assert_array_equal(run(X + 5 * held_out).fit.eraser.matrix, result.fit.eraser.matrix)
    assert "1,000 unlabelled rows" in result.notes[0]


def test_the_angle_between_two_erasers():
    erasers = [PLS().fit(np.outer([0, 1, 2], v), [0.0, 0.5, 1]).eraser_ for v in ([1, 0], [1, 1])]
    assert largest_angle(*erasers) == pytest.approx(45)


def test_the_best_trade_offs_are_those_that_nothing_beats():
    points = [(0.1, 0.9), (0.2, 0.9), (0.5, 0.6), (0.6, 0.7), (0.9, 0.5), (0.5, 0.6)]
    assert best_trade_offs(points) == [0, 2, 4, 5]


def test_a_warning_about_one_methods_edit_names_that_method():
    rare = np.arange(1200)[:, None] % 100 == np.arange(3)
    data = Dataset(np.column_stack([X[:, :4], rare & (Y[:, None] == 0)]), DATA.columns)
    *_, comparison = compare(
        Experiment(data, Question(("y",))),
        ["leace", "random"],
        [1],
        Callbacks(),
        learning_curve=False,
    )
    (doubt,) = comparison_warnings(comparison)
    assert (doubt.code, doubt[:24]) == ("constant-columns", "LEACE: The erasure wrote")


def test_random_directions_get_no_warning_for_an_encoders_unused_columns():
    experiment = Experiment(load("demo:reviews"), Question(("site",)))
    report = experiment.run(MethodChoice("random", 2), panel=False)
    assert report.audit.concepts[0].doubts == ()


def test_a_run_that_hides_nothing_is_never_a_best_trade_off():
    for methods, rings in ((["random"], 0), (["random", "leace"], 1)):
        figure = trade_off_figure(finished(methods, [1]), 0)
        (marks,) = (trace for trace in figure.data if trace.marker.size == 22)
        assert len(marks.x) == rings


@pytest.mark.usefixtures("complete_audit")
def test_runs_at_once_give_what_runs_in_turn_do(monkeypatch):
    def table(cores):
        monkeypatch.setattr(parallel, "cores", lambda: cores)
        experiment = Experiment(Dataset(X, DATA.columns), Question(("y",)))
        *_, done = compare(experiment, ["rlace", "leace", "random"], [1, 2], Callbacks())
        return comparison_table(done).drop(columns=["fit_seconds", "gap_left"])

    pd.testing.assert_frame_equal(table(1), table(3))
