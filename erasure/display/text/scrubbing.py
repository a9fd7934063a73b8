"""The sentences and the table that describe what scrubbing did to a concept and to the model."""

import pandas as pd

from erasure.display.text.layers import pooling_sentence
from erasure.errors import Advice, counted
from erasure.metrics.measurements import FRESH, MEASURES, PROBES, SAME, show, show_interval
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
    FIRST: "the first token, which is the one that the model classifies",
    LAST: "the last token, which is the one that the model classifies",
}


_PROBE_LABELS = {
    SAME: "Linear, trained on the eraser's training rows",
    FRESH: "Linear, trained on held-out rows",
}


_CONTROL = (
    "The control is the same model with random directions removed instead, as many as scrubbing "
    "removed. It shows what removing any directions at all would do."
)


_ONE_TOKEN = (
    "Each eraser is fitted on all the tokens together, so it makes the classes alike on average "
    "over the tokens. The classes can still differ at one position, such as the last token. A "
    "probe that reads only that token can then find more of the concept than a probe that reads "
    "the mean of the tokens."
)


_FIRST_TOKEN = Advice(
    "In a model that writes, the first token of a text is never edited, because editing it breaks "
    "the model. If the first word of your texts reveals the concept, set a prompt to put some "
    "words before it.",
    prompt=None,
)


def _change(score_name: str, before: str, after: str) -> str:
    """Return a clause, without its subject, that says whether and how a score changed."""
    if before == after:
        return f"leaves {score_name} unchanged at {after}"
    return f"takes {score_name} from {before} to {after}"


def _cost_sentence(report: ScrubReport) -> str:
    """Say how scrubbing changed the model's performance, and what the random control did."""
    if cost := report.worst_perplexity:
        where = "other text" if cost.key == "other_perplexity" else "held-out texts"
        scrubbed, control = (f"{rise(cost, version):+z,.1%}" for version in (SCRUBBED, CONTROL))
        return (
            f"Scrubbing changes the perplexity on {where} by {scrubbed}, compared with {control} "
            "for random directions."
        )
    cost = report.main_cost
    if cost.key.endswith("accuracy"):
        name = f"the model's own a{cost.title[1:]}"
        clause = _change(name, cost.shown(ORIGINAL), cost.shown(SCRUBBED))
    else:
        clause = {
            "same": "leaves {} of the model's labels as they were",
            "neighbour_overlap": "keeps {} of each text's nearest neighbours",
            "outputs_moved": "moves the model's outputs by {} of their spread",
        }[cost.key].format(cost.shown(SCRUBBED))
    return f"Scrubbing {clause}, compared with {cost.shown(CONTROL)} for random directions."


def scrub_sentence(report: ScrubReport) -> str:
    """Sum up the effect of scrubbing on the probes and on the model's performance."""
    concept, measure = report.audits[SCRUBBED].audit.concepts[0], report.scores(SCRUBBED).measure
    before, after, random = (show(report.strongest(v).value, measure) for v in VERSIONS)
    chance = show(report.strongest(ORIGINAL).chance, measure)
    details = f"{_at_the_easiest_layer(report)} {_cost_sentence(report)}"
    if report.audits[SCRUBBED].status == UNDETECTABLE:
        return (
            f"At the last layer, “{concept.name}” was not detectable even before scrubbing. "
            f"{details}"
        )
    is_inconclusive = (
        not any(score.finds_concept for score in report.probes(SCRUBBED).values())
        and not concept.fresh_rows.after.within_margin
    )
    caveat = ""
    if is_inconclusive:
        caveat = " There are too few texts to tell whether the concept is gone."
    name = f"the strongest probe's {MEASURES[measure]} for “{concept.name}”"
    return (
        f"At the last layer, scrubbing {_change(name, before, after)}, where guessing gets "
        f"{chance}. As a control, removing random directions instead gives {random}.{caveat} "
        f"{details}"
    )


def _at_the_easiest_layer(report: ScrubReport) -> str:
    """Give the linear probe's scores at the layer where the concept was easiest to read."""
    layer, measure = report.easiest_layer, report.sweep.measure
    if not report.curves[ORIGINAL][layer].finds_concept:
        return "A linear probe did not clearly find the concept at any layer."
    scores = (report.sweep.shown(report.curves[version][layer]) for version in VERSIONS)
    before, after, random = (show(score.value, measure) for score in scores)
    change = _change(f"a linear probe's {MEASURES[measure]}", before, after)
    return (
        f"The concept was easiest to read at layer {layer}. There, scrubbing {change}, compared "
        f"with {random} for random directions."
    )


def _what_was_done(report: ScrubReport) -> str:
    """Say what was removed, from which modules and tokens, and what was audited."""
    assert report.scrubber is not None
    erasers, fitted = report.scrubber.erasers, len(report.audits[SCRUBBED].split.rows("fit"))
    removed = counted(sum(eraser.rank for eraser in erasers.values()), "direction")
    model, names = report.sweep.encoder.model, ", ".join(erasers)
    if len(erasers) == 1:
        where = f"from one layer of {model}: the output of the module {names}."
    else:
        where = (
            f"in total from {len(erasers)} layers of {model}: the outputs of the modules {names}."
        )
    if any(character.isdigit() for character in names):
        where += " Module names count the blocks from 0, so block 0 produces layer 1."
    subject = "The eraser" if len(erasers) == 1 else "Each eraser"
    return (
        f"{report.choice.title} removed {removed} {where} {subject} was fitted on {fitted:,} "
        f"texts, and edits {_TOKENS[report.scrubber.positions]}. The audit probes the last layer. "
        f"{pooling_sentence(report.sweep)}"
    )


def scrub_warnings(report: ScrubReport) -> list[AuditWarning]:
    """Return the audit's warnings, after a warning that the model is damaged if it is."""
    cost = report.worst_perplexity
    warnings = report.audits[SCRUBBED].warnings
    if cost and rise(cost, SCRUBBED) > MOST_PERPLEXITY_RISE:
        text = (
            f"The model is damaged: its perplexity goes from {cost.shown(ORIGINAL)} to "
            f"{cost.shown(SCRUBBED)}. A damaged model can hide any concept from a probe. "
            "Scrub fewer layers, or fit on more varied texts."
        )
        warnings.insert(0, AuditWarning("model-damaged", text, voids=True))
    return warnings


def scrub_notes(report: ScrubReport) -> list[str]:
    assert report.scrubber is not None
    positions = report.scrubber.positions
    limits: list[str] = []
    if positions in (ALL, AFTER_FIRST):
        limits.append(_ONE_TOKEN)
    if positions == AFTER_FIRST:
        limits.append(_FIRST_TOKEN)
    sweep = report.sweep
    return [_what_was_done(report), _CONTROL, *limits, *sweep.texts.notes, *sweep.notes]


def scrub_table(report: ScrubReport) -> pd.DataFrame:
    """Return the scores as text, with a row for each measure and a column for each version."""
    probes, rows = [report.probes(version) for version in VERSIONS], []
    measure = report.scores(SCRUBBED).measure
    unit = "" if measure == "accuracy" else f" ({MEASURES[measure]})"
    for name, original in probes[0].items():
        shown = [
            show_interval(scores[name], measure) if name in scores else "" for scores in probes
        ]
        label = _PROBE_LABELS.get(name, PROBES[name][0])
        rows.append([f"Probe: {label}{unit}", *shown, show(original.chance, measure)])
    for cost in report.costs:
        ends = {
            v: [f"{end:{cost.style}}" for end in interval] for v, interval in cost.intervals.items()
        }
        spans = {v: f" ({low.rstrip('%')} to {high})" for v, (low, high) in ends.items()}
        rows.append([cost.title, *(cost.shown(v) + spans.get(v, "") for v in VERSIONS), ""])
    return pd.DataFrame(rows, columns=["Measure", "Original", "Scrubbed", "Control", "Chance"])
