"""The game's closed form for linear regression."""

from erasure.methods.closed_form import ClosedForm
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array
from erasure.utils.linalg import leading_directions


class MeanProjection(ClosedForm):
    """Remove the span of the cross-covariance between the vectors and the concept.

    For classes, those are the directions in which their means differ. At a lower rank it removes
    the top singular vectors.

    rank: the number of directions to remove. None takes the least that can erase the concept.
    use_unlabelled: sharpen the estimate with a probe's guesses on rows that have no label.
    random_state: the seed for those guesses.
    drop_quiet: also remove the directions of least variance, so that it holds on new rows.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> MeanProjection().fit(data.vectors, data.columns["site"]).eraser_.rank
    2
    """

    _name = "mean-projection"

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        removed = leading_directions(sample.cross, rank)
        return removed, removed.T
