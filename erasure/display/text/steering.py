"""What steering did to a model, in words."""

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
    factor = float(np.exp(min(report.log_odds_change(version) or 0, 700)))
    return f"{factor:,.0f}" if 10 <= factor < 1e6 else f"{factor:.2g}"


def _cost(report: SteerReport, version: str) -> str:
    if (rise := report.rise(version)) is not None:
        return f"changes the perplexity by {rise:+z,.1%}"
    kept = report.order_kept(version)
    return f"keeps the order of the texts' scores with a rank correlation of {kept:.2f}"


def steer_sentence(report: SteerReport) -> str:
    lead = f"Steering to “{report.target}” at strength {report.strength:g}"
    random = "A random direction of the same length"
    before, after = report.change(STEERED)
    if before.effect is None:
        return f"{lead} {_cost(report, STEERED)}. {random} {_cost(report, CONTROL)}. {_NO_MEASURE}"
    return (
        f"{lead} multiplies the odds of {report.odds} by {odds_factor(report, STEERED)}, which "
        f"takes the share from {before.effect:.0%} to {after.effect:.0%}. "
        f"It {_cost(report, STEERED)}. "
        f"{random} multiplies the odds by {odds_factor(report, CONTROL)}, and "
        f"{_cost(report, CONTROL)}."
    )


def steer_warnings(report: SteerReport) -> list[AuditWarning]:
    if not report.is_damaged:
        return []
    remedy = "Steer an earlier or a later layer, or use a strength below 0.5."
    if report.safe_strength:
        remedy = f"Lower the strength to {report.safe_strength:g}, which does no damage."
    text = f"The model is damaged at this strength: steering {_cost(report, STEERED)}. {remedy}"
    return [AuditWarning("model-damaged", text, voids=True)]


def steer_notes(report: SteerReport) -> list[str]:
    assert report.scrubber.steering
    account = (
        f"At strength 1, the gap between the classes' mean states in the fit texts is added to "
        f"the output of {', '.join(report.scrubber.steering.gaps)} in {report.sweep.encoder.model}."
    )
    return [account, report.method, *report.sweep.texts.notes]


def steer_table(report: SteerReport) -> pd.DataFrame:
    rows = []
    for at_strength in map(report.at, report.strengths):
        row = {"Strength": f"{at_strength.strength:g}"}
        for lead, version in (("Steered", STEERED), ("Control", CONTROL)):
            point = at_strength.change(version)[1]
            if point.effect is not None:
                row[f"{lead}: odds"] = f"x {odds_factor(at_strength, version)}"
                row[f"{lead}: share"] = f"{point.effect:.0%}"
            if point.perplexity:
                row[f"{lead}: perplexity"] = f"{point.perplexity:,.1f}"
            else:
                row[f"{lead}: order kept"] = f"{at_strength.order_kept(version):.2f}"
        rows.append(row)
    return pd.DataFrame(rows)
