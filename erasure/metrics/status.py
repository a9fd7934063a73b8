"""What the scores show, as one word. docs/audit.md states the rules."""

from collections import Counter
from collections.abc import Collection, Sequence
from math import hypot

from erasure.metrics.measurements import (
    LINEAR,
    NONLINEAR,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    Score,
)
from erasure.metrics.ranking import LEAST_ROWS

ERASED, LINEARLY_ERASED = "erased", "linearly-erased"
ERASED_WITHIN_TASK = "erased-within-task"
LINEARLY_ERASED_WITHIN_TASK = "linearly-erased-within-task"
REDUCED, NOT_ERASED = "reduced", "not-erased"
UNDETECTABLE, INCONCLUSIVE = "undetectable", "inconclusive"
ALL_CLEARS = (LINEARLY_ERASED_WITHIN_TASK, ERASED_WITHIN_TASK, LINEARLY_ERASED, ERASED)
WORST_FIRST = (NOT_ERASED, REDUCED, INCONCLUSIVE, UNDETECTABLE, *ALL_CLEARS)
_WITHIN_TASK_STATUS = {ERASED: ERASED_WITHIN_TASK, LINEARLY_ERASED: LINEARLY_ERASED_WITHIN_TASK}
_MOST_LEFT = 0.75  # of the lift, for a fall to count


def status_in_words(status: str) -> str:
    """Spell out a status for use in a sentence, such as "erased within the task"."""
    return status.replace("-", " ").replace("within task", "within the task")


def has_fallen(before: Score, after: Score) -> bool:
    return after.lift < min(_MOST_LEFT * before.lift, before.lift - 2 * after.error)


def still_finds(change: Change) -> bool:
    """A trace that fell to within the margin does not count."""
    after = change.after
    return after.finds_concept and not (after.within_margin and has_fallen(change.before, after))


def got_worse(concept: ConceptAudit) -> str | None:
    """Of the probes that plainly do better after erasure than before, the one that gains most."""
    gains = {}
    for name, change in (concept.comparable | concept.among(WITHIN_TASK)).items():
        before, after = change.before, change.after
        gain = after.lift - before.lift
        is_plain = gain > 3 * hypot(before.error, after.error) or after.low > before.high
        if gain > 0 and is_plain and still_finds(change):
            gains[name] = gain
    return max(gains, key=gains.__getitem__, default=None)


def _what_is_left(changes: Collection[Change]) -> str:
    before = max((change.before for change in changes), key=lambda score: score.lift)
    after = max((change.after for change in changes), key=lambda score: score.lift)
    return REDUCED if has_fallen(before, after) else NOT_ERASED


def _by_the_scores(concept: ConceptAudit) -> str:
    linear = concept.among(*LINEAR).values()
    others = concept.among(WITHIN_TASK, *NONLINEAR).values()
    fresh_before, fresh = concept.fresh_rows.before, concept.fresh_rows.after
    if sum(ranking.units for ranking in fresh.rankings) < LEAST_ROWS:
        return INCONCLUSIVE
    finders = concept.among(*LINEAR, *[WITHIN_TASK] * concept.beyond_task).values()
    if any(map(still_finds, finders)):
        return _what_is_left(finders)
    if len(fresh.too_small) == len(fresh.rankings):
        return _what_is_left([*linear, *others]) if any(map(still_finds, others)) else INCONCLUSIVE
    if not any(change.before.finds_concept for change in linear):
        if any(map(still_finds, others)):
            return _what_is_left(others)
        was_found = any(change.before.finds_concept for change in others)
        if not (was_found or concept.was_linearly_readable):
            return INCONCLUSIVE if fresh_before.is_above_chance else UNDETECTABLE
    if not all(change.after.within_margin for change in linear):
        return INCONCLUSIVE
    panel = concept.among(*NONLINEAR).values()
    if len(panel) < len(NONLINEAR) or any(map(still_finds, others)):
        return LINEARLY_ERASED
    return ERASED if all(change.after.within_margin for change in panel) else INCONCLUSIVE


def status_of(concept: ConceptAudit) -> str:
    """Faulty data voids the scores, unless a probe plainly reads the concept in spite of it."""
    found = _by_the_scores(concept)
    is_plain = found == NOT_ERASED and concept.fresh_rows.after.beats_chance
    if concept.is_unreliable and not is_plain:
        return INCONCLUSIVE
    limits = [doubt.at_best for doubt in concept.doubts if doubt.at_best]
    if not concept.fresh_rows.before.finds_concept:  # so whatever is found now was not reduced
        leaks = (REDUCED, LINEARLY_ERASED) if found == UNDETECTABLE else (REDUCED,)
        limits = [NOT_ERASED if limit in leaks else limit for limit in limits]
    status = min([found, *limits], key=WORST_FIRST.index)
    return _WITHIN_TASK_STATUS.get(status, status) if concept.beyond_task else status


def status_over_seeds(statuses: Sequence[str]) -> str:
    """An all-clear needs every seed's. Otherwise the commonest, and of those the worst."""
    cleared = [status in ALL_CLEARS for status in statuses]
    if all(cleared):
        return min(statuses, key=WORST_FIRST.index)
    counts = Counter(INCONCLUSIVE if status in ALL_CLEARS else status for status in statuses)
    return max(WORST_FIRST, key=counts.__getitem__)
