"""What scrubbing or steering did, as three answers."""

from erasure.display.answers import BAD, GOOD, Answer, Bar, is_it_gone, named
from erasure.display.figures.style import GREY
from erasure.experiment.studies.model_cost import (
    CONTROL,
    MOST_PERPLEXITY_RISE,
    ORIGINAL,
    SCRUBBED,
    STEERED,
)
from erasure.experiment.studies.scrub_report import ScrubReport
from erasure.experiment.studies.steering import SteerReport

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


def steer_answers(report: SteerReport) -> list[Answer]:
    (before, after), control = report.change(STEERED), report.change(CONTROL)[1]
    moved, by_chance = (point.effect - before.effect > _CLEAR for point in (after, control))
    is_clear = moved and after.effect - control.effect > _CLEAR and not report.warnings
    found = [
        Answer(
            f"Did the model move to {named(report.target)}?",
            "Yes" if is_clear else "Not clearly",
            GOOD if is_clear else GREY,
            _shares("Steered", before.effect, after.effect),
            f"This is {report.effect}.",
        )
    ]
    if before.perplexity and after.perplexity:
        note = "Its surprise at other text, where lower is better."
        found.append(_fluency(before.perplexity, after.perplexity, note))
    bars = _shares("Random", before.effect, control.effect)
    word, note = "A random one moves it" if by_chance else "No", "A random push of the same length."
    return [*found, Answer("Would any direction do?", word, GREY, bars, note)]
