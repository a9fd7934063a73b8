"""What an erasure gained or lost, in sentences about the user's own columns."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from erasure.display.text.nouns import ROW, Noun, class_name, named
from erasure.errors import counted
from erasure.metrics.gains import FAIRNESS, MATCHING, MIXING, WORST_GROUP, Gain, Groups

_FEW_ROWS = 30


class Subject(NamedTuple):
    """The names of the columns that a gain is about, and what a row is."""

    concept: str
    task: str = ""
    group: str = ""
    noun: Noun = ROW


def _concept_classes(classes: Sequence[str], concept: str) -> str:
    return " and ".join(class_name(name, concept) for name in classes)


def _few_rows(groups: Groups) -> str:
    return f" (only {counted(groups.rows, 'row')})" if groups.rows < _FEW_ROWS else ""


def _worst_group(groups: Groups, subject: Subject) -> str:
    classes = _concept_classes(groups.concept_classes, subject.concept)
    label = class_name(groups.task_class, subject.task)
    return f"{classes} {subject.noun.plural} labelled {label}{_few_rows(groups)}"


def _gap_groups(groups: Groups, subject: Subject) -> str:
    classes = _concept_classes(groups.concept_classes, subject.concept)
    label = class_name(groups.task_class, subject.task)
    return f"between {classes}, for the label {label}{_few_rows(groups)}"


def _has_same_groups(gain: Gain) -> bool:
    assert gain.groups is not None
    old, new = gain.groups
    return (set(old.concept_classes), old.task_class) == (set(new.concept_classes), new.task_class)


def deciding_groups(gain: Gain, subject: Subject) -> str:
    """Name the worst group, or the groups between which a gap lies."""
    if gain.groups is None:
        return ""
    is_worst = gain.name == WORST_GROUP
    lead, describe = ("The worst group", _worst_group) if is_worst else ("The gap", _gap_groups)
    old, new = (describe(groups, subject) for groups in gain.groups)
    if _has_same_groups(gain):
        return f"{lead} is {new}."
    return f"{lead} was {old}, and is now {new}."


def gain_meaning(gain: Gain, subject: Subject) -> str:
    """Explain what a gain measures, and name the groups that decide it."""
    meaning = gain.kind.explained(named(subject.concept), named(subject.task), named(subject.group))
    return f"{meaning} {deciding_groups(gain, subject)}".strip()


def _since(gain: Gain) -> str:
    before, after = gain.show(gain.before), gain.show(gain.after)
    if before == after:
        return "as before"
    return f"{'up' if gain.after > gain.before else 'down'} from {before}"


def _lead_sentence(gain: Gain, subject: Subject) -> str:
    after, concept = gain.show(gain.after), named(subject.concept)
    singular = subject.noun.singular
    if gain.name == MATCHING:
        match = f"its partner, which has the same {named(subject.group)} but another {concept}"
        if singular in ("emoji", "verb"):
            match = f"the same {singular} in the other {concept}"
        return (
            f"A search with one {singular} should find {match}. The 10 nearest neighbours "
            f"include it {after} of the time, {_since(gain)}."
        )
    if gain.name == MIXING:
        return (
            f"Of each {singular}'s 10 nearest neighbours, {after} have the same {concept}, "
            f"{_since(gain)}. Lower means that the classes are better mixed."
        )
    if gain.name == WORST_GROUP and gain.groups:
        return (
            f"The worst group is where the {named(subject.task)} classifier is least accurate: "
            f"{_worst_group(gain.groups[1], subject)}."
        )
    return ""


def gains_note(gains: Sequence[Gain], subject: Subject) -> Iterator[str]:
    """Yield the sentences that explain the bars of these gains."""
    for gain in gains:
        if sentence := _lead_sentence(gain, subject):
            yield sentence
    gaps = [g.groups[1] for g in gains if g.groups and g.name in FAIRNESS and g.name != WORST_GROUP]
    pairs = dict.fromkeys(
        _concept_classes(sorted(g.concept_classes), subject.concept) for g in gaps
    )
    if pairs:
        has_worst_group = any(gain.name == WORST_GROUP for gain in gains)
        classifier = "it" if has_worst_group else f"the {named(subject.task)} classifier"
        yield f"A gap is how differently {classifier} treats {', or '.join(pairs)}."
