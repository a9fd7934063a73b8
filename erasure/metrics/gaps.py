"""True-positive-rate gaps between a group and the other rows, with bootstrap intervals."""

import warnings
from collections.abc import Mapping
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from erasure.utils.arrays import Array

# With fewer rows on a side, a gap's 95% interval can be over 45 points wide.
LEAST_ROWS = 20
RESAMPLES = 1000


class Estimate(NamedTuple):
    value: float
    low: float
    high: float


@dataclass(frozen=True, eq=False)
class Gaps:
    """One classifier. `per_class` is rows of value, low and high; NaN if a side has no rows.

    `rms` and `correlation` leave out small classes. `noise` is the RMS that sampling alone would
    give, and `change` is the RMS less the first classifier's.
    """

    accuracy: Estimate
    per_class: Array
    rms: Estimate
    noise: float
    correlation: Estimate
    change: Estimate


@dataclass(frozen=True, eq=False)
class GapAudit:
    """`counts` is classes x (other rows, the group's rows)."""

    counts: Array
    classifiers: dict[str, Gaps]

    @property
    def share(self) -> Array:
        return self.counts[:, 1] / np.maximum(self.counts.sum(axis=1), 1)

    @property
    def is_small(self) -> Array:
        return self.counts.min(axis=1) < LEAST_ROWS


def _estimate(draws: Array) -> Estimate:
    """The first draw is the data itself.

    Resampling adds noise, which inflates an RMS. So the interval spans both the plain percentiles
    and the same shifted back by that bias.
    """
    value, rest = draws[0], draws[1:][np.isfinite(draws[1:])]
    if not (np.isfinite(value) and len(rest)):
        return Estimate(np.nan, np.nan, np.nan)
    low, high = np.percentile(rest, [2.5, 97.5])
    bias = rest.mean() - value
    return Estimate(float(value), float(low - max(bias, 0)), float(high - min(bias, 0)))


def _clipped(estimate: Estimate, low: float) -> Estimate:
    return Estimate(*np.clip(estimate, low, 1).tolist())


def _correlations(first: Array, second: Array) -> Array:
    if first.shape[1] < 3:
        return np.full(len(first), np.nan)
    first, second = (values - values.mean(axis=1, keepdims=True) for values in (first, second))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))


def _tallies(cells: Array, hits: Array, units: Array, size: int, seed: int) -> Array:
    """Draws x (rows, then each classifier's hits) x cells. Every classifier sees the same draws."""
    rng, unit_of = np.random.default_rng(seed), np.unique(units, return_inverse=True)[1]
    count, outcomes = unit_of.max() + 1, 2 ** len(hits)
    kinds = cells * outcomes + (1 << np.arange(len(hits))) @ hits
    tallies = [np.bincount(kinds, minlength=size * outcomes)]
    for _ in range(RESAMPLES):
        weights = np.bincount(rng.integers(count, size=count), minlength=count)[unit_of]
        tallies.append(np.bincount(kinds, weights, size * outcomes))
    is_hit = (np.arange(outcomes) >> np.arange(len(hits))[:, None]) & 1
    by_kind = np.array(tallies, float).reshape(-1, size, outcomes)
    return np.einsum("dco,ko->dkc", by_kind, np.vstack([np.ones(outcomes), is_hit]))


def audit_gaps(
    truth: Array,
    classes: int,
    in_group: Array,
    predictions: Mapping[str, Array],
    units: Array,
    seed: int = 0,
) -> GapAudit:
    """Rows that share a value of `units` are resampled together."""
    hits = np.array([predicted == truth for predicted in predictions.values()], int)
    tallies = _tallies(2 * truth + in_group, hits, units, 2 * classes, seed)
    rows, *rights = tallies.reshape(len(tallies), -1, classes, 2).swapaxes(0, 1)
    audit = GapAudit(rows[0].astype(int), {})
    large, first_rms = ~audit.is_small, None
    with warnings.catch_warnings(action="ignore"):  # an empty side gives NaN, as it should
        shares = (rows[..., 1] / rows.sum(axis=2))[:, large]
        for name, right in zip(predictions, rights, strict=True):
            gaps = np.diff(right / rows, axis=2)[..., 0]
            rms = np.sqrt(np.nanmean(gaps[:, large] ** 2, axis=1))
            first_rms = rms if first_rms is None else first_rms
            audit.classifiers[name] = Gaps(
                _clipped(_estimate(right.sum(axis=(1, 2)) / rows.sum(axis=(1, 2))), 0),
                np.array([_clipped(_estimate(column), -1) for column in gaps.T]),
                _clipped(_estimate(rms), 0),
                float(np.sqrt(np.nanvar(gaps[1:, large], axis=0).mean())),
                _clipped(_estimate(_correlations(gaps[:, large], shares)), -1),
                _estimate(rms - first_rms),
            )
    return audit
