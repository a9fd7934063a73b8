"""The pages while their work has not begun, as on a cold or busy server."""

import threading
from unittest.mock import Mock

import pytest

from erasure.metrics.auditor import Auditor
from pages._ui import jobs
from pages._ui.jobs import BY_HAND, FULL_SPEED, PACES, WATCH, Job
from pages._ui.widgets import ahead, results
from pages._ui.widgets.ahead import measure_ahead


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
    assert "goes from" in tab.press("Erase", wait=False).text
    assert tab.job().is_complete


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


@pytest.mark.parametrize(("is_idle", "is_shared"), [(True, True), (False, True), (False, False)])
def test_the_scores_before_erasure_are_computed_ahead_unless_a_shared_server_is_busy(
    new_tab, monkeypatch, is_idle, is_shared
):
    monkeypatch.setattr(ahead, "measure_ahead", measure_ahead)
    monkeypatch.setattr(ahead, "host", Mock(is_shared=lambda: is_shared))
    monkeypatch.setattr(ahead, "QUEUE", Mock(is_idle=is_idle, is_busy=False))
    monkeypatch.setattr(Auditor, "measure_original", measured := Mock())
    new_tab("erase", "demo=tense").set("Method", "leace")
    assert measured.call_count == int(is_idle or not is_shared)
