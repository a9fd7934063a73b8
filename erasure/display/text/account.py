"""What was done to get a result, in words."""

import math

from erasure.display.text.nouns import capitalised, noun_for
from erasure.eraser.transport import TransportMap
from erasure.errors import counted
from erasure.experiment.result import Result
from erasure.experiment.source import SavedEraser
from erasure.methods.problem import Step

_ENDINGS = {
    "converged": "It converged after {rounds}.",
    "levelled_off": "The probe's loss levelled off after {rounds}.",
    "max_rounds": "It reached its limit of {rounds}.",
    "rank_reached": "It reached the rank after {rounds}.",
    "closed_form": "It needed no iteration.",
    "nothing_to_erase": "It found no linear trace of the concept to erase.",
    "stopped": "It was stopped after {rounds}, and kept the best eraser so far.",
}
_SMALLEST_SHARE = 0.0001


def remaining_difference(gap_left: float) -> str:
    """Show the share of the difference between the class means that remains."""
    if gap_left < _SMALLEST_SHARE:
        return f"under {_SMALLEST_SHARE:.2%}"
    return f"{gap_left:.0%}" if gap_left >= 0.1 else f"{gap_left:.2%}"


def round_status(step: Step) -> str:
    """Say how far a fit has got after one of its rounds."""
    share = remaining_difference(step.gap_left)
    return f"Round {step.round:,}: {share} of the difference between the class means remains"


def action_summary(result: Result) -> str:
    """Say in a clause what the eraser does, such as "LEACE removed 2 of 384 directions"."""
    eraser, items = result.fit.eraser, noun_for(result.data).plural
    title, removed = capitalised(result.title), f"removed {counted(eraser.rank, 'direction')}"
    if eraser.target is not None:
        moved = f"{title} moved the {items} to “{eraser.target}”"
        return f"{moved} and {removed}" if eraser.rank else moved
    if isinstance(eraser, TransportMap):
        return f"{title} moved the vectors and {removed}"
    return f"{title} {removed} from the {eraser.dimensions:,}-dimensional vectors"


def _clusters_note(result: Result) -> str:
    first = result.audit.concepts[0]
    action = "it was erased only" if result.was_erased_within_task else "the audit looks"
    return (
        f"As you asked, {action} within clusters of similar {noun_for(result.data).plural}. The "
        f"eraser's training rows form {counted(first.clusters, 'cluster')}. A model can still "
        f"guess “{first.name}” from the cluster."
    )


def within_note(result: Result) -> str:
    """Explain that the work was done within the task or clusters. Return nothing if it was not."""
    if result.question.within_clusters:
        return _clusters_note(result)
    if not (result.link and result.link.is_within):
        return ""
    first, task = result.audit.concepts[0], f"“{result.question.task}”"
    names = " and ".join(f"“{name}”" for name in result.question.concepts)
    action = "it was erased only" if result.was_erased_within_task else "the audit looks"
    scope = (
        f"{action} within the task, that is, among rows with the same {task}. A model can still "
        f"guess “{first.name}” from {task}."
    )
    if result.question.within_task:
        return f"As you asked, {scope}"
    return (
        f"In the training rows, {names} explains {result.link.share:.0%} of the variance in "
        f"{task}. So {scope}"
    )


def fit_summary(result: Result) -> str:
    """Say what ran, why it stopped, and how nearly it made the class means equal."""
    if not (fit := result.fitted):
        how = ", which was fitted on the training rows" if result.source.is_fitted_here else ""
        return f"The audit is of {result.title}{how}. It saw only the vectors before and after."
    remainder = ""
    if math.isfinite(fit.gap_left):
        remainder = (
            f" On the training rows, {remaining_difference(fit.gap_left)} of the difference "
            "between the class means remains."
        )
    if isinstance(result.source, SavedEraser):
        name = "eraser" if result.is_from_python else f"saved eraser {result.source.name}"
        moves = " moves the vectors and" if isinstance(fit.eraser, TransportMap) else ""
        return f"The {name}{moves} removes {counted(fit.eraser.rank, 'direction')}.{remainder}"
    ending = _ENDINGS[fit.stop_reason].format(rounds=counted(fit.rounds, "round"))
    curves = result.curves
    if curves and curves.has_short_steps and curves.points[-1].round != fit.rounds:
        ending += " The curves show the same game with shorter steps."
    return f"{action_summary(result)} in {fit.seconds:.2f} s. {ending}{remainder}"


def all_notes(result: Result) -> list[str]:
    """Return every note and warning: on the task, on how the data was read, and on the audit."""
    notes = [*result.data.notes, *result.notes, *result.warnings]
    within = within_note(result)
    return [within, *notes] if within else notes
