"""The Rayleigh game for partial least squares."""

from erasure.methods.closed_form import ClosedForm
from erasure.methods.rayleigh import solve_rayleigh_of_factor
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array


class PLS(ClosedForm):
    """Leave a predictor the least squared covariance with the concept: the game on A = M M'."""

    _name = "pls"

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        removed = solve_rayleigh_of_factor(sample.cross, rank).removed
        return removed, removed.T
