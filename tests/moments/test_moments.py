import pickle

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from sklearn.exceptions import NotFittedError

from erasure import LEACE, PLS, SPLINCE, InputError, MeanProjection, Moments
from tests import oracles

X, Y = oracles.blobs(300, 8, classes=3)
NUMBER = X[:, 0] * 40 + np.random.default_rng(0).normal(size=300) + 1000
TASK = (X[:, 1] > X[:, 2]).astype(int)
LABELS = pd.DataFrame({"class": np.array(["a", "b", None, "c"])[Y + (X[:, 3] > 0)], "n": NUMBER})


@pytest.mark.parametrize("method", [MeanProjection, PLS, LEACE, SPLINCE])
@given(seed=st.integers(0, 999), rank=st.sampled_from([None, 1]))
def test_any_batches_in_any_order_give_the_eraser_of_all_rows(method, seed, rank):
    rng = np.random.default_rng(seed)
    order = np.argsort(Y) if seed % 2 else rng.permutation(300)
    batches = np.split(order, np.unique(rng.integers(1, 300, size=5)))

    def task(rows):
        return {"task": TASK[rows]} if method is SPLINCE else {}

    whole = method(rank).fit(X, LABELS, **task(slice(None))).eraser_
    parts = [pickle.dumps(Moments.of(X[r], LABELS.iloc[r], **task(r))) for r in batches]
    merged = method(rank).fit_moments(sum(map(pickle.loads, parts)))
    np.testing.assert_allclose(merged.eraser_.matrix, whole.matrix, atol=1e-8)
    np.testing.assert_allclose(merged.eraser_.mean, whole.mean, atol=1e-10)


@pytest.mark.parametrize("method", [MeanProjection, LEACE])
def test_partial_fit_waits_for_a_second_class_and_then_erases_what_it_has_seen(method):
    streamed, order = method(), np.argsort(Y, kind="stable")
    streamed.partial_fit(X[order[:1]], Y[order[:1]])
    with pytest.raises(NotFittedError):
        streamed.transform(X)
    for rows in np.array_split(order[1:], 7):
        streamed.partial_fit(X[rows], Y[rows])
    assert (streamed.moments_.rows, streamed.eraser_.rank) == (300, 2)
    assert oracles.gap(streamed.eraser_.matrix, X, Y) < 1e-10


@pytest.mark.parametrize("dimensions", [8, 400])
def test_float32_with_an_offset_and_awkward_columns(dimensions):
    vectors, labels = oracles.blobs(300, dimensions)
    vectors = np.column_stack([vectors + 1000, np.full(300, 0.1), vectors[:, 0]]).astype("f4")
    streamed = LEACE()
    for rows in np.array_split(np.arange(300), 3):
        streamed.partial_fit(vectors[rows], labels[rows])
    expected = LEACE().fit(vectors, labels).transform(vectors)
    np.testing.assert_allclose(streamed.transform(vectors), expected, atol=0.02)
    assert streamed.gap_left_ < 1e-6


def test_a_refused_batch_loses_nothing():
    method = LEACE().partial_fit(X, Y)
    for vectors, labels, message in [
        (X[:, :5], Y, "5 features"),
        (X, NUMBER, "classes in one batch and a quantity in another"),
        (X * np.nan, Y, "NaN"),
    ]:
        with pytest.raises(InputError, match=message):
            method.partial_fit(vectors, labels)
    assert method.moments_.rows == 300


def test_what_moments_cannot_do_is_said():
    with pytest.raises(InputError, match="covariance=True"):
        LEACE().fit_moments(Moments.of(X, Y, covariance=False))
    with pytest.raises(InputError, match="use_unlabelled needs all the rows"):
        LEACE(use_unlabelled=True).partial_fit(X, Y)
    with pytest.warns(UserWarning, match="starts anew"):
        assert LEACE().fit(X, Y).partial_fit(X[:100], Y[:100]).moments_.rows == 100


def test_batches_are_solved_once_when_asked_and_with_the_settings_they_came_under(monkeypatch):
    solves, answer = [], LEACE._answer
    monkeypatch.setattr(LEACE, "_answer", lambda *given: solves.append(1) or answer(*given))
    method = LEACE(rank=2)
    for rows in np.array_split(np.arange(200), 10):
        method.partial_fit(X[rows], Y[rows])
    method = pickle.loads(pickle.dumps(method))
    assert solves == []
    earlier = method.eraser_
    assert (method.transform(X).shape, method.stop_reason_, solves) == (X.shape, "closed_form", [1])

    method.partial_fit(X[200:], Y[200:]).set_params(rank=1)
    assert (method.eraser_ is earlier, method.eraser_.rank, solves) == (False, 2, [1, 1])
    assert oracles.gap(method.eraser_.matrix, X, Y) < 1e-10


def test_a_bad_setting_or_a_missing_task_is_refused_at_the_first_batch():
    with pytest.raises(InputError, match="shrinkage is '7'"):
        LEACE(shrinkage=7).partial_fit(X, Y)
    with pytest.raises(InputError, match="needs a task"):
        SPLINCE().partial_fit(X, Y)
