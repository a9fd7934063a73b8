"""The predictor's losses, with explicit gradients so that no autograd graph is built.

Scores and targets have the shape (outputs, rows), which makes a pass over the data fastest.
"""

from collections.abc import Sequence
from typing import ClassVar

import torch
from torch import Tensor
from torch.nn.functional import softplus

from erasure.dataset.concept import Concept


class Head:
    """One concept's loss. `curvature` bounds its second derivative in the scores."""

    curvature: ClassVar[float] = 1.0

    def __init__(self, targets: Tensor) -> None:
        self.targets = targets

    def constant_scores(self) -> Tensor:
        """Return the best scores for a predictor that ignores the vectors."""
        return self.targets.new_zeros((len(self.targets), 1))

    def evaluate(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        """Return the loss summed over `rows`, and its gradient with respect to their scores."""
        raise NotImplementedError


class Squared(Head):
    def constant_scores(self) -> Tensor:
        return self.targets.mean(dim=1, keepdim=True)

    def evaluate(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        errors = scores - self.targets[:, rows]
        return errors.square().sum() / 2, errors


class Logistic(Head):
    curvature = 0.25

    def constant_scores(self) -> Tensor:
        return self.targets.mean(dim=1, keepdim=True).logit()

    def evaluate(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        targets = self.targets[:, rows]
        return (softplus(scores, threshold=40) - targets * scores).sum(), scores.sigmoid() - targets


class Softmax(Head):
    curvature = 0.5

    def constant_scores(self) -> Tensor:
        return self.targets.mean(dim=1, keepdim=True).log()

    def evaluate(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        targets, logs = self.targets[:, rows], scores.log_softmax(dim=0)
        return -(targets * logs).sum(), logs.exp() - targets


class Hinge(Head):
    """The one-against-the-rest hinge loss, with both sides weighted equally.

    Without the weights, always predicting the larger side can be optimal while the concept is still
    there, and the eraser would get no gradient. The hinge has no finite curvature, so 1 is used to
    set the step size.
    """

    def __init__(self, targets: Tensor) -> None:
        super().__init__(targets)
        share = targets.mean(dim=1, keepdim=True)
        self.signs = 2 * targets - 1
        self.weights = (targets / share + (1 - targets) / (1 - share)) / 2

    def shortfall(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor, Tensor]:
        """Return how far each score falls short of the margin, with the rows' signs and weights."""
        signs = self.signs[:, rows]
        return (1 - signs * scores).clamp(min=0), signs, self.weights[:, rows]

    def evaluate(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        short, signs, weights = self.shortfall(scores, rows)
        return (weights * short).sum(), -weights * signs * (short > 0)


class SquaredHinge(Hinge):
    def evaluate(self, scores: Tensor, rows: Tensor | slice) -> tuple[Tensor, Tensor]:
        short, signs, weights = self.shortfall(scores, rows)
        return (weights * short.square()).sum() / 2, -weights * signs * short


HEADS: dict[str, type[Head]] = {
    "logistic": Logistic,
    "hinge": Hinge,
    "squared-hinge": SquaredHinge,
    "squared": Squared,
}


def _head(concept: Concept, loss: str, device: torch.device) -> Head:
    targets = torch.tensor(concept.targets().T, device=device).contiguous()
    if concept.continuous:
        return Squared(targets)
    if len(targets) == 2:
        return HEADS[loss](targets[1:])  # two classes need one output
    return Softmax(targets) if loss == "logistic" else HEADS[loss](targets)


class Loss:
    """The mean loss per row, summed over the concepts."""

    def __init__(self, concepts: Sequence[Concept], loss: str, device: torch.device) -> None:
        self.heads = [_head(concept, loss, device) for concept in concepts]
        self.curvature = max(head.curvature for head in self.heads)
        self.constant_scores = torch.cat([head.constant_scores() for head in self.heads])

    def __call__(self, scores: Tensor, rows: Tensor | slice = slice(None)) -> tuple[Tensor, Tensor]:
        """Return the loss, and its gradient with respect to the scores."""
        count = scores.shape[1]
        if len(self.heads) == 1:  # the usual case, where joining would cost more than the sums
            total, slopes = self.heads[0].evaluate(scores, rows)
            return total / count, slopes / count
        parts = scores.split([len(head.targets) for head in self.heads])
        results = [head.evaluate(part, rows) for head, part in zip(self.heads, parts, strict=True)]
        totals, each = zip(*results, strict=True)
        return torch.stack(totals).sum() / count, torch.cat(each) / count
