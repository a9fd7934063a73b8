"""R-LACE's game, played on whitened vectors."""

from collections.abc import Iterator
from dataclasses import dataclass, replace

import numpy as np
from scipy.linalg import cholesky, solve_triangular

from erasure.eraser import Eraser
from erasure.methods.covariance import chosen_shrinkage
from erasure.methods.problem import Problem, Step
from erasure.methods.rlace import RLACE
from erasure.probes.linear import in_own_span

_LEAST_SHRINKAGE = 1e-6  # or a direction without variance could not be whitened


@dataclass(eq=False, repr=False, kw_only=True)
class WhitenedRLACE(RLACE):
    """Play R-LACE's game on whitened vectors. At the concept's span it ends at LEACE's eraser.

    This is the default for pixels. A plain projection measures an attribute by an image's dot
    product with the difference between the class means. Skin tone changes that product, so dark
    faces get about twice the edit of the others. Whitening first removes that bias.

    rank: the number of directions to remove. None takes the least that can erase the concept.
    shrinkage: how far to even out the covariance, from 0 to 1. "auto" does so when rows are few.
    loss, solver, tol, max_rounds: how the game is played, as for `RLACE`.
    predictor_lr, eraser_lr, batch_size: the step sizes and rows a step of the paper's solver.
    device, random_state: where the game runs, and its seed.
    drop_quiet: also remove the directions of least variance. The result is a plain projection.
    kind, task_kind: "auto", "classes" or "continuous", for the concept and the task.
    keep_mean: project about the data's mean. False gives the plain x -> Px.

    >>> data = erasure.load("demo:reviews")
    >>> WhitenedRLACE().fit(data.vectors, data.columns["site"]).eraser_.rank
    2
    """

    _name = "whitened-rlace"

    shrinkage: float | str = "auto"

    def _solve(self, problem: Problem) -> Iterator[Step]:
        sample = problem.sample_within
        rows, widen = in_own_span(sample.centred.astype(np.float64))
        covariance = rows.T @ rows / len(rows)
        shrinkage = chosen_shrinkage(self.shrinkage, np.triu(covariance), sample)
        shrinkage = max(shrinkage, _LEAST_SHRINKAGE)
        root = cholesky((1 - shrinkage) * covariance + shrinkage * np.eye(len(covariance)))
        whitened = replace(
            problem,
            source=solve_triangular(root, rows.T, trans="T").T,
            chosen=np.arange(len(rows)),
            labelled=np.ones(len(rows), bool),
        )
        for step in super()._solve(whitened):
            assert isinstance(step.eraser, Eraser)
            removed = step.eraser.left
            left, right = widen(root.T @ removed), widen(solve_triangular(root, removed)).T
            unwhitened = problem.step(left, right)
            yield replace(step, eraser=unwhitened.eraser, gap_left=unwhitened.gap_left)

    def _equivalent(self) -> str:
        return "LEACE's: it removes what covaries with the concept, by the smallest edit"
