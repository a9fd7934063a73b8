import pytest

from erasure.metrics.auditor import Auditor
from pages._ui import host, jobs, studies
from pages._ui.widgets import live, plots
from tests.models.tiny import saved, table
from tests.pages.driving import Gate, Tab

TEXTS = {"t.csv": table(120).to_csv(index=False).encode()}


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


@pytest.fixture
def gate(monkeypatch):
    """Holds work up before an audit, so that a test can act in the middle of it."""
    gate, measure = Gate(), Auditor.measure
    monkeypatch.setattr(Auditor, "measure", lambda *a, **k: gate.pass_through() or measure(*a, **k))
    monkeypatch.setattr(studies, "cores", lambda: 1)  # so that the audits come in order
    yield gate
    gate.open()


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {kind: str(saved(kind, root / kind)) for kind in ("gpt2", "bert-head")}


@pytest.fixture
def opened(new_tab, models, monkeypatch):
    """A tab on the Model page, with a table of texts that a tiny model has encoded."""
    monkeypatch.setattr(host, "is_local", lambda: True)

    def open_tab(kind="gpt2"):
        return new_tab("data").upload(TEXTS).type_model(models[kind]).press("Encode").go("model")

    return open_tab
