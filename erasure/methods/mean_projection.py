"""Mean projection, which is the closed-form solution of R-LACE's game for linear regression."""

from erasure.methods.closed_form import ClosedForm
from erasure.moments.statistics import Statistics
from erasure.utils.arrays import Array
from erasure.utils.linalg import leading_directions


class MeanProjection(ClosedForm):
    """Remove the directions in which the class means differ, by an orthogonal projection.

    In general, these directions span the cross-covariance between the vectors and the concept. At a
    lower rank, the top singular vectors of the cross-covariance are removed.

    rank: the number of directions to remove. None takes the fewest that can erase the concept.
    use_unlabelled: improve the estimate of the class means with a probe's predictions for the rows
        that have no label.
    random_state: the seed for that probe's cross-validation folds.
    drop_quiet: also remove the low-variance directions, so that the erasure holds better on
        held-out rows.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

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
