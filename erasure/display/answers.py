"""A result as three answers: is it gone, what was kept, and what was gained."""

from collections.abc import Iterator, Sequence
from statistics import fmean
from typing import NamedTuple

from erasure.display.figures.style import GREY, STATUS_COLOURS, one_line
from erasure.experiment.result import Result
from erasure.metrics import status
from erasure.metrics.gains import Gain, telling_gain
from erasure.metrics.measurements import (
    LINEAR,
    MEASURES,
    NONLINEAR,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    as_measured,
    measure_for,
    show,
)
from erasure.metrics.verdict import caveat, is_found_beyond_lines

GOOD, BAD = STATUS_COLOURS[status.ERASED], STATUS_COLOURS[status.NOT_ERASED]
_STATES = {
    status.ERASED: "Yes, it is erased",
    status.LINEARLY_ERASED: "Linearly erased",
    status.REDUCED: "Reduced, not gone",
    status.NOT_ERASED: "No, not erased",
    status.UNDETECTABLE: "Never detectable",
    status.INCONCLUSIVE: "Inconclusive",
}


class Bar(NamedTuple):
    """`before` and `after` are shares of its length."""

    label: str
    before: float
    after: float
    was: str
    now: str
    help: str = ""


class Answer(NamedTuple):
    question: str
    word: str
    colour: str
    bars: Sequence[Bar]
    note: str


def named(column: object) -> str:
    return f"“{one_line(column, 24)}”"


def score_bar(label: str, runs: Sequence[Sequence[Change]], measure: str, help: str) -> Bar:
    """From chance to a perfect score: the best of each run's changes, averaged over the runs."""
    before, after = (
        fmean(max(as_measured(getattr(c, when), measure).value for c in run) for run in runs)
        for when in ("before", "after")
    )
    chance = as_measured(runs[0][0].before, measure).chance
    shares = (min(1, max(0, (value - chance) / ((1 - chance) or 1))) for value in (before, after))
    return Bar(label, next(shares), next(shares), show(before, measure), show(after, measure), help)


def _probe_bars(runs: Sequence[ConceptAudit], measure: str) -> Iterator[Bar]:
    linear = ("fresh-rows", *LINEAR, *[WITHIN_TASK] * runs[0].beyond_task)
    for label, names, help in (
        ("Linear probe", linear, "The best classifier that draws a straight cut."),
        ("Any probe", linear + NONLINEAR, "The best of all, with those that draw curves."),
    ):
        yield score_bar(label, [[*run.among(*names).values()] for run in runs], measure, help)


def is_it_gone(result: Result) -> Answer:
    """Of the concept that fared worst."""

    def badness(place: int) -> tuple[int, float]:
        worst = -status.WORST_FIRST.index(result.verdicts[place].status)
        return worst, result.runs[place][0].fresh_rows.after.lift

    place = max(range(count := len(result.runs)), key=badness)
    runs, found = result.runs[place], result.verdicts[place].status
    first = runs[0]
    measure = measure_for(first.fresh_rows.before, first.metric)
    chance = show(as_measured(first.fresh_rows.before, measure).chance, measure)
    unit = f" ({MEASURES[measure]})" * (measure != "accuracy")
    beyond = " beyond the task" * first.beyond_task
    note = caveat(runs) or f"How well classifiers guess it{beyond}{unit}. Chance is {chance}."
    word = _STATES[found]
    if found == status.INCONCLUSIVE and all(map(is_found_beyond_lines, runs)):
        word, note = (
            "Not for every probe",
            f"Probes guess it; chance is {chance}. Linear is inconclusive.",
        )
    if result.fitted and result.fit.eraser.target is not None and first.strongest.finds_concept:
        note = f"Moving is not erasing: new probes read the traces. Chance is {chance}."
    question = f"Is {named(first.name)}{f', the worst of {count},' * (count > 1)} gone?"
    return Answer(question, word, STATUS_COLOURS[found], [*_probe_bars(runs, measure)], note)


def what_was_kept(result: Result) -> Answer:
    audit, question = result.audit, "What was kept?"
    if not (task := audit.task):
        within = audit.concepts[0].neighbours_within_class
        share = audit.neighbour_overlap if within is None else within
        among = f" with the same {named(audit.concepts[0].name)}" * (within is not None)
        bar = Bar("Neighbours", 1, share, "100%", f"{share:.0%}")
        amount = "Most" if share >= 2 / 3 else "Some" if share >= 1 / 3 else "Few"
        note = f"Of each row's ten nearest{among}, those that are still its nearest."
        return Answer(
            question, f"{amount} neighbours stay", GOOD if amount == "Most" else GREY, [bar], note
        )
    before, after = task.score.before, task.score.after
    word, colour = f"{named(task.name)} is kept", GOOD
    if after.high < before.low:
        word, colour = f"{named(task.name)} is hurt", BAD
    elif not before.finds_concept:
        word, colour = f"{named(task.name)} was never readable", GREY
    elif after.value < before.value - 0.02:
        word, colour = f"{named(task.name)} is a little lower", GREY
    runs = [[own.task.score] for own in (audit, *result.repeats) if own.task]
    bar = score_bar(MEASURES[task.metric].capitalize(), runs, task.metric, "")
    note = f"How well a model still predicts it. Chance is {show(before.chance, task.metric)}."
    return Answer(question, word, colour, [bar], note)


def _gain_bar(gain: Gain) -> Bar:
    shares = max(0, gain.before), max(0, gain.after)
    return Bar(gain.kind.title, *shares, gain.show(gain.before), gain.show(gain.after))


def what_was_gained(result: Result) -> Answer:
    owners = {id(g): concept for concept in result.audit.concepts for g in concept.gains}
    gains, asked = [g for c in result.audit.concepts for g in c.gains], result.question
    if (gain := telling_gain(gains)) is None:
        note = "Gains are measured on classes. Choose a task that has some."
        return Answer("What was gained?", "Not measured", GREY, [], note)
    names = owners[id(gain)].name, asked.task, asked.group or asked.pairs
    note = gain.reversal or gain.kind.explained(*map(named, names))
    if gain.is_loss:
        word = "A gap is reversed" if gain.reversal else gain.kind.worse
        return Answer("What was lost?", word, BAD, [_gain_bar(gain)], note)
    word, colour = (gain.kind.better, GOOD) if gain.is_clear else ("No clear change", GREY)
    return Answer("What was gained?", word, colour, [_gain_bar(gain)], note)


def answers(result: Result) -> list[Answer]:
    found = [is_it_gone(result), what_was_kept(result), what_was_gained(result)]
    if any(concept.is_void for concept in result.audit.concepts):
        found[1:] = (answer._replace(colour=GREY) for answer in found[1:])
    return found
