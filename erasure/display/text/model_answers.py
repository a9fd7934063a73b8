"""The answer cards that sum up what scrubbing or steering did to a model."""

from typing import NamedTuple

import pandas as pd

from erasure.display.figures.style import GREY
from erasure.display.text.answers import BAD, GOOD, Answer, Bar, is_it_gone
from erasure.display.text.nouns import named
from erasure.display.text.scrubbing import scrub_notes, scrub_sentence, scrub_table, scrub_warnings
from erasure.display.text.steering import (
    odds_factor,
    steer_notes,
    steer_sentence,
    steer_table,
    steer_warnings,
)
from erasure.display.text.verdict import verdict_text
from erasure.metrics.warning import AuditWarning
from erasure.studies.model_cost import (
    CONTROL,
    MOST_PERPLEXITY_RISE,
    ORIGINAL,
    SCRUBBED,
    STEERED,
)
from erasure.studies.scrub_report import ScrubReport
from erasure.studies.steering import SteerReport

_LEAST_GAP_CHANGE = 0.1  # a smaller change in the next-word gap is reported as no clear change
_PERPLEXITY = "Perplexity measures how badly the model predicts a text, so lower is better."


def _fluency(before: float, after: float, note: str) -> Answer:
    """Answer whether the model still writes well, given its perplexity before and after."""
    rise, highest = after / before - 1, max(before, after)
    if rise > MOST_PERPLEXITY_RISE:
        word, colour = "The model is damaged", BAD
    elif rise > MOST_PERPLEXITY_RISE / 4:
        word, colour = "The model is a little less fluent", GREY
    else:
        word, colour = "The model's fluency is kept", GOOD
    bar = Bar("Perplexity", before / highest, after / highest, f"{before:,.0f}", f"{after:,.0f}")
    return Answer("What was kept?", word, colour, [bar], note)


def _shares(label: str, before: float, after: float) -> list[Bar]:
    """Return a list of one bar, for a percentage before and after the edit."""
    ends = (min(1, abs(share)) for share in (before, after))
    return [Bar(label, next(ends), next(ends), f"{before:z.0%}", f"{after:z.0%}")]


def scrub_answers(report: ScrubReport) -> list[Answer]:
    """Answer whether the concept is hidden, what the model kept, and whether it uses it less."""
    cards = [
        is_it_gone(report.audits[SCRUBBED])._replace(
            question="Is the concept hidden from a new probe?"
        )
    ]
    if cost := report.worst_perplexity:
        note = f"{cost.title}. It measures how badly the model predicts text, so lower is better."
        cards.append(_fluency(cost.values[ORIGINAL], cost.values[SCRUBBED], note))
    else:
        cost = report.main_cost
        bars = _shares("Scrubbed", cost.values[ORIGINAL], cost.values[SCRUBBED])
        note = f"As a control, removing random directions instead gives {cost.shown(CONTROL)}."
        cards.append(Answer("What does the model do now?", cost.title, GREY, bars, note))
    if contrast := report.contrast:
        before, after, control = (contrast.gaps[v] for v in (ORIGINAL, SCRUBBED, CONTROL))
        word, colour = "No clear change", GREY
        if abs(after) < abs(before) - _LEAST_GAP_CHANGE:
            word, colour = f"The model uses {named(report.sweep.concept.name)} less", GOOD
        elif abs(after) > abs(before) + _LEAST_GAP_CHANGE:
            word, colour = f"The model uses {named(report.sweep.concept.name)} more", BAD
        first, second = (named(token) for token in contrast.words)
        note = (
            f"How much changing one word of the prompt shifts the next word from {first} to "
            f"{second}. With random directions removed, the shift is {control:z.0%}."
        )
        cards.append(
            Answer(
                "What was gained?", word, colour, _shares("Next-word shift", before, after), note
            )
        )
    return cards


def _odds_bar(report: SteerReport, version: str, label: str) -> Bar:
    """Return a bar for the change in log-odds. The steered model and the control share a scale."""
    changes = {v: abs(report.log_odds_change(v) or 0) for v in (STEERED, CONTROL)}
    length = changes[version] / max(1, *changes.values())
    return Bar(label, 0, length, "x 1", f"x {odds_factor(report, version)}")


def _did_it_move(report: SteerReport) -> Answer:
    question = f"Did the model move to {named(report.target)}?"
    before, after = report.change(STEERED)
    if before.effect is None or after.effect is None:
        note = (
            "No word in the texts predicts the class. Judge the effect by what the models write "
            "below."
        )
        return Answer(question, "The effect cannot be measured", GREY, [], note)
    word, colour = "No more than a random direction", GREY
    if report.has_moved:
        word, colour = (
            ("Yes, but the model is damaged", BAD) if report.is_damaged else ("Yes", GOOD)
        )
    bars = [_odds_bar(report, STEERED, "Odds"), *_shares("Share", before.effect, after.effect)]
    note = f"The bars show the odds of {report.odds}, as a factor, and the resulting share."
    return Answer(question, word, colour, bars, note)


def _what_steering_kept(report: SteerReport) -> Answer:
    before, after = report.change(STEERED)
    if before.perplexity and after.perplexity:
        note = f"{_PERPLEXITY} Here it is measured on other texts."
        return _fluency(before.perplexity, after.perplexity, note)
    correlation = report.order_kept(STEERED) or 0
    word, colour = (
        ("The model is damaged", BAD) if report.is_damaged else ("The texts keep their order", GOOD)
    )
    bar = Bar("Order kept", 1, max(0, correlation), "1.00", f"{correlation:.2f}")
    note = (
        "The rank correlation between the model's scores for held-out texts before and after "
        "steering. 1.00 means the same order."
    )
    return Answer("What was kept?", word, colour, [bar], note)


def steer_answers(report: SteerReport) -> list[Answer]:
    """Answer whether the model moved, what it kept, and whether a random direction does as much."""
    cards = [_did_it_move(report), _what_steering_kept(report)]
    if report.log_odds_change(CONTROL) is None:
        return cards
    word = "No, a random one does less" if report.has_moved else "A random one does about as much"
    note = "As a control, a random vector of the same length is added. The bar shows the same odds."
    bars = [_odds_bar(report, CONTROL, "Odds")]
    return [*cards, Answer("Would any direction work?", word, GREY, bars, note)]


class ModelSummary(NamedTuple):
    """Everything that is reported about a scrubbed or a steered model.

    `verdict` is the audit's verdict on the last layer. It is empty for steering.
    """

    answers: list[Answer]
    sentence: str
    table: pd.DataFrame
    warnings: list[AuditWarning]
    notes: list[str]
    verdict: str = ""


def model_summary(report: ScrubReport | SteerReport) -> ModelSummary:
    if isinstance(report, SteerReport):
        return ModelSummary(
            steer_answers(report),
            steer_sentence(report),
            steer_table(report),
            steer_warnings(report),
            steer_notes(report),
        )
    return ModelSummary(
        scrub_answers(report),
        scrub_sentence(report),
        scrub_table(report),
        scrub_warnings(report),
        scrub_notes(report),
        verdict_text(report.audits[SCRUBBED]),
    )
