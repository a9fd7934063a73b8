import gc
import threading
import weakref
from concurrent.futures import ThreadPoolExecutor

import pandas as pd

from erasure import Dataset
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.utils.cache import Cache
from tests import oracles


def test_each_kind_keeps_its_own_latest_values():
    cache = Cache()
    cache.get("other", 0, lambda: "stays")
    for key in (1, 2, 1, 3):
        cache.get("numbers", [key], lambda key=key: -key, most=2)
    assert [cache.peek("numbers", [key]) for key in (1, 2, 3)] == [-1, None, -3]
    assert cache.peek("other", 0) == "stays"


def test_threads_compute_a_value_once_and_different_values_side_by_side():
    cache, both_inside, calls = Cache(), threading.Barrier(2, timeout=20), []

    def ask(key):
        return cache.get("", key, lambda: (calls.append(key), both_inside.wait()), most=2)

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(ask, "abab"))
    assert sorted(calls) == ["a", "b"]


def test_what_an_audit_caches_is_freed_with_its_data():
    X, y = oracles.blobs(200, 5)
    data = Dataset(X, pd.DataFrame({"y": y, "task": X[:, 1] > 0}))
    result = Experiment(data, Question(("y",), "task")).run(MethodChoice("leace"), panel=False)
    auditor = weakref.ref(result.experiment.auditor)
    del data, result
    gc.collect()
    assert auditor() is None
