"""Remove the class means, and the directions in which the classes' spreads differ."""

from collections.abc import Iterator

from erasure.methods.distributions.frame import PCABasis
from erasure.methods.distributions.keeping import SecondOrderMethod, most_alike
from erasure.methods.problem import Problem, Step
from erasure.utils.arrays import Array


class Quadratic(SecondOrderMethod):
    """Remove the directions in which the classes' means or covariances differ most.

    The eraser is an orthogonal projection in closed form, after label-free QLEACE (Belrose and
    others).

    rank: the number of directions to remove. None removes those in which the class means differ,
        and half of the others.
    keep_task: keep the directions that predict the `task` that is passed to `fit`, if there is one.
    kind: how to read the labels, as "auto", "classes" or "continuous". A list gives one kind for
        each concept.
    keep_mean: project about the data's mean, so that the mean is unchanged. False gives the plain
        projection x -> Px.
    task_kind: how to read the task's labels, with the same choices as `kind`.

    >>> data = erasure.load("demo:reviews")
    >>> Quadratic(100).fit(data.vectors, data.columns["site"]).eraser_.rank
    100
    """

    _name = "quadratic"
    _usual_share = 0.5

    def _choose(
        self, problem: Problem, frame: PCABasis, count: int, pinned: Array, notes: tuple[str, ...]
    ) -> Iterator[Step]:
        removed = frame.removed(most_alike(frame, count, pinned))
        yield problem.step(removed, stop_reason="closed_form", notes=notes)
