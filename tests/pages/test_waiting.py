"""The pages while their work has not begun, as on a cold or busy server."""

from unittest.mock import Mock

import pytest

from erasure.experiment.question import MethodChoice
from pages._ui.session import erase_job
from pages._ui.session.erase_job import BY_HAND, FULL_SPEED, PACES, WATCH
from pages._ui.session.jobs import Job
from tests.pages.driving import Tab


def hold_work(monkeypatch):
    monkeypatch.setattr(Job, "start", lambda job, work: setattr(job, "running", True))
    monkeypatch.setattr(erase_job, "_HEAD_START_SECONDS", 0.01)


@pytest.mark.parametrize("method", ["rlace", "kernel-game", "leace"])
@pytest.mark.parametrize("pace", PACES)
def test_an_erasure_waits_at_every_pace(monkeypatch, pace, method):
    tab = Tab("erase", f"demo=tense&method={method}")
    if tab.widget("Pace"):
        tab.set("Pace", pace)
    hold_work(monkeypatch)
    assert "Loading the solver" in tab.press("Erase", wait=False).text


@pytest.mark.parametrize(
    ("page", "demo", "button"),
    [
        ("compare", "tense", "Compare"),
        ("words", "tense", "Erase"),
        ("fairness", "reviews", "Measure"),
        ("images", "faces", "Erase"),
    ],
)
def test_the_other_pages_wait(monkeypatch, page, demo, button):
    tab = Tab(page, f"demo={demo}")
    hold_work(monkeypatch)
    assert "Loading the solver" in tab.press(button, wait=False).text


def test_a_quick_run_is_first_drawn_with_its_scores(monkeypatch):
    monkeypatch.setattr(erase_job, "_HEAD_START_SECONDS", 25)
    tab = Tab("erase", "demo=tense&seed=4817").set("Pace", FULL_SPEED)
    assert "goes from" in tab.press("Erase", wait=False).text
    tab.run()


@pytest.mark.parametrize(
    ("pace", "size", "is_busy", "waits"),
    [
        (FULL_SPEED, 10**6, False, True),
        (FULL_SPEED, 10**9, False, False),
        (FULL_SPEED, 10**6, True, False),
        (WATCH, 10**6, False, False),
        (BY_HAND, 10**6, False, False),
    ],
)
def test_a_slow_run_is_drawn_at_once(monkeypatch, pace, size, is_busy, waits):
    monkeypatch.setattr(erase_job, "QUEUE", Mock(is_busy=is_busy))
    job = erase_job.EraseJob(MethodChoice(), pace)
    job._scored = Mock()
    job.take_head_start(Mock(vectors=Mock(nbytes=size)))
    assert job._scored.wait.called == waits
