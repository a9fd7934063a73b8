"""What a shared app refuses, and what its visitors have in common."""

import sys

import numpy as np
import pytest
from streamlit import config

from erasure.metrics.auditor import Auditor
from erasure.utils.cache import Cache
from erasure.utils.files import SHARED_FLAG
from pages._ui import common, host, reading
from tests.io.saving import saved


@pytest.fixture
def shared(monkeypatch):
    monkeypatch.setattr(sys, "argv", ["app.py", SHARED_FLAG])
    monkeypatch.setattr(common, "PROCESS_CACHE", Cache())


def count_shared_results():
    return len(common.PROCESS_CACHE._entries.get("result", ()))


@pytest.mark.usefixtures("shared")
def test_one_question_of_a_demo_is_audited_once_even_if_it_is_watched(new_tab, monkeypatch):
    audits, measure = [], Auditor.measure
    monkeypatch.setattr(Auditor, "measure", lambda *a, **k: audits.append(1) or measure(*a, **k))
    first = new_tab("erase", "demo=shortcut&erased=1").result()
    linked = new_tab("erase", "demo=shortcut&erased=1").result()
    watched = new_tab("erase", "demo=shortcut").press("Erase").result()
    assert (linked is first, watched is first, len(audits)) == (True, True, 1)
    stopped = new_tab("erase", "demo=shortcut&erased=1&erased.stopped=1").result()
    assert (stopped.fit.rounds, count_shared_results()) == (1, 1)


def vectors(rows, classes):
    X = np.random.default_rng(0).normal(size=(rows, 3)).astype("f")
    return {"d.npz": saved(np.savez, vectors=X, y=(np.arange(rows) % classes).astype(str))}


@pytest.mark.usefixtures("shared")
def test_heavy_work_is_refused_and_an_upload_is_never_common(new_tab, monkeypatch):
    tab = new_tab("data")
    assert "limit is 50,000 on a shared app" in tab.upload(vectors(50_001, 2)).said("error")[0]
    tab.upload(vectors(2000, 40)).go("erase").press("Erase")
    assert "40 classes; the limit is 32" in tab.said("error")[0]
    tab.go("data").upload(vectors(300, 2)).go("erase").set("Method", "leace").press("Erase")
    assert (tab.said("error"), count_shared_results()) == ([], 0)
    many = "methods=rlace,inlp,leace,random,pls,top-variance,mean-projection&ranks=1,2,4,8,16"
    assert "35 runs" in new_tab("compare", f"demo=tense&{many}&compared=1").said("error")[0]
    monkeypatch.setattr(reading, "free_memory", lambda: 10**8)
    assert "short of memory" in tab.go("data").upload(vectors(200, 2)).said("error")[0]


PRIVATE = {
    "server.address": "127.0.0.1",
    "server.allowedHosts": ["127.0.0.1", "localhost"],
    "browser.serverAddress": "localhost",
    "server.corsAllowedOrigins": [],
    "server.enableCORS": True,
    "server.maxUploadSize": 2000,
    "server.disconnectedSessionTTL": 120,
}


@pytest.mark.parametrize(
    ("mode", "changed"),
    [
        ("starlette-app", {}),
        (None, {}),
        ("starlette-app", {"server.address": "0.0.0.0"}),
        ("starlette-app", {"server.address": None}),
        ("starlette-app", {"server.allowedHosts": []}),
        ("starlette-app", {"server.allowedHosts": ["lab.test"]}),
        ("starlette-app", {"server.enableCORS": False}),
        ("starlette-app", {"browser.serverAddress": "lab.test"}),
    ],
)
def test_a_server_that_others_can_reach_has_the_shared_settings(monkeypatch, mode, changed):
    options = PRIVATE | changed
    monkeypatch.setattr(host.st, "get_option", options.__getitem__)
    monkeypatch.setattr(config, "set_option", options.__setitem__)
    monkeypatch.setattr(config, "_server_mode", mode)
    monkeypatch.setattr(host.runtime, "exists", lambda: False)
    monkeypatch.setattr(host, "_is_reachable", False)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    host.configure()
    is_shared = bool(changed or not mode)
    assert (host.is_shared(), options == PRIVATE) == (is_shared, not is_shared)
    assert options["server.maxUploadSize"] == (25 if is_shared else 2000)
    assert ("lab.test" in str(options["server.allowedHosts"])) == ("['lab" in str(changed))
