"""Measure how well a probe ranks the test rows, by AUC or correlation.

Unlike accuracy, a ranking is not inflated by classes of unequal size.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np

from erasure.utils.arrays import Array

# The highest lift that still counts as erased: an AUC of 0.60, or a correlation of 0.20.
MARGIN = 0.2
LEAST_ROWS = 20  # the fewest independent test rows needed, both in a class and outside it
Z95 = 1.959964
_NORMAL = NormalDist()
_PROBES = 7  # the number of probes that must all be within the margin


@dataclass(frozen=True)
class Ranking:
    """How well a probe ranks one class against the rest, or the values of a numeric concept.

    name: the class, or None for a numeric concept.
    lift: 2 AUC - 1, or the correlation. Either is 0 by chance and at most 1.
    error: the standard error of `lift`.
    units: the number of independent test rows in the class or outside it, whichever is smaller.
    """

    name: str | None
    lift: float
    error: float
    units: int

    @property
    def evidence(self) -> float:
        """The z-score: how many standard errors the lift lies above chance."""
        return self.lift / self.error

    @property
    def weight(self) -> float:
        """The effective sample size n1 n0 / n, or 1 / the variance of a difference of means."""
        return 1 / ((4 if self.name is None else 3) * self.error**2)

    def _distance(self, lift: float) -> float:
        """Return the gap between two Gaussian classes with this lift, in standard deviations."""
        lift = min(lift, 0.9999)
        if self.name is None:
            return 2 * lift / sqrt(1 - lift**2)
        return sqrt(2) * _NORMAL.inv_cdf((1 + lift) / 2)

    def lift_at(self, distance: float) -> float:
        """Return the lift for two Gaussian classes `distance` standard deviations apart."""
        if self.name is None:
            return distance / sqrt(4 + distance**2)
        return 2 * _NORMAL.cdf(distance / sqrt(2)) - 1

    def upper_bound(self, blur: float) -> float:
        """Return the highest lift that the true value may plausibly have.

        A score below chance counts as a leak too. `blur` is the number of dimensions, times the
        test rows, divided by the probe's training rows. It corrects the bound to what a probe with
        unlimited training rows could reach. Pass 0 to bound only this probe.
        """
        half_width = Z95 * self.error
        # A leak that the probe has partly learnt puts its score above chance, or significantly
        # below it. A score that is only slightly below chance is noise.
        learnt = abs(self.lift) if self.lift < -half_width else max(self.lift, 0)
        best = self.lift_at(_unblurred(self._distance(learnt + half_width), blur / self.weight))
        return min(1.0, max(best, abs(self.lift) + half_width))

    def rows_to_clear(
        self, dimensions: int, test_rows: int, classes: int, *, fitted: bool
    ) -> float:
        """Return the labelled rows needed to confirm an exact erasure four times in five.

        classes: the number of classes that must all be within the margin.
        fitted: whether the eraser is fitted on these rows, and so adds its own sampling error.
        """
        # Allow for chance in two ways. It may raise the scores of the two probes that are corrected
        # for having few training rows, and it may move any probe's score in either direction.
        z_corrected = _NORMAL.inv_cdf(1 - 0.12 / (2 * classes))
        z_any = _NORMAL.inv_cdf(1 - 0.06 / (2 * _PROBES * classes))
        rows = 4.0 * test_rows * LEAST_ROWS / max(self.units, 1)
        while True:
            weight = self.weight * rows / 4 / test_rows
            noise = dimensions / weight
            leak = noise / 2 * fitted  # an eraser's own sampling error, from twice the rows
            observed = leak / sqrt(leak + noise) + (Z95 + z_corrected) / sqrt(weight)
            half_width = (Z95 + z_any) * self.error * sqrt(self.weight / weight)
            if max(self.lift_at(_unblurred(observed, noise)), half_width) <= MARGIN:
                return rows
            rows *= 1.1


def judged(rankings: Sequence[Ranking]) -> Sequence[Ranking]:
    """Return the rankings that had rows to compare, or all of them if none had."""
    return [ranking for ranking in rankings if ranking.units] or rankings


def _unblurred(observed: float, noise: float) -> float:
    """Return the true distance between the classes, given the distance that a probe observes.

    A probe's direction is the true one plus an error whose squared length is `noise`. Of a true
    distance D, the probe therefore observes only D² / sqrt(D² + noise). This solves for D.
    """
    return sqrt((observed**2 + sqrt(observed**4 + 4 * observed**2 * noise)) / 2)


def _error(
    contributions: Array, centred: Array, fallback: Array, groups: Array, null_variance: float
) -> float:
    """Return the standard error of a lift, allowing for dependence within groups.

    The variance is the larger of two estimates. One is `null_variance`, inflated as far as the rows
    of a group agree. The other is the variance observed between the groups.

    contributions: each row's contribution to the lift.
    centred: the same contributions, centred.
    fallback: what replaces `contributions` if the probe's output is constant.
    """
    contributions = contributions if contributions.any() else fallback
    design_effect = (
        np.square(np.bincount(groups, contributions)).sum() / np.square(contributions).sum()
    )
    observed_variance = np.square(np.bincount(groups, centred)).sum()
    return sqrt(max(null_variance * max(design_effect, 1), observed_variance))


def _mid_ranks(values: Array, among: Array) -> Array:
    """Return, for each value, the share of `among` below it minus the share above it."""
    among = np.sort(among)
    places = np.searchsorted(among, values, "left") + np.searchsorted(among, values, "right")
    return places / len(among) - 1


def class_ranking(
    name: str, inside: Array, scores: Array, groups: Array, strata: Sequence[Array] = ()
) -> Ranking:
    """Measure how well `scores` rank the rows marked `inside` above the other rows.

    The standard error comes from DeLong's placements, summed by group as Obuchowski does. If
    `strata` lists the rows of each stratum, only rows of the same stratum are compared, and the
    strata are weighted as in van Elteren's test.
    """
    placements, share, is_rarer = *np.zeros((2, len(scores))), np.zeros(len(scores), bool)
    weights = []
    for rows in strata or [np.arange(len(scores))]:
        members, others = rows[inside[rows]], rows[~inside[rows]]
        if len(members) and len(others):
            placements[members] = _mid_ranks(scores[members], scores[others])
            placements[others] = -_mid_ranks(scores[others], scores[members])
            weight = len(members) * len(others) / (len(rows) + 1)
            weights.append(weight)
            share[members], share[others] = weight / len(members), weight / len(others)
            is_rarer[min(members, others, key=lambda side: len(np.unique(groups[side])))] = True
    if not weights:
        return Ranking(name, 0.0, 1.0, 0)
    share /= sum(weights)
    lift, null_variance = float(placements[inside] @ share[inside]), 1 / (3 * sum(weights))
    fallback = np.where(inside, share, -share)
    error = _error(placements * share, (placements - lift) * share, fallback, groups, null_variance)
    return Ranking(name, lift, error, len(np.unique(groups[is_rarer])))


def quantity_ranking(
    truth: Array, guesses: Array, groups: Array, residualize: Callable[[Array], Array] = np.asarray
) -> Ranking:
    """Return Pearson's or Spearman's correlation, whichever is more surely different from zero.

    A few huge values can dominate Pearson's, while Spearman's can miss that those few values are
    predicted. `residualize` removes what is already known from the task.
    """
    guesses = residualize(guesses)
    guesses = guesses if guesses.std() > 1e-4 * truth.std() else np.zeros(len(truth))
    ranks = residualize(_mid_ranks(truth, truth)), _mid_ranks(guesses, guesses)
    both = _correlation(residualize(truth), guesses, groups), _correlation(*ranks, groups)
    return max(both, key=lambda ranking: abs(ranking.lift) - 3 * ranking.error)


def _correlation(truth: Array, predictions: Array, groups: Array) -> Ranking:
    """Return Pearson's correlation, with a standard error that allows for the groups."""
    truth = (truth - truth.mean()) / (truth.std() or 1)
    predictions = (predictions - predictions.mean()) / (predictions.std() or 1)
    contributions = truth * predictions / len(truth)
    lift = float(contributions.sum())
    centred = contributions - lift * (truth**2 + predictions**2) / (2 * len(truth))
    error = _error(contributions, centred, truth, groups, 1 / len(truth))
    return Ranking(None, lift, error, len(np.unique(groups)))
