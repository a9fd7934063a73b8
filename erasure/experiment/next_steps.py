"""Other erasures that a result gives cause to try, the most useful first."""

from dataclasses import replace
from typing import Any, NamedTuple

from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.metrics.advice import NONLINEAR_LEAK

# Unlike Transport it needs no good probe, and it takes quantities and keeps a task.
_NONLINEAR = MethodChoice("kernel-game")


class NextStep(NamedTuple):
    """`name` is its flag in a link, and `remedy` its options. One that `is_remedy` was advised."""

    name: str
    label: str
    why: str
    title: str
    question: Question
    choice: MethodChoice
    remedy: dict[str, Any]
    is_remedy: bool = True


def _other_way(result: Result, choice: MethodChoice, is_remedy: bool) -> NextStep:
    question = replace(result.question, within_task=not result.is_within_task)
    way, why = "within", "This keeps the part of the concept that the task itself tells."
    if result.is_within_task:
        way, why = "regardless of", "See what plain erasure does to a task that goes with it."
    title = f"{choice.title} {way} the task"
    return NextStep(
        "other_way",
        f"Erase {way} the task",
        why,
        title,
        question,
        choice,
        {"within_task": question.within_task},
        is_remedy,
    )


def next_remedy(result: Result) -> NextStep | None:
    return next((step for step in next_steps(result) if step.is_remedy), None)


def next_steps(result: Result) -> list[NextStep]:
    steps, choice, question = list[NextStep](), result.source, result.question
    if result.fitted and result.fit.eraser.target is not None:
        return []  # it was not meant to erase
    codes = {warning.code for warning in result.warnings}
    remedies = {option for warning in result.warnings for option in warning.remedy}
    if isinstance(choice, MethodChoice) and result.link and choice.info.load()._needs_labels:
        steps.append(_other_way(result, choice, "within_task" in remedies))
    if isinstance(choice, MethodChoice) and "drop_quiet" in remedies:
        label, title = "Drop the quiet directions too", f"{choice.title} without quiet directions"
        why = "New rows leak through them, and they hold little else."
        quiet = replace(choice, settings={**choice.settings, "drop_quiet": True})
        steps.append(NextStep("quiet", label, why, title, question, quiet, {"drop_quiet": True}))
    if choice.method != _NONLINEAR.method and NONLINEAR_LEAK in codes:
        label = "Erase the rest, with the kernel game"
        why = "It goes after non-linear probes, takes seconds, and removes most directions."
        steps.append(
            NextStep(
                "beside",
                label,
                why,
                "the kernel game",
                question,
                _NONLINEAR,
                {"method": _NONLINEAR.method},
            )
        )
    has_lost = codes & {"gap-worse", "task-hurt"}
    return sorted(steps, key=lambda s: s.name == "other_way" and not (s.is_remedy and has_lost))
