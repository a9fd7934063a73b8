"""The plain data classes that hold what the audit measures."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from statistics import NormalDist, fmean
from typing import NamedTuple

from erasure.metrics.gains import Gain
from erasure.metrics.ranking import LEAST_ROWS, MARGIN, Z95, Ranking, judged
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

# The false-positive rate that each probe is allowed. Nine probes together stay under 5%.
FALSE_FINDS = 0.003
_SIGNIFICANT = NormalDist().inv_cdf(1 - FALSE_FINDS)

SAME, FRESH, RESCALED, WITHIN_TASK = "same-rows", "fresh-rows", "rescaled", "within-task"
WHITENED, SAVED = "whitened", "as-saved"
LINEAR = (SAME, FRESH, WHITENED, RESCALED, SAVED)
NONLINEAR = ("kernel", "mlp", "neighbours", "trees")
# Each probe's title and its name in a sentence, in the order of the table of scores. A title is
# also its name in scores.csv and `report.table`, unless metrics/frame.py keeps a released one.
PROBES = {
    SAME: ("Linear, on the eraser's rows", "a linear probe trained on the eraser's training rows"),
    FRESH: ("Linear, on held-out rows", "an ordinary linear probe"),
    WHITENED: ("Linear, whitened", "a linear probe on whitened vectors"),
    RESCALED: ("Linear, rescaled", "a linear probe on vectors rescaled to length 1"),
    SAVED: ("Linear, as saved", "a linear probe on the vectors as they are saved"),
    WITHIN_TASK: ("Linear, in a task class", "a linear probe within one class of the task"),
    "kernel": ("Kernel machine", "a kernel machine"),
    "mlp": ("MLP", "an MLP"),
    "neighbours": ("Nearest neighbours", "nearest neighbours"),
    "trees": ("Decision trees", "a tree ensemble"),
}
IN_A_CLUSTER = ("Linear, in a cluster", "a linear probe within one cluster")  # for WITHIN_TASK
# A linear probe that ignores the task. It is added when the other probes look within the task.
PLAIN, PLAIN_TITLE = "plain", "Linear, ignoring the task"
# The task's classifiers: the original one, the original one applied to erased vectors, and one
# trained on erased vectors.
BEFORE, FROZEN, REFITTED = "Before", "Frozen", "Refitted"
NOT_AUDITED = "rows-not-audited"


class Estimate(NamedTuple):
    """A value with its 95% interval."""

    value: float
    low: float
    high: float


@dataclass(frozen=True)
class Score:
    """One model's accuracy or R² on the test rows, with its 95% interval.

    rows: the number of test rows.
    rankings: how well the model ranks the rows, for each class against the rest.
    evidence: how many standard errors the rankings together lie above chance.
    blur: the correction for a probe's few training rows, as in `Ranking.upper_bound`.
    tries: the number of probes that this one was chosen from, as the best.
    beyond_task: whether the probe looked within the task. If so, `chance` is the score from the
        task label alone, and the rankings compare only rows with the same task label.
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
        """The mean lead over chance, from 0 to 1. It is 2 AUC - 1, or the correlation."""
        return fmean(ranking.lift for ranking in judged(self.rankings))

    @property
    def error(self) -> float:
        """The mean standard error of the rankings' lifts."""
        return fmean(ranking.error for ranking in judged(self.rankings))

    @property
    def is_imbalanced(self) -> bool:
        """Whether AUC should replace accuracy, as when guessing already scores well."""
        if self.beyond_task:
            return self.auc is not None
        return self.chance > 1 / len(self.rankings) + 0.15

    @property
    def is_skewed(self) -> bool:
        """Whether correlation should replace R², as when a few huge values dominate R²."""
        return self.auc is None and (self.beyond_task or self.lift**2 > max(self.value, 0) + 0.15)

    @property
    def beats_chance(self) -> bool:
        """Whether the entire 95% interval of the accuracy or R² lies above chance."""
        return self.low > self.chance

    @property
    def finds_concept(self) -> bool:
        """Whether the ranking is significantly above chance, over all classes or in any one."""
        alpha = FALSE_FINDS / self.tries
        z_for_one_class = NormalDist().inv_cdf(1 - alpha / 3 / len(self.rankings))
        return self.evidence > NormalDist().inv_cdf(1 - alpha) or any(
            r.evidence > z_for_one_class and r.units >= LEAST_ROWS for r in self.rankings
        )

    @property
    def is_above_chance(self) -> bool:
        """Whether the ranking or the score beats chance. With few groups, a ranking can miss it."""
        return self.finds_concept or (self.beats_chance and not self.beyond_task)

    @property
    def below_chance(self) -> bool:
        return self.evidence < -_SIGNIFICANT

    @property
    def upper_bound(self) -> float:
        """The highest lift that the true value may plausibly have, in any class."""
        return max(ranking.upper_bound(self.blur) for ranking in self.rankings)

    @property
    def too_small(self) -> list[Ranking]:
        """The rankings of the classes that have too few independent test rows to be judged."""
        return [ranking for ranking in self.rankings if ranking.units < LEAST_ROWS]

    @property
    def within_margin(self) -> bool:
        """Whether every class has enough rows, and a lift that is surely within the margin."""
        return self.upper_bound <= MARGIN and not self.too_small


@dataclass(frozen=True)
class Change:
    """One model's scores before and after erasure."""

    before: Score
    after: Score


@dataclass(frozen=True)
class MoveAudit:
    """What a move to the `target` class did to the test rows.

    judged_before, judged_after: among the rows outside the target class, the share that a
        classifier (the judge) also puts outside it.
    judged_in_target: the same for original rows of the target class, which is the judge's error.
    pixels_changed: the share of pixels that visibly changed, in images outside the target class.
    pixels_changed_in_target: the same in the images that were in it already.
    unmatched: how many of all the images were left unchanged, because they had no good match.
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
    """The measurements of one concept, with one seed.

    counts: the number of labelled rows in each class. It is empty for a numeric concept.
    probes: each probe's scores, by its key in `PROBES`.
    task_class: the class of the task in which the within-task probe found most.
    from_task: the score that comes from guessing the concept from the task label alone.
    rows_to_settle: the number of labelled rows that the audit would need to decide, or 0 if no
        number can be promised.
    doubts: the warnings about the data itself.
    at_unit_length: a linear probe's score on erased vectors of length 1, which shows what cosine
        search would leak. It does not count for the status.
    plain: if the probes look within the task, the scores of a linear probe that does not.
    test_groups: the number of groups among the test rows.
    clusters: the number of clusters within which the probes looked, or 0. Clusters take the task's
        place in `task_class`, `from_task` and `plain`.
    """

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
    at_unit_length: Score | None = None
    gains: tuple[Gain, ...] = ()
    plain: Change | None = None
    rows_not_audited: int = 0
    test_groups: int | None = None
    move: MoveAudit | None = None
    clusters: int = 0

    @property
    def scope(self) -> str:
        """Where the probes looked, as words for a sentence. It is empty if they used all rows."""
        if self.clusters:
            return "within clusters"
        return "within the task" if self.beyond_task else ""

    def probe_names(self, probe: str) -> tuple[str, str]:
        """Return a probe's title, and its name within a sentence."""
        if self.clusters and probe == WITHIN_TASK:
            return IN_A_CLUSTER
        return PROBES[probe][0], PROBES[probe][1]

    @property
    def beyond_task(self) -> bool:
        return self.fresh_rows.before.beyond_task

    @property
    def same_rows(self) -> Change:
        """The scores of the linear probe that is trained on the eraser's training rows."""
        return self.probes[SAME]

    @property
    def fresh_rows(self) -> Change:
        """The scores of the ordinary linear probe, which is trained on held-out rows."""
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
        """The ordinary probe's ranking of the smallest class, if it is under half the mean size."""
        if not self.counts or min(self.counts) >= fmean(self.counts) / 2:
            return None
        return self.fresh_rows.after.rankings[self.counts.index(min(self.counts))]

    @property
    def linear_upper_bound(self) -> float:
        """The highest lift that any linear probe may plausibly reach on held-out rows."""
        return max(
            change.after.upper_bound for change in self.among(SAME, FRESH, WHITENED, SAVED).values()
        )

    @property
    def is_unreliable(self) -> bool:
        """Whether a fault in the data makes the scores unreliable."""
        return any(doubt.voids for doubt in self.doubts)

    def among(self, *names: str) -> dict[str, Change]:
        """Return the scores of the named probes, leaving out any that did not run."""
        return {name: self.probes[name] for name in names if name in self.probes}

    @property
    def comparable(self) -> dict[str, Change]:
        """The probes that always see the same vectors and answer the same question."""
        return self.among(FRESH, SAME, *NONLINEAR)

    @property
    def has_few_groups(self) -> bool:
        """Whether the audit is short of groups, and not of rows."""
        limit = min(2 * LEAST_ROWS, self.fresh_rows.after.rows / 4)
        return self.test_groups is not None and self.test_groups < limit

    @property
    def was_linearly_readable(self) -> bool:
        """Whether a linear probe found the concept before erasure, within the task or not."""
        changes = [*self.among(*LINEAR).values()]
        if self.plain:
            changes.append(self.plain)
        return any(change.before.finds_concept for change in changes)


def rows_to_settle(runs: Sequence[ConceptAudit]) -> int:
    """Return the labelled rows that every seed needs to decide, or 0 if none can be promised."""
    counts = [run.rows_to_settle for run in runs]
    is_faulty = any(doubt.voids or doubt.reason for run in runs for doubt in run.doubts)
    return max(counts) if all(counts) and not is_faulty else 0


@dataclass(frozen=True, eq=False)
class TaskPredictions:
    """What the task's classifiers predict for the held-out `rows`.

    Each mapping is keyed by the classifier: `BEFORE`, `FROZEN` or `REFITTED`.

    classes: the predicted class of each row.
    accuracies: the accuracy on the test rows among `rows`.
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
    """Everything that one audit measured, with one seed.

    `edit_size` and `variance_removed` are None if the erasure changed the number of dimensions.
    """

    concepts: tuple[ConceptAudit, ...]
    task: TaskAudit | None
    edit_size: float | None
    neighbour_overlap: float
    variance_removed: float | None = None
    structure_kept: float | None = None


@dataclass(frozen=True)
class TaskLink:
    """How strongly the concepts and the task go together in the eraser's training rows.

    share: the share of the task's variance that the concepts explain.
    tells: the score that comes from guessing the first concept from the task label alone.
    is_within: whether erasure and the audit work within the task.
    """

    share: float
    tells: float
    is_within: bool


def measure_for(before: Score, metric: str) -> str:
    """Choose the most informative measure for a concept: `metric`, "auc" or "correlation"."""
    return "auc" if before.is_imbalanced else "correlation" if before.is_skewed else metric


def as_measured(score: Score, measure: str) -> Score:
    """Return the score with its value, interval and chance level converted to `measure`."""
    if measure not in ("auc", "correlation"):
        return score
    lifts = (max(-1, min(1, score.lift + side * Z95 * score.error)) for side in (0, -1, 1))
    value, low, high, chance = ((1 + v) / 2 if measure == "auc" else v for v in (*lifts, 0))
    return replace(score, value=value, low=low, high=high, chance=chance)


MEASURES = {"accuracy": "accuracy", "r2": "R²", "auc": "AUC", "correlation": "rank correlation"}


def show(value: float, metric: str, digits: int = 0) -> str:
    """Format an accuracy as a percentage, and any other score with two decimals.

    `digits` adds that many further decimals.
    """
    if metric == "accuracy":
        return f"{value:.{digits}%}"
    return f"{round(value, 2 + digits) + 0:.{2 + digits}f}"


def show_interval(score: Score, metric: str, digits: int = 0) -> str:
    """Format a score with its 95% interval, such as "56% (52 to 60%)"."""
    low, high = (show(end, metric, digits) for end in (score.low, score.high))
    return f"{show(score.value, metric, digits)} ({low.rstrip('%')} to {high})"
