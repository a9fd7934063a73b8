"""What the audit measures, as plain values."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist, fmean
from typing import NamedTuple

from erasure.metrics.gains import Gain
from erasure.metrics.ranking import LEAST_ROWS, MARGIN, Z95, Ranking, judged
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

# The chance that one probe finds what is not there. Nine probes together stay under 5%.
FALSE_FINDS = 0.003
_SIGNIFICANT = NormalDist().inv_cdf(1 - FALSE_FINDS)

SAME, FRESH, RESCALED, WITHIN_TASK = "same-rows", "fresh-rows", "rescaled", "within-task"
WHITENED, SAVED = "whitened", "as-saved"
LINEAR = (SAME, FRESH, WHITENED, RESCALED, SAVED)
NONLINEAR = ("kernel", "mlp", "neighbours", "trees")
# Each probe's title and its name in a sentence, in the order of the table of scores. The titles are
# the values of the column `probe` in scores.csv and `report.table`, so programs rely on them.
PROBES = {
    SAME: ("Linear, same rows", "a linear probe trained on the eraser's training rows"),
    FRESH: ("Linear, fresh rows", "an ordinary linear probe"),
    WHITENED: ("Linear, whitened", "a linear probe on whitened vectors"),
    RESCALED: ("Linear, rescaled", "a linear probe on vectors rescaled to length 1"),
    SAVED: ("Linear, as saved", "a linear probe on the vectors as they are saved"),
    WITHIN_TASK: ("Linear, in a task class", "a linear probe within one class of the task"),
    "kernel": ("Kernel", "a kernel machine"),
    "mlp": ("MLP", "an MLP"),
    "neighbours": ("Neighbours", "nearest neighbours"),
    "trees": ("Trees", "a tree ensemble"),
}
# Where the audit looks within the task, this probe does not.
PLAIN, PLAIN_TITLE = "plain", "Linear, ignoring the task"
# The task's classifiers: the original, the original given erased rows, and one trained on those.
BEFORE, FROZEN, REFITTED = "Before", "Frozen", "Refitted"
NOT_AUDITED = "rows-not-audited"


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """Accuracy or R² on the test `rows`, with its 95% interval.

    `evidence` is how many standard errors the probe's `rankings` together lie above chance.
    `blur` is as in `Ranking.ceiling`, and `tries` counts the probes that this one was the best of.
    If it is `beyond_task`, chance is the task's own score, and rankings lie within its classes.
    """

    value: float
    low: float
    high: float
    chance: float
    rows: int
    rankings: tuple[Ranking, ...]
    evidence: float
    balanced_accuracy: float | None = None
    auc: float | None = None
    log_loss: float | None = None
    entropy: float | None = None
    converged: bool = True
    blur: float = 0.0
    tries: int = 1
    beyond_task: bool = False

    @property
    def lift(self) -> float:
        return fmean(ranking.lift for ranking in judged(self.rankings))

    @property
    def error(self) -> float:
        return fmean(ranking.error for ranking in judged(self.rankings))

    @property
    def is_imbalanced(self) -> bool:
        """Accuracy then says little, since always guessing the commonest class scores well."""
        if self.beyond_task:
            return self.auc is not None
        return self.chance > 1 / len(self.rankings) + 0.15

    @property
    def is_skewed(self) -> bool:
        """R² then says little, since a few huge values hold most of a quantity's variance."""
        return self.auc is None and (self.beyond_task or self.lift**2 > max(self.value, 0) + 0.15)

    @property
    def beats_chance(self) -> bool:
        return self.low > self.chance

    @property
    def finds_concept(self) -> bool:
        """In all classes together, or in any one."""
        share = FALSE_FINDS / self.tries
        alone = NormalDist().inv_cdf(1 - share / 3 / len(self.rankings))
        return self.evidence > NormalDist().inv_cdf(1 - share) or any(
            r.evidence > alone and r.units >= LEAST_ROWS for r in self.rankings
        )

    @property
    def is_above_chance(self) -> bool:
        """Whether either test says so. A ranking says little if the groups are few."""
        return self.finds_concept or (self.beats_chance and not self.beyond_task)

    @property
    def below_chance(self) -> bool:
        return self.evidence < -_SIGNIFICANT

    @property
    def upper_bound(self) -> float:
        return max(ranking.upper_bound(self.blur) for ranking in self.rankings)

    @property
    def too_small(self) -> list[Ranking]:
        return [ranking for ranking in self.rankings if ranking.units < LEAST_ROWS]

    @property
    def within_margin(self) -> bool:
        return self.upper_bound <= MARGIN and not self.too_small


@dataclass(frozen=True)
class Change:
    before: Score
    after: Score


@dataclass(frozen=True)
class MoveAudit:
    """What a move to the `target` class did to the test rows.

    judged_before, judged_after: of the rows outside the target class, the share that a judge puts
        outside it.
    judged_in_target: the same for original rows of the target class, which is the judge's error.
    pixels_changed: the share of pixels that visibly changed, in images outside the target class.
    pixels_changed_in_target: the same in the images that were in it already.
    unmatched: how many of all the images stayed as they were for want of a good match.
    """

    target: str
    judged_before: float
    judged_after: float
    judged_in_target: float
    pixels_changed: float | None
    pixels_changed_in_target: float | None
    unmatched: int = 0


@dataclass(frozen=True)
class ConceptAudit:
    """`counts` holds the labelled rows of each class, and `task_class` the one that the
    within-task probe speaks of. `doubts` are what the data itself gives cause to warn of.
    `rows_to_settle` is 0 if no number can be promised. If the probes look within the task, `plain`
    is a linear probe that does not. `test_groups` counts the groups of the test rows."""

    name: str
    metric: str
    counts: tuple[int, ...]
    probes: Mapping[str, Change]
    task_class: str | None = None
    from_task: Score | None = None
    v_measure: tuple[float, float] | None = None
    neighbours_within_class: float | None = None
    rows_to_settle: int = 0
    doubts: tuple[AuditWarning, ...] = ()
    at_unit_length: Score | None = None  # for cosine search, where the status does not cover it
    gains: tuple[Gain, ...] = ()
    plain: Change | None = None
    rows_not_audited: int = 0
    test_groups: int | None = None
    move: MoveAudit | None = None

    @property
    def beyond_task(self) -> bool:
        return self.fresh_rows.before.beyond_task

    @property
    def same_rows(self) -> Change:
        return self.probes[SAME]

    @property
    def fresh_rows(self) -> Change:
        return self.probes[FRESH]

    @property
    def nonlinear(self) -> Change:
        return self.probes["kernel"]

    @property
    def chance(self) -> float:
        return self.fresh_rows.before.chance

    @property
    def is_imbalanced(self) -> bool:
        return self.fresh_rows.before.is_imbalanced

    @property
    def rare_class(self) -> Ranking | None:
        """The fresh probe's ranking of the smallest class, if that is under half the average."""
        if not self.counts or min(self.counts) >= fmean(self.counts) / 2:
            return None
        return self.fresh_rows.after.rankings[self.counts.index(min(self.counts))]

    @property
    def linear_upper_bound(self) -> float:
        """The most lift that any linear probe may reach on new rows."""
        return max(
            change.after.upper_bound for change in self.among(SAME, FRESH, WHITENED, SAVED).values()
        )

    @property
    def is_unreliable(self) -> bool:
        return any(doubt.voids for doubt in self.doubts)

    def among(self, *names: str) -> dict[str, Change]:
        return {name: self.probes[name] for name in names if name in self.probes}

    @property
    def comparable(self) -> dict[str, Change]:
        """The probes that answer the same question of the same vectors."""
        return self.among(FRESH, SAME, *NONLINEAR)

    @property
    def has_few_groups(self) -> bool:
        """Whether it is groups, and not rows, that are too few to judge by."""
        limit = min(2 * LEAST_ROWS, self.fresh_rows.after.rows / 4)
        return self.test_groups is not None and self.test_groups < limit

    @property
    def was_linearly_readable(self) -> bool:
        """Whether a linear probe found it before erasure, within the task or on all rows."""
        changes = [*self.among(*LINEAR).values()]
        if self.plain:
            changes.append(self.plain)
        return any(change.before.finds_concept for change in changes)

    def titled(self) -> dict[str, Change]:
        return {PROBES[name][0]: change for name, change in self.among(*PROBES).items()}


def rows_to_settle(runs: Sequence[ConceptAudit]) -> int:
    """For every seed, or 0 if no number can be promised."""
    counts = [run.rows_to_settle for run in runs]
    is_faulty = any(doubt.voids or doubt.reason for run in runs for doubt in run.doubts)
    return max(counts) if all(counts) and not is_faulty else 0


@dataclass(frozen=True, eq=False)
class TaskPredictions:
    """What the task's classifiers predict for held-out `rows`. Each mapping is by classifier.

    accuracies: on those of the rows that are test rows.
    damage: a sentence if the classifier has stopped recognising a class, and otherwise empty.
    """

    rows: Array
    classes: Mapping[str, Array]
    accuracies: Mapping[str, Estimate]
    damage: Mapping[str, str]


@dataclass(frozen=True)
class TaskAudit:
    name: str
    metric: str
    score: Change
    predictions: TaskPredictions | None = field(default=None, compare=False)


@dataclass(frozen=True)
class Measurements:
    """`edit_size` and `variance_removed` are None if the erasure changed the vectors' width."""

    concepts: tuple[ConceptAudit, ...]
    task: TaskAudit | None
    edit_size: float | None
    neighbour_overlap: float
    variance_removed: float | None = None
    structure_kept: float | None = None


@dataclass(frozen=True)
class TaskLink:
    """In the fit rows, the concepts explain this `share` of the task's variance, and the task alone
    `tells` the first concept with this score."""

    share: float
    tells: float
    is_within: bool


def measure_for(before: Score, metric: str) -> str:
    """The one that says most of this concept: its `metric`, "auc" or "correlation"."""
    return "auc" if before.is_imbalanced else "correlation" if before.is_skewed else metric


def as_measured(score: Score, measure: str) -> Score:
    """With its value, interval and chance in that measure."""
    if measure not in ("auc", "correlation"):
        return score
    lifts = (max(-1, min(1, score.lift + side * Z95 * score.error)) for side in (0, -1, 1))
    value, low, high, chance = ((1 + v) / 2 if measure == "auc" else v for v in (*lifts, 0))
    return replace(score, value=value, low=low, high=high, chance=chance)


MEASURES = {"accuracy": "accuracy", "r2": "R²", "auc": "AUC", "correlation": "rank correlation"}


def show(value: float, metric: str, digits: int = 0) -> str:
    """A score as people read it."""
    if metric == "accuracy":
        return f"{value:.{digits}%}"
    return f"{round(value, 2 + digits) + 0:.{2 + digits}f}"


def show_interval(score: Score, metric: str, digits: int = 0) -> str:
    low, high = (show(end, metric, digits) for end in (score.low, score.high))
    return f"{show(score.value, metric, digits)} ({low.rstrip('%')} to {high})"
