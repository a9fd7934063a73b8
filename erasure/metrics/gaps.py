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
    """One classifier's gaps in true-positive rate between the group and the other rows.

    per_class: a row of (value, low, high) for each task class. It is NaN if a side has no rows.
    rms: the root mean square of the gaps, without the small classes.
    noise: the RMS that sampling error alone would give.
    correlation: the correlation between a class's gap and the group's share of that class, without
        the small classes.
    change: this classifier's RMS minus the first classifier's.
    """

    per_class: Array
    rms: Estimate
    noise: float
    correlation: Estimate
    change: Estimate


@dataclass(frozen=True, eq=False)
class GapAudit:
    """The gaps of several classifiers, by name.

    `counts` has a row for each task class, which counts the other rows and then the group's rows.
    """

    counts: Array
    classifiers: dict[str, Gaps]

    @property
    def share(self) -> Array:
        """The group's share of the rows in each task class."""
        return self.counts[:, 1] / np.maximum(self.counts.sum(axis=1), 1)

    @property
    def is_small(self) -> Array:
        """Whether each task class has too few rows on either side for its gap to be judged."""
        return self.counts.min(axis=1) < LEAST_ROWS


def _estimate(draws: Array, bootstrap: Bootstrap) -> Estimate:
    """Return a statistic with its 95% interval, given its value in each draw.

    The first draw is the data itself. Resampling adds noise, which inflates an RMS. The interval
    therefore covers both the plain percentiles and the percentiles corrected for that bias.
    """
    value, rest = draws[0], draws[1:][np.isfinite(draws[1:])]
    if not (np.isfinite(value) and len(rest)):
        return Estimate(np.nan, np.nan, np.nan)
    low, high = bootstrap.interval(np.r_[value, rest])
    bias = rest.mean() - value
    return Estimate(float(value), float(low - max(bias, 0)), float(high - min(bias, 0)))


def _clipped(estimate: Estimate, low: float) -> Estimate:
    """Clip the value and its interval to the range from `low` to 1."""
    return Estimate(*np.clip(estimate, low, 1).tolist())


def _correlations(first: Array, second: Array) -> Array:
    """Correlate each row of `first` with that row of `second`. Give NaN below three columns."""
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
    """Measure each classifier's gap in true-positive rate, in every task class.

    truth: each row's task class, as a number below `classes`.
    in_group: whether each row belongs to the group that is compared with the others.
    predictions: each classifier's predicted classes, by the classifier's name.
    units: rows that share a value are resampled together.
    """
    bootstrap, cells = Bootstrap(units), 2 * truth + in_group

    def count(values: Array | None = None) -> Array:
        return bootstrap.sums(cells, 2 * classes, values).reshape(-1, classes, 2)

    def estimate(draws: Array) -> Estimate:
        return _estimate(draws, bootstrap)

    rows, correct_counts = (
        count(),
        [count(predicted == truth) for predicted in predictions.values()],
    )
    audit = GapAudit(rows[0].astype(int), {})
    large, first_rms = ~audit.is_small, None
    with without_warnings():  # an empty side gives NaN, as it should
        shares = (rows[..., 1] / rows.sum(axis=2))[:, large]
        for name, correct in zip(predictions, correct_counts, strict=True):
            gaps = np.diff(correct / rows, axis=2)[..., 0]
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
