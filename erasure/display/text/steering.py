"""The sentences and the table that describe what steering did to a model."""

import numpy as np
import pandas as pd

from erasure.metrics.warning import AuditWarning
from erasure.studies.model_cost import CONTROL, STEERED
from erasure.studies.steering import SteerReport

_NO_MEASURE = (
    "No word in the training texts predicts the class better than chance, so the effect of "
    "steering cannot be measured. Judge it by what the models write."
)


def odds_factor(report: SteerReport, version: str) -> str:
    """Format the factor by which a version multiplies the target's odds."""
    factor = float(np.exp(min(report.log_odds_change(version) or 0, 700)))
    return f"{factor:,.0f}" if 10 <= factor < 1e6 else f"{factor:.2g}"


def _cost(report: SteerReport, version: str) -> str:
    """Return a clause, without its subject, that says what a version costs the model."""
    rise = report.rise(version)
    if rise is not None:
        return f"changes the perplexity by {rise:+z,.1%}"
    correlation = report.order_kept(version)
    return f"leaves a rank correlation of {correlation:.2f} with the model's original scores"


def steer_sentence(report: SteerReport) -> str:
    """Sum up the effect and the cost of steering, and those of the random control."""
    subject = f"Steering to “{report.target}” at strength {report.strength:g}"
    random = "As a control, a random direction of the same length"
    before, after = report.change(STEERED)
    if before.effect is None:
        return (
            f"{subject} {_cost(report, STEERED)}. {random} {_cost(report, CONTROL)}. {_NO_MEASURE}"
        )
    return (
        f"{subject} multiplies the odds of {report.odds} by {odds_factor(report, STEERED)}. "
        f"That takes the target's share from {before.effect:.0%} to {after.effect:.0%}. "
        f"Steering {_cost(report, STEERED)}. "
        f"{random} multiplies the odds by {odds_factor(report, CONTROL)}, and "
        f"{_cost(report, CONTROL)}."
    )


def steer_warnings(report: SteerReport) -> list[AuditWarning]:
    """Return a warning if steering damages the model at the selected strength."""
    if not report.is_damaged:
        return []
    remedy = "Steer an earlier or a later layer, or use a strength below 0.5."
    if report.safe_strength:
        remedy = f"Lower the strength to {report.safe_strength:g}, which does no damage."
    text = f"The model is damaged at this strength: steering {_cost(report, STEERED)}. {remedy}"
    return [AuditWarning("model-damaged", text, voids=True)]


def steer_notes(report: SteerReport) -> list[str]:
    assert report.scrubber.steering
    what_was_done = (
        "Steering adds a vector to the output of "
        f"{', '.join(report.scrubber.steering.gaps)} in {report.sweep.encoder.model}. At strength "
        "1, that vector is the difference between the mean hidden state of the target class and "
        "that of the other classes, in the training texts. The control adds a random vector of "
        "the same length instead."
    )
    return [what_was_done, report.method, *report.sweep.texts.notes]


def steer_table(report: SteerReport) -> pd.DataFrame:
    """Return the effect and the cost as text, with a row for each strength."""
    rows = []
    for at_strength in map(report.at, report.strengths):
        row = {"Strength": f"{at_strength.strength:g}"}
        for heading, version in (("Steered", STEERED), ("Control", CONTROL)):
            point = at_strength.change(version)[1]
            if point.effect is not None:
                row[f"{heading}: odds"] = f"x {odds_factor(at_strength, version)}"
                row[f"{heading}: share"] = f"{point.effect:.0%}"
            if point.perplexity:
                row[f"{heading}: perplexity"] = f"{point.perplexity:,.1f}"
            else:
                row[f"{heading}: order kept"] = f"{at_strength.order_kept(version):.2f}"
        rows.append(row)
    return pd.DataFrame(rows)
