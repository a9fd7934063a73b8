"""One audited eraser, and its summary as JSON."""

from dataclasses import asdict, dataclass
from typing import Any

from erasure.dataset import Dataset
from erasure.eraser import Eraser
from erasure.errors import counted
from erasure.experiment.question import MethodChoice, Question
from erasure.methods.registry import method_info
from erasure.metrics.report import Audit, Change, ConceptAudit
from erasure.metrics.verdict import verdict
from erasure.utils.arrays import Array

_ENDINGS = {
    "converged": "converged after {rounds}",
    "levelled_off": "the probe's loss levelled off after {rounds}",
    "max_rounds": "reached its limit of {rounds}",
    "rank_reached": "reached the rank after {rounds}",
    "closed_form": "no iteration needed",
    "nothing_to_erase": "found nothing linear to erase",
    "stopped": "stopped after {rounds}, keeping the best eraser so far",
}


@dataclass(frozen=True, eq=False)
class Fit:
    """`seconds` is the method's own time, without pauses or probes."""

    eraser: Eraser
    gap_left: float
    rounds: int
    stop_reason: str
    seconds: float
    notes: tuple[str, ...]


@dataclass(frozen=True, eq=False)
class Result:
    data: Dataset
    question: Question
    choice: MethodChoice
    fit: Fit
    audit: Audit
    roles: Array
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    all_rows: int | None = None  # if `data` is only the audit's sample

    @property
    def title(self) -> str:
        return "the saved eraser" if self.choice.saved else method_info(self.choice.method).title

    @property
    def verdicts(self) -> list[str]:
        return [verdict(concept, self.fit.gap_left) for concept in self.audit.concepts]

    @property
    def account(self) -> str:
        """What ran, and why it stopped."""
        fit = self.fit
        if self.choice.saved:
            return (
                f"The saved eraser {self.choice.saved.name} removes "
                f"{counted(fit.eraser.rank, 'direction')}, with gap_left {fit.gap_left:.1e} here."
            )
        ending = _ENDINGS[fit.stop_reason].format(rounds=counted(fit.rounds, "round"))
        return (
            f"{self.title} removed {counted(fit.eraser.rank, 'direction')} in {fit.seconds:.2f} s: "
            f"{ending}, with gap_left {fit.gap_left:.1e}."
        )

    def summary(self) -> dict[str, Any]:
        """As JSON."""
        concepts = [_concept_summary(concept) for concept in self.audit.concepts]
        task = self.audit.task
        return {
            "rows": self.all_rows or self.data.vectors.shape[0],
            "dimensions": self.data.vectors.shape[1],
            "method": "saved" if self.choice.saved else self.choice.method,
            "rank": self.fit.eraser.rank,
            "gap_left": self.fit.gap_left,
            "edit_size": self.audit.edit_size,
            "neighbour_overlap": self.audit.neighbour_overlap,
            "rounds": self.fit.rounds,
            "stop_reason": self.fit.stop_reason,
            "fit_seconds": self.fit.seconds,
            "seed": self.question.seed,
            "verdict": " ".join(self.verdicts),
            "concept": concepts[0],
            "concepts": concepts,
            "task": task
            and {
                "name": task.name,
                "metric": task.metric,
                "chance": task.score.before.chance,
                "before": task.score.before.value,
                "after": task.score.after.value,
                "details": _details(task.score),
            },
            "notes": [*self.data.notes, *self.notes, *self.warnings],
        }


def _details(change: Change) -> dict[str, Any]:
    hidden = ("evidence", "converged")
    return {
        when: {name: value for name, value in score.items() if name not in hidden}
        for when, score in asdict(change).items()
    }


def _concept_summary(concept: ConceptAudit) -> dict[str, Any]:
    v_before, v_after = concept.v_measure or (None, None)
    return {
        "name": concept.name,
        "metric": concept.metric,
        "chance": concept.chance,
        "before": concept.same_rows.before.value,
        "after_same_rows": concept.same_rows.after.value,
        "before_fresh_rows": concept.fresh_rows.before.value,
        "after_fresh_rows": concept.fresh_rows.after.value,
        "nonlinear_before": concept.nonlinear.before.value,
        "nonlinear_after": concept.nonlinear.after.value,
        "v_measure_before": v_before,
        "v_measure_after": v_after,
        "details": {
            "same_rows": _details(concept.same_rows),
            "fresh_rows": _details(concept.fresh_rows),
            "nonlinear": _details(concept.nonlinear),
        },
    }
