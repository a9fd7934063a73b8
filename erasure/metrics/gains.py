"""What an erasure gained or lost, as plain values and in words. docs/audit.md defines each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Kind(NamedTuple):
    """A kind of gain, with the words for it. `wanted` is 1 if more is better, and -1 if less is."""

    title: str
    better: str
    worse: str
    meaning: str
    wanted: int
    style: str = ".0%"

    def explained(
        self, concept: str = "concept class", task: str = "task label", group: str = "group"
    ) -> str:
        """Return the meaning, with the names of the user's columns."""
        return self.meaning.format(concept=concept, task=task, group=group)


# The most informative gains come first.
GAINS = {
    "match_recall": Kind(
        "Search hit rate",
        "Search works better",
        "Search works less well",
        "How often a row's 10 nearest neighbours include a row with the same {group} and "
        "another {concept}.",
        1,
    ),
    "worst_group": Kind(
        "Worst group",
        "The worst group does better",
        "The worst group does worse",
        "The task classifier's accuracy on the combination of {task} and {concept} for which "
        "it is least accurate.",
        1,
    ),
    "odds_gap": Kind(
        "Error gap",
        "The error gap shrank",
        "The error gap grew",
        "How much the task classifier's error rates depend on the {concept}. A gap of zero is "
        "called equalised odds.",
        -1,
    ),
    "parity_gap": Kind(
        "Parity gap",
        "The parity gap shrank",
        "The parity gap grew",
        "How much the task classifier's predictions depend on the {concept}. A gap of zero is "
        "called demographic parity.",
        -1,
    ),
    "task_clusters": Kind(
        "Cluster agreement",
        "Better clusters",
        "Worse clusters",
        "How well k-means clusters follow the {task}. Chance is 0, and a perfect match is 1.",
        1,
        ".2f",
    ),
    "task_neighbours": Kind(
        "Same-task neighbours",
        "Better neighbours",
        "Worse neighbours",
        "The share of the 10 nearest neighbours that have the same {task}.",
        1,
    ),
    "concept_neighbours": Kind(
        "Same-class neighbours",
        "The classes mix more",
        "The classes mix less",
        "The share of the 10 nearest neighbours that have the same {concept}.",
        -1,
    ),
}
MATCHING, MIXING = "match_recall", "concept_neighbours"
WORST_GROUP, ODDS_GAP, PARITY_GAP = FAIRNESS = ("worst_group", "odds_gap", "parity_gap")
_LEAST_CHANGE = 0.01


class Groups(NamedTuple):
    """The rows that decide a fairness measure.

    `concept_classes` has one class for the worst group. For a gap it has the class with the highest
    rate and the one with the lowest. `rows` counts the smaller side.
    """

    concept_classes: tuple[str, ...]
    task_class: str
    rows: int


@dataclass(frozen=True)
class Gain:
    """A measure before and after erasure. `low` and `high` are the 95% interval of its change.

    mixed: the level of evenly mixed classes.
    reversal: a sentence about a gap that changed sign.
    damage: a sentence about damage that would make any improvement meaningless.
    unmeasured: a sentence about groups that the measure could not cover.
    groups: the rows that decide the measure, before and after.
    """

    name: str
    before: float
    after: float
    low: float
    high: float
    mixed: float | None = None
    reversal: str = ""
    damage: str = ""
    unmeasured: str = ""
    groups: tuple[Groups, Groups] | None = None

    @property
    def kind(self) -> Kind:
        return GAINS[self.name]

    @property
    def gained(self) -> float:
        """The size of the change, which is positive if it is for the better."""
        least = -math.inf if self.mixed is None else self.mixed  # nothing is gained past that
        return self.kind.wanted * (max(self.after, least) - max(self.before, least))

    @property
    def is_clear(self) -> bool:
        """Whether the change is beyond its margin of error, and large enough to matter."""
        return (self.low > 0 or self.high < 0) and abs(self.gained) >= _LEAST_CHANGE

    @property
    def is_loss(self) -> bool:
        return bool(self.reversal) or (self.is_clear and self.gained < 0)

    @property
    def is_from_damage(self) -> bool:
        return bool(self.damage) and self.is_clear and not self.is_loss

    @property
    def is_improvement(self) -> bool:
        return self.is_clear and not self.is_loss and not self.damage

    @property
    def remarks(self) -> list[str]:
        """The sentences without which the numbers would mislead."""
        remarks = [self.reversal, self.damage if self.is_from_damage else "", self.unmeasured]
        return [remark for remark in remarks if remark]

    @property
    def outcome(self) -> str:
        if self.reversal:
            return "reversed"
        if self.is_loss:
            return "worse"
        if self.is_from_damage:
            return "due to damage"
        return "better" if self.is_clear else "no clear change"

    def show(self, value: float, sign: str = "") -> str:
        return f"{round(value, 2) + 0:{sign}{self.kind.style}}"

    @property
    def course(self) -> str:
        return f"{self.show(self.before)} to {self.show(self.after)}"


def in_order(gains: Sequence[Gain]) -> tuple[Gain, ...]:
    return tuple(sorted(gains, key=lambda gain: list(GAINS).index(gain.name)))


def main_gains(gains: Sequence[Gain]) -> list[Gain]:
    """Return the gains that the question is about, whether they rose or fell.

    These are matching if groups span the classes, and the fairness measures if the task has
    classes. Only if neither applies is it the mixing of the classes.
    """
    main = [gain for gain in in_order(gains) if gain.name in (MATCHING, *FAIRNESS)]
    return main or [gain for gain in gains if gain.name == MIXING]


def gap_losses(gains: Sequence[Gain]) -> Iterator[str]:
    """Yield a sentence for each gap that changed sign or grew, the most serious first."""
    losses = (gain for gain in in_order(gains) if gain.name in FAIRNESS and gain.is_loss)
    for gain in sorted(losses, key=lambda gain: not gain.reversal):
        yield gain.reversal or f"{gain.kind.worse} from {gain.course}."
