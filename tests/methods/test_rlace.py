import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from sklearn.datasets import load_breast_cancer, load_digits, load_wine
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss
from sklearn.preprocessing import scale

from erasure import RLACE, InputError
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from tests import oracles


def assert_converges(X, y, **settings):
    method = RLACE(**settings).fit(X, y)
    assert method.stop_reason_ == "converged"
    assert method.n_rounds_ <= 60
    assert oracles.gap(method.eraser_.matrix, X, y) <= 1e-5
    return method


@given(st.integers(8, 60), st.integers(3, 20), st.integers(2, 5), st.data())
def test_the_projection_is_symmetric_idempotent_and_of_the_right_rank(rows, width, classes, data):
    rank = data.draw(st.integers(1, width - 1))
    X, y = oracles.blobs(rows, width, classes, seed=data.draw(st.integers(0, 999)))
    P = RLACE(rank, max_rounds=40).fit(X, y).eraser_.matrix
    np.testing.assert_allclose(P, P.T, atol=1e-10)
    np.testing.assert_allclose(P @ P, P, atol=1e-10)
    assert np.linalg.matrix_rank(P, tol=1e-6) == width - rank


def test_one_direction_takes_glove_to_chance(glove):
    fresh = []
    for seed in range(5):
        result = Experiment(glove, Question(("gender",), seed=seed)).run(MethodChoice(rank=1))
        gender = result.audit.concepts[0]
        assert gender.same_rows.before.value > 0.995
        assert gender.same_rows.after.value == pytest.approx(0.5, abs=0.02)
        assert gender.nonlinear.after.value > 0.9
        assert result.fit.gap_left <= 1e-5
        assert result.fit.rounds <= 60
        fresh.append(gender.fresh_rows.after.value)
    assert np.mean(fresh) <= 0.54


@pytest.mark.parametrize(("factor", "offset"), [(1e-4, 0), (1e4, 0), (1, 100)])
def test_scale_and_offset_do_not_matter(glove, factor, offset):
    X, y = glove.vectors[::2], glove.columns["gender"][::2]
    moved = assert_converges(X * np.float32(factor) + np.float32(offset), y)
    np.testing.assert_allclose(moved.eraser_.matrix, RLACE().fit(X, y).eraser_.matrix, atol=1e-5)


def test_it_converges_for_many_classes_rare_positives_and_few_rows(glove, biographies):
    X, profession = biographies.vectors, biographies.columns["profession"]
    assert assert_converges(*load_digits(return_X_y=True)).eraser_.rank == 9
    assert assert_converges(X[:7000], profession[:7000]).eraser_.rank == 27
    assert_converges(glove.vectors[7350:], glove.columns["gender"][7350:])
    assert_converges(X[:100], biographies.columns["gender"][:100])


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared-hinge", "squared"])
@pytest.mark.parametrize("dtype", [np.float64, np.float32])
@pytest.mark.parametrize("table", [load_breast_cancer, load_wine])
def test_unscaled_tables_end_at_chance(table, dtype, loss):
    X, y = table(return_X_y=True)
    erased = assert_converges(X.astype(dtype), y, loss=loss).transform(X.astype(dtype))
    assert oracles.probe(scale(X), y) > 0.95
    assert oracles.probe(scale(erased.astype(float)), y) == np.bincount(y).max() / len(y)


def test_one_huge_column_does_not_fool_the_certificate():
    X, y = oracles.blobs(600, classes=3)
    X[:, 0] *= 1e6
    erased = assert_converges(X, y).transform(X)
    # Of the huge column only rounding is left, which would decide a probe's three-way ties.
    assert oracles.probe((erased - erased.mean(0)) / X.std(0), y) < 0.36
    centres = np.array([erased[y == label].mean(0) for label in range(3)])
    assert (np.ptp(centres, axis=0) < 0.005 * erased.std(0)).all()


@pytest.mark.slow
@pytest.mark.parametrize("shuffle", [0, 4])
def test_below_full_rank_the_game_beats_truncated_svd(shuffle):
    X, y = load_digits(return_X_y=True)
    rows = np.random.default_rng(shuffle).permutation(len(X))[:1300]
    X, y = X[rows], y[rows]

    def probe_loss(P):
        features = (X - X.mean(0)) @ P / X.std()
        model = LogisticRegression(C=100, solver="newton-cholesky").fit(features, y)
        return log_loss(y, model.predict_proba(features))

    method = RLACE(rank=3).fit(X, y)
    assert method.stop_reason_ == "levelled_off"
    assert probe_loss(method.eraser_.matrix) >= 0.5
    assert probe_loss(oracles.truncated_svd(X, y, 3)) <= 0.2


def test_steps_play_the_game_and_leave_the_method_unfitted():
    X, y = oracles.blobs(classes=3)
    method = RLACE()
    steps = list(method.steps(X, y))
    assert not hasattr(method, "eraser_")
    assert [step.round for step in steps] == list(range(1, len(steps) + 1))
    assert [step.stop_reason for step in steps[-2:]] == [None, "converged"]
    assert steps[0].gap_left > 1e-3
    assert steps[0].loss < steps[-1].loss == pytest.approx(np.log(3), abs=1e-3)
    for step in steps:
        assert step.gap_left == pytest.approx(oracles.gap(step.eraser.matrix, X, y), rel=1e-5)
    np.testing.assert_array_equal(steps[-1].eraser.matrix, method.fit(X, y).eraser_.matrix)


def test_the_round_limit_keeps_the_best_step():
    X, y = oracles.hard_blobs()
    gaps = [step.gap_left for step in RLACE().steps(X, y)]
    setback = next(i for i in range(1, len(gaps)) if gaps[i] > gaps[i - 1])
    method = RLACE(max_rounds=setback + 1).fit(X, y)
    assert (method.stop_reason_, method.gap_left_) == ("max_rounds", gaps[setback - 1])


@pytest.mark.parametrize("rows", [400, 8])
def test_spare_directions_go_where_they_do_least_damage(rows):
    X, y = oracles.blobs(rows)
    method = assert_converges(X, y, rank=3)
    needed = (X - X.mean(0)) @ oracles.truncated_svd(X, y, 1)
    variances = np.linalg.eigvalsh(needed.T @ needed / rows)
    assert method.transform(X).var(0).sum() == pytest.approx(variances[3:].sum(), rel=1e-5)
    assert "2 higher than needed" in method.notes_[0]


def test_xor_has_nothing_linear_to_erase():
    X = np.array([[0.0, 0], [1, 1], [0, 1], [1, 0]] * 5)
    method = RLACE().fit(X, [0, 0, 1, 1] * 5)
    assert (method.stop_reason_, method.eraser_.rank, method.gap_left_) == (
        "nothing_to_erase",
        0,
        0,
    )
    assert "nothing linear to erase" in method.notes_[0]
    np.testing.assert_array_equal(method.transform(X), X)


def test_no_tensor_strays_from_the_chosen_device():
    """Stands in for CUDA: a tensor made on the default device, here "meta", would not mix."""
    X, y = oracles.blobs(60, classes=5)
    with torch.device("meta"):
        ranks = [RLACE(rank, device="cpu").fit(X, y).eraser_.rank for rank in (2, 4)]
    assert ranks == [2, 4]


def test_an_unknown_device_is_refused():
    with pytest.raises(InputError, match="device 'abacus'"):
        RLACE(device="abacus").fit(*oracles.blobs())
