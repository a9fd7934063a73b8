"""Where in a model a concept can be read: a linear probe's score at every layer."""

from dataclasses import dataclass, replace
from typing import Any

import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept
from erasure.dataset.encoder import EncoderSpec
from erasure.dataset.mending import row_numbers
from erasure.dataset.split import Split
from erasure.errors import InputError, with_flags
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.run import rows_with_every_label
from erasure.experiment.splitting import row_identities, split_rows
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.network import held_network
from erasure.io.encoders.text import encode_texts
from erasure.io.texts import Texts
from erasure.metrics.auditor import check_spread
from erasure.metrics.measurements import (
    FRESH,
    MEASURES,
    Score,
    as_measured,
    measure_for,
    show,
    show_interval,
)
from erasure.metrics.probing import Prober
from erasure.metrics.scores import metric_of
from erasure.metrics.warning import AuditWarning
from erasure.models.hooks import FIRST, LAST, usual_positions
from erasure.utils.arrays import Array


def score_entry(score: Score) -> dict[str, Any]:
    return {"score": score.value} | {n: getattr(score, n) for n in ("chance", "low", "high", "auc")}


@dataclass(frozen=True, eq=False)
class LayerSweep:
    """`states` is (texts, layers, width). Every layer is judged on the same `split`."""

    texts: Texts
    encoder: TextEncoder
    spec: EncoderSpec
    question: Question
    concept: Concept
    split: Split
    states: Array
    notes: tuple[str, ...]
    warnings: tuple[AuditWarning, ...]
    scores: tuple[Score, ...] = ()

    @property
    def last_layer(self) -> int:
        return int(self.states.shape[1] - 1)

    @property
    def metric(self) -> str:
        return metric_of(self.concept)

    def at(self, layer: int) -> Dataset:
        encoder = replace(self.encoder, layer=layer)
        vectors, spec = self.states[:, layer].copy(), replace(self.spec, layer=layer)
        return self.texts.with_vectors(vectors, encoder, spec, list(self.notes))

    @property
    def measure(self) -> str:
        """What every sentence, chart and table of these texts shows."""
        return measure_for(self.scores[-1], self.metric)

    def shown(self, score: Score) -> Score:
        return as_measured(score, self.measure)

    @property
    def all_notes(self) -> list[str]:
        return [*self.texts.notes, *self.notes, *self.warnings]

    @property
    def sentence(self) -> str:
        name, metric, model = f"“{self.concept.name}”", self.measure, self.encoder.model
        if not any(score.finds_concept for score in self.scores):
            if all(score.within_margin for score in self.scores):
                return f"A linear probe does not find {name} in any layer of {model}."
            return f"There are too few rows to tell whether {name} can be read in {model}."
        values = [self.shown(score).value for score in self.scores]
        best, chance = values.index(max(values)), self.shown(self.scores[0]).chance
        unit = {
            "auc": "an AUC of ",
            "r2": "an R² of ",
            "correlation": "a rank correlation of ",
        }.get(metric, "")
        other = 0 if best else self.last_layer
        return (
            f"A linear probe reads {name} best at layer {best}, with {unit}"
            f"{show(values[best], metric)}; at layer {other} it gets "
            f"{show(values[other], metric)} (chance is {show(chance, metric)})."
        )

    @property
    def account(self) -> str:
        return (
            f"The probes read {len(self.states):,} texts in {self.encoder.model}, with "
            f"{self.encoder.pooling} pooling. Layer 0 is the embeddings. That a probe can read a "
            "concept does not show that the model uses it."
        )

    @property
    def table(self) -> pd.DataFrame:
        rows = [
            (layer, show_interval(score, self.measure, 1), show(score.chance, self.measure, 1))
            for layer, score in enumerate(map(self.shown, self.scores))
        ]
        title = "Score" if self.measure == "accuracy" else MEASURES[self.measure]
        return pd.DataFrame(rows, columns=["Layer", f"{title} (95% interval)", "Chance"])

    def to_dict(self) -> dict[str, Any]:
        return {
            "model": self.encoder.model,
            "pooling": self.encoder.pooling,
            "prompt": self.encoder.prompt,
            "concept": self.concept.name,
            "metric": self.metric,
            "texts": len(self.states),
            "verdict": self.sentence,
            "layers": [{"layer": n, **score_entry(s)} for n, s in enumerate(self.scores)],
            "warnings": [warning.as_json() for warning in self.warnings],
            "notes": list(map(with_flags, self.all_notes)),
        }


def sweep_layers(
    texts: Texts,
    encoder: TextEncoder,
    question: Question,
    callbacks: Callbacks,
) -> LayerSweep:
    """Without a pooling in the `encoder`, the one that suits the model is taken."""
    if len(question.concepts) > 1:
        raise InputError("A model's layers are probed for one concept at a time. Choose one.")
    concepts, _ = question.read_columns(texts.columns)
    rows_with_every_label(concepts)
    network, notes = held_network(encoder.model, callbacks.advance), list[str]()
    encoder = replace(encoder, layer=0, pooling=encoder.pooling or usual_pooling(network.model))
    states, spec = encode_texts(texts.texts, encoder, notes, callbacks.advance, every_layer=True)
    states = states.reshape(len(states), network.last_layer + 1, -1)

    last = texts.with_vectors(states[:, -1], encoder, spec, [])
    groups = question.groups(row_identities(last), last.columns)
    split, warnings = split_rows(last, question, concepts, groups, row_numbers(last))
    check_spread(concept := concepts[0], split)
    scores = []
    for layer in range(states.shape[1]):
        callbacks.advance(f"Probing layer {layer}", layer / states.shape[1])
        scores.append(Prober(states[:, layer], split, question.seed).before(concept, FRESH))
    return LayerSweep(
        texts,
        encoder,
        spec,
        question,
        concept,
        split,
        states,
        tuple(notes),
        warnings,
        tuple(scores),
    )


def usual_pooling(model: Any) -> str:
    """The token that a classifier's head reads, and otherwise the mean."""
    return {FIRST: "cls", LAST: "last"}.get(usual_positions(model), "mean")
