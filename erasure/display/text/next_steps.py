"""A next step in words: what it does, and what it did in a trial."""

from typing import TYPE_CHECKING

from erasure.display.text.nouns import named
from erasure.errors import counted
from erasure.metrics.gains import MIXING, WORST_GROUP
from erasure.metrics.table import ScoreRow
from erasure.studies.next_steps import NOTABLE_LOSS, NextStep

if TYPE_CHECKING:
    from erasure.studies.trials import Effect

_LABELS = {
    "paired": "Erase with Pair PCA",
    "clustered": "Erase within clusters",
    "quiet": "Also remove the low-variance directions",
    "beside": "Hide it from non-linear probes too",
}
_KERNEL_GAME_EFFECT = (
    "This would use a stronger method, the kernel game, which can take minutes. It usually removes "
    "four fifths of the directions, so it also destroys much else in the vectors."
)


def step_label(step: NextStep) -> str:
    if step.name in _LABELS:
        return _LABELS[step.name]
    return "Erase within the task" if step.question.within_task else "Erase regardless of the task"


def _change(before: float, after: float, is_share: bool) -> str:
    size = round(100 * abs(after - before))
    if size == 0:
        return "did not change"
    amount = counted(size, "point") if is_share else f"{size / 100:.2f}"
    return f"{'rose' if after > before else 'fell'} by {amount}"


def _row_change(row: ScoreRow) -> str:
    return f"{row.unit} {_change(row.before.value, row.after.value, row.measure == 'accuracy')}"


def _what_it_does(step: NextStep, rank: int) -> str:
    directions = counted(rank, "direction")
    if step.name == "paired":
        return f"This removes the {directions} in which the members of a pair differ most."
    if step.name == "quiet":
        return f"This removes {directions} in all."
    if step.name == "clustered":
        return (
            "The erasure merged clusters that were apart. This erases within each cluster instead."
        )
    task = named(step.question.task)
    if step.question.within_task:
        return f"This learns what to erase from each {task} separately."
    return f"This takes no care to keep {task}, and removes {directions}."


def _changes(effect: "Effect") -> list[str]:
    """List the changes, and not the scores, since the trial's rows are not those of the audit."""
    clauses = [f"a linear probe's {_row_change(effect.probe)}"]
    if effect.same_cluster:
        change = _change(*effect.same_cluster, True)
        return [
            f"the share of nearest neighbours from the same cluster {change}",
            f"on all the rows together {clauses[0]}",
        ]
    if effect.task:
        clauses.append(f"the task's {_row_change(effect.task.row)}")
    for gain in effect.gains:
        is_loss = gain.is_loss or gain.gained < -NOTABLE_LOSS
        if gain.name != MIXING and (is_loss or gain is effect.gains[0]):
            name = "worst group's accuracy" if gain.name == WORST_GROUP else gain.kind.title.lower()
            clauses.append(f"the {name} {_change(gain.before, gain.after, True)}")
    if not effect.task:
        clauses.append(f"{1 - effect.neighbours:.0%} of the nearest neighbours changed")
    return clauses


def step_effect(step: NextStep) -> str:
    """Say what a step does, and what it changed in its trial."""
    if step.effect is None:
        return _KERNEL_GAME_EFFECT
    *clauses, last = _changes(step.effect)
    changes = f"{', '.join(clauses)}, and {last}"
    return f"{_what_it_does(step, step.effect.rank)} When it was tried, {changes}."
