"""Remove the class means, and the directions in which the classes' spreads differ."""

from collections.abc import Iterator

from erasure.methods.distributions.frame import PCABasis
from erasure.methods.distributions.keeping import SecondOrderMethod, most_alike
from erasure.methods.problem import Problem, Step
from erasure.utils.arrays import Array


class Quadratic(SecondOrderMethod):
    """An orthogonal projection in closed form, after label-free QLEACE (Belrose and others).

    rank: the number of directions to remove. None takes the means' and half of the others.
    keep_task: keep the directions that predict the `task` given to `fit`, if there is one.
    kind: "auto", "classes" or "continuous", or a list with one for each concept.
    keep_mean: project about the data's mean. False gives the plain x -> Px.
    task_kind: as `kind`, for the task.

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
