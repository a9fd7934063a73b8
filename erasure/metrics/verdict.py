"""The audit in one plain sentence."""

from collections.abc import Sequence
from statistics import fmean, mode
from typing import Any, Self

from erasure.errors import quoted
from erasure.metrics import status as statuses
from erasure.metrics.gains import gap_losses
from erasure.metrics.measurements import (
    FRESH,
    MEASURES,
    NONLINEAR,
    PROBES,
    RESCALED,
    WHITENED,
    WITHIN_TASK,
    ConceptAudit,
    as_measured,
    measure_for,
    rows_to_settle,
    show,
)
from erasure.metrics.status import status_of, status_over_seeds, still_finds

_STATES = {
    statuses.ERASED: "is erased",
    statuses.LINEARLY_ERASED: "is linearly erased",
    statuses.REDUCED: "is reduced, not gone",
    statuses.NOT_ERASED: "is not erased",
    statuses.UNDETECTABLE: "was not detectable to begin with",
    statuses.INCONCLUSIVE: "may still be there; the audit is inconclusive",
}
_VOIDED_BY = {
    "wild-rows": "A few wild rows make these scores unreliable.",
    "identical-rows": "Many identical rows make these scores unreliable.",
    "missing-code": "A code for missing values makes these scores unreliable.",
    "rows-shuffled": "The erased rows are out of order.",
    "near-duplicates": "Near copies on both sides of the split make these scores unreliable.",
}


class Verdict(str):
    """The sentence, with the `status` that it follows from."""

    status: str

    def __new__(cls, text: str, status: str) -> Self:
        sentence = super().__new__(cls, text)
        sentence.status = status
        return sentence

    def __getnewargs__(self) -> tuple[Any, ...]:
        return str(self), self.status


def _measure(runs: Sequence[ConceptAudit]) -> str:
    return measure_for(runs[0].fresh_rows.before, runs[0].metric)


def _mean(runs: Sequence[ConceptAudit], probe: str, when: str = "after") -> float:
    scores = [getattr(run.probes[probe], when) for run in runs if probe in run.probes]
    return fmean(as_measured(score, _measure(runs)).value for score in scores)


def _shown(runs: Sequence[ConceptAudit], probe: str, when: str = "after") -> str:
    return show(_mean(runs, probe, when), _measure(runs))


def _strongest(runs: Sequence[ConceptAudit]) -> str:
    """By the score that the sentence shows."""
    return max(runs[0].comparable, key=lambda probe: _mean(runs, probe))


def _linear_clause(runs: Sequence[ConceptAudit]) -> str:
    measure = _measure(runs)
    unit = f"'s {MEASURES[measure]}" * (measure != "accuracy")
    chance = show(as_measured(runs[0].fresh_rows.before, measure).chance, measure)
    return (
        f"a linear probe{unit} goes from {_shown(runs, FRESH, 'before')} to "
        f"{_shown(runs, FRESH)} (chance is {chance})"
    )


def progress_sentence(so_far: ConceptAudit) -> str:
    """Gives scores only: any probe still to come could overturn a status."""
    done = [f"{PROBES[p][1]} {_shown([so_far], p)}" for p in so_far.probes if p in NONLINEAR]
    others = f"; {', '.join(done)}" if done else ""
    return f"“{so_far.name}”, so far: on new rows {_linear_clause([so_far])}{others}…"


def settling(rows: int) -> str:
    if rows:
        return f"about {rows:,} labelled rows would settle it"
    return "no number of rows that the audit can hold is sure to settle it"


def _reasons(runs: Sequence[ConceptAudit]) -> list[str]:
    """One for each kind of doubt, as the first seed that has it words it."""
    doubts = [doubt for run in reversed(runs) for doubt in run.doubts if doubt.reason]
    return list({doubt.code: doubt.reason for doubt in doubts}.values())


def _why_inconclusive(runs: Sequence[ConceptAudit]) -> str:
    first = runs[0]
    if voided := [doubt.code for run in runs for doubt in run.doubts if doubt.voids]:
        return f" {_VOIDED_BY[voided[0]]}"
    if _reasons(runs):
        return ""
    settle = settling(rows_to_settle(runs))
    if (rare := first.rare_class) and rare in first.fresh_rows.after.too_small:
        return f" The class {quoted(rare.name)} is too small; {settle}."
    return f" {settle.capitalize()}."


def _worsening(runs: Sequence[ConceptAudit]) -> str:
    worse = [probe for run in runs if not run.is_void and (probe := statuses.got_worse(run))]
    if 2 * len(worse) < len(runs):
        return ""
    probe = mode(worse)
    before, after = (_shown(runs, probe, when) for when in ("before", "after"))
    return f" It got worse: the score of {PROBES[probe][1]} rose from {before} to {after}."


def _is_back_when_rescaled(concept: ConceptAudit) -> bool:
    rescaled, fresh = concept.probes.get(RESCALED), concept.fresh_rows
    if not (rescaled and still_finds(rescaled)):
        return False
    return not still_finds(fresh) or statuses.has_fallen(rescaled.after, fresh.after)


def is_found_beyond_lines(concept: ConceptAudit) -> bool:
    return not concept.is_void and any(map(still_finds, concept.among(*NONLINEAR).values()))


def caveat(runs: Sequence[ConceptAudit]) -> str:
    """What the status and the scores alone would leave unsaid."""
    is_open = status_over_seeds([status_of(run) for run in runs]) == statuses.INCONCLUSIVE
    return ((_why_inconclusive(runs) if is_open else "") + _worsening(runs)).strip()


def verdict(runs: Sequence[ConceptAudit]) -> Verdict:
    """`runs` holds one concept's audit for each seed."""
    first, status = runs[0], status_over_seeds([status_of(run) for run in runs])
    best, where = _strongest(runs), "on new rows"
    subject = f"“{first.name}”{', beyond what the task tells,' * first.beyond_task}"
    if len(runs) > 1:
        where += f", over {len(runs)} seeds,"
    is_whole = len(first.among(*NONLINEAR)) == len(NONLINEAR)
    rest = f"the strongest probe{'' if is_whole else ' that was run'}, {PROBES[best][1]}, gets"
    state = _STATES[status]
    if status == statuses.INCONCLUSIVE and all(map(is_found_beyond_lines, runs)):
        state = "is still there for a non-linear probe; for linear ones the audit is inconclusive"
    text = f"{subject} {state}: {where} {_linear_clause(runs)}, and {rest} {_shown(runs, best)}."
    if status == statuses.INCONCLUSIVE:
        text += _why_inconclusive(runs)
    elif any(doubt.code == "rows-unrelated" for doubt in first.doubts):
        text += " But the erased rows bear no relation to the originals: check their order."
    elif _is_back_when_rescaled(first):
        text += f" Scaled back to length 1, the rows give a linear probe {_shown(runs, RESCALED)}."
    elif any(map(still_finds, first.among(WHITENED).values())):
        text += f" Once whitened, the rows give a linear probe {_shown(runs, WHITENED)}."
    elif first.beyond_task and any(map(still_finds, first.among(WITHIN_TASK).values())):
        text += f" In one class of the task, a linear probe gets {_shown(runs, WITHIN_TASK)}."
    losses = [] if first.is_void else list(gap_losses(first.gains))[:1]
    return Verdict(" ".join([text + _worsening(runs), *_reasons(runs), *losses]), status)
