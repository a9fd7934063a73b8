"""Move images to a class, by repainting the region in which the classes differ.

The new pixels are borrowed from "donors", which are clear examples of the target class.
"""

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

# The most images that are sampled, and the fewest that are needed, in and outside the target class.
_MOST_OF_A_CLASS, _LEAST_OF_A_CLASS = 600, 2 * BLENDED
# The share of the difference between the classes that the mask covers.
_HELD = 0.65
# A pixel also joins the mask if its squared difference of class means, divided by the summed
# variances, exceeds this.
_PLAIN = 0.2
# The share of the target class that serves as donors (its clearest examples), and the minimum.
_LENDING, _LEAST_DONORS = 0.3, 20
# The share of fine detail that the images must have in common to count as aligned.
_LEAST_SHARED = 0.03
# The classes must differ somewhere by this many squared standard errors. Shuffled labels reach 5.
_LEAST_PEAK = 6.5
# The largest share of an image in which the classes may differ.
_LARGEST_PART = 0.4
# The share of the other classes' images that the probe may mistake for the target and leave alone.
_MISSED = 0.01
_RIDGE = 5.0
# The number of images that the aligner learns from, and the factor by which it must raise their
# shared detail to be used.
_ALIGNING_IMAGES, _WORTH_ALIGNING = 200, 1.25
_NARROWING = 3
# A separate patch is repainted too if it holds this share of the main patch's difference.
_LEAST_PART = 0.25
# An image is repainted only if it matches its donors this well, relative to a typical image.
_LEAST_MATCH = 0.4


def _shared_detail(planes: Array) -> float:
    """Return the mean correlation between two images' fine detail."""
    units = pattern(detail(planes, 30), np.ones(planes.shape[-2:], np.float32))
    return float((np.square(units.sum(axis=0)).sum() / len(units) - 1) / (len(units) - 1))


def _aligned(aligner: Aligner, planes: Array) -> tuple[Array, Array]:
    """Return the aligned images, and a mask of those that could be aligned plausibly."""
    poses = aligner.poses(planes)
    return np.array([*map(warped, planes, poses)]), is_plausible(poses)


def _aligner_if_needed(planes: Array) -> Aligner | None:
    """Return an aligner, or None if the images are aligned already and it would only blur them."""
    sample = planes[sampled_rows(len(planes), _ALIGNING_IMAGES)]
    aligner, few = Aligner.of(sample), sample[:: -(-len(sample) // 60)].mean(axis=1, keepdims=True)
    shared = _shared_detail(_aligned(aligner, few)[0])
    return aligner if shared > _WORTH_ALIGNING * _shared_detail(few) else None


def _check_aligned(planes: Array) -> None:
    """Raise an InputError if the images share too little detail to be repainted."""
    shared = _shared_detail(planes)
    if shared < _LEAST_SHARED:
        raise InputError(
            "These images cannot be lined up, and repainting would smear them. They have "
            f"{max(shared, 0):.1%} of their detail in common, and Repaint needs "
            f"{_LEAST_SHARED:.0%}. Crop them so that the same things, such as the eyes, lie in "
            "about the same place."
        )


def _class_differences(planes: Array, is_other: Array) -> tuple[Array, Array, Array]:
    """Return three maps of how much the target class and the other images differ in each pixel.

    The first is the squared difference of their means, divided by the variance. The second is the
    same for their standard deviations. The third is the squared difference of their means in
    squared standard errors.
    """
    target, other = planes[~is_other], planes[is_other]
    noise = target.var(0) + other.var(0) + 0.1 * planes.var(0).mean() + 1e-12
    means, deviations = target.mean(0) - other.mean(0), target.std(0) - other.std(0)
    error = (
        target.var(0) / len(target) + other.var(0) / len(other) + noise.mean() / 10 / len(planes)
    )
    maps = means**2 / noise, deviations**2 / noise, means**2 / error
    return maps[0].mean(axis=0), maps[1].mean(axis=0), maps[2].mean(axis=0)


def _main_parts(region: Array, difference: Array) -> Array:
    """Drop the separate patches of a region that hold little of the difference."""
    parts, count = ndimage.label(region)
    sums = ndimage.sum_labels(difference, parts, np.arange(1, count + 1))
    return np.isin(parts, 1 + np.flatnonzero(sums >= _LEAST_PART * sums.max(initial=0)))


def _repainting_mask(
    planes: Array, fine: Array, is_other: Array, name: str, is_loose: bool
) -> tuple[Array, Array]:
    """Return the mask of the region to repaint, and the pixel weights for matching donors.

    The weights are high around the mask, and inside it where the classes differ little. Raise an
    InputError if the classes do not differ in one limited region.
    """
    means, deviations, significance = _class_differences(fine, is_other)
    score = blurred(means + deviations, 28)
    excess = np.maximum(score - np.quantile(score, 0.25), 0)
    descending = np.sort(excess.ravel())[::-1]
    core = excess >= descending[np.searchsorted(np.cumsum(descending), _HELD * descending.sum())]
    shading = blurred(
        _class_differences(planes, is_other)[0], 50
    )  # for a hat, which has little detail
    core = _main_parts(core, excess) | _main_parts(shading > _PLAIN, shading)
    if blurred(significance, 28).max() < _LEAST_PEAK or core.mean() > _LARGEST_PART:
        raise InputError(
            f"The classes of {quoted(name)} do not differ in one particular part of the images, "
            "so there is nothing to repaint. Choose an attribute that has a fixed place, such as "
            "a smile, or add more images. You can also erase the attribute instead of moving the "
            "images."
        )
    outside = ndimage.distance_transform_edt(~ndimage.binary_fill_holes(core))
    outside *= 25 / np.sqrt(core.size)
    distances = outside
    if is_loose:
        # Loose crops blur the region, so the margin around a mouth would reach the nose. The
        # margin is therefore narrowed wherever the region lies both to the left and to the right.
        from_left, from_right = (np.maximum.accumulate(c, 1) for c in (core, core[:, ::-1]))
        narrowed = ndimage.distance_transform_edt(outside > 0, sampling=(1, _NARROWING))
        distances = np.where(
            from_left & from_right[:, ::-1], narrowed * 25 / np.sqrt(core.size), outside
        )
    mask = np.clip(1.25 - distances, 0, 1)
    reveals_class = mask * np.minimum(1, excess / np.median(excess[core]))
    ring = (1 - reveals_class) * np.exp(-np.square(outside / 3) / 2)
    return mask.astype(np.float32), ring.astype(np.float32)


def _fit_probe(patterns: Array, is_other: Array) -> tuple[Array, Array, float]:
    """Fit a ridge regression that separates the target class from the other images.

    Return its weights, each row's leave-one-out score, and the midpoint between the two sides' mean
    scores.
    """
    centre, share = patterns.mean(axis=0), is_other.mean()
    rows, targets = patterns - centre, is_other - share
    inverse = np.linalg.inv(rows @ rows.T + _RIDGE * np.eye(len(rows)))
    weights = (inverse @ targets) @ rows
    left_out = targets - inverse @ targets / inverse.diagonal() + centre @ weights
    return weights, left_out, (left_out[is_other].mean() + left_out[~is_other].mean()) / 2


def _align_donors(donors: Array, mask: Array) -> tuple[Array, Array]:
    """Return the shift that best aligns each donor with the others, and their similarity matrix."""
    fine, reach = detail(donors, 25).mean(axis=1), max(1, round(np.sqrt(mask.size) / 25))
    candidate_shifts = np.indices((2 * reach + 1,) * 2).reshape(2, -1).T - reach
    moved = fine
    for _ in range(2):
        templates = np.array(
            [shifted(moved.mean(axis=0) * mask, -by).ravel() for by in candidate_shifts]
        )
        shifts = candidate_shifts[(fine.reshape(len(fine), -1) @ templates.T).argmax(axis=1)]
        moved = np.array([*map(shifted, fine, shifts)])
    patterns = pattern(moved, mask)
    return shifts, patterns @ patterns.T


@dataclass(eq=False, repr=False, kw_only=True)
class Repaint(Method):
    """Move images to a class, by repainting the region in which the classes differ.

    The region is filled from the best-matching images of the target class, which are called donors.
    Loosely cropped images are aligned first.

    An image stays unchanged if no donor matches it well, or if it is already in the target class.
    Its label decides the latter if it has one, and otherwise a linear probe does.

    `eraser_` contains the donor images, and so cannot be saved.

    target: the class to move every image to. None takes the first class.
    shape: (height, width) or (height, width, 3). The pixels must run from 0 to 1. `audit` finds the
        shape by itself.
    rank: must be None, because no direction is removed.
    kind: how to read the labels, as "auto" or "classes".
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
        """Find the region to repaint and the donor images, and return the method.

        Each row of `X` holds the pixels of one image, and `y` holds the images' classes. If
        `concept` is given, it is used in place of `y`. An image never borrows pixels from itself,
        or from an image with the same label in `groups`.
        """
        return self._keep(X, last_step(self.steps(X, y, concept=concept, groups=groups)))

    def transform(self, X: Any, y: Any = None) -> Any:
        """Repaint the rows of `X`.

        Pass their labels as `y` to make sure that every image of the target class stays unchanged.
        """
        if y is None:
            return super().transform(X)
        check_is_fitted(self, "eraser_")
        assert isinstance(self.eraser_, Repainting)
        vectors = as_vectors(X)
        (labels,) = read_concepts(y, len(vectors), "classes", batch=True)
        known = _in_target(self.eraser_.canvas, vectors, labels, str(self.eraser_.target))
        return replace(self.eraser_, is_in_target=known)(vectors)

    def _canvas(self, problem: Problem) -> Canvas:
        """Return the images' layout, from `shape` or from the audit, after checking it."""
        canvas = Canvas(tuple(self.shape)) if self.shape else problem.given.get("canvas")
        if canvas is None or np.prod(canvas.shape) != problem.source.shape[1]:
            raise InputError(
                "Repaint needs images as pixels, and their shape. Read the images as pixels "
                "instead of encoding them with a model, or use Transport to move other vectors "
                "to a class."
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
                "Repaint moves images to a class of one concept. Choose a single concept, which "
                "has classes and is not a continuous quantity."
            )
        target = concept.code_of(self.target)
        rows = problem.chosen[problem.labelled]
        target_rows, other_rows = (
            rows[(concept.values == target) == side] for side in (True, False)
        )
        if min(len(target_rows), len(other_rows)) < _LEAST_OF_A_CLASS:
            raise InputError(
                f"Repaint needs {_LEAST_OF_A_CLASS} training images in the target class, and as "
                f"many outside it. It has {len(target_rows):,} in the class and "
                f"{len(other_rows):,} outside it. Add more images."
            )
        target_rows, other_rows = (
            part[sampled_rows(len(part), _MOST_OF_A_CLASS)] for part in (target_rows, other_rows)
        )
        used = np.r_[target_rows, other_rows]
        is_other, planes = (
            np.arange(len(used)) >= len(target_rows),
            canvas.planes(problem.source[used]),
        )
        aligner = _aligner_if_needed(planes)
        if aligner:
            planes, is_lined_up = _aligned(aligner, planes)
            if min(is_lined_up[is_other].mean(), is_lined_up[~is_other].mean()) > 0.5:
                used, is_other, planes = (part[is_lined_up] for part in (used, is_other, planes))
        _check_aligned(planes)
        fine = detail(planes, 16)
        mask, ring = _repainting_mask(planes, fine, is_other, concept.name, aligner is not None)
        probe, scores, middle = _fit_probe(pattern(fine, mask), is_other)
        clearest = np.argsort(scores[~is_other])[
            : max(_LEAST_DONORS, int(_LENDING * len(target_rows)))
        ]
        donors, donor_rows = planes[clearest], used[clearest]
        surroundings = pattern(detail(planes, 8), ring)
        similarities = surroundings[is_other] @ surroundings[clearest].T

        # An audit gives the labels of the held-out images too, since it saves those as well.
        name, labels = concept.classes[target], problem.given.get("all_labels")
        images, labels = (problem.source, labels) if labels else (problem.source[rows], concept)
        eraser = Repainting(
            canvas,
            mask,
            ring,
            donors,
            *_align_donors(donors, mask),
            _donors_in_same_group(problem, canvas, donor_rows),
            probe,
            min(middle, float(np.quantile(scores[is_other], _MISSED))),
            {**problem.metadata, "settings": {"target": name}},
            aligner,
            _LEAST_MATCH * float(np.median([*map(match_quality, similarities)])),
            _in_target(canvas, images, labels, name),
        )
        notes = [
            f"Repaint replaces {mask.mean():.0%} of each image, with pixels that it borrows from "
            f"{len(donors)} training images of the target class."
        ]
        if aligner:
            notes.append("The images are loosely cropped, so each is lined up with the set first.")
        gap_left = problem.sample.gap_left(eraser)
        yield Step(1, np.nan, gap_left, eraser, stop_reason="closed_form", notes=tuple(notes))


def _in_target(canvas: Canvas, images: Array, labels: Concept, target: str) -> dict[int, bool]:
    """Map each labelled image's fingerprint to whether the image is in the target class."""
    return {
        fingerprint(canvas, images[row]): labels.classes[labels.values[row]] == target
        for row in np.flatnonzero(labels.labelled)
    }


def _donors_in_same_group(problem: Problem, canvas: Canvas, donor_rows: Array) -> dict[int, Array]:
    """Map an image's fingerprint to the donors in its group, from which it must not borrow."""
    groups, count = problem.given.get("groups"), len(problem.source)
    groups = np.arange(count) if groups is None else np.asarray(groups)
    if groups.shape != (count,):
        raise InputError(
            f"There are {count:,} images, but groups does not have that many labels. Give one "
            "label for each image."
        )
    if len(set(groups[donor_rows].tolist())) < 2:
        raise InputError(
            "The clearest images of the target class are all in one group. An image may not "
            "borrow from its own group, so that group could not be repainted. Add images from "
            "other groups."
        )
    return {
        fingerprint(canvas, problem.source[row]): np.flatnonzero(groups[donor_rows] == groups[row])
        for row in np.flatnonzero(np.isin(groups, groups[donor_rows]))
    }
