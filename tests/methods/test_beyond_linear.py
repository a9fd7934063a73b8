"""Quadratic and the kernel game, against independent oracles."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
import torch
from scipy.spatial.distance import pdist, squareform
from sklearn.linear_model import LogisticRegression
from sklearn.svm import SVC

import erasure
from erasure import InputError, KernelGame, MeanProjection, Quadratic, Transport
from erasure.dataset.concept import Concept
from erasure.methods.distributions.frame import joint_classes
from erasure.methods.kernel_game import mmd_and_gradient
from tests import oracles

BOTH = pytest.mark.parametrize("method", [Quadratic, KernelGame])


def hidden_in_the_spread(rows=1200, classes=2, seed=0):
    """Axis 0 has the means, axis 1 the spreads, and the rest is noise; then all is turned."""
    rng = np.random.default_rng(seed)
    labels, plain = np.arange(rows) % classes, rng.normal(size=(rows, 8))
    plain[:, 0] += 3 * labels
    plain[:, 1] *= 0.2 * 8.0 ** (labels / (classes - 1))
    turn = np.linalg.qr(np.random.default_rng(9).normal(size=(8, 8)))[0]
    return plain @ turn, labels, turn


def kernel_probe(rows, labels):
    half = len(rows) // 2
    return SVC().fit(rows[:half], labels[:half]).score(rows[half:], labels[half:])


def autograd_mmd(points, classes):
    squares = ((points[:, None] - points) ** 2).sum(dim=2)
    kernel = sum(torch.exp(-squares / (s * squares.mean())) for s in (0.25, 0.5, 1, 2, 4)) / 5
    members = [torch.tensor(classes == c).double() for c in np.unique(classes)]
    gaps = [own / own.sum() - 1 / len(points) for own in members]
    return sum(own.mean() * (gap @ kernel @ gap) for own, gap in zip(members, gaps, strict=True))


@pytest.mark.parametrize("sizes", [(30, 50), (5, 1, 40, 0, 20), (300, 400)])
@pytest.mark.parametrize("outlier", [1, 60])
def test_the_gradient_is_autograds(sizes, outlier):
    classes = np.repeat(np.arange(len(sizes)), sizes)
    points = np.random.default_rng(0).normal(size=(len(classes), 4)) * (1 + classes[:, None])
    points[3] *= outlier
    tensor = torch.tensor(points, requires_grad=True)
    (expected := autograd_mmd(tensor, classes)).backward()
    value, gradient = mmd_and_gradient(points, classes)
    assert value == pytest.approx(expected.item(), rel=1e-9)
    np.testing.assert_allclose(gradient, tensor.grad, atol=1e-12)


def test_the_value_is_a_quarter_of_the_two_sample_mmd():
    points, labels, _ = hidden_in_the_spread(400)
    points, labels = points[order := np.argsort(labels)], labels[order]
    squares = squareform(pdist(points, "sqeuclidean"))
    kernel = np.mean([np.exp(-squares / (s * squares.mean())) for s in (0.25, 0.5, 1, 2, 4)], 0)
    direct = kernel[:200, :200].mean() + kernel[200:, 200:].mean() - 2 * kernel[:200, 200:].mean()
    assert mmd_and_gradient(points, labels)[0] == pytest.approx(direct / 4)


def test_quadratic_removes_the_top_eigenvectors_of_the_covariances_disagreement():
    X, y, _ = hidden_in_the_spread(classes=3)
    flat = MeanProjection().fit(X, y)
    covariances = np.array([np.cov(flat.transform(X)[y == c].T, ddof=0) for c in range(3)])
    apart = covariances - covariances.mean(axis=0)
    top = np.linalg.eigh((apart @ apart).sum(axis=0))[1][:, -2:]
    expected = flat.eraser_.matrix - top @ top.T
    np.testing.assert_allclose(Quadratic(4).fit(X, y).eraser_.matrix, expected, atol=1e-8)


@BOTH
@pytest.mark.parametrize("classes", [2, 3])
def test_a_concept_in_the_spread_is_hidden_from_a_kernel(method, classes):
    X, y, _ = hidden_in_the_spread(classes=classes)
    fresh, truth, _ = hidden_in_the_spread(classes=classes, seed=1)
    chance = 1 / classes
    assert kernel_probe(MeanProjection().fit(X, y).transform(fresh), truth) > chance + 0.13
    fitted = method().fit(X, y)
    assert kernel_probe(fitted.transform(fresh), truth) < chance + 0.06
    assert fitted.gap_left_ < 1e-10


def test_the_game_finds_what_equal_covariances_hide():
    rng, y = np.random.default_rng(0), np.arange(1500) % 2
    X = rng.normal(size=(1500, 5))
    X[:, 1] = np.where(y, 0.97 * np.sign(X[:, 1]) + 0.243 * rng.normal(size=1500), X[:, 1])
    X[:, 2] *= 1 + 0.1 * y  # a decoy for Quadratic
    X[:, 0] += 3 * y
    steps = list(KernelGame(2).steps(X, y))
    assert kernel_probe(steps[-1].eraser(X), y) < 0.55
    assert kernel_probe(Quadratic(2).fit(X, y).transform(X), y) > 0.63
    assert [step.stop_reason for step in steps] == [None] * 19 + ["max_rounds"]


def test_a_shorter_game_is_the_start_of_a_longer_one():
    X, y, _ = hidden_in_the_spread(1700)
    third = list(KernelGame(max_rounds=5).steps(X, y))[2].eraser
    np.testing.assert_array_equal(KernelGame(max_rounds=3).fit(X, y).eraser_.left, third.left)


@BOTH
def test_a_task_is_kept_if_asked(method):
    X, y, turn = hidden_in_the_spread()
    task = (X @ turn[1] > 0).astype(float)  # on the very axis that would go
    gaps = np.where(np.arange(len(y)) % 5, task, np.nan)

    def score(fitted):
        return LogisticRegression().fit(after := fitted.transform(X), task).score(after, task)

    assert score(method(5).fit(X, y, task=gaps)) > 0.88
    assert score(method(5, keep_task=False).fit(X, y, task=gaps)) < 0.65
    with pytest.raises(InputError, match=r"task needs 4. Choose a rank up to 4"):
        method(6).fit(X, y, task=np.arange(len(y)) // 2 % 5)


@BOTH
def test_a_quantity_and_several_concepts_work(method):
    X, y, turn = hidden_in_the_spread()
    concepts = pd.DataFrame({"class": y, "amount": X @ turn[2]})
    fitted = method(4).fit(X, concepts)
    assert fitted.gap_left_ < 1e-10
    assert np.linalg.norm(fitted.eraser_.matrix @ turn[1]) < 0.3


def test_a_quantity_with_many_ties_still_makes_classes():
    for values in ([0.5] * 90 + [1.5] * 10, [*np.arange(10) / 3] + [9.0] * 90, np.arange(100) / 7):
        assert joint_classes((Concept("q", np.array(values)),)).max() > 0


@BOTH
def test_at_the_span_it_says_that_only_the_means_go(method):
    X, y = oracles.blobs(120, 8, classes=3)
    assert "only the difference between the class means" in method(2).fit(X, y).notes_[0]
    assert "cannot erase all" in method(1).fit(X, y).notes_[0]
    with pytest.raises(InputError, match=r"only 11 directions .* rank up to 10"):
        method(30).fit(np.random.default_rng(0).normal(size=(12, 40)), np.arange(12) % 2)


@pytest.mark.parametrize("method", [Quadratic(), KernelGame(max_rounds=1), Transport()])
@pytest.mark.parametrize("shape", [(150, 8000), (20_000, 8)])
def test_no_square_matrix_of_the_long_side_is_made(method, shape):
    X, y = np.random.default_rng(0).normal(size=shape).astype("f4"), np.arange(shape[0]) % 2
    tracemalloc.start()
    method.fit(X, y)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 4 * max(shape) ** 2
    assert method.gap_left_ < 1e-4
    assert any("principal components" in note for note in method.notes_) == (shape[1] > 1024)


def test_on_the_reviews_the_audit_sees_the_leak_fall_and_the_task_stay():
    data = erasure.load("demo:reviews")
    report = erasure.audit(data, "site", Quadratic(), task="sentiment")
    assert max(change.after.value for change in report.audit.concepts[0].probes.values()) < 0.56
    assert report.audit.task.score.after.value > 0.86
