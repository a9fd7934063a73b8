"""The verdict: one concept's scores as a few plain sentences."""

from collections.abc import Iterator, Sequence
from statistics import mode

from erasure.display.text.nouns import ROW, Noun, capitalised, noun_for
from erasure.errors import quoted
from erasure.experiment.result import Result
from erasure.metrics import status as statuses
from erasure.metrics.advice import settling, too_few_groups
from erasure.metrics.gains import gap_losses
from erasure.metrics.measurements import (
    FRESH,
    NONLINEAR,
    RESCALED,
    SAVED,
    WHITENED,
    WITHIN_TASK,
    ConceptAudit,
    rows_to_settle,
)
from erasure.metrics.status import still_finds
from erasure.metrics.table import ConceptScores, ScoreRow
from erasure.metrics.verdict import Verdict

_STATES = {
    statuses.ERASED: "is erased",
    statuses.LINEARLY_ERASED: "is linearly erased",
    statuses.ERASED_WITHIN_TASK: "is erased",
    statuses.LINEARLY_ERASED_WITHIN_TASK: "is linearly erased",
    statuses.REDUCED: "is reduced, not gone",
    statuses.NOT_ERASED: "is not erased",
    statuses.UNDETECTABLE: "was not detectable to begin with",
    statuses.INCONCLUSIVE: "may still be there, so the audit is inconclusive",
}
_UNRELIABLE_BECAUSE = {
    "wild-rows": "A few outliers make these scores unreliable.",
    "identical-rows": "Many identical rows make these scores unreliable.",
    "missing-code": "A code for missing values makes these scores unreliable.",
    "rows-shuffled": "The erased rows are not in the order of the original rows.",
    "near-duplicates": "Near duplicates of test rows make these scores unreliable.",
}
_WHAT_IT_SEES = {
    RESCALED: "the vectors scaled back to length 1, as cosine search does",
    SAVED: "the vectors as they are saved, which clips and rounds them",
    WHITENED: "the vectors after whitening",
    WITHIN_TASK: "only one class of the task",
}


def _linear_sentence(row: ScoreRow) -> str:
    return (
        f"linear probe's {row.unit} goes from {row.shown_before} to {row.shown_after} "
        f"(chance is {row.shown_chance})."
    )


def progress_sentence(partial_audit: ConceptAudit) -> str:
    """Give the scores so far, and no status, which any probe still to come could overturn."""
    scores = ConceptScores.of([partial_audit])
    sentence = f"First scores for “{scores.name}”: a {_linear_sentence(scores.linear)}"
    if best := scores.nonlinear:
        sentence += f" The best non-linear probe so far gets {best.shown_after}."
    return sentence


def _reasons(runs: Sequence[ConceptAudit]) -> list[str]:
    """Return the warnings' reasons for a worse status, once for each kind of warning."""
    reasons: dict[str, list[str]] = {}
    for run in runs:
        for doubt in (doubt for doubt in run.doubts if doubt.reason):
            reasons.setdefault(doubt.code, [d.reason for d in run.doubts if d.code == doubt.code])
    return [reason for of_a_kind in reasons.values() for reason in of_a_kind if reason]


def _why_inconclusive(runs: Sequence[ConceptAudit], noun: Noun) -> Iterator[str]:
    first = runs[0]
    faults = [doubt.code for run in runs for doubt in run.doubts if doubt.voids]
    rows_needed, rare = capitalised(settling(rows_to_settle(runs))), first.rare_class
    if faults:
        yield _UNRELIABLE_BECAUSE[faults[0]]
    elif _reasons(runs):
        return
    elif first.has_few_groups:
        yield too_few_groups(first)
    elif rare and rare in first.fresh_rows.after.too_small:
        yield f"The class {quoted(rare.name)} is too small to judge. {rows_needed}."
    else:
        yield f"There are too few {noun.plural} to rule out a weak trace. {rows_needed}."


def _worsening(concept: ConceptScores) -> Iterator[str]:
    probes = [statuses.got_worse(run) for run in concept.runs if not run.is_unreliable]
    worse = [probe for probe in probes if probe]
    if 2 * len(worse) >= len(concept.runs):
        row = concept.probes[mode(worse)]
        yield (
            f"It got worse: the score of {concept.runs[0].probe_names(row.name)[1]} rose from "
            f"{row.shown_before} to {row.shown_after}."
        )


def is_found_only_non_linearly(concept: ConceptScores) -> bool:
    """Say whether a non-linear probe finds the concept, while the linear ones are inconclusive."""
    return concept.status == statuses.INCONCLUSIVE and all(
        not run.is_unreliable and any(map(still_finds, run.among(*NONLINEAR).values()))
        for run in concept.runs
    )


def caveats(concept: ConceptScores, noun: Noun = ROW) -> list[str]:
    """Return what the status and the scores alone would leave unsaid."""
    is_open = concept.status == statuses.INCONCLUSIVE and not is_found_only_non_linearly(concept)
    why_open = _why_inconclusive(concept.runs, noun) if is_open else []
    return [*why_open, *_worsening(concept), *_reasons(concept.runs)]


def plain_probe_sentence(concept: ConceptScores) -> Iterator[str]:
    """Say what a plain probe reads, if the audit looked only within the task."""
    if row := concept.plain:
        yield (
            f"A linear probe on all the rows, which can also use {concept.other_clue}, gets "
            f"{row.shown_after} {row.unit} (chance is {row.shown_chance})."
        )


def conclusion(concept: ConceptScores) -> str:
    """Return the status as a clause about the concept."""
    state = _STATES[concept.status]
    if is_found_only_non_linearly(concept):
        state = "is still there for a non-linear probe"
    scope = f"{capitalised(concept.scope)}, " if concept.is_within_task else ""
    return f"{scope}“{concept.name}” {state}"


def verdict(concept: ConceptScores, noun: Noun = ROW) -> Verdict:
    """Give the conclusion, then the scores, and then whatever limits them."""
    first, strongest = concept.runs[0], concept.strongest
    seeds = f", averaged over {len(concept.runs)} seeds" if len(concept.runs) > 1 else ""
    among = "" if concept.has_every_probe else " that was run"
    sentences = [
        f"{conclusion(concept)}.",
        f"On the test rows{seeds}, a {_linear_sentence(concept.linear)}",
        f"The strongest probe{among}, {first.probe_names(strongest.name)[1]}, gets "
        f"{strongest.shown_after}.",
    ]
    if is_found_only_non_linearly(concept):
        sentences.append("For linear probes, the audit is inconclusive.")
    if sight := _WHAT_IT_SEES.get(concept.linear.name):
        if first.clusters and concept.linear.name == WITHIN_TASK:
            sight = "only one cluster"
        usual = concept.probes[FRESH].shown_after
        if usual != concept.linear.shown_after:
            sentences.append(f"That linear probe sees {sight}. An ordinary one gets {usual}.")
    sentences += plain_probe_sentence(concept)
    if any(doubt.code == "rows-unrelated" for doubt in first.doubts):
        sentences.append(
            "The erased rows bear no relation to the original rows, so check their order."
        )
    sentences += caveats(concept, noun)
    if not first.is_unreliable:
        sentences += list(gap_losses(concept.gains))[:1]
    return Verdict(" ".join(sentences), concept.status)


def verdicts(result: Result) -> list[Verdict]:
    return [verdict(concept, noun_for(result.data)) for concept in result.scores.concepts]


def verdict_text(result: Result) -> str:
    return " ".join(verdicts(result))
