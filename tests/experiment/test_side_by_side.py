import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from erasure import Dataset
from erasure.experiment.callbacks import Callbacks, Cancelled
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.metrics import auditor
from erasure.metrics.probing import Prober
from erasure.probes.linear import in_own_span
from erasure.probes.panel import on_principal_axes
from erasure.utils import parallel
from erasure.utils.limits import as_visitor
from erasure.utils.linalg import one_blas_thread
from tests import oracles

X, Y = oracles.blobs(800, 12)
COLUMNS = pd.DataFrame({"y": Y, "task": X[:, 3] > np.median(X[:, 3])})
LEACE = MethodChoice("leace")


def experiment():
    return Experiment(Dataset(X.copy(), COLUMNS), Question(("y",), task="task"))


@pytest.fixture
def probed(monkeypatch):
    """Records each probe's name, whether its vectors were erased, and its thread."""
    calls, real = [], Prober.probe

    def probe(self, concept, name, erasures):
        calls.append((name, erasures[0] is not None, threading.current_thread()))
        return real(self, concept, name, erasures)

    monkeypatch.setattr(Prober, "probe", probe)
    monkeypatch.setattr(parallel, "cores", lambda: 3)
    return calls


def test_several_threads_give_the_scores_of_one_and_train_no_probe_twice(monkeypatch, probed):
    together = experiment().run(LEACE).audit
    calls = sorted(call[:2] for call in probed)
    probed.clear()
    monkeypatch.setattr(parallel, "cores", lambda: 1)
    alone = experiment().run(LEACE).audit
    assert calls == sorted(call[:2] for call in probed)
    assert together.concepts[0].probes == alone.concepts[0].probes
    assert together.concepts[0].gains == alone.concepts[0].gains


def test_a_visitor_of_a_shared_app_gets_one_thread(probed):
    with as_visitor(True):
        experiment().run(LEACE)
    assert {thread for *_, thread in probed} == {threading.current_thread()}


def test_the_spare_threads_start_from_the_last_piece():
    done, order = threading.Event(), []
    with parallel.computed_ahead([done.set, lambda: order.append(1), lambda: order.append(2)], 2):
        assert done.wait(30)
    assert order == [2, 1]


def test_scores_that_were_measured_ahead_are_not_measured_again(probed, monkeypatch):
    ahead = experiment()
    ahead.auditor.measure_original(lambda: None)
    early = {name for name, *_ in probed}
    probed.clear()
    task_models, real = [], auditor.fit_task_model
    monkeypatch.setattr(auditor, "fit_task_model", lambda *a: task_models.append(a[2]) or real(*a))
    ahead.run(LEACE)
    assert len(early) == 6
    assert not early & {name for name, is_erased, _ in probed if not is_erased}
    assert None not in task_models[0]
    assert len(task_models) == 1


def test_a_cancelled_audit_leaves_no_thread_and_no_thread_limit(probed):
    class Cancelling(Callbacks):
        def early(self, erasure, audits):
            raise Cancelled

    with threadpool_limits(2):
        threads, limits = set(threading.enumerate()), threadpool_info()
        with pytest.raises(Cancelled):
            experiment().run(LEACE, Cancelling())
        assert set(threading.enumerate()) <= threads
        assert all(limit in threadpool_info() for limit in limits)


def test_the_cached_scores_do_not_keep_an_eraser_alive(probed):
    setup = experiment()
    eraser = weakref.ref(setup.run(LEACE).erasure)
    gc.collect()
    assert eraser() is None


def test_wide_rows_have_the_same_principal_components_in_their_own_span():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(120, 6)) * np.arange(6, 0, -1) @ rng.normal(size=(6, 1500))
    rows += rng.normal(size=rows.shape)
    compact = in_own_span(rows)[0]
    _, _, axes = np.linalg.svd(rows[:60] - rows[:60].mean(0), full_matrices=False)
    oracle = (rows[60:] - rows[:60].mean(0)) @ axes[:4].T
    assert compact.shape == (120, 120)
    ours = on_principal_axes((compact[:60], compact[60:]), 4)[1]
    np.testing.assert_allclose(np.abs(ours), np.abs(oracle), atol=1e-6)


def test_the_blas_limit_is_set_and_lifted_even_if_different_threads_do_each():
    def blas_threads():
        return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}

    first, second = one_blas_thread(), one_blas_thread()
    with threadpool_limits(2), ThreadPoolExecutor(1) as lasting_thread:
        lasting_thread.submit(first.__enter__).result()
        with second:
            lasting_thread.submit(first.__exit__, None, None, None).result()
            assert blas_threads() == {1}
        assert blas_threads() == {2}
