"""The pages while their work has not begun, as on a cold or busy server."""

import pytest

from pages._ui.session.erase_job import PACES
from pages._ui.session.jobs import Job
from tests.pages.driving import Tab


def hold_work(monkeypatch):
    monkeypatch.setattr(Job, "start", lambda job, work: setattr(job, "running", True))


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
