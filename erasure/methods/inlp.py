"""INLP: iterative nullspace projection (Ravfogel et al., 2020)."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.svm import LinearSVC

from erasure.dataset.concept import Concept
from erasure.methods.problem import NOTHING_TO_ERASE, Problem, Step
from erasure.methods.quiet import LinearMethod
from erasure.probes.linear import mean_loss
from erasure.utils.arrays import Array
from erasure.utils.linalg import fix_signs, orthonormal, quietest_directions, without

# A predictor that explains less of the labels' variance is at chance: about 51% for two classes.
_CHANCE_R2 = 1e-3
_SPARE = (
    "The concept was gone before the rank was reached. To reach the rank, INLP also removed the "
    "directions in which the data varies least."
)


@dataclass(eq=False, repr=False, kw_only=True)
class INLP(LinearMethod):
    """Train a linear predictor, remove the directions that it uses, and repeat.

    Each step removes one direction.

    rank: the number of directions to remove. None continues until a newly trained predictor is at
        chance.
    model: the predictor, which is "logistic", "svm", "least-squares" or "pls". For a continuous
        concept, least squares replaces the first two.
    C: the inverse regularisation strength of "logistic" and "svm". Lower regularises more.
    drop_quiet: also remove the low-variance directions, so that the erasure holds better on
        held-out rows.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> INLP(2).fit(data.vectors, data.columns["site"]).eraser_.rank
    2
    """

    _name = "inlp"

    model: str = "logistic"
    C: float = 1.0

    def _solve(self, problem: Problem) -> Iterator[Step]:
        sample = problem.sample_within
        removed = np.empty((sample.dimensions, 0))
        if problem.rank_or_span(sample.span) == 0:
            yield problem.step(removed, stop_reason="nothing_to_erase", notes=(NOTHING_TO_ERASE,))
            return
        last = problem.rank or sample.dimensions - 1
        notes: tuple[str, ...] = ()
        queue, loss, _ = self._train(problem, removed)
        for count in range(1, last + 1):
            if not queue.size:
                queue = quietest_directions(sample.centred, removed, last - count + 1, problem.seed)
                notes = (_SPARE,)
            removed = np.hstack([removed, fix_signs(orthonormal(without(queue[:, :1], removed)))])
            step = problem.step(removed, round=count, loss=loss, notes=notes)
            queue = queue[:, 1:]
            if count == last:
                yield step.ending(step, "rank_reached")
                return
            if not queue.size:
                queue, loss, at_chance = self._train(problem, removed)
                if at_chance and problem.rank is None:
                    yield step.ending(step, "converged")
                    return
            yield step

    def _train(self, problem: Problem, removed: Array) -> tuple[Array, float, bool]:
        """Train a predictor on the vectors without the `removed` directions.

        Return the predictor's directions (strongest first), its loss, and whether it is at chance.
        """
        sample = problem.sample_within
        features = sample.centred - (sample.centred @ removed) @ removed.T
        fits = [_fit(self.model, self.C, features, concept) for concept in problem.erased]
        weights = without(np.hstack([weights for weights, _ in fits]), removed)
        directions, strengths, _ = np.linalg.svd(weights, full_matrices=False)
        gone = problem.step(removed).gap_left < 1e-9
        count = 0 if gone else min(sample.span, int((strengths > 1e-8 * strengths[0]).sum()))
        scores = features @ directions[:, :count]
        at_chance = all(_explained(scores, concept) < _CHANCE_R2 for concept in problem.erased)
        return directions[:, :count], sum(loss for _, loss in fits), at_chance


def _explained(scores: Array, concept: Concept) -> float:
    """Return the share of the targets' variance that a linear regression on `scores` explains."""
    targets = concept.targets()
    targets -= targets.mean(axis=0)
    fitted = scores @ np.linalg.lstsq(scores, targets, rcond=1e-10)[0]
    return float(np.square(fitted).sum() / np.square(targets).sum())


def _fit(model: str, C: float, features: Array, concept: Concept) -> tuple[Array, float]:
    """Fit a linear model, and return its weights as columns and its training loss."""
    targets = concept.targets()
    if model == "logistic" and not concept.continuous:
        logistic = LogisticRegression(C=C, solver="newton-cg", tol=1e-6).fit(
            features, concept.values
        )
        present = Concept(concept.name, targets.argmax(axis=1), concept.classes)
        return logistic.coef_.T, mean_loss(present, logistic.predict_proba(features))
    if model == "svm" and not concept.continuous:
        # Balanced, or predicting the larger class could be optimal with the concept still there.
        svm = LinearSVC(C=C, dual=False, class_weight="balanced").fit(features, concept.values)
        scores = svm.decision_function(features).reshape(len(features), -1)
        margins = scores * (2 * targets[:, -scores.shape[1] :] - 1)
        return svm.coef_.T, float(np.square(np.maximum(0, 1 - margins)).mean())
    targets -= targets.mean(axis=0)
    if model == "pls":
        weights = features.T @ targets / len(features)
    else:
        weights = np.linalg.lstsq(features, targets, rcond=1e-10)[0]
    return weights, 1 - _explained(features @ weights, concept)
