"""The paper's claims, and each method against an independent oracle."""

from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
import torch
from concept_erasure import LeaceFitter
from hypothesis import given
from hypothesis import strategies as st
from sklearn.covariance import oas
from sklearn.cross_decomposition import PLSSVD
from sklearn.datasets import load_breast_cancer
from sklearn.decomposition import PCA
from sklearn.linear_model import LinearRegression

from erasure import (
    INLP,
    LEACE,
    PLS,
    RLACE,
    SPLINCE,
    InputError,
    MeanProjection,
    PairPCA,
    RandomProjection,
    TopVariance,
    solve_rayleigh,
)
from erasure.display.figures.comparison import largest_angle
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from tests import oracles

X, Y = oracles.blobs(300, 10, classes=3)
RNG = np.random.default_rng(1)
Z = X @ RNG.normal(size=(10, 4)) + RNG.normal(size=(300, 4))
Z = (Z - Z.mean(0)) / Z.std(0)
EXACT = [RLACE, MeanProjection, PLS, LEACE]


def P(method, X=X, y=Y, **given):
    return method.fit(X, y, **given).eraser_.matrix


def random_projections(rank):
    return [P(RandomProjection(rank, random_state=seed), y=None) for seed in range(100)]


def r2(projection, z):
    features = X @ np.linalg.svd(projection)[2][: round(np.trace(projection))].T
    return LinearRegression().fit(features, z).score(features, z)


def edit(projection, X=X):
    return np.square((X - X.mean(0)) @ (np.eye(len(projection)) - projection).T).sum()


def test_no_random_projection_beats_mean_projection_at_regression():
    for z in (Z[:, 0], Z[:, :2]):
        rank = z.size // len(z)
        assert abs(r2(P(MeanProjection(), y=z), z)) < 1e-12
        assert min(r2(other, z) for other in random_projections(rank)) > 0.01


@pytest.mark.parametrize("maximize", [True, False])
@pytest.mark.parametrize("rank", [1, 4, 9])
def test_no_random_projection_beats_the_rayleigh_solution(rank, maximize):
    A = np.random.default_rng(0).normal(size=(10, 10))
    A += A.T
    sign = 1 if maximize else -1

    def best_reply(projection):
        kept = np.linalg.eigh(projection)[1][:, rank:]
        return np.linalg.eigvalsh(sign * kept.T @ A @ kept).max()

    found = solve_rayleigh(A, rank, maximize=maximize)
    assert best_reply(found.projection) == pytest.approx(sign * found.value)
    assert found.predictor @ A @ found.predictor == pytest.approx(found.value)
    np.testing.assert_allclose(found.projection @ found.predictor, found.predictor, atol=1e-12)
    assert min(map(best_reply, random_projections(rank))) > sign * found.value


@pytest.mark.parametrize("rows", [300, 8])
def test_pls_and_top_variance_match_scikit_learn(rows):
    x, z = X[:rows], (Z[:rows] - Z[:rows].mean(0)) / Z[:rows].std(0)
    weights = PLSSVD(2, scale=False).fit(x, z).x_weights_
    np.testing.assert_allclose(P(PLS(2), x, z), oracles.removing(weights), atol=1e-9)
    components = PCA(3).fit(x).components_.T
    np.testing.assert_allclose(P(TopVariance(3), x, None), oracles.removing(components), atol=1e-9)


def test_no_random_projection_beats_pls_at_covariance():
    M = oracles.cross_covariance(X, Z)
    ours = np.linalg.norm(P(PLS(2), y=Z) @ M, 2)
    assert min(np.linalg.norm(other @ M, 2) for other in random_projections(2)) > ours


def test_least_squares_inlp_is_not_optimal_for_regression():
    removed = P(INLP(1, model="least-squares"), y=Z[:, 0])
    weights = LinearRegression().fit(X, Z[:, 0]).coef_[:, None]
    np.testing.assert_allclose(removed, oracles.removing(weights), atol=1e-9)
    assert r2(removed, Z[:, 0]) > 0.1


@pytest.mark.parametrize("rank", [1, 2, 3, 4])
def test_inlp_matches_the_closed_form_for_pls(rank):
    np.testing.assert_allclose(P(INLP(rank, model="pls"), y=Z), P(PLS(rank), y=Z), atol=1e-9)


@pytest.mark.parametrize("model", ["logistic", "svm", "least-squares", "pls"])
def test_inlp_takes_one_direction_a_step_and_ends_at_chance(model):
    X, y = oracles.blobs(900, 30, classes=3)
    steps = list(INLP(model=model).steps(X, y))
    assert [step.eraser.rank for step in steps] == list(range(1, len(steps) + 1))
    assert steps[-1].stop_reason == "converged"
    assert oracles.probe(steps[-1].eraser(X), y) < 0.4
    assert INLP(29, model=model).fit(X, y).eraser_.rank == 29


def test_on_glove_inlp_needs_many_directions_and_random_removal_does_nothing(glove):
    experiment = Experiment(glove, Question(("gender",)))
    fit = experiment.split.rows("fit")
    X, y = glove.vectors[fit], glove.columns["gender"][fit]

    def score(eraser):
        return experiment.auditor.probe(experiment.concepts[0], "same-rows", [eraser])

    assert not score(RLACE(1).fit(X, y).eraser_).beats_chance
    inlp = [score(step.eraser).value for step in INLP(16).steps(X, y)]
    assert min(inlp[:5]) > 0.54
    assert inlp[-1] < 0.53
    assert score(RandomProjection(8).fit(X).eraser_).value > 0.995


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared-hinge", "squared"])
def test_at_full_rank_the_game_agrees_with_mean_projection(loss):
    y = np.where(np.arange(300) < 150, 0, Y)
    np.testing.assert_allclose(P(RLACE(loss=loss), y=y), P(MeanProjection(), y=y), atol=1e-4)
    np.testing.assert_allclose(P(MeanProjection(), y=y), oracles.truncated_svd(X, y, 2), atol=1e-12)


def test_the_papers_solver_agrees_to_a_few_percent(glove):
    X, y = glove.vectors[::2], glove.columns["gender"][::2]
    paper = RLACE(solver="paper", tol=0.02).fit(X, y)
    assert paper.stop_reason_ == "converged"
    assert np.linalg.norm(paper.eraser_.matrix - P(MeanProjection(), X, y), 2) < 0.03


def test_the_papers_solver_follows_its_learning_rates():
    def gaps(**rates):
        return [
            step.gap_left
            for step in RLACE(solver="paper", tol=0, max_rounds=25, **rates).steps(X, Y)
        ]

    assert min(gaps(predictor_lr=0.05, eraser_lr=0.05)) < 0.1 < min(gaps(eraser_lr=0))
    with pytest.raises(InputError, match="diverged"):
        gaps(predictor_lr=50, loss="squared")


def test_the_papers_solver_can_circle(reviews):
    method = RLACE(1, solver="paper", predictor_lr=0.05, eraser_lr=5, max_rounds=6)
    steps = list(method.steps(reviews.vectors[::2], reviews.columns["site"][::2]))[:-1]
    turns = [largest_angle(a.eraser, b.eraser) for a, b in pairwise(steps)]
    assert np.mean(turns) > 20


def test_squared_loss_below_full_rank_nears_its_known_optimum():
    """Regression loses most when M times the top eigenvectors of M' S^-1 M is removed."""
    M = oracles.cross_covariance(X, Z)
    parts = np.linalg.eigh(M.T @ np.linalg.solve(np.cov(X.T), M))[1][:, -2:]
    assert r2(P(RLACE(2), y=Z), Z) == pytest.approx(r2(oracles.removing(M @ parts), Z), abs=0.01)


def package_leace(X, y):
    z = torch.tensor(pd.get_dummies(y).to_numpy(float))
    settings = {"shrinkage": False, "constrain_cov_trace": False, "svd_tol": 1e-12}
    return LeaceFitter.fit(torch.tensor(X, dtype=torch.float64), z, **settings).eraser.P.numpy()


WIDE = oracles.blobs(30, 50, classes=3)[0]
SHAPES = {
    "plain": X,
    "constant and duplicated columns": np.column_stack([X, np.ones(300), X[:, 2], 3 * X[:, 4]]),
    "few rows": WIDE,
    "few rows, some repeated": WIDE[np.arange(33) % 29],
}


@pytest.mark.parametrize("shape", SHAPES)
def test_leace_matches_the_concept_erasure_package(shape):
    X = SHAPES[shape]
    y = Y[: len(X)]
    np.testing.assert_allclose(P(LEACE(shrinkage=False), X, y), package_leace(X, y), atol=1e-6)


@pytest.mark.parametrize("X", [X[:60], WIDE])
def test_leace_shrinks_when_rows_are_few(X):
    y = Y[: len(X)]
    M = oracles.cross_covariance(X, y)[:, :2]
    solved = np.linalg.solve(oas(X)[0], M)
    expected = np.eye(len(M)) - M @ np.linalg.solve(M.T @ solved, solved.T)
    np.testing.assert_allclose(P(LEACE(), X, y), expected, atol=1e-9)


@given(st.integers(0, 999))
def test_leace_has_the_smallest_edit_of_all_exact_erasers(seed):
    X, y = oracles.blobs(80, 7, classes=3, seed=seed)
    rng = np.random.default_rng(seed)
    ours, orthogonal = P(LEACE(shrinkage=0), X, y), P(MeanProjection(), X, y)
    # Every map with P M = 0 is ours plus some matrix times the orthogonal eraser.
    nearby = ours + 1e-3 * rng.normal(size=(7, 7)) @ orthogonal
    rivals = [nearby, 2 * ours - nearby, orthogonal, P(SPLINCE(), X, y, task=rng.normal(size=80))]
    for rival in rivals:
        assert oracles.gap(rival, X, y) < 1e-8
        assert edit(ours, X) < edit(rival, X)


@pytest.mark.parametrize(
    "typed",
    [X.astype("f2"), (X * 8 + 100).astype("u1"), X * 1e-4, (X * 1e-4).astype("f4")],
    ids=["float16", "uint8", "small", "small float32"],
)
@pytest.mark.parametrize("labels", [Y, np.array(["x", "y", "z"])[Y]], ids=["integers", "strings"])
def test_leace_is_right_for_awkward_input(typed, labels):
    expected = package_leace(typed.astype(float) / typed.astype(float).std(), Y)
    np.testing.assert_allclose(P(LEACE(), typed, labels), expected, atol=1e-4)


@pytest.mark.parametrize("dtype", ["f4", "f8"])
@pytest.mark.parametrize("method", [MeanProjection, LEACE])
def test_closed_forms_erase_unscaled_columns(method, dtype):
    X, y = load_breast_cancer(return_X_y=True)
    X = np.column_stack([X * np.r_[1e6, np.ones(29)], X[:, 5]]).astype(dtype)
    assert oracles.gap(P(method(), X, y), X, y) < 1e-6


@pytest.mark.parametrize("offset", [0, 30, 100, 1000])
@pytest.mark.parametrize("shape", [(600, 16), (40, 60)])
@pytest.mark.parametrize("way", ["leace", "batches", "splince"])
def test_rounding_about_a_large_mean_is_not_read_as_a_direction(way, shape, offset):
    """After a layer norm, vectors lie in a hyperplane but for their rounding."""
    rng, (rows, dimensions) = np.random.default_rng(0), shape
    y, task = rng.integers(2, size=(2, rows))
    X = rng.normal(size=(rows, 15)) + np.outer(y, np.arange(15) == 0)
    X = X @ rng.normal(size=(15, dimensions)) / 4 + offset * rng.normal(size=dimensions)
    fit = {
        "leace": lambda X: LEACE(shrinkage=0).fit(X, y),
        "batches": lambda X: LEACE(shrinkage=0).partial_fit(X, y),
        "splince": lambda X: SPLINCE(shrinkage=0).fit(X, y, task=task),
    }[way]
    nearby = X + 1e-3 * rng.normal(size=shape)
    rounded, exact = fit(X.astype(np.float32)).eraser_, fit(X).eraser_
    np.testing.assert_allclose(rounded(nearby), exact(nearby), atol=0.01, rtol=0)


def test_a_concept_in_the_last_place_of_a_large_column_is_still_erased():
    rng = np.random.default_rng(0)
    y = rng.integers(2, size=600)
    X = np.c_[1e7 + y, rng.normal(size=(600, 3))].astype(np.float32)
    exact = X.astype(float)
    erased = LEACE().fit(X, y).eraser_(exact)
    np.testing.assert_allclose(erased, LEACE().fit(exact, y).eraser_(exact), atol=1e-3, rtol=0)
    assert np.ptp(erased[:, 0]) < 1e-3


def test_splince_keeps_the_task_with_the_least_edit():
    task = np.where(np.arange(300) % 7, Z[:, 0], np.nan)
    known = ~np.isnan(task)
    M, T = oracles.cross_covariance(X, Y), oracles.cross_covariance(X[known], task[known])
    ours = P(SPLINCE(), task=task)
    np.testing.assert_allclose(ours @ np.hstack([M, T]), np.hstack([0 * M, T]), atol=1e-10)
    change = 1e-3 * RNG.normal(size=(10, 10)) @ oracles.removing(np.hstack([M[:, :2], T]))
    assert edit(ours) < min(edit(ours + change), edit(ours - change))


def test_pair_pca_is_pca_on_centred_pairs():
    pairs = np.arange(40).reshape(20, 2)
    centred = (X[pairs] - X[pairs].mean(1, keepdims=True)).reshape(40, -1)
    expected = oracles.removing(PCA(2).fit(centred).components_.T)
    np.testing.assert_allclose(P(PairPCA(2), pairs=pairs), expected, atol=1e-9)


@pytest.mark.parametrize("method", EXACT)
def test_several_concepts_are_erased_at_once(method):
    y = pd.DataFrame(
        {"site": np.array(list("abc"))[Y], "flag": Z[:, 1] > 0, "price": Z[:, 0] * 1e6}
    )
    erased = method().fit(X, y)
    assert erased.eraser_.rank == 4
    assert max(oracles.gap(erased.eraser_.matrix, X, y[name]) for name in y) < 1e-5


@pytest.mark.parametrize("method", EXACT)
def test_a_missing_label_leaves_its_row_out(method):
    y = [None if row % 4 == 0 else "abc"[label] for row, label in enumerate(Y)]
    known = np.arange(300) % 4 > 0
    np.testing.assert_allclose(
        method().fit_transform(X, y), method().fit(X[known], Y[known]).transform(X)
    )


@pytest.mark.parametrize("method", [MeanProjection, PLS, LEACE, SPLINCE])
@pytest.mark.parametrize("continuous", [False, True])
def test_unlabelled_rows_bring_the_estimate_nearer_the_truth(method, continuous):
    X, y = oracles.blobs(4000, 20, classes=3)
    X, y = X.astype("f4"), X @ np.ones(20) if continuous else y
    few = np.where(np.arange(4000) < 150, y, np.nan)
    given = {"task": X[:, 0] - X[:, 1]} if method is SPLINCE else {}
    alone, helped = (P(method(use_unlabelled=use), X, few, **given) for use in (False, True))
    assert np.trace(helped) == pytest.approx(np.trace(alone))
    assert oracles.gap(helped, X, y) < oracles.gap(alone, X, y) / 2


@pytest.mark.parametrize(
    ("request_", "message"),
    [
        (lambda: SPLINCE().fit(X, Y, task=Y), "share a direction"),
        (lambda: SPLINCE().fit(X.astype("f4"), Y == 0, task=Y), "share a direction"),
        (lambda: SPLINCE().fit(X[:, :3], Y, task=Z[:, :2]), "share a direction"),
        (lambda: SPLINCE().fit(X, Y), "needs a task"),
        (lambda: SPLINCE().fit(X, Y, task=Y[:5]), "5 labels in task"),
        (lambda: PairPCA().fit(X, Y), "needs pairs"),
        (lambda: PairPCA().fit(X, Y, pairs=[]), "shape"),
        (lambda: PairPCA().fit(X, Y, pairs=[[0, 300]]), "row 300"),
        (lambda: PairPCA(2).fit(X, Y, pairs=[[0, 1]]), "span only 1"),
        (lambda: LEACE().fit(X[:, :2], Y), "spans every dimension"),
        (lambda: RLACE().fit(X[:, :2], Y), "spans every dimension"),
        (lambda: MeanProjection(3).fit(X, Y), "spans only 2"),
        (lambda: LEACE(shrinkage=2).fit(X, Y), "from 0 to 1"),
        (lambda: PLS(use_unlabelled=True).fit(X, [0, 1, 1] + [None] * 297), "too few labels"),
        (lambda: solve_rayleigh(X[:10]), "symmetric"),
        (lambda: solve_rayleigh(np.eye(3), 3), "1 to 2"),
    ],
)
def test_a_request_that_cannot_be_met_says_why(request_, message):
    with pytest.raises(InputError, match=message):
        request_()
