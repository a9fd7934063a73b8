import pytest

from erasure.metrics import geometry
from erasure.probes import linear
from erasure.probes.panel import PANEL
from tests.shortcuts import computed_once

_PANEL = {name: computed_once(probe) for name, probe in PANEL.items()}
_TUNE_C, _NEAREST_ROWS = computed_once(linear.tune_c), computed_once(geometry.nearest_rows)


@pytest.fixture(autouse=True)
def _probes_trained_once(request, monkeypatch):
    """Many audits here start from the same vectors, so they share the probes before erasure.

    The probes have their full size, and every score is what a separate audit would give.
    """
    if "complete_audit" in request.fixturenames:
        return
    for name, probe in _PANEL.items():
        monkeypatch.setitem(PANEL, name, probe)
    monkeypatch.setattr(linear, "tune_c", _TUNE_C)
    monkeypatch.setattr(geometry, "nearest_rows", _NEAREST_ROWS)
