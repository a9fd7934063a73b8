"""The Rayleigh game for partial least squares."""

from erasure.methods.mean_projection import MeanProjection


class PLS(MeanProjection):
    """Leave a predictor the least squared covariance with the concept: the game on A = M M'.

    Its solution is the top singular vectors of M, and so exactly `MeanProjection`'s eraser.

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
