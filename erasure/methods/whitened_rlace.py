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
    """Run R-LACE on whitened vectors. At the default rank, it converges to LEACE's eraser.

    This is the default for pixels. An orthogonal projection measures an attribute by an image's dot
    product with the difference between the class means. Skin tone changes that product, so dark
    faces get about twice the edit of the others. Whitening first removes that bias.

    rank: the number of directions to remove. None takes the fewest that can erase the concept.
    shrinkage: how far to shrink the covariance towards a multiple of the identity, from 0 to 1.
        "auto" shrinks it only when there are fewer than 10 rows per dimension.
    loss, solver, tol, max_rounds, step_scale: the same as for `RLACE`.
    predictor_lr, eraser_lr, batch_size: the two learning rates and the rows per minibatch. Only the
        paper's solver uses them.
    device, random_state: the torch device and the seed, as for `RLACE`.
    drop_quiet: also remove the low-variance directions. The eraser is then an orthogonal
        projection.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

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
            removed, rank, relaxation = step.eraser.left, step.eraser.rank, step.relaxation
            left, right = removed, removed
            if relaxation:  # converted together with the eraser, in the same pass over the data
                left = np.hstack([left, relaxation.left])
                right = np.hstack([right, relaxation.right.T])
            both = widen(np.hstack([root.T @ left, solve_triangular(root, right)]))
            left, right = both[:, : left.shape[1]], both[:, left.shape[1] :].T
            if relaxation:
                relaxation = replace(relaxation, left=left[:, rank:], right=right[rank:])
            unwhitened = problem.step(left[:, :rank], right[:rank])
            yield replace(
                step, eraser=unwhitened.eraser, gap_left=unwhitened.gap_left, relaxation=relaxation
            )

    def _equivalent(self) -> str:
        return "that of LEACE, which erases the concept with the smallest edit"
