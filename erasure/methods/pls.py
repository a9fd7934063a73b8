"""Erasure against a partial least squares (PLS) predictor."""

from erasure.methods.mean_projection import MeanProjection


class PLS(MeanProjection):
    """Minimise the squared covariance with the concept that a linear predictor can reach.

    This is the Rayleigh-quotient game on A = M M', where M is the cross-covariance between the
    vectors and the concept. The solution removes the top singular vectors of M, so the eraser is
    exactly that of `MeanProjection`.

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
    >>> PLS().fit(data.vectors, data.columns["site"]).eraser_.rank
    2
    """

    _name = "pls"
