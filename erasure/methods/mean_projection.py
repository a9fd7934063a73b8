"""The game's closed form for linear regression."""

from erasure.methods.closed_form import ClosedForm
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array
from erasure.utils.linalg import leading_directions


class MeanProjection(ClosedForm):
    """Remove the span of the cross-covariance between the vectors and the concept.

    For classes, those are the directions in which their means differ. At a lower rank it removes
    the top singular vectors.
    """

    _name = "mean-projection"

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        removed = leading_directions(sample.cross, rank)
        return removed, removed.T
