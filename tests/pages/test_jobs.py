import gc
import re
import threading
import time
import weakref
from functools import partial

import numpy as np
import pandas as pd
import pytest

from erasure import Dataset
from erasure.display.text.verdict import progress_sentence, verdict_text
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.metrics import probing
from erasure.request.request import Request
from pages._ui import jobs
from pages._ui.jobs import BY_HAND, FULL_SPEED, Job
from pages._ui.queue import Queue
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
    job.request = Request(InputFile("d"), question=Question(("y",)))
    job.ticket.held_bytes = X.nbytes
    return job.start(lambda job: ERASE.work(dataset(), job.request, job))


@pytest.fixture
def one_place(monkeypatch):
    queue = Queue(1, resting_bytes=1.5 * X.nbytes, turn=60)
    monkeypatch.setattr(jobs, "QUEUE", queue)
    return queue


def test_visitors_see_their_place_and_an_error_reaches_only_its_own(one_place):
    gate, order = threading.Event(), []
    first, leaving, failing, last = visitors = [Job() for _ in range(4)]
    first.start(lambda job: [order.append("first"), gate.wait()])
    eventually(lambda: order)
    for place, work in enumerate([order.clear, lambda: 1 / 0, lambda: order.append("last")], 1):
        visitors[place].start(lambda job, work=work: [work()])
        eventually(
            lambda place=place: f"number {place} in the queue" in visitors[place].status_text
        )
    leaving.cancel()
    eventually(lambda: "number 2 in" in last.status_text)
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


def endless(job, pauses=True):
    while not job.is_cancelled:
        time.sleep(0.005)
        if pauses:
            job.check()
    return []


@pytest.mark.parametrize("pauses", [True, False])
def test_a_short_job_does_not_wait_for_long_ones_to_end(monkeypatch, pauses):
    monkeypatch.setattr(jobs, "QUEUE", Queue(2, resting_bytes=1, turn=0.05))
    visitors = ["one"] * 5 + ["two", "three"] + ["four", "five"] * pauses
    long = [Job().start(partial(endless, pauses=pauses), visitor) for visitor in visitors]
    eventually(lambda: sum(jobs.QUEUE.seconds_used(job.ticket) > 0.1 for job in long) >= 3)
    short = [Job().start(lambda job: [1], f"student {n}") for n in range(6)]
    eventually(lambda: all(job.is_complete for job in short))
    assert all(job.is_running for job in long)
    for job in long:
        job.cancel()


def test_a_visitor_has_one_place_and_a_job_that_is_set_aside_with_a_lock_goes_on(monkeypatch):
    monkeypatch.setattr(jobs, "QUEUE", Queue(2, resting_bytes=1, turn=60))
    first, second = (Job().start(endless, "one") for _ in range(2))
    eventually(lambda: sum("queue" in job.status_text for job in (first, second)) == 1)
    eventually(lambda other=Job().start(lambda job: [1], "two"): other.is_complete)  # noqa: B008
    assert sum("queue" in job.status_text for job in (first, second)) == 1
    for job in (first, second):
        job.cancel()

    monkeypatch.setattr(jobs, "QUEUE", Queue(1, resting_bytes=1, turn=0.02))
    lock = threading.Lock()

    def locked(job):
        with lock:
            for _ in range(20):
                time.sleep(0.005)
                job.check()
        return [1]

    everyone = [Job().start(locked) for _ in range(5)]
    eventually(lambda: all(job.is_complete for job in everyone))


def test_work_past_the_shared_limit_is_ended_with_its_reason(one_place, monkeypatch):
    monkeypatch.setattr(jobs.host, "is_shared", lambda: True)
    monkeypatch.setattr(jobs, "SHARED_SECONDS", 0.05)
    job = Job().start(endless)
    eventually(lambda: not job.is_alive)
    assert "the limit on a shared app" in job.error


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
    eventually(lambda: job.is_complete)
    result, (early,) = job.value, map(progress_sentence, job.preview.audits)
    assert re.search(r"goes from .*?\)", verdict_text(result))[0] in early
    best = result.scores.concepts[0].nonlinear
    assert f"The best non-linear probe so far gets {best.shown_after}." in early
    assert "erased" not in early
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
