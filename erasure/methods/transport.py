"""Move the classes onto each other, after QLEACE and Representation Surgery.

Unlike those methods, the fitted map needs no label for the rows that it is applied to.
"""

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
# The probe counts as weak if its recall is less than this share of the way from chance to 100%.
_WEAK_PROBE = 0.6


@dataclass(eq=False, repr=False, kw_only=True)
class Transport(Method):
    """Move the classes onto each other, so that their means and covariances match.

    Each class is modelled as a Gaussian, and gets an affine map to the classes' Wasserstein
    barycentre. A row is moved by a mixture of these maps, weighted by a linear probe's
    probabilities for its class. The edit is small, but it is only as good as that probe. `eraser_`
    is a `TransportMap`.

    rank: the number of directions to remove as well. None removes those in which the class means
        differ, or none if there is a target.
    target: the class to move every row to. None moves all the classes to their barycentre.
    refine: also learn a linear map that mixes the classes among each row's nearest neighbours. This
        takes some seconds longer.
    keep_neighbours: when refining, the weight on keeping a row's neighbours within its class.
    random_state: the seed for the batches when refining.
    kind: how to read the labels, as "auto" or "classes". A list gives one kind for each concept.
    keep_mean: remove directions about the data's mean. False removes them about the origin.
    task_kind: how to read the task's labels, with the same choices as `kind`.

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
        """Return the index of the target among the classes present, or None without a target."""
        if self.target is None:
            return None
        if len(problem.concepts) > 1 or self.refine:
            raise InputError(
                "Transport can move rows to a target class only for a single concept, and with "
                "refine turned off. Leave the target out, or choose one concept and turn refine "
                "off."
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
            raise problem.refusal_within("With refine or a target, Transport", "Leave those out")
        sample, target = problem.sample, self._target_code(problem)
        rank = problem.rank_or_span(sample.span) if target is None else problem.rank or 0
        frame = PCABasis.of(problem, mean_directions(problem, rank))
        _check_size(frame)
        kept_axes, axis_scales = moves.fading(frame, frame.further(rank, 0))
        features = np.hstack([sample.centred @ frame.means.astype(sample.dtype), frame.rows])
        probe = fit_guesser(features, frame.classes)
        notes = _weak_probe_notes(probe, len(frame.shares))

        if target is None:
            class_moves = self._to_the_barycentre(
                frame, kept_axes, axis_scales, features, probe, problem.seed
            )
            notes += frame.notes
        elif sample.dimensions > WIDE and differs_locally(sample.centred, frame.classes, target):
            class_moves = inpainting_moves(sample.centred, frame.classes, target)
        else:
            class_moves, notes = _to_a_class(frame, kept_axes, target), notes + frame.notes
        eraser = TransportMap(
            sample.mean,
            np.hstack([frame.means, frame.axes]) @ probe.weights / sample.spread,
            probe.bias,
            *class_moves._replace(shifts=class_moves.shifts * sample.spread),
            frame.removed(kept_axes),
            sample.mean * problem.keep_mean,
            problem.metadata,
        )
        gap_left = sample.gap_left(eraser)
        yield Step(1, np.nan, gap_left, eraser, stop_reason="closed_form", notes=notes)

    def _to_the_barycentre(
        self,
        frame: PCABasis,
        kept_axes: Array,
        axis_scales: Array,
        features: Array,
        probe: LDAProbe,
        seed: int,
    ) -> AffineMaps:
        """Return the maps that move each class to the Wasserstein barycentre of the classes."""
        rows, axes = frame.rows @ kept_axes, frame.axes @ kept_axes
        probabilities = softmax(features @ probe.weights + probe.bias, axis=1)
        maps = np.concatenate(
            [moves.class_maps(rows[members], classes, None) for members, classes in frame.strata]
        )
        moved = moves.mixed(rows, probabilities, maps)
        centres = moves.class_means(rows, frame.stratum)[frame.stratum]
        shifts = moves.levelling_shifts(moved - centres, probabilities, frame.classes)
        shared = np.diag(axis_scales)
        if self.refine and len(shared):
            from erasure.methods.distributions.refining import refined  # loads torch

            moved += probabilities @ shifts
            shared = refined(shared, moved, features, frame.classes, self.keep_neighbours, seed)
        return AffineMaps(
            axes, maps @ shared - np.eye(len(shared)), axes.T, shifts @ shared @ axes.T
        )


def _to_a_class(frame: PCABasis, kept_axes: Array, target: int) -> AffineMaps:
    """Return the maps that give each class the mean and the covariance of the target class."""
    rows, axes = frame.rows @ kept_axes, frame.axes @ kept_axes
    maps, means = (
        moves.class_maps(rows, frame.classes, target),
        moves.class_means(rows, frame.classes),
    )
    shifts = means[target] - np.einsum("ci,cij->cj", means, maps)
    return AffineMaps(axes, maps - np.eye(rows.shape[1]), axes.T, shifts @ axes.T)


def _check_size(frame: PCABasis) -> None:
    """Raise an InputError if one map for each class would take too much memory."""
    most = _MOST_MAP_VALUES // max(1, frame.width) ** 2
    if len(frame.shares) > most:
        raise InputError(
            "Transport stores a map for each class, so with this many dimensions it takes up to "
            f"{most:,} classes. The concept has {len(frame.shares):,}. Merge some classes, or use "
            "Quadratic or the kernel game."
        )


def _weak_probe_notes(probe: LDAProbe, classes: int) -> tuple[str, ...]:
    """Return a note if the probe is too inaccurate for Transport to work well."""
    chance = 1 / classes
    if probe.recall >= chance + _WEAK_PROBE * (1 - chance):
        return ()
    return (
        "Transport can do little here, because its probe is too weak. Transport relies on a "
        "linear probe to guess each row's class, and so which way to move the row. That probe "
        f"has a balanced accuracy of {probe.recall:.0%} on held-out rows, where chance is "
        f"{chance:.0%}. Try Quadratic or the kernel game, which need no probe.",
    )
