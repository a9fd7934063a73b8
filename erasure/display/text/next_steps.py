"""A next step in words: what it does, and what it did in a trial."""

from typing import TYPE_CHECKING

from erasure.errors import counted
from erasure.metrics.gains import MIXING
from erasure.metrics.table import ScoreRow
from erasure.studies.next_steps import NOTABLE_LOSS, NextStep

if TYPE_CHECKING:
    from erasure.studies.trials import Effect

_LABELS = {
    "paired": "Erase the pairs' differences, with Pair PCA",
    "quiet": "Also remove the low-variance directions",
    "beside": "Erase the rest, with the kernel game",
}
_KERNEL_GAME_EFFECT = (
    "It also targets non-linear probes, but it was not tried here. It usually takes seconds to "
    "minutes, removes four fifths of the directions, and changes most nearest neighbours."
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


def _describe(effect: "Effect") -> str:
    """Give the changes, and not the scores, since the trial's rows are not those of the audit."""
    clauses = [f"a linear probe's {_row_change(effect.probe)}"]
    if effect.task:
        clauses.append(f"the task's {_row_change(effect.task.row)}")
    for gain in effect.gains:
        is_notable = gain.is_clear or gain.gained < -NOTABLE_LOSS
        if gain.name != MIXING and (is_notable or gain is effect.gains[0]):
            clauses.append(f"“{gain.kind.title}” {_change(gain.before, gain.after, True)}")
    if not effect.task:
        clauses.append(f"{1 - effect.neighbours:.0%} of the nearest neighbours changed")
    return (
        f"In a trial it removed {counted(effect.rank, 'direction')}: "
        f"{', '.join(clauses[:-1])}, and {clauses[-1]}."
    )


def step_effect(step: NextStep) -> str:
    return _describe(step.effect) if step.effect else _KERNEL_GAME_EFFECT
