"""Move aligned pictures to a class: fill the part in which the classes differ from that class."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import ndimage

from erasure.dataset.pictures import Canvas
from erasure.eraser.repainting import (
    BLENDED,
    Repainting,
    blurred,
    detail,
    fingerprint,
    pattern,
    shifted,
)
from erasure.errors import InputError, RankError, quoted
from erasure.methods.base import Method
from erasure.methods.problem import Problem, Step, last_step
from erasure.utils.arrays import Array, sampled_rows

_MOST_OF_A_CLASS, _LEAST_OF_A_CLASS = 600, 2 * BLENDED
_HELD = 0.65  # of the classes' difference, inside the mask
_PLAIN = 0.2  # a squared difference of means, over the summed variances
_LENDING, _LEAST_DONORS = 0.3, 20  # the clearest examples of the target class
_LEAST_SHARED = 0.03  # of the pictures' fine detail, for them to count as aligned
_LEAST_PEAK = 6.5  # squared standard errors; shuffled labels reach about 5
_LARGEST_PART = 0.4
_MISSED = 0.01  # of the other classes' pictures, which pass for the target and are left alone
_RIDGE = 5.0


def _check_aligned(planes: Array) -> None:
    units = pattern(detail(planes, 30), np.ones(planes.shape[-2:], np.float32))
    shared = (np.square(units.sum(axis=0)).sum() / len(units) - 1) / (len(units) - 1)
    if shared < _LEAST_SHARED:
        raise InputError(
            "These pictures are not aligned, and repainting would smear them. They have "
            f"{max(shared, 0):.1%} of their detail in common, and need {_LEAST_SHARED:.0%}. "
            "Crop them so that the same things, such as the eyes, lie on the same pixels."
        )


def _gap(planes: Array, is_other: Array) -> tuple[Array, Array, Array]:
    """Each pixel's squared gap in the means and in the deviations, over its variance; and the first
    again in squared standard errors."""
    own, other = planes[~is_other], planes[is_other]
    noise = own.var(0) + other.var(0) + 0.1 * planes.var(0).mean() + 1e-12
    means, deviations = own.mean(0) - other.mean(0), own.std(0) - other.std(0)
    error = own.var(0) / len(own) + other.var(0) / len(other) + noise.mean() / 10 / len(planes)
    found = means**2 / noise, deviations**2 / noise, means**2 / error
    return found[0].mean(axis=0), found[1].mean(axis=0), found[2].mean(axis=0)


def _where(planes: Array, fine: Array, is_other: Array, name: str) -> tuple[Array, Array]:
    """The mask, and the weights for matching: near it, and in it where the classes differ less."""
    means, deviations, sureness = _gap(fine, is_other)
    score = blurred(means + deviations, 28)
    excess = np.maximum(score - np.quantile(score, 0.25), 0)
    falling = np.sort(excess.ravel())[::-1]
    core = excess >= falling[np.searchsorted(np.cumsum(falling), _HELD * falling.sum())]
    core |= blurred(_gap(planes, is_other)[0], 50) > _PLAIN  # a hat has little detail
    if blurred(sureness, 28).max() < _LEAST_PEAK or core.mean() > _LARGEST_PART:
        raise InputError(
            f"The classes of {quoted(name)} differ in no one part of the pictures, so there is "
            "nothing to repaint. Choose an attribute that has a place, such as a smile, add more "
            "pictures, or erase it."
        )
    outside = ndimage.distance_transform_edt(~ndimage.binary_fill_holes(core))
    outside *= 25 / np.sqrt(core.size)
    mask = np.clip(1.25 - outside, 0, 1)
    telling = mask * np.minimum(1, excess / np.median(excess[core]))
    ring = (1 - telling) * np.exp(-np.square(outside / 3) / 2)
    return mask.astype(np.float32), ring.astype(np.float32)


def _probe(patterns: Array, is_other: Array) -> tuple[Array, Array, float]:
    """A ridge regression's weights, each row's score when it is left out, and the middle score."""
    centre, share = patterns.mean(axis=0), is_other.mean()
    rows, targets = patterns - centre, is_other - share
    inverse = np.linalg.inv(rows @ rows.T + _RIDGE * np.eye(len(rows)))
    weights = (inverse @ targets) @ rows
    left_out = targets - inverse @ targets / inverse.diagonal() + centre @ weights
    return weights, left_out, (left_out[is_other].mean() + left_out[~is_other].mean()) / 2


def _lined_up(donors: Array, mask: Array) -> tuple[Array, Array]:
    """The shift that brings each donor's detail nearest to the others', and how well they agree."""
    fine, reach = detail(donors, 25).mean(axis=1), max(1, round(np.sqrt(mask.size) / 25))
    tried = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    moved = fine
    for _ in range(2):
        wanted = np.array([shifted(moved.mean(axis=0) * mask, -by).ravel() for by in tried])
        shifts = tried[(fine.reshape(len(fine), -1) @ wanted.T).argmax(axis=1)]
        moved = np.array([*map(shifted, fine, shifts)])
    return shifts, (patterns := pattern(moved, mask)) @ patterns.T


@dataclass(eq=False, repr=False, kw_only=True)
class Repaint(Method):
    """Find where the classes of aligned pictures differ, and fill that part of each picture from
    the best-matching pictures of the target class. One that is plainly in that class stays.

    `eraser_` holds those pictures, and so cannot be saved.

    target: the class to move every picture to. None takes the first.
    shape: (height, width) or (height, width, 3), for pixels from 0 to 1. `audit` finds it itself.
    rank: must be None, as no direction is removed.
    kind: "auto" or "classes".
    keep_mean, task_kind: have no effect.

    >>> data = erasure.load("demo:faces")
    >>> method = Repaint(target="no", shape=(64, 64, 3)).fit(data.vectors, data.columns["hat"])
    >>> method.transform(data.vectors[:4]).shape
    (4, 12288)
    """

    _name = "repaint"

    target: Any = None
    shape: tuple[int, ...] | None = None

    def fit(self, X: Any, y: Any = None, *, concept: Any = None, groups: Any = None) -> Self:  # type: ignore[override]
        """`X` has a picture's pixels in each row, and `y` its class, which `concept` overrules. No
        picture borrows from itself, or from another that has its label in `groups`."""
        return self._keep(X, last_step(self.steps(X, y, concept=concept, groups=groups)))

    def _canvas(self, problem: Problem) -> Canvas:
        canvas = Canvas(tuple(self.shape)) if self.shape else problem.given.get("canvas")
        if canvas is None or np.prod(canvas.shape) != problem.source.shape[1]:
            raise InputError(
                "Repaint needs pictures as pixels, and their shape. Read images without a model, "
                "or use Transport to move other vectors to a class."
            )
        if self.shape and not -1 <= problem.source.min() <= problem.source.max() <= 2:
            raise InputError("Repaint takes pixels from 0 to 1. Divide them by the value of white.")
        return canvas

    def _solve(self, problem: Problem) -> Iterator[Step]:
        if problem.rank is not None:
            raise RankError("Repaint removes no directions. Leave the rank out.")
        canvas, (concept, *others) = self._canvas(problem), problem.concepts
        if others or concept.continuous:
            raise InputError(
                "Repaint moves pictures to a class of one concept. Choose one with classes."
            )
        target = concept.code_of(self.target)
        rows = problem.chosen[problem.labelled]
        own, other = (rows[(concept.values == target) == side] for side in (True, False))
        if min(len(own), len(other)) < _LEAST_OF_A_CLASS:
            raise InputError(
                f"Repaint needs {_LEAST_OF_A_CLASS} pictures to fit on in the target class, and as "
                f"many outside it, but has {len(own):,} and {len(other):,}. Add more."
            )
        own, other = (part[sampled_rows(len(part), _MOST_OF_A_CLASS)] for part in (own, other))
        is_other = np.arange(len(own) + len(other)) >= len(own)
        fine = detail(planes := canvas.planes(problem.source[np.r_[own, other]]), 16)
        _check_aligned(planes)
        mask, ring = _where(planes, fine, is_other, concept.name)
        probe, scores, middle = _probe(pattern(fine, mask), is_other)
        lending = own[np.argsort(scores[~is_other])[: max(_LEAST_DONORS, int(_LENDING * len(own)))]]
        donors = canvas.planes(problem.source[lending])
        settings = {"target": concept.classes[target]}
        eraser = Repainting(
            canvas,
            mask,
            ring,
            donors,
            *_lined_up(donors, mask),
            _kin(problem, canvas, lending),
            probe,
            min(middle, float(np.quantile(scores[is_other], _MISSED))),
            {**problem.metadata, "settings": settings},
        )
        note = f"It repaints {mask.mean():.0%} of a picture, from {len(donors)} of the fit rows."
        gap_left = problem.sample.gap_left(eraser)
        yield Step(1, np.nan, gap_left, eraser, stop_reason="closed_form", notes=(note,))


def _kin(problem: Problem, canvas: Canvas, lending: Array) -> dict[int, Array]:
    """For every picture that is in a donor's group, the donors in that group."""
    groups, count = problem.given.get("groups"), len(problem.source)
    groups = np.arange(count) if groups is None else np.asarray(groups)
    if groups.shape != (count,):
        raise InputError(f"There are {count:,} pictures. Give as many labels in groups.")
    if len(set(groups[lending].tolist())) < 2:
        raise InputError(
            "The clearest pictures of the target class are all in one group, which may not borrow "
            "from itself. Add pictures from other groups."
        )
    return {
        fingerprint(canvas, problem.source[row]): np.flatnonzero(groups[lending] == groups[row])
        for row in np.flatnonzero(np.isin(groups, groups[lending]))
    }
