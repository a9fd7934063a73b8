"""R-LACE's game against a kernel predictor, after LEOPARD (Saillenfest and Lemberger, 2025).

The best kernel predictor is known in closed form. Its score is the squared maximum mean discrepancy
(MMD) between each class and all the rows, so only the eraser has to be trained.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np

from erasure.methods.distributions.frame import PCABasis
from erasure.methods.distributions.keeping import SecondOrderMethod, most_alike
from erasure.methods.problem import Problem, Step
from erasure.utils.arrays import Array
from erasure.utils.linalg import without

_KERNELS = 5  # of bandwidths 4, 2, 1, 1/2 and 1/4 of the mean squared distance
_FAR = 4  # a squared length, in bandwidths, beyond which the narrowest kernel can underflow
_BLOCK_VALUES = 100_000  # three such blocks stay in a core's cache


def mmd_and_gradient(points: Array, classes: Array) -> tuple[float, Array]:
    """Return the squared MMD between the classes, and its gradient with respect to `points`.

    The value is the squared MMD between a class and all the rows, averaged over the classes by
    their sizes. `points` must be sorted by class. The gradient allows for the bandwidth's
    dependence on the points, so that merely shrinking the points does not lower the value.
    """
    rows, counts = len(points), np.bincount(classes)
    centred = points - points.mean(axis=0)
    bandwidth = float(np.sqrt(2 * np.square(centred).sum() / rows)) or 1.0
    scaled = centred / bandwidth
    lengths, ones = np.square(scaled).sum(axis=1, keepdims=True), np.ones_like(scaled[:, :1])
    # One product then gives minus a quarter of each squared distance.
    first = np.hstack([scaled / 2, -lengths / 4, ones])
    second = np.hstack([scaled, ones, -lengths / 4]).T.copy()
    with_ones = np.hstack([scaled, ones])
    overall = 1 / rows**2

    has_far_pairs = lengths.max() > _FAR

    value = _KERNELS * (np.count_nonzero(counts) - 1) / rows  # from each row paired with itself
    pulled = np.zeros_like(with_ones)
    block_rows = max(16, _BLOCK_VALUES // rows)
    for code, end in enumerate(np.cumsum(counts)):
        weights = ((classes == code) / (rows * max(1, counts[code])) - overall).astype(points.dtype)
        for start in range(end - counts[code], end, block_rows):
            # Each pair once: the block's rows against the rows that follow them.
            block = slice(start, min(end, start + block_rows))
            kernel = np.exp(first[block] @ second[:, start:])
            kernel[:, : len(kernel)] = np.triu(kernel[:, : len(kernel)], 1)
            values, slopes = kernel.copy(), kernel.copy()
            for _ in range(_KERNELS - 1):
                if has_far_pairs:
                    kernel[kernel < 1e-15] = 0  # subnormal numbers are very slow
                kernel *= kernel
                values += kernel
                slopes *= 0.5  # by Horner's rule: each kernel's slope is twice the last one's
                slopes += kernel
            value += 2 * float((values @ weights[start:]).sum())
            slopes *= weights[start:]
            pulled[block] += slopes @ with_ones[start:]
            pulled[start:] += slopes.T @ with_ones[block]
    gradient = pulled[:, :-1] - pulled[:, -1:] * scaled
    gradient *= 2 ** (_KERNELS - 1) / _KERNELS
    gradient -= scaled * (2 * float((gradient * scaled).sum()) / rows)
    return value / _KERNELS, gradient / bandwidth


_BATCH_ROWS = 1500
_FEW_ROWS = 400  # up to this many rows, float64 is as fast as float32
_STEPS_A_ROUND = 3
# The learning rate does not depend on max_rounds, so that a run that the user stopped early can be
# reproduced by setting max_rounds.
_FIRST_RATE, _DECAY, _LEAST_SHARE = 0.1, 0.96, 0.05
_MOMENTUM, _MEMORY = 0.8, 0.95
# The starting point is only partly whitened. If two axes reveal the class equally, it keeps the one
# with more variance, which preserves more nearest neighbours.
_WHITENING = 0.5


@dataclass(eq=False, repr=False, kw_only=True)
class KernelGame(SecondOrderMethod):
    """Find the orthogonal projection that best hides the classes from a Gaussian-kernel predictor.

    rank: the number of directions to remove. None removes those in which the class means differ,
        and four fifths of the others.
    max_rounds: the number of rounds. Each round takes three steps, on batches of 1,500 rows.
    keep_task: keep the directions that predict the `task` that is passed to `fit`, if there is one.
    random_state: the seed for the batches.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> site, sentiment = data.columns["site"], data.columns["sentiment"]
    >>> KernelGame(max_rounds=2).fit(data.vectors, site, task=sentiment).n_rounds_
    2
    """

    _name = "kernel-game"
    _usual_share = 0.8

    max_rounds: int = 20
    random_state: Any = 0

    def _choose(
        self, problem: Problem, frame: PCABasis, count: int, pinned: Array, notes: tuple[str, ...]
    ) -> Iterator[Step]:
        descent = _descend(
            frame, most_alike(frame, count, pinned, _WHITENING), pinned.shape[1], problem.seed
        )
        for round_number in range(1, self.max_rounds + 1):
            values, bases = zip(*(next(descent) for _ in range(_STEPS_A_ROUND)), strict=True)
            yield problem.step(
                frame.removed(bases[-1]),
                round=round_number,
                loss=float(np.mean(values)),
                stop_reason="max_rounds" if round_number == self.max_rounds else None,
                notes=notes,
            )


def _descend(
    frame: PCABasis, basis: Array, pinned: int, seed: int
) -> Iterator[tuple[float, Array]]:
    """Minimise the MMD over subspaces, and yield the MMD and the new basis after each step.

    The optimiser is Adam, with one scale for each axis. `basis` spans the directions that are kept,
    and its first `pinned` columns do not move.
    """
    rng, total = np.random.default_rng(seed), len(frame.rows)
    rows = frame.rows.astype(np.float64 if total <= _FEW_ROWS else np.float32)
    velocity, squares = np.zeros_like(basis), np.zeros((frame.width, 1))
    step = 0
    while True:
        step += 1
        batch = rng.choice(total, min(total, _BATCH_ROWS), replace=False)
        batch = batch[np.lexsort((batch, frame.classes[batch]))]
        batch_rows, value = rows[batch], 0.0
        # This holds the projected points at first. The loop overwrites them with their gradients.
        slopes = batch_rows @ basis.astype(batch_rows.dtype)
        for part in (frame.stratum[batch] == code for code in np.unique(frame.stratum[batch])):
            classes = frame.classes[batch[part]]
            distance, stratum_gradient = mmd_and_gradient(slopes[part], classes - classes[0])
            value, slopes[part] = value + part.mean() * distance, part.mean() * stratum_gradient
        gradient = without((batch_rows.T @ slopes).astype(float), basis)
        gradient[:, :pinned] = 0
        velocity += (1 - _MOMENTUM) * (gradient - velocity)
        squares += (1 - _MEMORY) * (np.square(gradient).mean(axis=1, keepdims=True) - squares)
        scale = np.sqrt(squares / (1 - _MEMORY**step)) + 1e-12
        rate = _FIRST_RATE * max(_DECAY**step, _LEAST_SHARE) / np.sqrt(frame.width)
        moved = basis - rate * without(velocity / (1 - _MOMENTUM**step) / scale, basis)
        basis = moved @ np.linalg.inv(np.linalg.cholesky(moved.T @ moved)).T
        yield value, basis
