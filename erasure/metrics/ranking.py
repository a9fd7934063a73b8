"""How well a probe orders the test rows: the one score that unequal classes cannot fool."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from math import sqrt
from statistics import NormalDist

import numpy as np

from erasure.utils.arrays import Array

# The most lift that counts as gone: an AUC of 0.60, or a correlation of 0.20.
MARGIN = 0.2
LEAST_ROWS = 20  # independent test rows, in a class and outside it
Z95 = 1.959964
_NORMAL = NormalDist()
_PROBES = 7  # that must all be clear


@dataclass(frozen=True)
class Ranking:
    """For one class against the rest, or for a quantity, which has no `name`.

    `lift` is 2 AUC - 1, or the correlation; either is 0 by chance and at most 1. `error` is its
    standard error. `units` counts the independent test rows on the smaller side.
    """

    name: str | None
    lift: float
    error: float
    units: int

    @property
    def evidence(self) -> float:
        return self.lift / self.error

    @property
    def weight(self) -> float:
        """The test rows' worth, as n1 n0 / n: one over the variance of a difference of means."""
        return 1 / ((4 if self.name is None else 3) * self.error**2)

    def _distance(self, lift: float) -> float:
        """Between two Gaussian classes that give this lift, in standard deviations."""
        lift = min(lift, 0.9999)
        if self.name is None:
            return 2 * lift / sqrt(1 - lift**2)
        return sqrt(2) * _NORMAL.inv_cdf((1 + lift) / 2)

    def lift_at(self, distance: float) -> float:
        if self.name is None:
            return distance / sqrt(4 + distance**2)
        return 2 * _NORMAL.cdf(distance / sqrt(2)) - 1

    def upper_bound(self, blur: float) -> float:
        """The most lift that may really be there. A score below chance is a leak too.

        `blur` is the dimensions times the test rows over the training rows, or 0 to speak only of
        this probe.
        """
        reach = Z95 * self.error
        # A leak that the probe half learnt shows above chance, or else significantly below it.
        learnt = abs(self.lift) if self.lift < -reach else max(self.lift, 0)
        best = self.lift_at(_unblurred(self._distance(learnt + reach), blur / self.weight))
        return min(1.0, max(best, abs(self.lift) + reach))

    def rows_to_clear(
        self, dimensions: int, test_rows: int, classes: int, *, fitted: bool
    ) -> float:
        """The labelled rows with which an exact erasure would be cleared four times in five,
        if so many `classes` must be clear at once."""
        # Chance may lift the two probes that are corrected for blur, or move any one either way.
        luck = _NORMAL.inv_cdf(1 - 0.12 / (2 * classes))
        any_luck = _NORMAL.inv_cdf(1 - 0.06 / (2 * _PROBES * classes))
        rows = 4.0 * test_rows * LEAST_ROWS / max(self.units, 1)
        while True:
            weight = self.weight * rows / 4 / test_rows
            noise = dimensions / weight
            leak = noise / 2 * fitted  # an eraser's own sampling error, from twice the rows
            seen = leak / sqrt(leak + noise) + (Z95 + luck) / sqrt(weight)
            reach = (Z95 + any_luck) * self.error * sqrt(self.weight / weight)
            if max(self.lift_at(_unblurred(seen, noise)), reach) <= MARGIN:
                return rows
            rows *= 1.1


def judged(rankings: Sequence[Ranking]) -> Sequence[Ranking]:
    """Those that had rows to compare, if any had."""
    return [ranking for ranking in rankings if ranking.units] or rankings


def _unblurred(seen: float, noise: float) -> float:
    """A probe's direction is the true one plus squared `noise`, so of a distance D it sees only
    D² / sqrt(D² + noise). This solves for D."""
    return sqrt((seen**2 + sqrt(seen**4 + 4 * seen**2 * noise)) / 2)


def _error(parts: Array, centred: Array, blind: Array, groups: Array, by_chance: float) -> float:
    """`parts` are the rows' shares in the lift; `blind` stands in where the probe is constant.

    The larger of the variance by chance, widened as far as a group's rows agree, and the variance
    that the groups show.
    """
    parts = parts if parts.any() else blind
    agreement = np.square(np.bincount(groups, parts)).sum() / np.square(parts).sum()
    shown = np.square(np.bincount(groups, centred)).sum()
    return sqrt(max(by_chance * max(agreement, 1), shown))


def _mid_ranks(values: Array, among: Array) -> Array:
    """The share of `among` below each value, less the share above."""
    among = np.sort(among)
    places = np.searchsorted(among, values, "left") + np.searchsorted(among, values, "right")
    return places / len(among) - 1


def class_ranking(
    name: str, inside: Array, scores: Array, groups: Array, strata: Sequence[Array] = ()
) -> Ranking:
    """DeLong's placements, summed by group as Obuchowski does. Given the rows of some `strata`,
    only those of one stratum are compared, and the strata are weighted as by van Elteren."""
    places, share, is_rarer = *np.zeros((2, len(scores))), np.zeros(len(scores), bool)
    weights = []
    for rows in strata or [np.arange(len(scores))]:
        own, others = rows[inside[rows]], rows[~inside[rows]]
        if len(own) and len(others):
            places[own] = _mid_ranks(scores[own], scores[others])
            places[others] = -_mid_ranks(scores[others], scores[own])
            weights.append(weight := len(own) * len(others) / (len(rows) + 1))
            share[own], share[others] = weight / len(own), weight / len(others)
            is_rarer[min(own, others, key=lambda side: len(np.unique(groups[side])))] = True
    if not weights:
        return Ranking(name, 0.0, 1.0, 0)
    share /= sum(weights)
    lift, by_chance = float(places[inside] @ share[inside]), 1 / (3 * sum(weights))
    blind = np.where(inside, share, -share)
    error = _error(places * share, (places - lift) * share, blind, groups, by_chance)
    return Ranking(name, lift, error, len(np.unique(groups[is_rarer])))


def quantity_ranking(
    truth: Array, guesses: Array, groups: Array, residualize: Callable[[Array], Array] = np.asarray
) -> Ranking:
    """The surer of two correlations: a few huge values drown Pearson's, and Spearman's can miss
    that those few are read. `residualize` takes out what is known anyway."""
    guesses = residualize(guesses)
    guesses = guesses if guesses.std() > 1e-4 * truth.std() else np.zeros(len(truth))
    ranks = residualize(_mid_ranks(truth, truth)), _mid_ranks(guesses, guesses)
    both = _correlation(residualize(truth), guesses, groups), _correlation(*ranks, groups)
    return max(both, key=lambda ranking: abs(ranking.lift) - 3 * ranking.error)


def _correlation(truth: Array, guesses: Array, groups: Array) -> Ranking:
    truth = (truth - truth.mean()) / (truth.std() or 1)
    guesses = (guesses - guesses.mean()) / (guesses.std() or 1)
    parts = truth * guesses / len(truth)
    lift = float(parts.sum())
    centred = parts - lift * (truth**2 + guesses**2) / (2 * len(truth))
    error = _error(parts, centred, truth, groups, 1 / len(truth))
    return Ranking(None, lift, error, len(np.unique(groups)))
