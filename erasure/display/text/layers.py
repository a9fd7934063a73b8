"""Where in a model a concept can be read, in words."""

import pandas as pd

from erasure.metrics.measurements import (
    MEASURES,
    show,
    show_interval,
)
from erasure.studies.layers import LayerSweep


def sweep_notes(sweep: LayerSweep) -> list[str]:
    return [*sweep.texts.notes, *sweep.notes, *sweep.warnings]


def sweep_sentence(sweep: LayerSweep) -> str:
    name, metric, model = f"“{sweep.concept.name}”", sweep.measure, sweep.encoder.model
    if not any(score.finds_concept for score in sweep.scores):
        if all(score.within_margin for score in sweep.scores):
            return f"A linear probe does not find {name} in any layer of {model}."
        return f"There are too few rows to tell whether {name} can be read in {model}."
    values = [sweep.shown(score).value for score in sweep.scores]
    best, chance = values.index(max(values)), sweep.shown(sweep.scores[0]).chance
    unit = {
        "auc": "an AUC of ",
        "r2": "an R² of ",
        "correlation": "a rank correlation of ",
    }.get(metric, "")
    other = 0 if best else sweep.last_layer
    return (
        f"A linear probe reads {name} best at layer {best}, with {unit}"
        f"{show(values[best], metric)}; at layer {other} it gets "
        f"{show(values[other], metric)} (chance is {show(chance, metric)})."
    )


def sweep_method(sweep: LayerSweep) -> str:
    return (
        f"The probes read {len(sweep.states):,} texts in {sweep.encoder.model}, with "
        f"{sweep.encoder.pooling} pooling. Layer 0 is the embeddings. That a probe can read a "
        "concept does not show that the model uses it."
    )


def sweep_table(sweep: LayerSweep) -> pd.DataFrame:
    rows = [
        (layer, show_interval(score, sweep.measure, 1), show(score.chance, sweep.measure, 1))
        for layer, score in enumerate(map(sweep.shown, sweep.scores))
    ]
    title = "Score" if sweep.measure == "accuracy" else MEASURES[sweep.measure]
    return pd.DataFrame(rows, columns=["Layer", f"{title} (95% interval)", "Chance"])
