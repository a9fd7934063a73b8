"""Suggest other erasures after a result. A quick one is tried first, and offered if it helps."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from math import hypot
from typing import TYPE_CHECKING, Any, NamedTuple

from erasure.eraser.base import BaseEraser
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks, SilentCallbacks
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.metrics.advice import NONLINEAR_LEAK
from erasure.metrics.gains import MATCHING, MIXING
from erasure.metrics.measurements import NOT_AUDITED
from erasure.metrics.table import HURT, LOWER
from erasure.request.request import Request
from erasure.studies.merging import could_merge_clusters, merged_clusters
from erasure.utils.cache import remembered

if TYPE_CHECKING:
    from erasure.studies.trials import Effect, Trials

# The kernel game is suggested, and not Transport, because it does not depend on a good probe,
# accepts continuous concepts, and can keep a task.
_KERNEL_GAME = MethodChoice("kernel-game")
_PAIR_RANKS = (1, 4, 16, 64)
NOTABLE_LOSS = 0.05
_LEAST_CLUSTER_GAIN = 0.02


class NextStep(NamedTuple):
    """Another erasure of the same data.

    name: the link parameter that shows this step.
    title: the title of the step's result.
    remedy: the options with which a user can run the step.
    effect: what the step did in a trial, or None if it is too slow to be tried.
    is_recommended: whether the step is recommended. If not, it is offered only for comparison.
    """

    name: str
    title: str
    question: Question
    choice: MethodChoice
    remedy: dict[str, Any]
    effect: "Effect | None" = None
    is_recommended: bool = False

    def request(self, result: Result) -> Request:
        """Return the request for this step after that result."""
        assert result.request is not None
        return replace(result.request, source=self.choice, question=self.question, stopped=None)


def _other_way(result: Result, choice: MethodChoice) -> NextStep:
    """Return the step that switches between erasing within the task and regardless of it."""
    question = replace(result.question, within_task=not result.is_within_task)
    way = "regardless of the task" if result.is_within_task else "within the task"
    remedy = {"within_task": question.within_task}
    return NextStep("other_way", f"{choice.title} {way}", question, choice, remedy)


def quick_candidates(result: Result) -> list[NextStep]:
    """List the steps that are quick enough to try, and that might improve on the result.

    A trial must not touch the test rows. There are therefore no candidates for a cross-validated
    result, in which every row is a test row, or for a streamed result, which holds only a sample.
    """
    choice, question = result.source, result.question
    can_try = len(result.split.rotations) == 1 and not result.all_rows
    if not (can_try and isinstance(choice, MethodChoice)) or result.fit.eraser.target is not None:
        return []
    steps, remedies = [], {option for warning in result.warnings for option in warning.remedy}
    uses_labels = choice.info.load()._needs_labels
    is_quick = not choice.info.nonlinear and choice.settings.get("solver") != "paper"
    if uses_labels and is_quick and (result.is_within_task or "within_task" in remedies):
        steps.append(_other_way(result, choice))
    is_plain = uses_labels and is_quick and not (question.task or question.within_clusters)
    if is_plain and could_merge_clusters(result):
        title, remedy = f"{choice.title} within clusters", {"within_clusters": True}
        steps.append(
            NextStep("clustered", title, replace(question, within_clusters=True), choice, remedy)
        )
    if result.data.canvas:  # the other steps are plain projections, which distort dark faces
        return steps
    gains = {gain.name for gain in result.scores.worst_concept.gains}
    if MATCHING in gains and choice.method != "pair-pca":
        pair_pca = MethodChoice("pair-pca")
        steps.append(NextStep("paired", "Pair PCA", question, pair_pca, {"method": "pair-pca"}))
    if is_quick and "drop_quiet" in remedies:
        title = f"{choice.title} without low-variance directions"
        narrowed = replace(choice, settings={**choice.settings, "drop_quiet": True})
        steps.append(NextStep("quiet", title, question, narrowed, {"drop_quiet": True}))
    return steps


def _fit_eraser(result: Result, step: NextStep, callbacks: Callbacks) -> BaseEraser:
    """Fit the step's eraser on the result's data."""
    from erasure.experiment.run import Experiment

    experiment = Experiment(result.data, step.question)
    return experiment.refit(step.choice, experiment.split.open_rows(), SilentCallbacks(callbacks))


def _at_best_rank(
    result: Result, step: NextStep, trials: "Trials", callbacks: Callbacks
) -> tuple[NextStep, BaseEraser]:
    """Return the Pair PCA step and its eraser, at the rank at which search finds most matches."""
    options = []
    for rank in _PAIR_RANKS:
        ranked = step._replace(
            choice=replace(step.choice, rank=rank), remedy={**step.remedy, "rank": rank}
        )
        try:
            options.append((ranked, _fit_eraser(result, ranked, callbacks)))
        except InputError:
            if not options:
                raise
    return max(options, key=lambda option: trials.matching_or_mixing(option[1]))


def _helps(effect: "Effect") -> bool:
    """Return True if the step lowers the probe's score by more than noise, or improves a gain."""
    before, after = effect.probe.before, effect.probe.after
    noise = hypot(before.error, after.error)  # generous, since both scores come from the same rows
    return abs(after.lift) < before.lift - noise or any(g.is_improvement for g in effect.gains)


def _harms(effect: "Effect", result: Result) -> bool:
    """Return True if the step hurts the task or one of the gains that the result shows.

    A large loss counts even if it is not statistically clear.
    """
    if effect.task and effect.task.outcome in (HURT, LOWER):
        return True
    from_damage = {gain.name for gain in result.scores.worst_concept.gains if gain.is_from_damage}
    real_gains = [gain for gain in effect.gains if gain.name not in from_damage]
    return any(gain.is_loss or gain.gained < -NOTABLE_LOSS for gain in real_gains)


def _if_clusters_part(step: NextStep, effect: "Effect", result: Result) -> Iterator[NextStep]:
    """Yield the step within clusters, if it separates the clusters that the result has merged."""
    assert effect.same_cluster is not None
    before, after = effect.same_cluster
    if after - before >= _LEAST_CLUSTER_GAIN:
        # Batches that hold different kinds of item mix less once the kinds are apart again.
        gains = [gain for gain in effect.gains if gain.name != MIXING]
        is_harmless = not _harms(replace(effect, gains=gains), result)
        yield step._replace(effect=effect, is_recommended=is_harmless)


def _tried_steps(result: Result, callbacks: Callbacks) -> Iterator[NextStep]:
    """Try each quick candidate, and yield those that are worth offering, with their effects."""
    from erasure.studies.trials import Trials

    callbacks.stage("Looking for a better way to erase")
    steps = quick_candidates(result)
    clusters = merged_clusters(result) if any(s.name == "clustered" for s in steps) else None
    steps = [step for step in steps if clusters or step.name != "clustered"]
    if not steps:
        return
    try:
        trials = Trials(result)
    except InputError:  # the probes' training rows are too few to split again
        return
    codes = {warning.code for warning in result.warnings}
    for step in steps:
        callbacks.stage(f"Trying {step.title} on the probes' training rows")
        # A step may not apply to the data. For example, Pair PCA refuses groups of three.
        with suppress(InputError):
            if step.name == "paired":
                step, eraser = _at_best_rank(result, step, trials, callbacks)
            else:
                eraser = _fit_eraser(result, step, callbacks)
            if clusters and step.name == "clustered":
                yield from _if_clusters_part(step, trials.effect(eraser, False, clusters), result)
                continue
            is_other_way = step.name == "other_way"
            effect = trials.effect(eraser, result.is_within_task != is_other_way)
            helps = _helps(effect) or (is_other_way and NOT_AUDITED in codes)
            # Erasing regardless of the task is worth seeing even where it does harm.
            if helps or (is_other_way and result.is_within_task):
                is_recommended = helps and not _harms(effect, result)
                yield step._replace(effect=effect, is_recommended=is_recommended)


def _slow_step(result: Result) -> Iterator[NextStep]:
    """Yield the kernel game, without a trial, if a non-linear probe still reads the concept."""
    codes = {warning.code for warning in result.warnings}
    is_a_move = result.fitted and result.fit.eraser.target is not None
    if is_a_move or NONLINEAR_LEAK not in codes or result.source.method == _KERNEL_GAME.method:
        return
    if result.data.canvas:  # the kernel game would leave little of an image
        return
    gains = result.scores.worst_concept.main_gains
    # The kernel game changes most nearest neighbours, on which the matching gain depends.
    yield NextStep(
        "beside",
        "the kernel game",
        result.question,
        _KERNEL_GAME,
        {"method": _KERNEL_GAME.method},
        is_recommended=all(gain.name != MATCHING for gain in gains),
    )


def next_steps(result: Result, callbacks: Callbacks | None = None) -> list[NextStep]:
    """Return the steps to offer, the recommended ones first. There may be none."""

    steps = list(_slow_step(result))
    if quick_candidates(result):
        trials = _tried_steps(result, callbacks or Callbacks())
        steps = [*remembered(result, "next steps", lambda: list(trials)), *steps]
    return sorted(steps, key=lambda step: not step.is_recommended)


def recommended_step(result: Result) -> NextStep | None:
    return next((step for step in next_steps(result) if step.is_recommended), None)
