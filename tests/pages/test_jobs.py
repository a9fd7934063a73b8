import gc
import re
import threading
import time
import weakref

import numpy as np
import pandas as pd
import pytest

from erasure import Dataset
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.io.load import InputFile
from erasure.metrics import probing
from erasure.request.request import Request
from pages._ui import jobs
from pages._ui.jobs import BY_HAND, FULL_SPEED, Job, Queue
from pages._ui.studies import ERASE
from tests import oracles

X, Y = oracles.blobs(1000)


def eventually(condition):
    for _ in range(3000):
        if condition():
            return
        time.sleep(0.01)
    pytest.fail("It never happened.")


def dataset():
    return Dataset(X, pd.DataFrame({"y": Y}))


def erasing(job):
    request = Request(InputFile("d"), question=Question(("y",)))
    return job.start(lambda job: ERASE.work(dataset(), request, job))


@pytest.fixture
def one_place(monkeypatch):
    queue = Queue(1, resting_bytes=1.5 * X.nbytes)
    monkeypatch.setattr(jobs, "QUEUE", queue)
    return queue


def test_visitors_see_their_place_and_an_error_reaches_only_its_own(one_place):
    gate, order = threading.Event(), []
    first, leaving, failing, last = visitors = [Job() for _ in range(4)]
    first.start(lambda job: [order.append("first"), gate.wait()])
    eventually(lambda: order)
    for place, work in enumerate([order.clear, lambda: 1 / 0, lambda: order.append("last")], 1):
        visitors[place].start(lambda job, work=work: [work()])
        eventually(lambda place=place: f"number {place} in the queue" in visitors[place].says)
    leaving.cancel()
    eventually(lambda: "number 2 in" in last.says)
    gate.set()
    eventually(lambda: not any(job.is_alive for job in visitors))
    assert order == ["first", "last"]
    assert [bool(job.error) for job in visitors] == [False, False, True, False]
    assert "ZeroDivisionError" in failing.error


def test_a_paused_run_holds_nobody_up(one_place):
    resting = erasing(Job(pace=BY_HAND))
    eventually(lambda: "Round 1:" in resting.status)
    too_large = erasing(Job(pace=BY_HAND))
    eventually(lambda: "Round 1:" in too_large.status)
    waiting = erasing(Job(pace=FULL_SPEED))
    eventually(lambda: not (waiting.is_alive or too_large.is_alive))
    assert (resting.is_alive, resting.is_paused, waiting.error) == (True, True, None)
    resting.step_once()
    eventually(lambda: "Round 2:" in resting.status)
    resting.cancel()
    eventually(lambda: not resting.is_alive)


def test_before_scores_are_computed_once_and_freed_with_their_data(monkeypatch):
    fits, real = [], probing.fit_tuned
    monkeypatch.setattr(probing, "fit_tuned", lambda *given: fits.append(1) or real(*given))
    data, counts = dataset(), []
    for seed, method in ((0, "leace"), (0, "random"), (1, "leace")):
        Experiment(data, Question(("y",), seed=seed)).run(MethodChoice(method))
        counts.append(len(fits))
    assert np.diff([0, *counts]).tolist() == [4, 2, 4]
    kept = weakref.ref(Experiment(data, Question(("y",))).auditor)
    del data
    gc.collect()
    assert kept() is None


def test_the_early_result_gives_scores_and_no_status():
    job = erasing(Job())
    eventually(lambda: job.is_whole)
    result, (early,) = job.value.result, job.preview.sentences
    assert re.search(r"goes from .*?\)", result.verdict)[0] in early
    assert ("a tree ensemble" in early, "erased" in early) == (True, False)
    assert job.preview.erasure is result.erasure
    assert all(job.value.curves.points[i].scores for i in (0, 1, -1))


@pytest.mark.parametrize("presses", [1, 2])
def test_a_step_asked_for_during_a_round_is_that_round(presses):
    class Pressed(Job):
        def after_round(self, round, *rest):
            for _ in range(presses * (round == 3)):  # round 2 is the last one shown
                self.step_once()
            return super().after_round(round, *rest)

    job = erasing(Pressed())
    eventually(lambda: job.is_paused and f"Round {2 + presses}:" in job.status)
    time.sleep(0.3)
    assert job.preview.curves.points[-1].round == 2 + presses
    job.cancel()
