"""R-LACE's game as a viewer sees it: its short steps, its curves and its moving points."""

import json
import shlex
import threading
from base64 import b64decode
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from erasure import LEACE, RLACE, Dataset, InputError, WhitenedRLACE
from erasure.demos import DEMOS, held_demo, is_ready_demo
from erasure.display.figures.live import describe_curves
from erasure.display.figures.views import view
from erasure.display.text.rounds import round_explanation
from erasure.experiment.callbacks import AFTERWARDS, EVERY_ROUND, SOME_ROUNDS, Callbacks, Cancelled
from erasure.experiment.live import CurveRecorder
from erasure.experiment.question import Question, first_question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice, default_choice
from erasure.io.files import InputFile
from erasure.metrics.auditor import Auditor
from erasure.request.codec import repeat_command
from erasure.request.execute import execute
from erasure.request.request import Request
from tests import oracles

X, Y = oracles.blobs(1200, 10, 3)
DATA = Dataset(X, pd.DataFrame({"y": Y}))
REQUEST = Request(InputFile("d"), question=Question(("y",)))


class Viewer(Callbacks):
    def __init__(self, detail=EVERY_ROUND, ahead=True, on_round=lambda number: True):
        self.detail, self.ahead, self.on_round = detail, ahead, on_round

    def curve_detail(self):
        return self.detail

    def may_work_ahead(self):
        return self.ahead

    def step(self, step):
        return self.on_round(step.round)


def slow_game(experiment, choice):
    recorder = CurveRecorder(experiment, choice.with_short_steps(), Viewer(SOME_ROUNDS))
    fit = experiment.fit(choice.with_short_steps(), experiment.open_rows(0), recorder.step)
    return fit, recorder.finished_curves()


def relaxed(vectors, relaxation):
    centred = vectors - vectors.mean(axis=0)
    return centred @ (relaxation.scale * np.eye(10) - relaxation.left @ relaxation.right).T


@pytest.fixture(scope="module")
def watched():
    return execute(REQUEST, Viewer(), DATA)


@pytest.mark.parametrize("step_scale", [0.01, 0.1, 0.6])
@pytest.mark.parametrize("loss", ["logistic", "hinge"])
def test_short_steps_take_longer_to_the_same_eraser(step_scale, loss):
    slow, fast = (RLACE(step_scale=scale, loss=loss).fit(X, Y) for scale in (step_scale, 1))
    assert (slow.stop_reason_, slow.n_rounds_ > fast.n_rounds_) == ("converged", True)
    np.testing.assert_allclose(slow.eraser_.matrix, fast.eraser_.matrix, atol=1e-4)
    assert oracles.gap(slow.eraser_.matrix, X, Y) < 1e-5


@pytest.mark.parametrize("rank", [1, 2])
def test_the_first_step_is_as_much_shorter_as_asked(rank):
    short, longer = (next(RLACE(rank, step_scale=s).steps(X, Y)) for s in (0.02, 0.04))
    start = rank / 10
    assert longer.eigenvalues[0] - start == pytest.approx(2 * (short.eigenvalues[0] - start))


def test_a_step_scale_of_zero_is_refused():
    with pytest.raises(InputError, match=r"step_scale is '0'; .* a number from 0\.01 to 1"):
        RLACE(step_scale=0).fit(X, Y)


def test_the_whitened_relaxation_has_the_eigenvalues_and_ends_at_leace():
    steps = list(WhitenedRLACE(step_scale=0.1, shrinkage=0).steps(X, Y))
    early, last = (s.relaxation for s in (steps[6], steps[-1]))
    kept = np.linalg.eigvals(early.scale * np.eye(10) - early.left @ early.right).real
    np.testing.assert_allclose(1 - np.sort(kept)[:2], steps[6].eigenvalues[:2], atol=1e-4)
    expected = LEACE(shrinkage=0).fit(X, Y).transform(X) - X.mean(axis=0)
    np.testing.assert_allclose(relaxed(X, last), expected, atol=1e-3)


@pytest.mark.slow
@pytest.mark.parametrize(
    "name", [name for name in DEMOS if is_ready_demo(name) and DEMOS[name].concept]
)
def test_the_loss_rises_gradually_on_every_bundled_demo(name):
    data = held_demo(name)
    experiment = Experiment(data, first_question(data.name, data.columns))
    fit, curves = slow_game(experiment, default_choice(data))
    losses = np.array([point.scores.loss for point in curves.points])
    risen = (losses - losses[0]) / (losses[-1] - losses[0])
    assert np.sum((risen > 0.1) & (risen < 0.9)) >= 10
    assert np.diff(risen).max() <= 0.2
    assert losses[-1] == pytest.approx(curves.entropy, abs=0.01)
    fast = experiment.fit(default_choice(data), experiment.open_rows(0), lambda step: True)
    rows = data.vectors[:200]
    assert np.abs(fit.eraser(rows) - fast.eraser(rows)).max() < 1e-4 * np.abs(rows).max()


def test_every_loss_is_that_of_a_probe_on_the_relaxed_vectors(watched):
    rows, spread = watched.split.rows("fit"), watched.experiment.auditor.scaler(None).spread
    for point in watched.curves.points[1::4]:
        features = relaxed(X[rows], point.relaxation) / spread
        probe = LogisticRegression(C=15 / len(rows), tol=1e-8).fit(features, Y[rows])
        expected = log_loss(Y[rows], probe.predict_proba(features))
        assert point.scores.loss == pytest.approx(expected, abs=0.01)


def test_the_line_says_that_shrinking_does_not_hide_only_while_that_is_so(watched):
    curves = watched.curves
    lines = [round_explanation(curves, point) for point in curves.points]
    assert ("does not hide it" in lines[5], "does not hide it" in lines[-1]) == (True, False)
    assert f"held-out rows gets {curves.points[-1].scores.fresh_rows:.0%}" in lines[-1]


def test_the_points_of_every_round_are_sent_compactly(watched):
    placed = view(X, watched.erasure)
    spec = describe_curves(watched.curves, first=True, plotted=(DATA, placed))
    moves = json.loads(spec)["game"]["moves"]
    loadings, mixes = (
        np.frombuffer(b64decode(moves[name]["bdata"]), "<f4") for name in ("loadings", "mixes")
    )
    shifts = loadings.reshape(len(X), -1) @ mixes.reshape(moves["count"], -1)
    assert moves["count"] <= 6 < 30 <= len(moves["rounds"])
    for step, point in enumerate(watched.curves.points[1:]):
        sent = moves["scales"][step] * placed.before.points - shifts[:, 2 * step : 2 * step + 2]
        expected = relaxed(X, point.relaxation)[placed.rows] @ placed.before.axes
        np.testing.assert_allclose(sent, expected, atol=0.002 * np.ptp(placed.before.points))


@pytest.mark.parametrize("ahead", [True, False])
def test_a_watched_result_is_exactly_that_of_its_request(ahead):
    slow, fast = (execute(REQUEST, Viewer(d, ahead), DATA) for d in (SOME_ROUNDS, AFTERWARDS))
    np.testing.assert_array_equal(slow.fit.eraser.matrix, fast.fit.eraser.matrix)
    assert (slow.request, repeat_command(slow)) == (REQUEST, repeat_command(fast))
    assert len(slow.curves.points) > 2 * len(fast.curves.points)


def test_the_audit_runs_while_the_rounds_are_still_shown():
    audited, seen = threading.Event(), []
    viewer = Viewer(on_round=lambda number: number != 3 or audited.wait(20))
    viewer.expect = lambda erasure: (seen.append(erasure), audited.set())
    result = execute(REQUEST, viewer, DATA)
    assert (result.fit.stop_reason, seen) == ("converged", [result.erasure])


def test_a_game_that_is_stopped_names_its_short_steps():
    stopped = execute(REQUEST, Viewer(on_round=lambda number: number < 4), DATA)
    words = shlex.split(repeat_command(stopped))
    pairs = (word.split("=") for word in words if "=" in word)
    settings = {name: json.loads(value) for name, value in pairs}
    assert settings == {"step_scale": 0.08, "max_rounds": 4}
    again = execute(replace(REQUEST, source=MethodChoice(settings=settings)), Callbacks(), DATA)
    np.testing.assert_array_equal(stopped.fit.eraser.matrix, again.fit.eraser.matrix)
    assert (stopped.fit.rounds, len(stopped.curves.points)) == (4, 5)


@pytest.mark.parametrize(
    "choice", [MethodChoice(rank=1), MethodChoice(settings={"max_rounds": 3})], ids=str
)
def test_short_steps_are_not_used_where_they_would_change_the_eraser(choice):
    result = execute(replace(REQUEST, source=choice), Viewer(), DATA)
    assert (result.curves.has_short_steps, result.source) == (False, choice)
    assert len(result.curves.points) == result.fit.rounds + 1


def test_cancelling_the_game_abandons_the_audit(monkeypatch):
    began, cancelled, outcomes = threading.Event(), threading.Event(), []
    ended = threading.Event()

    def measure(auditor, erasures, on_stage, *args, **kwargs):
        began.set()
        cancelled.wait(20)
        try:
            on_stage("Probing")
        except Cancelled:
            outcomes.append("abandoned")
        ended.set()
        raise Cancelled

    def cancel(number):
        began.wait(20)
        raise Cancelled

    monkeypatch.setattr(Auditor, "measure", measure)
    with pytest.raises(Cancelled):
        execute(REQUEST, Viewer(on_round=cancel), DATA)
    cancelled.set()
    assert (ended.wait(20), outcomes) == (True, ["abandoned"])
