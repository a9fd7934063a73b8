"""Move images to a class: fill the part in which the classes differ from that class."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import ndimage
from sklearn.utils.validation import check_is_fitted

from erasure.dataset.concept import Concept, read_concepts
from erasure.dataset.pictures import Canvas
from erasure.eraser.alignment import Aligner, is_plausible, warped
from erasure.eraser.repainting import (
    BLENDED,
    Repainting,
    blurred,
    detail,
    fingerprint,
    match_quality,
    pattern,
    shifted,
)
from erasure.errors import InputError, RankError, quoted
from erasure.methods.base import Method
from erasure.methods.problem import Problem, Step, last_step
from erasure.utils.arrays import Array, as_vectors, sampled_rows

_MOST_OF_A_CLASS, _LEAST_OF_A_CLASS = 600, 2 * BLENDED
_HELD = 0.65  # of the classes' difference, inside the mask
_PLAIN = 0.2  # a squared difference of means, over the summed variances
_LENDING, _LEAST_DONORS = 0.3, 20  # the clearest examples of the target class
_LEAST_SHARED = 0.03  # of the pictures' fine detail, for them to count as aligned
_LEAST_PEAK = 6.5  # squared standard errors; shuffled labels reach about 5
_LARGEST_PART = 0.4
_MISSED = 0.01  # of the other classes' pictures, which pass for the target and are left alone
_RIDGE = 5.0
_ALIGNING_IMAGES, _WORTH_ALIGNING = 200, 1.25  # the second is a ratio of shared detail
_NARROWING = 3
_LEAST_PART = 0.25  # of the largest part's difference, for another part to be repainted too
_LEAST_MATCH = 0.4  # of the typical image's match with its donors


def _shared_detail(planes: Array) -> float:
    """Return the mean correlation between two images' fine detail."""
    units = pattern(detail(planes, 30), np.ones(planes.shape[-2:], np.float32))
    return float((np.square(units.sum(axis=0)).sum() / len(units) - 1) / (len(units) - 1))


def _aligned(aligner: Aligner, planes: Array) -> tuple[Array, Array]:
    """Return the images in the set's frame, and which of them could be lined up."""
    poses = aligner.poses(planes)
    return np.array([*map(warped, planes, poses)]), is_plausible(poses)


def _aligner_if_needed(planes: Array) -> Aligner | None:
    """Return None for a set that is aligned already, which resampling would only blur."""
    sample = planes[sampled_rows(len(planes), _ALIGNING_IMAGES)]
    aligner, few = Aligner.of(sample), sample[:: -(-len(sample) // 60)].mean(axis=1, keepdims=True)
    shared = _shared_detail(_aligned(aligner, few)[0])
    return aligner if shared > _WORTH_ALIGNING * _shared_detail(few) else None


def _check_aligned(planes: Array) -> None:
    shared = _shared_detail(planes)
    if shared < _LEAST_SHARED:
        raise InputError(
            "These images cannot be lined up, and repainting would smear them. They have "
            f"{max(shared, 0):.1%} of their detail in common, and need {_LEAST_SHARED:.0%}. "
            "Crop them so that the same things, such as the eyes, lie in about the same place."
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


def _main_parts(region: Array, difference: Array) -> Array:
    """Drop the separate patches of a region that hold little of the difference."""
    parts, count = ndimage.label(region)
    sums = ndimage.sum_labels(difference, parts, np.arange(1, count + 1))
    return np.isin(parts, 1 + np.flatnonzero(sums >= _LEAST_PART * sums.max(initial=0)))


def _where(
    planes: Array, fine: Array, is_other: Array, name: str, is_loose: bool
) -> tuple[Array, Array]:
    """The mask, and the weights for matching: near it, and in it where the classes differ less."""
    means, deviations, sureness = _gap(fine, is_other)
    score = blurred(means + deviations, 28)
    excess = np.maximum(score - np.quantile(score, 0.25), 0)
    falling = np.sort(excess.ravel())[::-1]
    core = excess >= falling[np.searchsorted(np.cumsum(falling), _HELD * falling.sum())]
    shading = blurred(_gap(planes, is_other)[0], 50)  # for a hat, which has little detail
    core = _main_parts(core, excess) | _main_parts(shading > _PLAIN, shading)
    if blurred(sureness, 28).max() < _LEAST_PEAK or core.mean() > _LARGEST_PART:
        raise InputError(
            f"The classes of {quoted(name)} differ in no one part of the pictures, so there is "
            "nothing to repaint. Choose an attribute that has a place, such as a smile, add more "
            "pictures, or erase it."
        )
    outside = ndimage.distance_transform_edt(~ndimage.binary_fill_holes(core))
    outside *= 25 / np.sqrt(core.size)
    distances = outside
    if is_loose:
        # A loose crop blurs the part, whose margin would then reach the nose. So the margin is
        # narrower wherever the part lies on both sides.
        from_left, from_right = (np.maximum.accumulate(c, 1) for c in (core, core[:, ::-1]))
        narrowed = ndimage.distance_transform_edt(outside > 0, sampling=(1, _NARROWING))
        distances = np.where(
            from_left & from_right[:, ::-1], narrowed * 25 / np.sqrt(core.size), outside
        )
    mask = np.clip(1.25 - distances, 0, 1)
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
    """Find where the classes of some images differ, and fill that part of each image from the
    best-matching images of the target class. Loosely cropped images are lined up first.

    An image stays as it is if no donor matches it well, or if it is in the target class already.
    Its label decides that if it has one, and otherwise a linear probe does.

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

    @property
    def _names_a_class(self) -> bool:
        return True

    def fit(self, X: Any, y: Any = None, *, concept: Any = None, groups: Any = None) -> Self:  # type: ignore[override]
        """`X` has a picture's pixels in each row, and `y` its class, which `concept` overrules. No
        picture borrows from itself, or from another that has its label in `groups`."""
        return self._keep(X, last_step(self.steps(X, y, concept=concept, groups=groups)))

    def transform(self, X: Any, y: Any = None) -> Any:
        """Repaint the rows of `X`. Give their labels as `y`, so that every image of the target
        class stays as it is."""
        if y is None:
            return super().transform(X)
        check_is_fitted(self, "eraser_")
        assert isinstance(self.eraser_, Repainting)
        vectors = as_vectors(X)
        (labels,) = read_concepts(y, len(vectors), "classes", batch=True)
        known = _in_target(self.eraser_.canvas, vectors, labels, str(self.eraser_.target))
        return replace(self.eraser_, is_in_target=known)(vectors)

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
        used = np.r_[own, other]
        is_other, planes = np.arange(len(used)) >= len(own), canvas.planes(problem.source[used])
        aligner = _aligner_if_needed(planes)
        if aligner:
            planes, is_lined_up = _aligned(aligner, planes)
            if min(is_lined_up[is_other].mean(), is_lined_up[~is_other].mean()) > 0.5:
                used, is_other, planes = (part[is_lined_up] for part in (used, is_other, planes))
        _check_aligned(planes)
        fine = detail(planes, 16)
        mask, ring = _where(planes, fine, is_other, concept.name, aligner is not None)
        probe, scores, middle = _probe(pattern(fine, mask), is_other)
        clearest = np.argsort(scores[~is_other])[: max(_LEAST_DONORS, int(_LENDING * len(own)))]
        donors, lending = planes[clearest], used[clearest]
        surroundings = pattern(detail(planes, 8), ring)
        likenesses = surroundings[is_other] @ surroundings[clearest].T

        # An audit gives the labels of the held-out images too, since it saves those as well.
        name, labels = concept.classes[target], problem.given.get("all_labels")
        images, labels = (problem.source, labels) if labels else (problem.source[rows], concept)
        eraser = Repainting(
            canvas,
            mask,
            ring,
            donors,
            *_lined_up(donors, mask),
            _kin(problem, canvas, lending),
            probe,
            min(middle, float(np.quantile(scores[is_other], _MISSED))),
            {**problem.metadata, "settings": {"target": name}},
            aligner,
            _LEAST_MATCH * float(np.median([*map(match_quality, likenesses)])),
            _in_target(canvas, images, labels, name),
        )
        notes = [f"It repaints {mask.mean():.0%} of an image, from {len(donors)} of the fit rows."]
        if aligner:
            notes.append("The images are loosely cropped, so each is lined up with the set first.")
        gap_left = problem.sample.gap_left(eraser)
        yield Step(1, np.nan, gap_left, eraser, stop_reason="closed_form", notes=tuple(notes))


def _in_target(canvas: Canvas, images: Array, labels: Concept, target: str) -> dict[int, bool]:
    """Say of each labelled image, by its fingerprint, whether it is in the target class."""
    return {
        fingerprint(canvas, images[row]): labels.classes[labels.values[row]] == target
        for row in np.flatnonzero(labels.labelled)
    }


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
