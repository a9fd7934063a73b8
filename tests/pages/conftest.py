import pytest

from pages._ui import jobs
from pages._ui.widgets import live, plots
from tests.pages.driving import Tab


@pytest.fixture
def new_tab(monkeypatch):
    """Opens the app without a browser, which has no use for Plotly or for waiting."""
    monkeypatch.setattr(plots, "load_plotly", lambda: None)
    monkeypatch.setattr(live, "train_probes_ahead", lambda tab: None)
    monkeypatch.setattr(jobs, "_WATCHED_ROUND_SECONDS", 0)
    return Tab


@pytest.fixture
def tab(new_tab):
    return new_tab("data")
