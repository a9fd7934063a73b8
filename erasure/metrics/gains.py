"""What an erasure gained or lost, as plain values and in words. docs/audit.md defines each."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import NamedTuple


class Kind(NamedTuple):
    """`wanted` is 1 if more is better, and -1 if less is."""

    title: str
    better: str
    worse: str
    meaning: str
    wanted: int
    style: str = ".0%"

    def explained(self, concept: str = "concept", task: str = "task", group: str = "group") -> str:
        return self.meaning.format(concept=concept, task=task, group=group)


# Those that say most of a data set come first.
GAINS = {
    "match_recall": Kind(
        "Match found",
        "Search finds more",
        "Search finds less",
        "Rows whose ten nearest hold the same {group} in another {concept}.",
        1,
    ),
    "worst_group": Kind(
        "Worst group",
        "A fairer classifier",
        "The worst group fell",
        "Accuracy on the {task}, in its worst combination with the {concept}.",
        1,
    ),
    "odds_gap": Kind(
        "Error gap",
        "More equal errors",
        "Less equal errors",
        "How far errors on the {task} differ by {concept} (equalised odds).",
        -1,
    ),
    "task_clusters": Kind(
        "Cluster match",
        "Better clusters",
        "Worse clusters",
        "How well k-means clusters follow the {task}: 0 by chance, 1 at best.",
        1,
        ".2f",
    ),
    "task_neighbours": Kind(
        "Same task",
        "Better neighbours",
        "Worse neighbours",
        "The share of a row's ten nearest with the same {task}.",
        1,
    ),
    "parity_gap": Kind(
        "Parity gap",
        "More equal answers",
        "Less equal answers",
        "How far predictions of the {task} differ by {concept} (demographic parity).",
        -1,
    ),
    "concept_neighbours": Kind(
        "Same class",
        "The classes mix more",
        "The classes mix less",
        "The share of a row's ten nearest with the same {concept}.",
        -1,
    ),
}
_LEAST_CHANGE = 0.01
_GAPS = ("odds_gap", "parity_gap", "worst_group")


@dataclass(frozen=True)
class Gain:
    """`low` and `high` bound the change, with 95%. `mixed` is the level of evenly mixed classes,
    and `reversal` tells of a gap that changed sign."""

    name: str
    before: float
    after: float
    low: float
    high: float
    mixed: float | None = None
    reversal: str = ""

    @property
    def kind(self) -> Kind:
        return GAINS[self.name]

    @property
    def gained(self) -> float:
        least = -math.inf if self.mixed is None else self.mixed  # nothing is gained past that
        return self.kind.wanted * (max(self.after, least) - max(self.before, least))

    @property
    def is_clear(self) -> bool:
        return (self.low > 0 or self.high < 0) and abs(self.gained) >= _LEAST_CHANGE

    @property
    def is_loss(self) -> bool:
        return bool(self.reversal) or (self.is_clear and self.gained < 0)

    @property
    def outcome(self) -> str:
        if self.reversal:
            return "reversed"
        return ("better" if self.gained > 0 else "worse") if self.is_clear else "no clear change"

    def show(self, value: float, sign: str = "") -> str:
        return f"{round(value, 2) + 0:{sign}{self.kind.style}}"

    @property
    def course(self) -> str:
        return f"{self.show(self.before)} to {self.show(self.after)}"


Gains = Sequence[Gain]  # in the order of GAINS


def telling_gain(gains: Gains) -> Gain | None:
    """A loss if there is one; or else the first clear gain, or else the first that applies."""
    return min(gains, key=lambda g: (not g.is_loss, not g.is_clear), default=None)


def gap_losses(gains: Gains) -> Iterator[str]:
    """A sentence for each gap that changed sign or grew, the gravest first."""
    losses = (gain for gain in gains if gain.name in _GAPS and gain.is_loss)
    for gain in sorted(losses, key=lambda gain: (not gain.reversal, _GAPS.index(gain.name))):
        worse = "fell" if gain.kind.wanted > 0 else "grew"
        yield gain.reversal or f"The {gain.kind.title.lower()} {worse} from {gain.course}."
