"""The points of the live curves."""

from dataclasses import dataclass


@dataclass(frozen=True)
class ProbeScores:
    """A quick probe, refitted on one step's erased rows."""

    loss: float
    same_rows: float
    fresh_rows: float
    neighbours: float | None = None


@dataclass(frozen=True)
class Point:
    """Round 0 is the data before erasure."""

    round: int
    loss: float | None
    gap_left: float
    eigenvalues: tuple[float, ...]
    scores: ProbeScores | None


@dataclass(frozen=True)
class Curves:
    """`relaxed` says that the method has a relaxed projection, whose eigenvalues are drawn, and
    `kernel` that its loss is an MMD."""

    relaxed: bool = True
    metric: str = "accuracy"
    chance: float | None = None
    entropy: float | None = None
    points: tuple[Point, ...] = ()
    kernel: bool = False
