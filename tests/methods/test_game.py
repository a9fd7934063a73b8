"""The game's parts against dense algebra and autograd."""

import numpy as np
import pytest
import torch
from hypothesis import given
from hypothesis import strategies as st
from torch.nn import functional

from erasure.dataset.concept import read_concepts
from erasure.methods.game.fantope import FantopePoint
from erasure.methods.game.objective import Objective
from erasure.moments.sample import Sample
from tests import oracles

CPU = torch.device("cpu")


def dense(point):
    identity = torch.eye(len(point.basis), dtype=torch.float64)
    return (identity - point.keep(identity)).numpy()


@given(st.integers(2, 25), st.integers(1, 4), st.sampled_from([0.01, 0.3, 10]), st.data())
def test_factored_fantope_steps_match_a_dense_eigendecomposition(dimensions, width, size, data):
    rank = data.draw(st.integers(1, dimensions - 1))
    rng = np.random.default_rng(data.draw(st.integers(0, 999)))
    point, Q = FantopePoint.centre(dimensions, rank, CPU), np.eye(dimensions) * rank / dimensions
    for _ in range(5):
        a, b = size * rng.normal(size=(2, dimensions, width))
        point, Q = point.step(torch.tensor(a), torch.tensor(b)), oracles.fantope(Q + a @ b.T, rank)
        np.testing.assert_allclose(dense(point), Q, atol=1e-9)
        np.testing.assert_allclose(
            point.spectrum(dimensions), np.linalg.eigvalsh(Q)[::-1], atol=1e-9
        )


def reference_loss(name, scores, y):
    onehot = functional.one_hot(y).double()[:, -scores.shape[1] :]
    if name == "logistic" and scores.shape[1] > 1:
        return functional.cross_entropy(scores, y)
    if name == "logistic":
        return functional.binary_cross_entropy_with_logits(scores, onehot)
    if name == "squared":
        return (scores - onehot).square().sum(1).mean() / 2
    short = torch.relu(1 - (2 * onehot - 1) * scores)
    each = short if name == "hinge" else short.square() / 2
    sides = [
        each[:, c][onehot[:, c] == side].mean() for c in range(len(onehot.T)) for side in (0, 1)
    ]
    return sum(sides) / 2


@pytest.mark.parametrize("loss", ["logistic", "hinge", "squared-hinge", "squared"])
@pytest.mark.parametrize("classes", [2, 4])
def test_gradients_match_autograd(loss, classes):
    X, y = oracles.blobs(101, 7, classes)
    y[:20] = 0
    concepts = read_concepts(y, len(X))
    objective = Objective(Sample(X, [concepts[0].targets()]), concepts, loss, CPU)
    torch.manual_seed(0)
    point = FantopePoint.centre(7, 2, CPU).step(*torch.randn(2, 7, 2, dtype=torch.float64) / 3)
    theta = torch.randn_like(objective.blind_pull).requires_grad_()
    bias = torch.randn(theta.shape[1], 1, dtype=torch.float64, requires_grad=True)
    Q = torch.tensor(dense(point), requires_grad=True)

    centred = torch.tensor((X - X.mean(0)) / np.sqrt(X.var(0).mean()))
    expected = reference_loss(
        loss, centred @ (theta - (Q + Q.T) / 2 @ theta) + bias.T, torch.tensor(y)
    )
    expected.backward()

    with torch.no_grad():
        payoff = objective.payoff(point.keep(theta), bias)
        assert payoff.loss == pytest.approx(float(expected))
        torch.testing.assert_close(point.keep(payoff.pull), theta.grad)
        torch.testing.assert_close(payoff.bias_pull, bias.grad)
        torch.testing.assert_close(-(theta @ payoff.pull.T + payoff.pull @ theta.T) / 2, Q.grad)
