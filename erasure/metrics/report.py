"""The audit's results, as plain values."""

from dataclasses import dataclass

# Standard errors from chance at which a probe counts as finding something: 1%, two-sided.
_SIGNIFICANT = 2.58


@dataclass(frozen=True)
class Score:
    """Accuracy or R² on the test rows, with its 95% interval.

    `evidence` is how many standard errors the probe's ranking of the rows lies above chance.
    """

    value: float
    low: float
    high: float
    chance: float
    evidence: float
    balanced_accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    entropy: float | None = None
    converged: bool = True

    @property
    def beats_chance(self) -> bool:
        return self.low > self.chance

    @property
    def finds_concept(self) -> bool:
        return self.beats_chance or self.evidence > _SIGNIFICANT

    @property
    def below_chance(self) -> bool:
        return self.evidence < -_SIGNIFICANT


@dataclass(frozen=True)
class Change:
    before: Score
    after: Score


@dataclass(frozen=True)
class LinearAudit:
    name: str
    metric: str
    classes: int
    same_rows: Change
    fresh_rows: Change

    @property
    def chance(self) -> float:
        return self.same_rows.before.chance


@dataclass(frozen=True)
class ConceptAudit(LinearAudit):
    nonlinear: Change
    v_measure: tuple[float, float] | None

    @property
    def probes(self) -> dict[str, Change]:
        return {
            "Linear, same rows": self.same_rows,
            "Linear, fresh rows": self.fresh_rows,
            "Non-linear": self.nonlinear,
        }


@dataclass(frozen=True)
class TaskAudit:
    name: str
    metric: str
    score: Change


@dataclass(frozen=True)
class Audit:
    concepts: tuple[ConceptAudit, ...]
    task: TaskAudit | None
    edit_size: float
    neighbour_overlap: float


def show(value: float, metric: str, digits: int = 0) -> str:
    """A score as people read it."""
    if metric == "accuracy":
        return f"{value:.{digits}%}"
    return f"{round(value, 2 + digits) + 0:.{2 + digits}f}"


def show_interval(score: Score, metric: str, digits: int = 0) -> str:
    low, high = (show(end, metric, digits) for end in (score.low, score.high))
    return f"{show(score.value, metric, digits)} ({low.rstrip('%')} to {high})"
