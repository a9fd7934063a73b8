"""The pages while their work has not begun, as on a cold or busy server."""

import threading
from unittest.mock import Mock

import pytest

from pages._ui import jobs
from pages._ui.jobs import BY_HAND, FULL_SPEED, PACES, WATCH, Job
from pages._ui.widgets import results


def hold_work(monkeypatch):
    monkeypatch.setattr(Job, "start", lambda job, *given: setattr(job, "is_alive", True) or job)
    monkeypatch.setattr(results, "_HEAD_START_SECONDS", 0.01)


@pytest.mark.parametrize("method", ["rlace", "kernel-game", "leace"])
@pytest.mark.parametrize("pace", PACES)
def test_an_erasure_waits_at_every_pace(new_tab, monkeypatch, pace, method):
    tab = new_tab("erase", f"demo=tense&method={method}")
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
def test_the_other_pages_wait(new_tab, monkeypatch, page, demo, button):
    tab = new_tab(page, f"demo={demo}")
    hold_work(monkeypatch)
    assert "Loading the solver" in tab.press(button, wait=False).text


def test_a_quick_run_is_drawn_only_once_it_is_complete(new_tab, monkeypatch):
    monkeypatch.setattr(results, "_HEAD_START_SECONDS", 25)
    tab = new_tab("erase", "demo=tense&seed=4817").set("Pace", FULL_SPEED)
    assert "What was kept?" in tab.press("Erase", wait=False).text


@pytest.mark.parametrize(
    ("pace", "most_bytes", "waits"),
    [
        (FULL_SPEED, 10**9, True),
        (FULL_SPEED, 10**6, False),
        (WATCH, 10**9, False),
        (BY_HAND, 10**9, False),
    ],
)
def test_a_slow_run_is_drawn_at_once(new_tab, monkeypatch, pace, most_bytes, waits):
    tab = new_tab("erase", "demo=tense").set("Pace", pace)
    hold_work(monkeypatch)
    monkeypatch.setattr(results, "_MOST_QUICK_BYTES", most_bytes)
    monkeypatch.setattr(Job, "wait", wait := Mock())
    tab.press("Erase", wait=False)
    assert wait.called == waits


def test_nobody_waits_for_a_result_on_a_busy_server(monkeypatch):
    monkeypatch.setattr(jobs, "QUEUE", Mock(is_busy=True))
    job = Job()
    job.is_alive = True
    waiting = threading.Thread(target=job.wait, args=(None,), daemon=True)
    waiting.start()
    waiting.join(30)
    assert not waiting.is_alive()
