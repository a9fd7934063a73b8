from unittest.mock import Mock

import pytest
from streamlit.components.v2.component_manager import BidiComponentManager
from streamlit.testing.v1 import local_script_runner

from erasure import demos
from erasure.demos import faces
from erasure.metrics.auditor import Auditor
from erasure.utils import parallel
from erasure.utils.cache import Cache
from pages._ui import host, jobs
from pages._ui.views import scan
from pages._ui.widgets import ahead, plots
from tests.models.tiny import saved, table
from tests.pages.driving import Gate, Tab

TEXTS = {"t.csv": table(120).to_csv(index=False).encode()}
_DEMOS_OF_THE_PAGES = Cache()


@pytest.fixture(autouse=True)
def _prompt_scans(monkeypatch):
    monkeypatch.setattr("pages._ui.views.scan._DRAWING_SECONDS", 0)


@pytest.fixture(autouse=True)
def _small_probes(small_probes):
    """These tests are about the pages. The audit has its own in tests/experiment."""


@pytest.fixture(autouse=True)
def _few_faces(monkeypatch):
    """Draw fewer faces, and keep that demo from the tests of other folders."""
    monkeypatch.setattr(faces, "COUNT", 240)
    monkeypatch.setattr(demos, "PROCESS_CACHE", _DEMOS_OF_THE_PAGES)


@pytest.fixture(autouse=True)
def _lean_app_test(monkeypatch):
    """Save two costs of AppTest. It searches every installed package for components, though the
    app's own are inline. It also asks every millisecond whether the script has ended."""
    poll = local_script_runner.require_widgets_deltas

    def wait_for_script(runner, timeout):
        runner._script_thread.join(timeout)
        poll(runner, 1)  # which raises the error if the script timed out

    monkeypatch.setattr(BidiComponentManager, "discover_and_register_components", Mock())
    monkeypatch.setattr(local_script_runner, "require_widgets_deltas", wait_for_script)


@pytest.fixture
def new_tab(monkeypatch):
    """Opens the app without a browser, which has no use for Plotly or for waiting."""
    monkeypatch.setattr(plots, "load_plotly", lambda: None)
    monkeypatch.setattr(ahead, "measure_ahead", lambda tab: None)
    monkeypatch.setattr(scan, "show_scan", lambda *given: None)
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
    monkeypatch.setattr(parallel, "cores", lambda: 1)  # so that the audits come in order
    yield gate
    gate.open()


@pytest.fixture(scope="package")
def models(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    return {kind: str(saved(kind, root / kind)) for kind in ("gpt2", "bert-head")}


@pytest.fixture
def opened(new_tab, models, one_split, monkeypatch):
    """A tab on the Model page, with a table of texts that a tiny model has encoded."""
    monkeypatch.setattr(host, "is_local", lambda: True)

    def open_tab(kind="gpt2"):
        return new_tab("data").upload(TEXTS).type_model(models[kind]).press("Encode").go("model")

    return open_tab
