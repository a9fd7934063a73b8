"""The bootstrap behind every gain and gap. It resamples groups of rows, and never single rows."""

from functools import lru_cache

import numpy as np
from scipy.sparse import csr_array
from scipy.special import stdtrit

from erasure.metrics.ranking import Z95
from erasure.utils.arrays import Array

RESAMPLES = 500
_MOST_UNITS = 2000  # with more groups, they are resampled in this many bundles


@lru_cache(maxsize=4)
def _weights(units: int) -> Array:
    """Return how often each unit is drawn, as units x draws."""
    drawn = np.random.default_rng(0).integers(units, size=(RESAMPLES, units))
    counts = (np.bincount(draw, minlength=units) for draw in drawn)
    return np.column_stack([np.ones(units), *counts])


class Bootstrap:
    """Bootstrap resamples of some rows, given each row's group.

    The first draw is the data itself. The same groups always give the same draws.
    """

    def __init__(self, groups: Array) -> None:
        self._unit_of_row = np.unique(groups, return_inverse=True)[1] % _MOST_UNITS
        self.units = int(self._unit_of_row.max()) + 1

    def sums(self, cells: Array, size: int, values: Array | None = None) -> Array:
        """Sum `values` in each of `size` cells, as draws x cells. Without values, count rows."""
        values = np.ones(len(cells)) if values is None else values.astype(float)
        by_unit = csr_array((values, (cells, self._unit_of_row)), (size, self.units))
        return np.asarray(by_unit @ _weights(self.units)).T

    def interval(self, draws: Array) -> tuple[float, float]:
        """Return the 95% interval of a statistic, given its value in each draw.

        With few groups the percentiles lie too close together, so they are widened as Student's t
        widens a normal interval.
        """
        value, degrees_of_freedom = float(draws[0]), max(self.units - 1, 1)
        low, high = np.nanpercentile(draws[1:], [2.5, 97.5]).tolist()
        widening = float(
            stdtrit(degrees_of_freedom, 0.975) / Z95 * np.sqrt(self.units / degrees_of_freedom)
        )
        return value - widening * max(value - low, 0), value + widening * max(high - value, 0)
