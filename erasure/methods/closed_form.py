"""The base class of the methods that compute an eraser directly from the data's moments."""

import operator
import warnings
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import reduce
from itertools import starmap
from typing import Any, ClassVar, NamedTuple, Self

import numpy as np
from sklearn.base import clone
from sklearn.utils.validation import validate_data

from erasure.eraser import Eraser
from erasure.errors import InputError, RankError, counted
from erasure.methods.few_labels import sample_with_unlabelled
from erasure.methods.problem import Problem, Step, StopReason, rank_or_span, span_notes
from erasure.methods.quiet import LinearMethod
from erasure.moments import Moments
from erasure.moments.sample import Sample
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array

_SOLVED = ("eraser_", "gap_left_", "n_rounds_", "stop_reason_", "notes_")


class Answer(NamedTuple):
    """The two factors of an eraser, with the stop reason and the notes for the user."""

    left: Array
    right: Array
    reason: StopReason
    notes: tuple[str, ...]


@dataclass(eq=False, repr=False, kw_only=True)
class ClosedForm(LinearMethod):
    """A method that computes its eraser in one step, and so can also be fitted in batches."""

    _needs_covariance: ClassVar[bool] = False

    use_unlabelled: bool = False
    random_state: Any = 0

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        """Return the factors `left` and `right` of the projection I - left @ right."""
        raise NotImplementedError

    def _sample(self, problem: Problem) -> Sample:
        """Return the sample from which the eraser is computed."""
        return problem.sample_within

    def _task_sample(self, sample: Sample, problem: Problem) -> Sample | None:
        """Return the sample with the task's targets, or None if the method keeps no task."""
        return None

    def _answer(self, sample: Statistics, task: Statistics | None) -> Answer:
        """Check the rank against the concept's span, and compute the eraser's factors."""
        rank = rank_or_span(self.rank, sample.span, sample.dimensions)
        if rank > sample.span:
            raise RankError(
                f"The rank is {rank}, but the concept spans only "
                f"{counted(sample.span, 'direction')}, and this method cannot remove more than "
                "that. Lower the rank, or leave it out."
            )
        notes = span_notes(rank, sample.span)
        if rank == 0:
            nothing = np.empty((sample.dimensions, 0))
            return Answer(nothing, nothing.T, "nothing_to_erase", notes)
        return Answer(*self._directions(sample, rank, task), "closed_form", notes)

    def _solve(self, problem: Problem) -> Iterator[Step]:
        unlabelled = int((~problem.labelled).sum()) if self.use_unlabelled else 0
        if unlabelled and problem.within:
            raise problem.refusal_within("use_unlabelled", "Turn it off")
        sample = sample_with_unlabelled(problem) if unlabelled else self._sample(problem)
        left, right, reason, notes = self._answer(sample, self._task_sample(sample, problem))
        if unlabelled and len(right):
            notes += (
                "The class means were estimated with the help of "
                f"{counted(unlabelled, 'unlabelled row')}. Some difference between the class "
                "means therefore seems to remain, because it is measured on the labelled rows "
                "alone, whose means are noisier.",
            )
        yield problem.step(left, right, mean=sample.mean, stop_reason=reason, notes=notes)

    def _keep(self, X: Any, step: Step) -> Self:
        self.moments_: Moments | None = None
        return super()._keep(X, step)

    def partial_fit(self, X: Any, y: Any = None, task: Any = None, *, within: Any = None) -> Self:
        """Add one batch of vectors `X` and labels `y`. SPLINCE also needs the batch's `task`.

        The eraser for all the batches so far is computed when it is first used. Passing `within`
        raises an error, because erasing within a task needs all the labels at once.
        """
        if isinstance(within, str):
            raise InputError(
                "partial_fit cannot erase within clusters, which must be found before the first "
                "batch. Use fit on a sample of the rows."
            )
        if within is not None:
            raise InputError(
                "partial_fit cannot erase within a task, which needs every label before the first "
                "batch. Use fit, or `erasure run`, which streams a large file."
            )
        return self._add(X, y, task)

    def _add(self, X: Any, y: Any, task: Any) -> Self:
        """Add a batch to the running moments, and discard the eraser of the earlier batches."""
        earlier = getattr(self, "moments_", None)
        if earlier is None and hasattr(self, "eraser_"):
            warnings.warn(
                "fit keeps no moments of its rows, so partial_fit starts anew and forgets them. "
                "To learn from all the batches, use partial_fit for each of them.",
                stacklevel=3,
            )
        if earlier is not None:
            self._check_columns(X)
        total = self.moments_of(X, y, task, like=earlier)
        total = total if earlier is None else earlier + total
        self._checked_metadata(total.dimensions)
        if earlier is None:
            validate_data(self, X, skip_check_array=True)
        for name in _SOLVED:
            self.__dict__.pop(name, None)
        self.moments_, self._as_last_fitted = total, clone(self)
        return self

    def __getattr__(self, name: str) -> Any:
        """Compute a fitted attribute, such as `eraser_`, on its first use after `partial_fit`.

        Python calls this only for a missing attribute. The fitted attributes stay missing until the
        batches have held enough classes for the rank.
        """
        method = vars(self).get("_as_last_fitted") if name in _SOLVED else None
        if not (method and self.moments_ and self.moments_.span >= (method.rank or 1)):
            raise AttributeError(f"{type(self).__name__!r} object has no attribute {name!r}")
        step = method._solve_moments(self.moments_, vars(self).get("feature_names_in_", ()))
        return getattr(self._adopt(step), name)

    def moments_of(self, X: Any, y: Any, task: Any = None, like: Moments | None = None) -> Moments:
        """Return the moments that this method needs from a batch.

        If `like` is given, the labels are read as the same kind (classes or continuous) as they
        were for those moments.
        """
        if self.use_unlabelled or self.drop_quiet:
            setting = "drop_quiet" if self.drop_quiet else "use_unlabelled"
            raise InputError(f"{setting} needs all the rows at once. Turn it off, or use fit.")
        kind, task_kind = self.kind, self.task_kind
        return Moments.of(
            X,
            y,
            task=task,
            kind=like.settled(kind) if like else kind,
            task_kind=like.task.settled(task_kind) if like and like.task else task_kind,
            covariance=self._needs_covariance,
        )

    def _solve_moments(
        self, moments: Moments, names: Sequence[str] = (), **extra_metadata: str
    ) -> Step:
        """Compute the eraser from summed moments, and return it as the only step of a fit."""
        metadata = self._checked_metadata(moments.dimensions, names) | extra_metadata
        sample = moments.statistics()
        left, right, reason, notes = self._answer(
            sample, moments.task.statistics() if moments.task else None
        )
        eraser = Eraser(left, right, sample.mean * self.keep_mean, metadata)
        return Step(1, np.nan, sample.gap_left(eraser), eraser, stop_reason=reason, notes=notes)

    def fit_moments(self, moments: Moments) -> Self:
        """Fit on the rows that `moments` summarises, without needing the rows themselves."""
        self._adopt(self._solve_moments(moments))
        self.moments_ = moments
        return self


def step_on_batches(
    method: ClosedForm, batches: Iterable[tuple[Array, Any, Any]], within: str | None = None
) -> Step:
    """Compute an eraser from batches of (X, y, task), and leave the method unfitted.

    To erase within a task, pass its name as `within`, and its labels as the last column of y.
    """
    moments = reduce(operator.add, starmap(method.moments_of, batches))
    if within is None:
        return method._solve_moments(moments)
    return method._solve_moments(moments.within_last(), within=within)
