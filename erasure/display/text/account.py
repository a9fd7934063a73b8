"""What was done to get a result, in words."""

from erasure.eraser.transport import TransportMap
from erasure.errors import counted
from erasure.experiment.result import Result
from erasure.experiment.source import SavedEraser

_ENDINGS = {
    "converged": "converged after {rounds}",
    "levelled_off": "the probe's loss levelled off after {rounds}",
    "max_rounds": "reached its limit of {rounds}",
    "rank_reached": "reached the rank after {rounds}",
    "closed_form": "no iteration needed",
    "nothing_to_erase": "found nothing linear to erase",
    "stopped": "stopped after {rounds}, keeping the best eraser so far",
}


def action_summary(result: Result) -> str:
    """What a method did."""
    eraser = result.fit.eraser
    removed = f"removed {counted(eraser.rank, 'direction')}"
    if eraser.target is not None:
        moved = f"moved the {'pictures' if result.data.pictures else 'rows'} to “{eraser.target}”"
        return f"{result.title} {moved}{f' and {removed}' * bool(eraser.rank)}"
    return f"{result.title}{' moved the rows and' * isinstance(eraser, TransportMap)} {removed}"


def within_note(result: Result) -> str:
    """Empty unless the work was done within the task."""
    if not (result.link and result.link.is_within):
        return ""
    first, task = result.audit.concepts[0], f"“{result.question.task}”"
    names = " and ".join(f"“{name}”" for name in result.question.concepts)
    did = "it was erased only" if result.was_erased_within_task else "the audit looks"
    limit = f"A model can still guess “{first.name}” through the task."
    if result.question.within_task:
        return f"As asked, {did} within the task {task}. {limit}"
    return (
        f"{names} explains {result.link.share:.0%} of the task {task} in the fit rows, so {did} "
        f"within that task. {limit}"
    )


def fit_summary(result: Result) -> str:
    """What ran, and why it stopped."""
    if not (fit := result.fitted):
        how = ", fitted on the fit rows" if result.source.is_fitted_here else ""
        return f"Audited: {result.title}{how}. The audit saw only the vectors before and after."
    if isinstance(result.source, SavedEraser):
        removed = counted(fit.eraser.rank, "direction")
        name = "eraser" if result.is_from_python else f"saved eraser {result.source.name}"
        name += " moves the rows and" * isinstance(fit.eraser, TransportMap)
        return f"The {name} removes {removed}, with gap_left {fit.gap_left:.1e} here."
    ending = _ENDINGS[fit.stop_reason].format(rounds=counted(fit.rounds, "round"))
    action = action_summary(result)
    return f"{action} in {fit.seconds:.2f} s: {ending}, with gap_left {fit.gap_left:.1e}."


def all_notes(result: Result) -> list[str]:
    return [
        *filter(None, [within_note(result)]),
        *result.data.notes,
        *result.notes,
        *result.warnings,
    ]
