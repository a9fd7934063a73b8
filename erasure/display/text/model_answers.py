"""What scrubbing or steering did, as three answers."""

from typing import NamedTuple

import pandas as pd

from erasure.display.figures.style import GREY
from erasure.display.text.answers import BAD, GOOD, Answer, Bar, is_it_gone, named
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

_CLEAR = 0.1


def _fluency(before: float, after: float, note: str) -> Answer:
    rise, most = after / before - 1, max(before, after)
    word, colour = "The model writes as well", GOOD
    if rise > MOST_PERPLEXITY_RISE / 4:
        is_damaged = rise > MOST_PERPLEXITY_RISE
        word, colour = (
            ("The model is damaged", BAD) if is_damaged else ("It writes a bit worse", GREY)
        )
    bar = Bar("Perplexity", before / most, after / most, f"{before:,.0f}", f"{after:,.0f}")
    return Answer("What was kept?", word, colour, [bar], note)


def _shares(label: str, before: float, after: float) -> list[Bar]:
    ends = (min(1, abs(share)) for share in (before, after))
    return [Bar(label, next(ends), next(ends), f"{before:z.0%}", f"{after:z.0%}")]


def scrub_answers(report: ScrubReport) -> list[Answer]:
    found = [
        is_it_gone(report.audits[SCRUBBED])._replace(question="Is it hidden from a new probe?")
    ]
    if cost := report.worst_perplexity:
        note = f"{cost.title}: its surprise, where lower is better."
        found.append(_fluency(cost.values[ORIGINAL], cost.values[SCRUBBED], note))
    else:
        cost = report.main_cost
        bars = _shares("Scrubbed", cost.values[ORIGINAL], cost.values[SCRUBBED])
        note = f"Random directions give {cost.shown(CONTROL)}."
        found.append(Answer("What does the model do now?", cost.title, GREY, bars, note))
    if contrast := report.contrast:
        before, after, control = (contrast.gaps[v] for v in (ORIGINAL, SCRUBBED, CONTROL))
        word, colour = "No clear change", GREY
        if abs(after) < abs(before) - _CLEAR:
            word, colour = f"It uses {named(report.sweep.concept.name)} less", GOOD
        elif abs(after) > abs(before) + _CLEAR:
            word, colour = f"It uses {named(report.sweep.concept.name)} more", BAD
        first, second = (named(own) for own in contrast.words)
        note = (
            f"How far one word of the prompt swings {second} against {first}. Random directions "
            f"leave {control:z.0%}."
        )
        found.append(
            Answer("What was gained?", word, colour, _shares("Swing", before, after), note)
        )
    return found


def _odds_bar(report: SteerReport, version: str, label: str) -> Bar:
    """Draw the change in log-odds, on one scale for the steered model and for the control."""
    changes = {v: abs(report.log_odds_change(v) or 0) for v in (STEERED, CONTROL)}
    length = changes[version] / max(1, *changes.values())
    return Bar(label, 0, length, "x 1", f"x {odds_factor(report, version)}")


def _did_it_move(report: SteerReport) -> Answer:
    question, (before, after) = (
        f"Did the model move to {named(report.target)}?",
        report.change(STEERED),
    )
    if before.effect is None or after.effect is None:
        note = "No word predicts the class, so judge by what the models write below."
        return Answer(question, "That cannot be measured", GREY, [], note)
    word, colour = "No more than at random", GREY
    if report.has_moved:
        word, colour = ("Yes, but it is damaged", BAD) if report.is_damaged else ("Yes", GOOD)
    bars = [_odds_bar(report, STEERED, "Odds"), *_shares("Share", before.effect, after.effect)]
    return Answer(question, word, colour, bars, f"These are of {report.odds}.")


def _what_steering_kept(report: SteerReport) -> Answer:
    before, after = report.change(STEERED)
    if before.perplexity and after.perplexity:
        note = "Perplexity is the model's surprise at other text, where lower is better."
        return _fluency(before.perplexity, after.perplexity, note)
    kept = report.order_kept(STEERED) or 0
    word, colour = (
        ("The model is damaged", BAD) if report.is_damaged else ("It still ranks the texts", GOOD)
    )
    bar = Bar("Order kept", 1, max(0, kept), "1.00", f"{kept:.2f}")
    note = "The rank correlation of its scores for held-out texts, before and after steering."
    return Answer("What was kept?", word, colour, [bar], note)


def steer_answers(report: SteerReport) -> list[Answer]:
    found = [_did_it_move(report), _what_steering_kept(report)]
    if report.log_odds_change(CONTROL) is None:
        return found
    word = "No, a random one does less" if report.has_moved else "A random one does about as much"
    note = "The same odds, after a push of the same length in a random direction."
    bars = [_odds_bar(report, CONTROL, "Odds")]
    return [*found, Answer("Would any direction do?", word, GREY, bars, note)]


class ModelSummary(NamedTuple):
    """All that is said of a scrubbed or a steered model. Only scrubbing has a `verdict`."""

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
