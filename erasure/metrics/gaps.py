"""True-positive-rate gaps between a group and the other rows, with bootstrap intervals."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from erasure.metrics.bootstrap import Bootstrap
from erasure.metrics.measurements import Estimate
from erasure.utils.arrays import Array
from erasure.utils.quiet import without_warnings

# With fewer rows on a side, a gap's 95% interval can be over 45 points wide.
LEAST_ROWS = 20


@dataclass(frozen=True, eq=False)
class Gaps:
    """One classifier. `per_class` is rows of value, low and high; NaN if a side has no rows.

    `rms` and `correlation` leave out small classes. `noise` is the RMS that sampling alone would
    give, and `change` is the RMS less the first classifier's.
    """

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


def _estimate(draws: Array, bootstrap: Bootstrap) -> Estimate:
    """The first draw is the data itself.

    Resampling adds noise, which inflates an RMS. So the interval spans both the plain percentiles
    and the same shifted back by that bias.
    """
    value, rest = draws[0], draws[1:][np.isfinite(draws[1:])]
    if not (np.isfinite(value) and len(rest)):
        return Estimate(np.nan, np.nan, np.nan)
    low, high = bootstrap.interval(np.r_[value, rest])
    bias = rest.mean() - value
    return Estimate(float(value), float(low - max(bias, 0)), float(high - min(bias, 0)))


def _clipped(estimate: Estimate, low: float) -> Estimate:
    return Estimate(*np.clip(estimate, low, 1).tolist())


def _correlations(first: Array, second: Array) -> Array:
    if first.shape[1] < 3:
        return np.full(len(first), np.nan)
    first, second = (values - values.mean(axis=1, keepdims=True) for values in (first, second))
    return (first * second).sum(axis=1) / np.sqrt((first**2).sum(axis=1) * (second**2).sum(axis=1))


def audit_gaps(
    truth: Array,
    classes: int,
    in_group: Array,
    predictions: Mapping[str, Array],
    units: Array,
) -> GapAudit:
    """Rows that share a value of `units` are resampled together."""
    bootstrap, cells = Bootstrap(units), 2 * truth + in_group

    def count(values: Array | None = None) -> Array:
        return bootstrap.sums(cells, 2 * classes, values).reshape(-1, classes, 2)

    def estimate(draws: Array) -> Estimate:
        return _estimate(draws, bootstrap)

    rows, rights = count(), [count(predicted == truth) for predicted in predictions.values()]
    audit = GapAudit(rows[0].astype(int), {})
    large, first_rms = ~audit.is_small, None
    with without_warnings():  # an empty side gives NaN, as it should
        shares = (rows[..., 1] / rows.sum(axis=2))[:, large]
        for name, right in zip(predictions, rights, strict=True):
            gaps = np.diff(right / rows, axis=2)[..., 0]
            rms = np.sqrt(np.nanmean(gaps[:, large] ** 2, axis=1))
            first_rms = rms if first_rms is None else first_rms
            audit.classifiers[name] = Gaps(
                np.array([_clipped(estimate(column), -1) for column in gaps.T]),
                _clipped(estimate(rms), 0),
                float(np.sqrt(np.nanvar(gaps[1:, large], axis=0).mean())),
                _clipped(estimate(_correlations(gaps[:, large], shares)), -1),
                estimate(rms - first_rms),
            )
    return audit
