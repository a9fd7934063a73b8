"""Find where in a model a concept can be read, by training a linear probe at every layer."""

from dataclasses import dataclass, replace
from typing import Any

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept
from erasure.dataset.encoder import EncoderSpec
from erasure.dataset.mending import row_numbers
from erasure.dataset.split import Split
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.network import held_network
from erasure.encoders.text import encode_texts
from erasure.encoders.texts import Texts
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.setup import rows_with_every_label
from erasure.experiment.splitting import row_identities, split_rows
from erasure.metrics.measurements import (
    FRESH,
    Score,
    as_measured,
    measure_for,
)
from erasure.metrics.probing import Prober
from erasure.metrics.scores import metric_of
from erasure.metrics.spread import check_spread
from erasure.metrics.warning import AuditWarning
from erasure.models.hooks import FIRST, LAST, usual_positions
from erasure.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class LayerSweep:
    """The texts' vectors at every layer of a model, and a linear probe's score at each layer.

    `states` has the shape (texts, layers, width). Every layer is scored on the same `split`.
    """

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
        """Return the texts as a data set, with their vectors from one layer."""
        encoder = replace(self.encoder, layer=layer)
        vectors, spec = self.states[:, layer].copy(), replace(self.spec, layer=layer)
        return self.texts.with_vectors(vectors, encoder, spec, list(self.notes))

    @property
    def measure(self) -> str:
        """The measure, such as accuracy or AUC, in which all scores of this sweep are shown."""
        return measure_for(self.scores[-1], self.metric)

    def shown(self, score: Score) -> Score:
        """Convert a score to the measure in which it is shown."""
        return as_measured(score, self.measure)


def sweep_layers(
    texts: Texts,
    encoder: TextEncoder,
    question: Question,
    callbacks: Callbacks,
) -> LayerSweep:
    """Encode the texts at every layer, and score a linear probe for the concept at each layer.

    If the `encoder` names no pooling, the usual one for the model is used.
    """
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
    concept = concepts[0]
    check_spread(concept, split)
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
    """Return the pooling that takes the token that a classifier's head reads, or else "mean"."""
    return {FIRST: "cls", LAST: "last"}.get(usual_positions(model), "mean")
