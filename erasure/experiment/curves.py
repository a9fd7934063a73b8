"""The points of the live curves."""

from dataclasses import dataclass, field

from erasure.methods.problem import Relaxation

MOST_PROBED_COLUMNS = 1024  # under a relaxed eraser, longer vectors are folded for the quick probes


@dataclass(frozen=True)
class ProbeScores:
    """The scores of quick probes that are trained on one round's erased vectors.

    For R-LACE's fast solver, those are the vectors as its relaxed eraser leaves them.

    loss: the training loss of the linear probe that is trained on the eraser's training rows.
    same_rows: that probe's score on the test rows.
    fresh_rows: the score of a linear probe that is trained on held-out rows.
    neighbours: the score of a nearest-neighbour probe, for the kernel game only.
    """

    loss: float
    same_rows: float
    fresh_rows: float
    neighbours: float | None = None


@dataclass(frozen=True)
class Point:
    """One round of a fit. Round 0 is the data before erasure.

    relaxation: R-LACE's relaxed eraser. It is kept only for the rounds that can be shown again.
    """

    round: int
    loss: float | None
    gap_left: float
    eigenvalues: tuple[float, ...]
    scores: ProbeScores | None
    relaxation: Relaxation | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Curves:
    """The points of a fit so far, and what is needed to draw them.

    relaxed: whether the method has a relaxed projection, whose eigenvalues are drawn.
    kernel: whether the method's loss is an MMD.
    has_short_steps: whether the rounds are R-LACE's with the short steps that suit a viewer.
    rank: the number of directions that the latest round's eraser removes.
    """

    relaxed: bool = True
    metric: str = "accuracy"
    chance: float | None = None
    entropy: float | None = None
    points: tuple[Point, ...] = ()
    kernel: bool = False
    has_short_steps: bool = False
    rank: int = 0
