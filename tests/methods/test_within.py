"""Erasing within a task, against per-class computations that share no code with the library."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.linalg import orth, sqrtm

import erasure
from erasure import INLP, LEACE, RLACE, SPLINCE, InputError, MeanProjection
from erasure.methods.closed_form import step_on_batches
from tests import oracles


def tangled(rows=1200, dimensions=24, classes=2, tasks=2, seed=0):
    rng = np.random.default_rng(seed)
    t = rng.integers(tasks, size=rows)
    y = np.where(rng.random(rows) < 0.7, t % classes, rng.integers(classes, size=rows))
    of_y, of_t = rng.normal(size=(classes, dimensions)), rng.normal(size=(tasks, dimensions))
    noise = rng.normal(size=(rows, dimensions)) * np.linspace(1.5, 0.5, dimensions)
    return noise + of_y[y] + of_t[t] + 5, y, t


def gaps(X, y, t):
    """A list with each task class's cross-covariance, as sums."""
    return [oracles.cross_covariance(X[t == c], y[t == c]) * (t == c).sum() for c in np.unique(t)]


def span(columns):
    return orth(np.hstack(columns), rcond=1e-9)


@given(st.integers(2, 3), st.integers(2, 4), st.integers(0, 999), st.booleans())
def test_the_projection_removes_the_gaps_in_each_class(classes, tasks, seed, has_empty_cell):
    X, y, t = tangled(300, 24, classes, tasks, seed)
    if has_empty_cell:
        X, y, t = (part[(t > 0) | (y != 1)] for part in (X, y, t))
    eraser = MeanProjection().fit(X, y, within=t).eraser_
    np.testing.assert_allclose(eraser.matrix, oracles.removing(span(gaps(X, y, t))), atol=1e-8)
    np.testing.assert_allclose(eraser(X).mean(axis=0), X.mean(axis=0))


def test_leace_whitens_by_the_covariance_within_the_task():
    X, y, t = tangled(classes=3)
    root = sqrtm(np.cov((X - pd.DataFrame(X).groupby(t).transform("mean")).T)).real
    white = np.linalg.inv(root)
    wanted = root @ oracles.removing(white @ span(gaps(X, y, t))) @ white
    found = LEACE(shrinkage=0).fit(X, y, within=t).eraser_.matrix
    np.testing.assert_allclose(found, wanted, atol=1e-7)


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared"])
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_the_game_reaches_the_closed_form(loss, dtype):
    X, y, t = tangled(classes=3)
    steps = list(RLACE(loss=loss).steps(X.astype(dtype), y, within=t))
    assert (len(steps) > 5, steps[-1].stop_reason) == (True, "converged")
    wanted = oracles.removing(span(gaps(X, y, t)))
    np.testing.assert_allclose(steps[-1].eraser.matrix, wanted, atol=1e-3)


@pytest.mark.parametrize(
    "name",
    [
        "RLACE",
        "INLP",
        "LEACE",
        "SPLINCE",
        "MeanProjection",
        "PLS",
        "Quadratic",
        "KernelGame",
        "Transport",
    ],
)
def test_every_method_keeps_the_task_that_plain_erasure_harms(name):
    X, y, t = tangled(dimensions=40)
    method = getattr(erasure, name)(**{"max_rounds": 3} if name == "KernelGame" else {})
    after = method.fit(X, y, task=t, within=t).transform(X)
    assert oracles.probe(after, t) > 0.97
    assert oracles.probe(MeanProjection().fit_transform(X, y), t) < 0.93
    for code in (0, 1):
        own = t == code
        assert oracles.probe(after[own], y[own]) < max(y[own].mean(), 1 - y[own].mean()) + 0.02


def test_splince_also_keeps_the_tasks_covariance():
    X, y, t = tangled()
    after = SPLINCE().fit(X, y, within=t).transform(X)
    np.testing.assert_allclose(*(oracles.cross_covariance(v, t) for v in (X, after)), atol=1e-9)
    assert np.abs(np.hstack(gaps(after, y, t))).max() < 1e-7


@pytest.mark.parametrize(("tasks", "dimensions"), [(28, 100), (2, 2)])
def test_gaps_that_would_be_mostly_noise_are_pooled(tasks, dimensions):
    X, y, t = tangled(3000, dimensions, tasks=tasks)
    wanted = oracles.removing(span([sum(gaps(X, y, t))]))
    for method in (MeanProjection(), RLACE()):
        np.testing.assert_allclose(method.fit(X, y, within=t).eraser_.matrix, wanted, atol=1e-4)


def test_a_numeric_task_is_regressed_out():
    X, y, t = tangled()
    t = t + np.random.default_rng(1).normal(size=len(t))
    partial = np.linalg.lstsq(np.c_[y, t, np.ones(len(t))], X)[0][:1].T
    found = MeanProjection().fit(X, y, within=t).eraser_.matrix
    np.testing.assert_allclose(found, oracles.removing(partial), atol=1e-9)


def several():
    X, y, t = tangled(classes=3)
    return X, pd.DataFrame({"y": y, "age": 40 + X[:, 0] + t}), t


def test_several_concepts_and_rows_without_the_task():
    X, table, t = several()
    known = np.arange(len(t)) >= 100
    both = (gaps(X[known], table[name].to_numpy()[known], t[known]) for name in table)
    wanted = oracles.removing(span([gap for own in both for gap in own]))
    for method in (MeanProjection(), RLACE()):
        found = method.fit(X, table, within=np.where(known, t, np.nan)).eraser_.matrix
        np.testing.assert_allclose(found, wanted, atol=1e-3)


@pytest.mark.parametrize("method", [LEACE(), SPLINCE(), MeanProjection()], ids=repr)
def test_batches_give_the_pooled_eraser(method):
    X, y, t = tangled(tasks=25)
    keeps = t % 2 if isinstance(method, SPLINCE) else None
    batches = [(X[s], np.c_[y, t][s], keeps if keeps is None else keeps[s]) for s in np.s_[:9, 9:]]
    wanted = method.fit(X, y, task=keeps, within=t).eraser_.matrix
    np.testing.assert_allclose(
        step_on_batches(method, batches, "t").eraser.matrix, wanted, atol=1e-8
    )


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda X, y, t: LEACE().fit(X, y, within=2 * y + t), "determines 'y'"),
        (lambda X, y, t: LEACE().fit(X, y, within=y + 0.5), "determines 'y'"),
        (lambda X, y, t: LEACE().fit(X, y, within=np.c_[t, t]), "only one task"),
        (lambda X, y, t: LEACE().fit(X, y, within=t[1:]), "labels in within"),
        (lambda X, y, t: LEACE().partial_fit(X, y, within=t), "Use fit"),
        (lambda X, y, t: erasure.TopVariance().fit(X, y, within=t), "uses no labels"),
        (lambda X, y, t: erasure.Transport(target=0).fit(X, y, within=t), "refine or a target"),
        (lambda X, y, t: LEACE(drop_quiet=True).partial_fit(X, y), "all the rows at once"),
        (lambda X, y, t: LEACE(drop_quiet=True).fit(np.eye(4, 5000), [0, 1, 0, 1]), "up to 4,096"),
    ],
)
def test_what_cannot_be_done_is_refused(call, message):
    with pytest.raises(InputError, match=message):
        call(*tangled(200))


@pytest.mark.parametrize("method", [LEACE, RLACE, INLP])
@pytest.mark.parametrize("rows", [60, 600])
def test_dropping_quiet_directions_keeps_the_loud_ones_and_the_task(method, rows):
    rng = np.random.default_rng(0)
    y, t = np.arange(rows) % 2, np.arange(rows) // 2 % 2
    X = rng.normal(size=(rows, 100)) * np.r_[9, 9, np.linspace(2, 0.3, 98)]
    X[:, -2:] += 5 * np.c_[y, t]
    eraser = method(drop_quiet=True).fit(X, y, task=t).eraser_
    assert 100 - eraser.rank == max(2, rows // 48) + 1
    assert oracles.gap(eraser.matrix, X, y) < (0.2 if method is INLP else 1e-5)
    assert oracles.probe(eraser(X), t) > 0.9
