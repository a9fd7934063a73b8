"""What every method promises."""

import pickle
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import torch
from sklearn.base import clone
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline
from sklearn.utils.estimator_checks import check_estimator

import erasure
from erasure import Eraser, InputError
from erasure.methods.registry import METHODS
from erasure.utils.arrays import as_vectors
from tests import oracles

X, Y = oracles.blobs(120, 8, classes=3)
GIVEN = {
    None: {},
    "task": {"task": (X[:, 0] - X[:, 1] > 0).astype(int)},
    "pairs": {"pairs": np.arange(120).reshape(-1, 2)},
}
FOR_VECTORS = [name for name, info in METHODS.items() if info.needs != "pictures"]
PROJECTIONS = [name for name in FOR_VECTORS if name != "transport"]


@pytest.fixture(params=FOR_VECTORS)
def info(request):
    return METHODS[request.param]


@pytest.fixture
def fit(info):
    def fit(X=X, y=Y, **settings):
        method = getattr(erasure, info.class_name)(**{"rank": 2, **settings})
        return method.fit(X, y, **GIVEN[info.needs])

    return fit


def test_it_flattens_the_rank_and_reports_the_gap_that_is_left(fit):
    method = fit(rank=2)
    after = method.transform(X)
    assert np.linalg.matrix_rank(after - after.mean(axis=0), tol=1e-8) == 6
    np.testing.assert_allclose(after.mean(axis=0), X.mean(axis=0), atol=1e-9)
    cross = [(rows - rows.mean(axis=0)).T @ np.eye(3)[Y] for rows in (after, X)]
    assert np.linalg.norm(cross[0]) / np.linalg.norm(cross[1]) <= method.gap_left_ + 1e-9


@pytest.mark.parametrize("info", PROJECTIONS, indirect=True)
def test_it_is_a_projection_about_the_mean(fit):
    method = fit()
    P, mean = method.eraser_.matrix, X.mean(0)
    np.testing.assert_allclose(P @ P, P, atol=1e-9)
    assert method.eraser_.rank == 2
    assert np.linalg.matrix_rank(P, tol=1e-8) == 6
    np.testing.assert_allclose(method.transform(X), (X - mean) @ P.T + mean, atol=1e-9)
    np.testing.assert_allclose(fit(keep_mean=False).transform(X), X @ P.T, atol=1e-9)
    assert method.gap_left_ == pytest.approx(oracles.gap(P, X, Y), rel=1e-5, abs=1e-12)


def test_it_works_with_clone_pickle_and_pipeline(info, fit):
    method = fit()
    pipeline = Pipeline([("erase", clone(method)), ("model", LogisticRegression(max_iter=1000))])
    pipeline.fit(X, Y, **{f"erase__{name}": value for name, value in GIVEN[info.needs].items()})
    np.testing.assert_array_equal(pipeline[0].transform(X), method.transform(X))
    np.testing.assert_array_equal(
        pickle.loads(pickle.dumps(method)).transform(X), method.transform(X)
    )


def test_types_follow_the_input(fit):
    for given, expected in [("f8", "f8"), ("f4", "f4"), ("f2", "f4"), ("i2", "f4")]:
        typed = (X * 10).astype(given)
        assert fit(typed).transform(typed).dtype == expected
    tensor = torch.tensor(X, dtype=torch.bfloat16, requires_grad=True)
    erased = fit(tensor, torch.tensor(Y)).transform(tensor)
    assert (erased.dtype, erased.requires_grad) == (torch.bfloat16, True)
    frame = pd.DataFrame(X).add_prefix("d")
    assert list(fit(frame).set_output(transform="pandas").transform(frame)) == list(frame)


@pytest.mark.parametrize(
    "labels", [np.array(list("abc"))[Y], Y - 1, Y * 1.0, pd.Categorical(Y), list(Y)]
)
def test_any_spelling_of_the_classes_gives_the_same_eraser(info, fit, labels):
    rank = 4 if info.nonlinear else 2
    erased = [fit(y=y, rank=rank).transform(X) for y in (labels, Y)]
    np.testing.assert_allclose(*erased, atol=1e-8)


@pytest.mark.parametrize(("factor", "offset"), [(1e-4, 0), (1e4, 0), (1, 100)])
def test_scale_and_offset_do_not_matter(info, fit, factor, offset):
    rank, other = 4 if info.nonlinear else 2, X * factor + offset
    erased = (fit(other, rank=rank).transform(other) - offset) / factor
    np.testing.assert_allclose(erased, fit(rank=rank).transform(X), atol=1e-5)


def test_constant_and_duplicated_columns_and_few_rows_work(info, fit):
    noise = np.random.default_rng(0).normal(size=(120, 200))
    for awkward in (np.column_stack([X, X[:, 0], np.full(120, 0.1)]), np.hstack([X, noise])):
        method = fit(awkward, rank=(rank := 4 if info.nonlinear else 2))
        if info.nonlinear:
            assert method.gap_left_ < 1e-8
        if info.name in PROJECTIONS:
            P = method.eraser_.matrix
            np.testing.assert_allclose(P @ P, P, atol=1e-8)
            assert np.trace(P) == pytest.approx(awkward.shape[1] - rank)


def test_the_input_is_left_alone(fit):
    copy = X.copy()
    fit(copy).transform(copy)
    np.testing.assert_array_equal(copy, X)


def test_the_saved_eraser_records_the_method(info, fit, tmp_path):
    method = fit()
    method.eraser_.save(tmp_path / "e.safetensors")
    loaded = Eraser.load(tmp_path / "e.safetensors")
    assert loaded.metadata["method"] == info.name
    assert loaded.metadata["settings"] == method.get_params()
    np.testing.assert_array_equal(loaded(X), method.transform(X))


def test_the_registry_gives_the_real_defaults(info):
    defaults = info.load()().get_params()
    assert {s.name: s.default for s in info.settings}.items() <= defaults.items()


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"y": np.zeros(120)}, "only one class"),
        ({"X": np.where(np.arange(8) == 3, np.nan, X)}, "NaN .* row 0, column 3"),
        ({"y": Y[:-1]}, "120 vectors but 119 labels"),
        ({"rank": 8}, "rank is 8.* 1 to 7"),
        ({"rank": 0}, "rank is 0"),
        ({"rank": 1.5}, "rank is 1.5"),
        ({"y": np.arange(120) % 40}, "40 different whole numbers.* kind"),
        ({"kind": "ordinal"}, "kind is 'ordinal'"),
        ({"keep_mean": "yes"}, "keep_mean is 'yes'"),
        ({"X": X.astype(str)}, "must be numbers"),
        ({"X": X[:, 0]}, "rows x dimensions"),
    ],
)
def test_bad_input_names_its_cause(fit, arguments, message):
    with pytest.raises(InputError, match=message):
        fit(**arguments)


def test_a_failed_fit_keeps_the_last_one(info, fit):
    method = fit()
    before = method.transform(X)
    with pytest.raises(InputError):
        method.fit(X[:, :5], np.zeros(120), **GIVEN[info.needs])
    np.testing.assert_array_equal(method.transform(X), before)


def noise_for(X):
    return np.random.default_rng(0).normal(size=len(as_vectors(X)))


# scikit-learn's checks call fit(X, y) and no more, so these two are handed what else they need.
class SPLINCEWithTask(erasure.SPLINCE):
    def fit(self, X, y):
        return super().fit(X, y, task=noise_for(X))

    def partial_fit(self, X, y):
        return super().partial_fit(X, y, task=noise_for(X))


class PairPCAWithPairs(erasure.PairPCA):
    def fit(self, X, y=None):
        rows = np.arange(len(as_vectors(X)))
        return super().fit(X, y, pairs=np.column_stack([rows, np.roll(rows, 1)]))


NOT_A_TYPE_ERROR = {"check_dtype_object": "a cell that is no number raises InputError"}
SPANS_EVERYTHING = dict.fromkeys(
    [
        "check_estimators_fit_returns_self",
        "check_estimators_overwrite_params",
        "check_readonly_memmap_input",
    ],
    "three classes span both of its dimensions, so the default rank would leave nothing",
)


@pytest.mark.parametrize(
    ("rank", "expected"), [(None, NOT_A_TYPE_ERROR | SPANS_EVERYTHING), (1, NOT_A_TYPE_ERROR)]
)
def test_scikit_learns_own_checks(info, rank, expected):
    method = {"splince": SPLINCEWithTask, "pair-pca": PairPCAWithPairs}.get(info.name, info.load())
    results = check_estimator(method(rank), expected_failed_checks=expected, on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_importing_the_package_is_cheap():
    code = "import sys, erasure; print(sorted({'numpy', 'torch', 'sklearn'} & set(sys.modules)))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "[]"
