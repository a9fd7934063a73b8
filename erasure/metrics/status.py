"""Decide an audit's status from its scores. docs/audit.md states the rules."""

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
_MOST_LEFT = 0.75  # a fall counts only if less than this share of the lift remains


def status_in_words(status: str, scope: str = "within the task") -> str:
    """Spell out a status for use in a sentence, such as "erased within the task"."""
    return status.replace("-", " ").replace("within task", scope)


def has_fallen(before: Score, after: Score) -> bool:
    """Return True if the lift fell by over a quarter, and by over two standard errors."""
    return after.lift < min(_MOST_LEFT * before.lift, before.lift - 2 * after.error)


def still_finds(change: Change) -> bool:
    """Return True if the probe finds the concept after erasure.

    A trace that erasure has lowered to within the margin does not count.
    """
    after = change.after
    return after.finds_concept and not (after.within_margin and has_fallen(change.before, after))


def got_worse(concept: ConceptAudit) -> str | None:
    """Return the probe whose score rose most after erasure, or None if none clearly rose."""
    gains = {}
    for name, change in (concept.comparable | concept.among(WITHIN_TASK)).items():
        before, after = change.before, change.after
        gain = after.lift - before.lift
        is_significant = gain > 3 * hypot(before.error, after.error) or after.low > before.high
        if gain > 0 and is_significant and still_finds(change):
            gains[name] = gain
    return max(gains, key=gains.__getitem__, default=None)


def _reduced_or_not_erased(changes: Collection[Change]) -> str:
    """Decide between those two statuses, from the best scores before and after erasure."""
    before = max((change.before for change in changes), key=lambda score: score.lift)
    after = max((change.after for change in changes), key=lambda score: score.lift)
    return REDUCED if has_fallen(before, after) else NOT_ERASED


def _status_from_scores(concept: ConceptAudit) -> str:
    """Return the status that the scores alone would give, ignoring the warnings."""
    linear = concept.among(*LINEAR).values()
    others = concept.among(WITHIN_TASK, *NONLINEAR).values()
    ordinary_before, ordinary_after = concept.fresh_rows.before, concept.fresh_rows.after
    if sum(ranking.units for ranking in ordinary_after.rankings) < LEAST_ROWS:
        return INCONCLUSIVE
    deciding_names = (*LINEAR, WITHIN_TASK) if concept.beyond_task else LINEAR
    deciding = concept.among(*deciding_names).values()
    if any(map(still_finds, deciding)):
        return _reduced_or_not_erased(deciding)
    if len(ordinary_after.too_small) == len(ordinary_after.rankings):
        return (
            _reduced_or_not_erased([*linear, *others])
            if any(map(still_finds, others))
            else INCONCLUSIVE
        )
    if not any(change.before.finds_concept for change in linear):
        if any(map(still_finds, others)):
            return _reduced_or_not_erased(others)
        was_found = any(change.before.finds_concept for change in others)
        if not (was_found or concept.was_linearly_readable):
            return INCONCLUSIVE if ordinary_before.is_above_chance else UNDETECTABLE
    if not all(change.after.within_margin for change in linear):
        return INCONCLUSIVE
    nonlinear = concept.among(*NONLINEAR).values()
    if len(nonlinear) < len(NONLINEAR) or any(map(still_finds, others)):
        return LINEARLY_ERASED
    return ERASED if all(change.after.within_margin for change in nonlinear) else INCONCLUSIVE


def status_of(concept: ConceptAudit) -> str:
    """Return one concept's status, from its scores and the warnings about the data.

    Faulty data makes the status inconclusive, unless a probe clearly reads the concept despite the
    fault.
    """
    from_scores = _status_from_scores(concept)
    is_clearly_not_erased = from_scores == NOT_ERASED and concept.fresh_rows.after.beats_chance
    if concept.is_unreliable and not is_clearly_not_erased:
        return INCONCLUSIVE
    limits = [doubt.at_best for doubt in concept.doubts if doubt.at_best]
    if not concept.fresh_rows.before.finds_concept:
        # Nothing was found before erasure, so a leak that is found now cannot count as reduced.
        leaks = (REDUCED, LINEARLY_ERASED) if from_scores == UNDETECTABLE else (REDUCED,)
        limits = [NOT_ERASED if limit in leaks else limit for limit in limits]
    status = min([from_scores, *limits], key=WORST_FIRST.index)
    return _WITHIN_TASK_STATUS.get(status, status) if concept.beyond_task else status


def status_over_seeds(statuses: Sequence[str]) -> str:
    """Combine the statuses of several seeds into one.

    Erasure is confirmed only if every seed confirms it. Otherwise the seeds that confirm it count
    as inconclusive, and the commonest status wins. A tie goes to the worse status.
    """
    is_confirmed = [status in ALL_CLEARS for status in statuses]
    if all(is_confirmed):
        return min(statuses, key=WORST_FIRST.index)
    counts = Counter(INCONCLUSIVE if status in ALL_CLEARS else status for status in statuses)
    return max(WORST_FIRST, key=counts.__getitem__)
