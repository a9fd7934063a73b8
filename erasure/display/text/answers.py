"""A result as three answers: is it gone, what was kept, and what was gained."""

from collections.abc import Sequence
from typing import NamedTuple

from erasure.display.figures.style import GREY, STATUS_COLOURS
from erasure.display.text.gains import Subject, gain_meaning, gains_note
from erasure.display.text.nouns import capitalised, class_name, named, noun_for
from erasure.display.text.verdict import caveats
from erasure.errors import counted
from erasure.experiment.result import Result
from erasure.metrics import status
from erasure.metrics.gains import Gain
from erasure.metrics.measurements import SAVED, Change, MoveAudit
from erasure.metrics.table import HURT, KEPT, LOWER, UNREADABLE, ConceptScores, ScoreRow, TaskScores

GOOD, BAD = STATUS_COLOURS[status.ERASED], STATUS_COLOURS[status.NOT_ERASED]
MIXED = STATUS_COLOURS[status.REDUCED]
_ANSWERS = {
    status.ERASED: "Yes, no probe can read it",
    status.LINEARLY_ERASED: "Yes, for linear probes",
    status.ERASED_WITHIN_TASK: "Erased only {scope}",
    status.LINEARLY_ERASED_WITHIN_TASK: "Linearly erased, only {scope}",
    status.REDUCED: "Reduced, but not gone",
    status.NOT_ERASED: "No, it is not erased",
    status.UNDETECTABLE: "It was never detectable",
    status.INCONCLUSIVE: "Not found, but not ruled out",
}
_TASK_STATES = {
    KEPT: ("is kept", GOOD),
    HURT: ("is hurt", BAD),
    LOWER: ("may be hurt", MIXED),
    UNREADABLE: ("was never readable", GREY),
}
_LEAST_JUDGE_LEAD, _MOSTLY_MOVED, _MANY_PIXELS = 0.3, 0.25, 0.3
_LARGE_CHANGE = 0.1
_MOSTLY_LEFT = 0.75  # of a probe's lead over chance
_LEAST_STRUCTURE, _MOST_VARIANCE_REMOVED = 0.9, 0.5


class Bar(NamedTuple):
    """A score before and after erasure.

    before, after: the lengths of the two bars, from 0 to 1.
    was, now: the two scores as text.
    colour: if empty, the bar has its answer's colour.
    """

    label: str
    before: float
    after: float
    was: str
    now: str
    help: str = ""
    outcome: str = ""
    colour: str = ""


class Answer(NamedTuple):
    """One card: a question, the answer in a few words, its bars, and a note that explains them."""

    question: str
    word: str
    colour: str
    bars: Sequence[Bar]
    note: str


def _score_bar(label: str, row: ScoreRow, help: str = "") -> Bar:
    """Draw a row of the table, on a scale from chance to a perfect score."""

    def share(value: float) -> float:
        return min(1, max(0, (value - row.chance) / ((1 - row.chance) or 1)))

    ends = share(row.before.value), share(row.after.value)
    return Bar(label, *ends, row.shown_before, row.shown_after, help)


def _probe_note(concept: ConceptScores, task: str | None) -> str:
    row = concept.linear
    meaning = (
        f"A probe is a classifier that tries to guess the {named(concept.name)} from a vector."
    )
    if not concept.is_within_task:
        return (
            f"{meaning} The numbers are its {row.unit} before and after erasure. Guessing gets "
            f"{row.shown_chance}."
        )
    alike = "in the same cluster" if concept.runs[0].clusters else f"with the same {named(task)}"
    note = (
        f"{meaning} The top two lines compare rows {alike} ({row.unit}; "
        f"guessing gets {row.shown_chance})."
    )
    if plain := concept.plain:
        note += f" The third uses all rows ({plain.unit}; guessing gets {plain.shown_chance})."
    return note


def _share_left(row: ScoreRow) -> float:
    """Return how much of a probe's lead over chance is left after erasure."""
    lead = row.before.value - row.chance
    return (row.after.value - row.chance) / lead if lead > 0 else 1.0


def _headline(concept: ConceptScores) -> tuple[str, str]:
    """Return the answer and its colour. What a probe still reads comes before any doubt."""
    answer = _ANSWERS[concept.status].format(scope=concept.scope)
    colour = STATUS_COLOURS[concept.status]
    strongest, is_open = concept.strongest, concept.status == status.INCONCLUSIVE
    if concept.status == status.REDUCED and concept.is_within_task:
        answer = f"Reduced {concept.scope}, but not gone"
    if concept.status in (status.ERASED, status.ERASED_WITHIN_TASK, status.NOT_ERASED):
        return answer, colour
    if not status.still_finds(Change(strongest.before, strongest.after)):
        if is_open and any(run.is_unreliable for run in concept.runs):
            answer = "The scores are unreliable"
        return answer, colour
    if is_open or concept.status == status.UNDETECTABLE:
        kind = "non-linear" if strongest is concept.nonlinear else "linear"
        answer = f"No, a {kind} probe still reads it"
    elif concept.status == status.LINEARLY_ERASED:
        answer = "Only linear probes lost it"
    return answer, BAD if _share_left(strongest) > _MOSTLY_LEFT else MIXED


def is_it_gone(result: Result) -> Answer:
    """Answer for the concept that fared worst."""
    concept, count = result.scores.worst_concept, len(result.scores.concepts)
    notes = [_probe_note(concept, result.question.task)]
    if concept.linear.name == SAVED:
        notes.append(
            "The linear score is for the files that you would download, which are rounded."
        )
    notes += caveats(concept, noun_for(result.data))
    is_a_move = result.fitted and result.fit.eraser.target is not None
    if is_a_move and concept.strongest.after.finds_concept:
        notes.append("A move leaves traces, which a newly trained probe can read.")
    bars = [
        _score_bar("Linear probe", concept.linear, "The best classifier with a linear boundary.")
    ]
    if concept.nonlinear:
        help = "The best of the non-linear probes, whose boundaries can curve."
        bars.append(_score_bar("Non-linear probe", concept.nonlinear, help))
    if concept.plain:
        help = (
            "A linear probe on all the rows, which can also guess the concept from "
            f"{concept.other_clue}."
        )
        bars.append(_score_bar("Linear, all rows", concept.plain, help))
    which = f", the worst of {count}," if count > 1 else ""
    question = f"Is {named(concept.name)}{which} gone?"
    return Answer(question, *_headline(concept), bars, " ".join(notes))


def _task_kept(task: TaskScores) -> Answer:
    state, colour = _TASK_STATES[task.outcome]
    row = task.row
    bars = [_score_bar(capitalised(row.unit), row)]
    note = (
        f"This is how well a model predicts the {named(task.name)} before and after erasure. "
        f"Guessing gets {row.shown_chance}."
    )
    if task.hurt_class:
        bars.append(_score_bar("Worst class", task.hurt_class))
        note += (
            f" The second bar is the AUC for {named(task.hurt_class.name)}, where chance is 0.50."
        )
    if task.outcome == LOWER:
        note += " The fall is within the margin of error."
    return Answer("What was kept?", f"{named(task.name)} {state}", colour, bars, note)


def _shape_kept(result: Result) -> Answer:
    """Answer without a task, from the nearest neighbours and from all the distances."""
    scores, audit = result.scores, result.scores.audit
    share, structure = scores.neighbours_kept, audit.structure_kept
    among = ""
    if audit.concepts[0].neighbours_within_class is not None:
        among = f" with the same {named(audit.concepts[0].name)}"
    help = f"The share of each row's 10 nearest neighbours{among} that are still its nearest."
    bars = [Bar("Neighbours", 1, share, "100%", f"{share:.0%}", help)]
    singular = noun_for(result.data).singular
    note = f"Each {singular} keeps {share:.0%} of its 10 nearest neighbours{among}."
    if structure is not None:
        help = f"The correlation between the distances before and after, among rows{among}."
        bars.append(Bar("Distances", 1, max(structure, 0), "1.00", f"{structure:z.2f}", help))
        note += " The second bar is the correlation of all distances before and after."
    if audit.variance_removed is not None and audit.variance_removed >= 0:
        note += f" Erasure removed {audit.variance_removed:.0%} of the variance."
    word, colour = "Most neighbours stay", GOOD
    if structure is not None and structure < _LEAST_STRUCTURE:
        word, colour = "The overall structure changed", MIXED
    elif (audit.variance_removed or 0) > _MOST_VARIANCE_REMOVED:
        word, colour = "Most of the variance is gone", MIXED
    elif share < 2 / 3:
        word, colour = f"{'Some' if share >= 1 / 3 else 'Few'} neighbours stay", GREY
    return Answer("What was kept?", word, colour, bars, note)


def what_was_kept(result: Result) -> Answer:
    task = result.scores.task
    return _task_kept(task) if task else _shape_kept(result)


def _gain_bar(gain: Gain, subject: Subject) -> Bar:
    colour = GREY
    if gain.is_loss or gain.is_improvement:
        colour = BAD if gain.is_loss else GOOD
    scores, help = (gain.show(gain.before), gain.show(gain.after)), gain_meaning(gain, subject)
    return Bar(gain.kind.title, gain.before, gain.after, *scores, help, gain.outcome, colour)


def _loss_words(loss: Gain) -> str:
    return "A gap is reversed" if loss.reversal else loss.kind.worse


def shown_gains(gains: Sequence[Gain]) -> list[Gain]:
    """Return the first gain, and each other one that clearly changed. The table has the rest."""
    return [gain for gain in gains if gain is gains[0] or gain.is_clear or gain.is_loss]


def what_was_gained(result: Result) -> Answer:
    """Show the gains that the question is about. Of several concepts, one with a loss leads."""
    concepts = [concept for concept in result.scores.concepts if concept.main_gains]
    if not concepts:
        note = "Gains need classes to compare. Choose a task whose labels are classes."
        return Answer("What was gained?", "Not measured", GREY, [], note)
    concept = max(concepts, key=lambda c: any(gain.is_loss for gain in c.main_gains))
    gains, asked = shown_gains(concept.main_gains), result.question
    group = asked.group or asked.pairs or ""
    subject = Subject(concept.name, asked.task or "", group, noun_for(result.data))
    better = next((gain for gain in gains if gain.is_improvement), None)
    worse = next((gain for gain in gains if gain.is_loss), None)
    question, word, colour = "What was gained?", "No clear change", GREY
    if better and worse:
        loss = _loss_words(worse)
        word, colour = f"{better.kind.better}, but {loss[0].lower()}{loss[1:]}", MIXED
    elif better:
        word, colour = better.kind.better, GOOD
    elif worse:
        question, word, colour = "What was lost?", _loss_words(worse), BAD
    elif any(gain.is_from_damage for gain in gains):
        word = "No real gain"
    elif any(abs(gain.gained) >= _LARGE_CHANGE for gain in gains):
        word = "Too few cases to be sure"
    notes = [
        *gains_note(gains, subject),
        *dict.fromkeys(gain.damage for gain in gains if gain.is_from_damage),
        *dict.fromkeys(gain.unmeasured for gain in concept.main_gains if gain.unmeasured),
    ]
    bars = [_gain_bar(gain, subject) for gain in gains]
    return Answer(question, word, colour, bars, " ".join(notes))


def _did_it_move(move: MoveAudit, concept: str, items: str) -> Answer:
    target = class_name(move.target, concept)
    floor, before, after = move.judged_in_target, move.judged_before, move.judged_after
    word, colour = f"No, {after:.0%} still look as before", BAD
    if before - floor < _LEAST_JUDGE_LEAD:
        word, colour = "A classifier cannot tell", GREY
    elif after <= floor + _MOSTLY_MOVED * (before - floor):
        word, colour = f"Yes, for {1 - after:.0%} of the {items}", GOOD
    elif after < before - _MOSTLY_MOVED * (before - floor):
        word, colour = f"Partly, for {1 - after:.0%} of the {items}", MIXED
    note = (
        f"A classifier that saw only unedited {items} judges the edited ones. The bar is the share "
        f"that it does not call {target}. For real {target} {items}, that share is {floor:.0%}."
    )
    if move.unmatched:
        note += f" {counted(move.unmatched, 'image')} had no good match, and stayed unchanged."
    bar = Bar("Not moved", before, after, f"{before:.0%}", f"{after:.0%}")
    return Answer(f"Do the other {items} now look like {target}?", word, colour, [bar], note)


def _what_else_changed(move: MoveAudit, result: Result) -> Answer:
    if move.pixels_changed is None or move.pixels_changed_in_target is None:
        return what_was_kept(result)
    shares = {"Moved images": move.pixels_changed, "Other images": move.pixels_changed_in_target}
    bars = [Bar(label, 0, share, "0%", f"{share:.0%}") for label, share in shares.items()]
    target = class_name(move.target, result.question.concepts[0])
    note = f"The share of pixels that visibly changed. The other images were {target} already."
    colour = GOOD if max(shares.values()) < _MANY_PIXELS else MIXED
    if task := result.scores.task:
        bars.append(_score_bar("Task", task.row))
        note += f" The task's bar is the {task.row.unit} for {named(task.name)}."
        colour = BAD if task.outcome == HURT else colour
    return Answer(
        "How much changed?", f"{move.pixels_changed:.0%} of the pixels", colour, bars, note
    )


def _answers_for_a_move(move: MoveAudit, result: Result) -> list[Answer]:
    concept, items = result.question.concepts[0], "images" if result.data.pictures else "rows"
    hidden = is_it_gone(result)._replace(question="Is the old class hidden from a new probe?")
    return [_did_it_move(move, concept, items), _what_else_changed(move, result), hidden]


def answers(result: Result) -> list[Answer]:
    """Return the three answers that head a result."""
    if move := result.audit.concepts[0].move:
        return _answers_for_a_move(move, result)
    gone, kept, gained = is_it_gone(result), what_was_kept(result), what_was_gained(result)
    if any(concept.is_unreliable for concept in result.audit.concepts):
        grey_bars = [bar._replace(colour=GREY) for bar in gained.bars]
        kept, gained = kept._replace(colour=GREY), gained._replace(colour=GREY, bars=grey_bars)
    return [gone, kept, gained]
