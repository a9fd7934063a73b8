"""The Rayleigh game for partial least squares."""

from erasure.methods.closed_form import ClosedForm
from erasure.methods.rayleigh import solve_rayleigh_of_factor
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array


class PLS(ClosedForm):
    """Leave a predictor the least squared covariance with the concept: the game on A = M M'.

    rank: the number of directions to remove. None takes the least that can erase the concept.
    use_unlabelled: sharpen the estimate with a probe's guesses on rows that have no label.
    random_state: the seed for those guesses.
    drop_quiet: also remove the directions of least variance, so that it holds on new rows.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

    >>> data = erasure.load("demo:reviews")
    >>> PLS().fit(data.vectors, data.columns["site"]).eraser_.rank
    2
    """

    _name = "pls"

    def _directions(
        self, sample: Statistics, rank: int, task: Statistics | None
    ) -> tuple[Array, Array]:
        removed = solve_rayleigh_of_factor(sample.cross, rank).removed
        return removed, removed.T
