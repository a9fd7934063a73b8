"""The sentences and the table that describe where in a model a concept can be read."""

import pandas as pd

from erasure.metrics.measurements import (
    MEASURES,
    show,
    show_interval,
)
from erasure.studies.layers import LayerSweep

# What stands for a text under each kind of pooling.
_POOLED_VECTOR = {
    "mean": "the mean of its tokens' vectors",
    "cls": "the vector of its first token",
    "last": "the vector of its last token",
}


def sweep_notes(sweep: LayerSweep) -> list[str]:
    return [*sweep.texts.notes, *sweep.notes, *sweep.warnings]


def sweep_sentence(sweep: LayerSweep) -> str:
    """Say at which layer a linear probe reads the concept best, if it reads it at all."""
    name, metric, model = f"“{sweep.concept.name}”", sweep.measure, sweep.encoder.model
    if not any(score.finds_concept for score in sweep.scores):
        if all(score.within_margin for score in sweep.scores):
            return f"A linear probe does not find {name} in any layer of {model}."
        return f"There are too few texts to tell whether {name} can be read in {model}."
    values = [sweep.shown(score).value for score in sweep.scores]
    best, chance = values.index(max(values)), sweep.shown(sweep.scores[0]).chance
    unit = {
        "accuracy": "an accuracy of ",
        "auc": "an AUC of ",
        "r2": "an R² of ",
        "correlation": "a rank correlation of ",
    }.get(metric, "")
    other = 0 if best else sweep.last_layer
    return (
        f"A linear probe reads {name} best at layer {best}, with {unit}"
        f"{show(values[best], metric)}. At layer {other} it gets {show(values[other], metric)}, "
        f"and guessing gets {show(chance, metric)}."
    )


def pooling_sentence(sweep: LayerSweep) -> str:
    """Say which tokens give the vector that a probe reads for a text."""
    vector = _POOLED_VECTOR.get(sweep.encoder.pooling or "", "one vector")
    return f"Each text is represented by {vector}."


def sweep_method(sweep: LayerSweep) -> str:
    """Explain what the probes were given, and what their scores do not show."""
    return (
        "A linear probe is a classifier that tries to guess the concept from one layer's vectors. "
        f"These vectors come from {len(sweep.states):,} texts in {sweep.encoder.model}. "
        f"{pooling_sentence(sweep)} Layer 0 is the token embeddings, before the model's "
        "first block. A probe may be able to read a concept that the model itself does not use."
    )


def sweep_table(sweep: LayerSweep) -> pd.DataFrame:
    rows = [
        (layer, show_interval(score, sweep.measure, 1), show(score.chance, sweep.measure, 1))
        for layer, score in enumerate(map(sweep.shown, sweep.scores))
    ]
    title = "Accuracy" if sweep.measure == "accuracy" else MEASURES[sweep.measure]
    return pd.DataFrame(rows, columns=["Layer", f"{title} (95% interval)", "Chance"])
