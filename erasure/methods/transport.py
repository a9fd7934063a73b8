"""Move the classes onto each other, after QLEACE and Representation Surgery, without the label."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy.special import softmax

from erasure.eraser.transport import TransportMap
from erasure.errors import InputError, quoted
from erasure.methods.base import Method
from erasure.methods.distributions import moves
from erasure.methods.distributions.frame import PCABasis, mean_directions
from erasure.methods.distributions.inpainting import differs_locally, inpainting_moves
from erasure.methods.distributions.moves import AffineMaps, LDAProbe, fit_guesser
from erasure.methods.problem import Problem, Step
from erasure.utils.arrays import Array
from erasure.utils.limits import WIDE

_MOST_MAP_VALUES = 20_000_000
_WEAK_PROBE = 0.6  # of the way from chance to certainty


@dataclass(eq=False, repr=False, kw_only=True)
class Transport(Method):
    """Map each class's Gaussian to their barycentre, and mix the maps by a probe's guess.

    `eraser_` is a `TransportMap`. It edits little, but is only as good as that probe.

    rank: the number of directions to remove as well. None takes the means', or none with a target.
    target: the class to move every row to. None moves all the classes to their barycentre.
    refine: also learn a linear map that mixes each row's neighbours. It takes seconds longer.
    keep_neighbours: when refining, the weight on keeping a row's neighbours within its class.
    random_state: the seed for the batches when refining.
    kind: "auto" or "classes", or a list with one for each concept.
    keep_mean: remove directions about the data's mean. False removes them about the origin.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> Transport(target="yelp").fit(data.vectors, data.columns["site"]).eraser_.rank
    0
    """

    _name = "transport"

    target: Any = None
    refine: bool = False
    keep_neighbours: float = 0.08
    random_state: Any = 0

    @property
    def _names_a_class(self) -> bool:
        return self.target is not None

    def _target_code(self, problem: Problem) -> int | None:
        if self.target is None:
            return None
        if len(problem.concepts) > 1 or self.refine:
            raise InputError(
                "A target class goes with one concept, and without refine. Leave the target out, "
                "or move to it for one concept alone."
            )
        (concept,) = problem.concepts
        return int(np.searchsorted(np.unique(concept.values), concept.code_of(self.target)))

    def _solve(self, problem: Problem) -> Iterator[Step]:
        for concept in problem.concepts:
            if concept.continuous:
                raise InputError(
                    f"Transport moves classes, but {quoted(concept.name)} is a quantity. Cut it "
                    "into a few classes, or use Quadratic or the kernel game."
                )
        if problem.within and (self.refine or self.target is not None):
            raise InputError(
                "Within a task, Transport takes neither refine nor a target. Leave those out, or "
                "erase regardless of the task.",
                within_task=False,
            )
        sample, target = problem.sample, self._target_code(problem)
        rank = problem.rank_or_span(sample.span) if target is None else problem.rank or 0
        frame = PCABasis.of(problem, mean_directions(problem, rank))
        _check_size(frame)
        kept, left_of_each = moves.fading(frame, frame.further(rank, 0))
        seen = np.hstack([sample.centred @ frame.means.astype(sample.dtype), frame.rows])
        guesser = fit_guesser(seen, frame.classes)
        notes = _weakness(guesser, len(frame.shares))

        if target is None:
            found = self._to_the_barycentre(frame, kept, left_of_each, seen, guesser, problem.seed)
            notes += frame.notes
        elif sample.dimensions > WIDE and differs_locally(sample.centred, frame.classes, target):
            found = inpainting_moves(sample.centred, frame.classes, target)
        else:
            found, notes = _to_a_class(frame, kept, target), notes + frame.notes
        eraser = TransportMap(
            sample.mean,
            np.hstack([frame.means, frame.axes]) @ guesser.weights / sample.spread,
            guesser.bias,
            *found._replace(shifts=found.shifts * sample.spread),
            frame.removed(kept),
            sample.mean * problem.keep_mean,
            problem.metadata,
        )
        gap_left = sample.gap_left(eraser)
        yield Step(1, np.nan, gap_left, eraser, stop_reason="closed_form", notes=notes)

    def _to_the_barycentre(
        self,
        frame: PCABasis,
        kept: Array,
        left_of_each: Array,
        seen: Array,
        guesser: LDAProbe,
        seed: int,
    ) -> AffineMaps:
        rows, axes = frame.rows @ kept, frame.axes @ kept
        guesses = softmax(seen @ guesser.weights + guesser.bias, axis=1)
        maps = np.concatenate([moves.class_maps(rows[at], own, None) for at, own in frame.strata])
        moved = moves.mixed(rows, guesses, maps)
        centres = moves.class_means(rows, frame.stratum)[frame.stratum]
        shifts = moves.levelling_shifts(moved - centres, guesses, frame.classes)
        shared = np.diag(left_of_each)
        if self.refine and len(shared):
            from erasure.methods.distributions.refining import refined  # loads torch

            moved += guesses @ shifts
            shared = refined(shared, moved, seen, frame.classes, self.keep_neighbours, seed)
        return AffineMaps(
            axes, maps @ shared - np.eye(len(shared)), axes.T, shifts @ shared @ axes.T
        )


def _to_a_class(frame: PCABasis, kept: Array, target: int) -> AffineMaps:
    rows, axes = frame.rows @ kept, frame.axes @ kept
    maps, means = (
        moves.class_maps(rows, frame.classes, target),
        moves.class_means(rows, frame.classes),
    )
    shifts = means[target] - np.einsum("ci,cij->cj", means, maps)
    return AffineMaps(axes, maps - np.eye(rows.shape[1]), axes.T, shifts @ axes.T)


def _check_size(frame: PCABasis) -> None:
    if len(frame.shares) > (most := _MOST_MAP_VALUES // max(1, frame.width) ** 2):
        raise InputError(
            f"Transport holds a map for each class, and at this width takes up to {most:,} "
            f"classes, not {len(frame.shares):,}. Merge some, or use Quadratic or the kernel game."
        )


def _weakness(guesser: LDAProbe, classes: int) -> tuple[str, ...]:
    chance = 1 / classes
    if guesser.recall >= chance + _WEAK_PROBE * (1 - chance):
        return ()
    return (
        f"Transport's probe is too weak for it to do much: it tells the class of "
        f"{guesser.recall:.0%} of held-out rows, where chance is {chance:.0%}, so it hardly knows "
        "which way to move a row. Quadratic and the kernel game need no probe.",
    )
