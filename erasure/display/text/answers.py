"""A result as three answers: is it gone, what was kept, and what was gained."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from erasure.display.figures.style import GREY, STATUS_COLOURS, one_line
from erasure.display.text.verdict import caveats, is_found_only_beyond_lines
from erasure.errors import counted
from erasure.experiment.result import Result
from erasure.metrics import status
from erasure.metrics.gains import FAIRNESS, WORST_GROUP, Gain, Groups
from erasure.metrics.measurements import SAVED, MoveAudit
from erasure.metrics.table import HURT, KEPT, LOWER, UNREADABLE, ConceptScores, ScoreRow, TaskScores

GOOD, BAD = STATUS_COLOURS[status.ERASED], STATUS_COLOURS[status.NOT_ERASED]
MIXED = STATUS_COLOURS[status.REDUCED]
_STATES = {
    status.ERASED: "Yes, it is erased",
    status.LINEARLY_ERASED: "Linearly erased",
    status.REDUCED: "Reduced, not gone",
    status.NOT_ERASED: "No, not erased",
    status.UNDETECTABLE: "Never detectable",
    status.INCONCLUSIVE: "Inconclusive",
}
_STATES_WITHIN_TASK = _STATES | {
    status.ERASED_WITHIN_TASK: "Erased only within the task",
    status.LINEARLY_ERASED_WITHIN_TASK: "Linearly erased, only within the task",
    status.REDUCED: "Reduced within the task",
}
_TASK_STATES = {
    KEPT: ("is kept", GOOD),
    HURT: ("is hurt", BAD),
    LOWER: ("may be hurt", MIXED),
    UNREADABLE: ("was never readable", GREY),
}
_LEAST_JUDGE_LEAD, _MOSTLY_MOVED, _MANY_PIXELS = 0.3, 0.25, 0.3
_BARE_CLASSES = ("yes", "no", "true", "false", "low", "high")
_LEAST_STRUCTURE, _MOST_VARIANCE_REMOVED, _FEW_ROWS = 0.9, 0.5, 30


class Bar(NamedTuple):
    """`before` and `after` are shares of its length. It has its answer's colour unless it has an
    `outcome` and a `colour` of its own."""

    label: str
    before: float
    after: float
    was: str
    now: str
    help: str = ""
    outcome: str = ""
    colour: str = ""


class Answer(NamedTuple):
    question: str
    word: str
    colour: str
    bars: Sequence[Bar]
    note: str


def named(column: object) -> str:
    return f"“{one_line(column, 24)}”"


def _score_bar(label: str, row: ScoreRow, help: str = "") -> Bar:
    """Draw a row of the table, on a scale from chance to a perfect score."""

    def share(value: float) -> float:
        return min(1, max(0, (value - row.chance) / ((1 - row.chance) or 1)))

    ends = share(row.before.value), share(row.after.value)
    return Bar(label, *ends, row.shown_before, row.shown_after, help)


def _probe_note(concept: ConceptScores, task: str | None) -> str:
    row = concept.linear
    if not concept.is_within_task:
        return f"The probes' {row.unit} at guessing it. Chance is {row.shown_chance}."
    note = f"{row.unit} among rows with the same {named(task)}; chance is {row.shown_chance}."
    if plain := concept.plain:
        note += f" The plain probe uses all rows ({plain.unit}; chance is {plain.shown_chance})."
    return note[0].upper() + note[1:]


def is_it_gone(result: Result) -> Answer:
    """Answer for the concept that fared worst."""
    concept, count = result.scores.worst_concept, len(result.scores.concepts)
    word = (_STATES_WITHIN_TASK if concept.is_within_task else _STATES)[concept.status]
    colour, notes = STATUS_COLOURS[concept.status], [_probe_note(concept, result.question.task)]
    if is_found_only_beyond_lines(concept):
        word, colour = "No, a non-linear probe reads it", MIXED
    if concept.linear.name == SAVED:
        notes.append("The linear probe reads the rows as they are saved.")
    notes += caveats(concept)
    is_a_move = result.fitted and result.fit.eraser.target is not None
    if is_a_move and concept.strongest.after.finds_concept:
        notes.append("Moving is not erasing: new probes read the traces.")
    bars = [
        _score_bar("Linear probe", concept.linear, "The best classifier with a linear boundary.")
    ]
    if concept.nonlinear:
        help = "The best of the non-linear probes, whose boundaries can curve."
        bars.append(_score_bar("Non-linear", concept.nonlinear, help))
    if concept.plain:
        help = "A linear classifier that may also use the task to guess it."
        bars.append(_score_bar("Plain probe", concept.plain, help))
    which = f", the worst of {count}," if count > 1 else ""
    return Answer(f"Is {named(concept.name)}{which} gone?", word, colour, bars, " ".join(notes))


def _task_kept(task: TaskScores) -> Answer:
    state, colour = _TASK_STATES[task.outcome]
    row = task.row
    bars = [_score_bar(row.unit[0].upper() + row.unit[1:], row)]
    note = f"How well a model still predicts it. Chance is {row.shown_chance}."
    if task.hurt_class:
        bars.append(_score_bar("One class", task.hurt_class))
        note += f" The second bar is the AUC for {named(task.hurt_class.name)}; chance is 0.50."
    if task.outcome == LOWER:
        note += " The fall is within the test rows' margin of error."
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
    note = f"How many nearest neighbours{among} stay"
    if structure is not None:
        help = f"The correlation between the distances before and after, among rows{among}."
        bars.append(Bar("Distances", 1, max(structure, 0), "1.00", f"{structure:z.2f}", help))
        note += ", and how well all distances do"
    note += "."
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


def _class_name(name: str, column: str) -> str:
    """Name a class. One such as 0 or “yes” means nothing without its column."""
    is_a_word = len(name) > 1 and name[0].isalpha() and name.lower() not in _BARE_CLASSES
    return named(name) if is_a_word else f"“{one_line(column, 24)} = {one_line(name, 24)}”"


def _concept_classes(classes: Sequence[str], concept: str) -> str:
    return " and ".join(_class_name(name, concept) for name in classes)


def deciding_groups(gain: Gain, concept: str, task: str) -> str:
    """Name the worst group, or the groups between which a gap lies, given their columns' names."""

    def describe(groups: Groups) -> str:
        classes = _concept_classes(groups.concept_classes, concept)
        task_class = _class_name(groups.task_class, task)
        few = f" (only {counted(groups.rows, 'row')})" if groups.rows < _FEW_ROWS else ""
        if gain.name == WORST_GROUP:
            return f"{classes} with {task_class}{few}"
        return f"between {classes}, on {task_class}{few}"

    if gain.groups is None:
        return ""
    old, new = gain.groups
    subject = "The worst group" if gain.name == WORST_GROUP else "The gap"
    if (set(old.concept_classes), old.task_class) == (set(new.concept_classes), new.task_class):
        return f"{subject} is {describe(new)}."
    return f"{subject} was {describe(old)}, and is now {describe(new)}."


def _gain_bar(gain: Gain, names: Sequence[str]) -> Bar:
    colour = GREY
    if gain.is_loss or gain.is_improvement:
        colour = BAD if gain.is_loss else GOOD
    help = f"{gain.kind.explained(*map(named, names))} {deciding_groups(gain, *names[:2])}".strip()
    shown = gain.show(gain.before), gain.show(gain.after)
    return Bar(gain.kind.title, gain.before, gain.after, *shown, help, gain.outcome, colour)


def _gains_note(gains: Sequence[Gain], names: Sequence[str]) -> Iterator[str]:
    if gains[0].name not in FAIRNESS:
        yield gains[0].kind.explained(*map(named, names))
    for gain in gains:
        if gain.name == WORST_GROUP:
            yield deciding_groups(gain, *names[:2])
    gaps = [gain.groups[1] for gain in gains if gain.groups and gain.name != WORST_GROUP]
    pairs = dict.fromkeys(_concept_classes(sorted(g.concept_classes), names[0]) for g in gaps)
    if pairs:
        yield f"The gaps lie between {', and between '.join(pairs)}."
    yield from dict.fromkeys(gain.damage for gain in gains if gain.is_from_damage)
    yield from dict.fromkeys(gain.unmeasured for gain in gains if gain.unmeasured)


def _loss_words(loss: Gain) -> str:
    return "A gap is reversed" if loss.reversal else loss.kind.worse


def what_was_gained(result: Result) -> Answer:
    """Show the gains that the question is about. Of several concepts, one with a loss leads."""
    concepts = [concept for concept in result.scores.concepts if concept.main_gains]
    if not concepts:
        note = "Gains are measured on classes. Choose a task that has some."
        return Answer("What was gained?", "Not measured", GREY, [], note)
    concept = max(concepts, key=lambda c: any(gain.is_loss for gain in c.main_gains))
    gains, asked = concept.main_gains, result.question
    names = [concept.name, asked.task or "", asked.group or asked.pairs or ""]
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
    bars = [_gain_bar(gain, names) for gain in gains]
    return Answer(question, word, colour, bars, " ".join(_gains_note(gains, names)))


def _did_it_move(move: MoveAudit, concept: str, items: str) -> Answer:
    target = _class_name(move.target, concept)
    floor, before, after = move.judged_in_target, move.judged_before, move.judged_after
    word, colour = f"No, {after:.0%} still look as before", BAD
    if before - floor < _LEAST_JUDGE_LEAD:
        word, colour = "The judge cannot tell", GREY
    elif after <= floor + _MOSTLY_MOVED * (before - floor):
        word, colour = f"Yes, for {1 - after:.0%} of the {items}", GOOD
    elif after < before - _MOSTLY_MOVED * (before - floor):
        word, colour = f"Partly, for {1 - after:.0%} of the {items}", MIXED
    note = (
        f"The {items} that a judge puts in another class. The judge is a classifier that saw only "
        f"unedited {items}, and it says that of {floor:.0%} of real {target} ones."
    )
    if move.unmatched:
        note += f" {counted(move.unmatched, 'image')} had no good match, and stayed unchanged."
    bar = Bar("Not moved", before, after, f"{before:.0%}", f"{after:.0%}")
    return Answer(f"Do the other {items} now look like {target}?", word, colour, [bar], note)


def _what_else_changed(move: MoveAudit, result: Result) -> Answer:
    if move.pixels_changed is None or move.pixels_changed_in_target is None:
        return what_was_kept(result)
    shares = {"Moved": move.pixels_changed, "Others": move.pixels_changed_in_target}
    bars = [Bar(label, 0, share, "0%", f"{share:.0%}") for label, share in shares.items()]
    target = _class_name(move.target, result.question.concepts[0])
    note = f"The pixels that visibly changed. The others are the images that were {target} already."
    colour = GOOD if max(shares.values()) < _MANY_PIXELS else MIXED
    if task := result.scores.task:
        bars.append(_score_bar("Task", task.row))
        note += f" The task is the {task.row.unit} for {named(task.name)}."
        colour = BAD if task.outcome == HURT else colour
    return Answer(
        "How much changed?", f"{move.pixels_changed:.0%} of the pixels", colour, bars, note
    )


def _answers_for_a_move(move: MoveAudit, result: Result) -> list[Answer]:
    concept, items = result.question.concepts[0], "images" if result.data.pictures else "rows"
    hidden = is_it_gone(result)._replace(question="Is the old class hidden from a new probe?")
    return [_did_it_move(move, concept, items), _what_else_changed(move, result), hidden]


def answers(result: Result) -> list[Answer]:
    if move := result.audit.concepts[0].move:
        return _answers_for_a_move(move, result)
    gone, kept, gained = is_it_gone(result), what_was_kept(result), what_was_gained(result)
    if any(concept.is_unreliable for concept in result.audit.concepts):
        grey_bars = [bar._replace(colour=GREY) for bar in gained.bars]
        kept, gained = kept._replace(colour=GREY), gained._replace(colour=GREY, bars=grey_bars)
    return [gone, kept, gained]
