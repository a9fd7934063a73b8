"""Which of six things the scores show. docs/audit.md states the rules."""

from collections import Counter
from collections.abc import Collection, Sequence

from erasure.metrics.measurements import (
    LINEAR,
    NONLINEAR,
    WITHIN_TASK,
    Change,
    ConceptAudit,
    Score,
)

ERASED, LINEARLY_ERASED = ALL_CLEARS = ("erased", "linearly-erased")
REDUCED, NOT_ERASED = "reduced", "not-erased"
UNDETECTABLE, INCONCLUSIVE = "undetectable", "inconclusive"
WORST_FIRST = (NOT_ERASED, REDUCED, INCONCLUSIVE, UNDETECTABLE, LINEARLY_ERASED, ERASED)
LARGE_GROUP, PASSED_THROUGH = "large-group", "passed-through"
_MOST_LEFT = 0.75  # of the lift, for a fall to count


def has_fallen(before: Score, after: Score) -> bool:
    return after.lift < min(_MOST_LEFT * before.lift, before.lift - 2 * after.error)


def still_finds(change: Change) -> bool:
    """A trace that fell to within the margin does not count."""
    after = change.after
    return after.finds_concept and not (after.within_margin and has_fallen(change.before, after))


def _what_is_left(changes: Collection[Change]) -> str:
    before = max((change.before for change in changes), key=lambda score: score.lift)
    after = max((change.after for change in changes), key=lambda score: score.lift)
    return REDUCED if has_fallen(before, after) else NOT_ERASED


def _by_the_scores(concept: ConceptAudit) -> str:
    linear = concept.among(*LINEAR).values()
    others = concept.among(WITHIN_TASK, *NONLINEAR).values()
    fresh = concept.fresh_rows.after
    if len(fresh.too_small) == len(fresh.rankings):
        return INCONCLUSIVE
    if any(map(still_finds, linear)):
        return _what_is_left(linear)
    if not any(change.before.finds_concept for change in linear):
        if any(map(still_finds, others)):
            return _what_is_left(others)
        if not any(change.before.finds_concept for change in others):
            return UNDETECTABLE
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
    return INCONCLUSIVE if concept.is_void and not is_plain else found


def status_over_seeds(statuses: Sequence[str]) -> str:
    """An all-clear needs every seed's. Otherwise the commonest, and of those the worst."""
    cleared = [status in ALL_CLEARS for status in statuses]
    if all(cleared):
        return min(statuses, key=WORST_FIRST.index)
    counts = Counter(INCONCLUSIVE if status in ALL_CLEARS else status for status in statuses)
    return max(WORST_FIRST, key=counts.__getitem__)
