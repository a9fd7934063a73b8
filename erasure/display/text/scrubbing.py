"""What scrubbing did to a concept and to the model, in words."""

import pandas as pd

from erasure.errors import Advice, counted
from erasure.metrics.measurements import MEASURES, PROBES, show, show_interval
from erasure.metrics.status import UNDETECTABLE
from erasure.metrics.warning import AuditWarning
from erasure.models.hooks import AFTER_FIRST, ALL, FIRST, LAST
from erasure.studies.model_cost import (
    CONTROL,
    MOST_PERPLEXITY_RISE,
    ORIGINAL,
    SCRUBBED,
    VERSIONS,
)
from erasure.studies.scrub_report import ScrubReport, rise

_TOKENS = {
    ALL: "every token",
    AFTER_FIRST: "every token but the first",
    FIRST: "the first token, which the head reads",
    LAST: "the last token, which the head reads",
}


_ONE_TOKEN = (
    "Each eraser is fitted on all the tokens together. A probe that reads one token can therefore "
    "find more of the concept than a probe that reads their mean."
)


_FIRST_TOKEN = Advice(
    "A decoder's first token is never edited, since that wrecks the model. If it gives the concept "
    "away, put some words before the texts.",
    prompt=None,
)


def _what_it_cost(report: ScrubReport) -> tuple[str, str]:
    """A clause, and the control's figure."""
    if cost := report.worst_perplexity:
        where = "other text" if cost.key == "other_perplexity" else "held-out texts"
        own, control = (f"{rise(cost, version):+z,.1%}" for version in (SCRUBBED, CONTROL))
        return f"changes the perplexity on {where} by {own}", control
    if (cost := report.main_cost).key.endswith("accuracy"):
        span = f"from {cost.shown(ORIGINAL)} to {cost.shown(SCRUBBED)}"
        return f"takes the model's own a{cost.title[1:]} {span}", cost.shown(CONTROL)
    clause = {
        "same": "leaves {} of the model's labels as they were",
        "neighbour_overlap": "keeps {} of each text's nearest neighbours",
        "outputs_moved": "moves the head's outputs by {} of their spread",
    }[cost.key]
    return clause.format(cost.shown(SCRUBBED)), cost.shown(CONTROL)


def scrub_sentence(report: ScrubReport) -> str:
    concept, measure = report.audits[SCRUBBED].audit.concepts[0], report.scores(SCRUBBED).measure
    before, after, random = (show(report.strongest(v).value, measure) for v in VERSIONS)
    chance = show(report.strongest(ORIGINAL).chance, measure)
    unit = f"'s {MEASURES[measure]}" * (measure != "accuracy")
    cost, random_cost = _what_it_cost(report)
    if report.audits[SCRUBBED].status == UNDETECTABLE:
        return (
            f"At the last layer, “{concept.name}” was not detectable even before scrubbing. "
            f"{_at_the_easiest_layer(report)} Scrubbing {cost}, and random directions give "
            f"{random_cost}."
        )
    is_open = (
        not any(score.finds_concept for score in report.probes(SCRUBBED).values())
        and not concept.fresh_rows.after.within_margin
    )
    doubt = " There are too few rows to tell whether it is gone." if is_open else ""
    return (
        f"At the last layer, scrubbing takes the strongest probe{unit} for “{concept.name}” "
        f"from {before} to {after}, where chance is {chance} and random directions give "
        f"{random}.{doubt} {_at_the_easiest_layer(report)} Scrubbing {cost}, and random "
        f"directions give {random_cost}."
    )


def _at_the_easiest_layer(report: ScrubReport) -> str:
    layer, measure = report.easiest_layer, report.sweep.measure
    if not report.curves[ORIGINAL][layer].finds_concept:
        return "A linear probe did not clearly find it at any layer."
    scores = (report.sweep.shown(report.curves[version][layer]) for version in VERSIONS)
    before, after, random = (show(score.value, measure) for score in scores)
    return (
        f"It was easiest to read at layer {layer}, where a linear probe's {MEASURES[measure]} "
        f"goes from {before} to {after}, or to {random} with random directions."
    )


def _what_was_done(report: ScrubReport) -> str:
    assert report.scrubber is not None
    erasers, fitted = report.scrubber.erasers, len(report.audits[SCRUBBED].split.rows("fit"))
    removed = counted(sum(eraser.rank for eraser in erasers.values()), "direction")
    return (
        f"{report.choice.title} removed {removed} in all from "
        f"{counted(len(erasers), 'module')} of {report.sweep.encoder.model}, at "
        f"{_TOKENS[report.scrubber.positions]}. It was fitted on {fitted:,} texts. The audit is "
        f"of the last layer, with {report.sweep.encoder.pooling} pooling."
    )


def scrub_warnings(report: ScrubReport) -> list[AuditWarning]:
    cost = report.worst_perplexity
    found = report.audits[SCRUBBED].warnings
    if cost and rise(cost, SCRUBBED) > MOST_PERPLEXITY_RISE:
        text = (
            f"The model is damaged: its perplexity goes from {cost.shown(ORIGINAL)} to "
            f"{cost.shown(SCRUBBED)}. A damaged model can hide any concept from a probe. "
            "Scrub fewer layers, or fit on more varied texts."
        )
        found.insert(0, AuditWarning("model-damaged", text, voids=True))
    return found


def scrub_notes(report: ScrubReport) -> list[str]:
    assert report.scrubber is not None
    positions = report.scrubber.positions
    limits = [_ONE_TOKEN] * (positions in (ALL, AFTER_FIRST))
    limits += [_FIRST_TOKEN] * (positions == AFTER_FIRST)
    return [_what_was_done(report), *limits, *report.sweep.texts.notes, *report.sweep.notes]


def scrub_table(report: ScrubReport) -> pd.DataFrame:
    """As people read it: a row for each measure, and a column for each version."""
    probes, rows = [report.probes(version) for version in VERSIONS], []
    measure = report.scores(SCRUBBED).measure
    unit = f" ({MEASURES[measure]})" * (measure != "accuracy")
    for name, first in probes[0].items():
        shown = [show_interval(own[name], measure) if name in own else "" for own in probes]
        rows.append([f"Probe: {PROBES[name][0]}{unit}", *shown, show(first.chance, measure)])
    for cost in report.costs:
        ends = {v: [f"{end:{cost.style}}" for end in both] for v, both in cost.intervals.items()}
        spans = {v: f" ({low.rstrip('%')} to {high})" for v, (low, high) in ends.items()}
        rows.append([cost.title, *(cost.shown(v) + spans.get(v, "") for v in VERSIONS), ""])
    return pd.DataFrame(rows, columns=["Measure", "Original", "Scrubbed", "Control", "Chance"])
