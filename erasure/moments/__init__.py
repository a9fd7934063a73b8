"""Sums over rows from which a closed-form method can be fitted. They add up across batches."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import compress
from typing import Any

import numpy as np

from erasure.dataset.concept import Concept, labelled_rows, read_concepts
from erasure.errors import InputError, quoted
from erasure.moments.sample import Sample
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array, as_vectors
from erasure.utils.by_name import check_row_order
from erasure.utils.limits import MAX_CLASSES

# One column of targets: the index of its concept, and its class (None for a continuous concept).
Target = tuple[int, str | None]

_BLOCK_ROWS = 2048


@dataclass(frozen=True, eq=False, repr=False)
class Moments:
    """The means and cross-products of some rows, from which a closed-form method can be fitted.

    Compute them with `Moments.of`, and combine them with `+` or `sum`. They can be pickled. The
    products are taken about the means, so they stay accurate when the means are large.

    rows: the number of labelled rows that they summarise.
    task: the task's own moments, if one was given.

    >>> Moments.of([[0, 1], [2, 3]], ["a", "b"]) + Moments.of([[4, 4]], ["a"])
    Moments(rows=3, dimensions=2)
    """

    rows: int
    _dtype: np.dtype
    _names: tuple[str, ...]
    _targets: tuple[Target, ...]
    _mean: Array
    _target_mean: Array
    _squares: Array  # (d, d), or its diagonal
    _cross: Array
    _target_squares: Array
    task: "Moments | None" = None

    @classmethod
    def of(
        cls,
        X: Any,
        y: Any,
        *,
        task: Any = None,
        kind: str | Sequence[str] = "auto",
        task_kind: str | Sequence[str] = "auto",
        covariance: bool = True,
    ) -> "Moments":
        """Compute the moments of the labelled rows in one batch.

        `X`, `y`, `task`, `kind` and `task_kind` mean the same as for a method. With `covariance`,
        the d x d covariance matrix is included, which LEACE and SPLINCE need.
        """
        vectors = as_vectors(X)
        if y is None:
            raise InputError("Moments need y, but the target y is None. Give the concept's labels.")
        check_row_order(X=X, y=y, task=task)
        concepts = read_concepts(y, len(vectors), kind, batch=True)
        labelled = labelled_rows(concepts)
        moments = cls._of_rows(vectors, concepts, labelled, covariance)
        if task is None:
            return moments
        tasks = read_concepts(task, len(vectors), task_kind, "task", batch=True)
        both = labelled & labelled_rows(tasks)
        return replace(moments, task=cls._of_rows(vectors, tasks, both, covariance=False))

    @classmethod
    def _of_rows(
        cls, vectors: Array, concepts: Sequence[Concept], mask: Array, covariance: bool
    ) -> "Moments":
        """Compute the moments of the rows that the boolean `mask` selects."""
        rows, dimensions, names = int(mask.sum()), vectors.shape[1], tuple(c.name for c in concepts)
        squares_shape = (dimensions, dimensions) if covariance else (dimensions,)
        if rows == 0:
            squares = np.zeros(squares_shape)
            nothing = np.zeros(dimensions), np.zeros(0), squares, np.zeros((dimensions, 0))
            return cls(0, vectors.dtype, names, (), *nothing, np.zeros((0, 0)))
        targets: list[Target] = []
        blocks = []
        for position, concept in enumerate(c.take(mask) for c in concepts):
            present = [] if concept.continuous else np.unique(concept.values).tolist()
            targets += [(position, concept.classes[code]) for code in present] or [(position, None)]
            blocks.append(concept.values[:, None] if concept.continuous else concept.targets())
        sample = Sample(vectors, blocks, np.flatnonzero(mask))
        products = np.zeros(squares_shape)
        # Sum in float64. If the covariance turns out to be nearly singular, the rows will no longer
        # be there to compute it again.
        for start in range(0, rows, _BLOCK_ROWS):
            block = sample.centred[start : start + _BLOCK_ROWS].astype(np.float64)
            products += block.T @ block if covariance else np.einsum("ij,ij->j", block, block)
        return cls(
            rows,
            vectors.dtype,
            names,
            tuple(targets),
            np.where(sample.varies, sample.mean, vectors[mask.argmax()]),  # exact for constants
            np.hstack(blocks).mean(axis=0),
            products * sample.spread**2,
            sample.cross * (sample.spread * rows),
            sample.targets.T @ sample.targets,
        )

    def __repr__(self) -> str:
        return f"Moments(rows={self.rows}, dimensions={self.dimensions})"

    @property
    def dimensions(self) -> int:
        return len(self._mean)

    @property
    def span(self) -> int:
        """The smallest number of directions that can erase the concept."""
        return self.statistics().span if self.rows else 0

    def settled(self, kind: str | Sequence[str]) -> str | Sequence[str]:
        """Return the `kind` to use for later batches, so that a continuous concept stays so.

        A later batch may happen to hold only integers, which "auto" would read as classes.
        """
        if kind != "auto":
            return kind
        return [
            "continuous" if (i, None) in self._targets else "auto" for i in range(len(self._names))
        ]

    def _over(self, targets: list[Target]) -> "Moments":
        """Return these moments over the given targets, with zeros for classes that they lack."""
        places = np.eye(len(targets))[[targets.index(target) for target in self._targets]]
        return replace(
            self,
            _targets=tuple(targets),
            _target_mean=self._target_mean @ places,
            _cross=self._cross @ places,
            _target_squares=places.T @ self._target_squares @ places,
        )

    def _targets_with(self, other: "Moments") -> list[Target]:
        """Return the targets of both sets of moments, or raise if they cannot be added."""
        mine, theirs = ((m._squares.shape, len(m._names), m.task is None) for m in (self, other))
        if mine != theirs:
            raise InputError(
                f"Moments of {self.dimensions} dimensions and {len(self._names)} concept(s) cannot "
                f"be added to those of {other.dimensions} and {len(other._names)}, nor those with "
                "a task or a covariance to those without. Compute the moments of every batch "
                "with the same columns and options."
            )
        targets = sorted({*self._targets, *other._targets}, key=lambda t: (t[0], t[1] or ""))
        for position, name in enumerate(self._names):
            labels = [label for owner, label in targets if owner == position]
            if None in labels and len(labels) > 1:
                raise InputError(
                    f"{quoted(name)} looks like classes in one batch and a quantity in another. "
                    "Set its kind to 'continuous' or 'classes'."
                )
            if len(labels) > MAX_CLASSES:
                raise InputError(
                    f"{quoted(name)} has over {MAX_CLASSES} classes, which is the limit. Merge the "
                    "rare ones, or set its kind to 'continuous'."
                )
        return targets

    def __add__(self, other: "Moments") -> "Moments":
        """Combine two sets of moments by the pairwise update of Chan, Golub and LeVeque (1979)."""
        if not isinstance(other, Moments):
            return NotImplemented
        targets = self._targets_with(other)
        if not (self.rows and other.rows):
            return self if self.rows else other
        a, b, rows = self._over(targets), other._over(targets), self.rows + other.rows
        mean_gap, target_gap = b._mean - a._mean, b._target_mean - a._target_mean
        weighted_gap = mean_gap * (a.rows * b.rows / rows)
        squares = (
            np.outer(weighted_gap, mean_gap) if a._squares.ndim == 2 else weighted_gap * mean_gap
        )
        among_targets = np.outer(target_gap, target_gap) * (a.rows * b.rows / rows)
        return Moments(
            rows,
            min(a._dtype, b._dtype),
            a._names,
            a._targets,
            a._mean + mean_gap * (b.rows / rows),
            a._target_mean + target_gap * (b.rows / rows),
            a._squares + b._squares + squares,
            a._cross + b._cross + np.outer(weighted_gap, target_gap),
            a._target_squares + b._target_squares + among_targets,
            a.task and b.task and a.task + b.task,
        )

    def __radd__(self, zero: object) -> "Moments":
        return self if zero == 0 else NotImplemented

    def within_last(self) -> "Moments":
        """Return the moments with the last concept regressed out of the other concepts.

        The last concept is also regressed out of the vectors' covariance, unless the moments
        include a task to keep.
        """
        last = np.array([position == len(self._names) - 1 for position, _ in self._targets])
        last_squares, others = self._target_squares[last], np.eye(len(last))[:, ~last]
        inverse = np.linalg.pinv(last_squares[:, last], rtol=1e-12, hermitian=True)
        others[last] -= inverse @ last_squares[:, ~last]
        cross, squares = self._cross[:, last], self._squares
        if self.task is None:
            coefficients = cross @ inverse
            squares = squares - (
                coefficients @ cross.T if squares.ndim == 2 else (coefficients * cross).sum(1)
            )
        return replace(
            self,
            _names=self._names[:-1],
            _targets=tuple(compress(self._targets, ~last)),
            _target_mean=self._target_mean @ others,
            _squares=squares,
            _cross=self._cross @ others,
            _target_squares=others.T @ self._target_squares @ others,
        )

    def statistics(self) -> Statistics:
        """Convert the sums into the `Statistics` from which a closed-form method is solved."""
        if self.rows == 0:
            raise InputError("These moments hold no labelled row. Add a batch with labels.")
        deviations = np.sqrt(self._target_squares.diagonal() / self.rows)
        is_quantity = np.array([label is None for _, label in self._targets]) & (deviations > 0)
        scale = 1 / np.where(is_quantity, deviations, 1)
        has_covariance = self._squares.ndim == 2
        statistics = Statistics(
            self.rows,
            self._dtype,
            self._mean,
            (self._squares.diagonal() if has_covariance else self._squares) / self.rows,
            self._cross * scale / self.rows,
            self._target_squares * np.outer(scale, scale) / self.rows,
            np.bincount([position for position, _ in self._targets]).tolist(),
        )
        if has_covariance:
            statistics.covariance = self._squares / (self.rows * statistics.spread**2)
        return statistics
