"""Scrub a concept from a model, measure what that did, and let the three models reply."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from erasure.encoders.architecture import loader_name
from erasure.encoders.network import Network, held_network, running
from erasure.encoders.tokens import Tokens, pooled, tokenized
from erasure.eraser import Eraser
from erasure.eraser.base import ErasedVectors
from erasure.errors import InputError
from erasure.experiment import outside
from erasure.experiment.callbacks import Callbacks, SilentCallbacks
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.metrics.measurements import FRESH, Score
from erasure.metrics.probing import Prober
from erasure.models.behaviour import picks_one_label
from erasure.models.fitting import LayerFitter, LayerwiseRunner
from erasure.models.hooks import usual_positions
from erasure.models.identity import Identity
from erasure.models.scrubber import SHRINKAGE, Scrubber
from erasure.models.structure import owner_of
from erasure.studies import model_cost
from erasure.studies.layers import LayerSweep
from erasure.studies.model_cost import CONTROL, ORIGINAL, SCRUBBED, Cost
from erasure.studies.predictive_words import Contrast, PredictiveWords, minimal_pairs
from erasure.studies.scrub_report import ScrubReport
from erasure.studies.versions import other_texts, three_versions
from erasure.utils.arrays import Array, sampled_rows
from erasure.utils.limits import check_tokens
from erasure.utils.names import free_name

_JUDGED_TOKENS, _OTHER_TEXTS = 3000, 100
_LEAST_PAIRS, _MOST_PAIRS = 10, 60
_Placer = Callable[[LayerwiseRunner, str, Callable[[float], None]], None]


def _method(choice: MethodChoice, seed: int) -> Any:
    info = choice.info
    if info.needs:
        raise InputError(
            f"{info.title} cannot be fitted on a model's "
            "tokens. Choose a method that needs only the concept's labels, such as LEACE."
        )
    usual = {"shrinkage": SHRINKAGE} if info.name == "leace" else {}
    return info.build(usual | dict(choice.settings), rank=choice.rank, random_state=seed)


@dataclass(eq=False)
class _Scrubbing:
    sweep: LayerSweep
    network: Network
    tokens: Tokens
    callbacks: Callbacks

    def __post_init__(self) -> None:
        # One scrubber is fitted, so the roles cannot rotate.
        self.split = replace(self.sweep.split, given=True)
        self.last_vectors: Array = self.sweep.states[:, -1]

    def score(self, layer: int, after: Array | None = None) -> Score:
        """As the audit takes it, so that the chart ends on the table's figure."""
        self.callbacks.check()
        prober = Prober(self.sweep.states[:, layer], self.split, self.sweep.question.seed)
        erasure = None if after is None else ErasedVectors(after)
        return prober.probe(self.sweep.concept, FRESH, [erasure])

    def original_scores(self) -> tuple[Score, ...]:
        if len(self.sweep.split.rotations) == 1:
            return self.sweep.scores
        return tuple(map(self.score, range(self.sweep.last_layer + 1)))

    def _vectors_at(self, relay: LayerwiseRunner, name: str, title: str, layer: int) -> Array:
        vectors = np.empty_like(self.sweep.states[:, layer])
        for batch, states in relay.states_at(name):
            vectors[batch.rows] = pooled(states, self.sweep.spec.pooling)
            self._tell(title, layer, 1)
        return vectors

    def _tell(self, title: str, layer: int, share: float) -> None:
        last = self.sweep.last_layer
        self.callbacks.advance(f"{title}: layer {layer} of {last}", (layer + share) / (last + 1))

    def walk(
        self, title: str, layers: Sequence[int | str] | None, eraser_at: _Placer
    ) -> Iterator[tuple[int, Score]]:
        """Through the model once, with a score after each layer. `eraser_at` gets the relay, a
        module's name and a callback, and puts an eraser there."""
        model = self.network.model
        with (
            running(self.network.name),
            closing(LayerwiseRunner(model, self.tokens.batches(model.device))) as relay,
        ):
            chosen, trace = relay.trace.modules(layers), relay.trace
            # The last layer is the model's output, after any final normalisation.
            ends = [*trace.blocks[:-1], owner_of(relay.model, (trace.blocks or chosen)[-1])]
            first = self.sweep.last_layer + 1 - len(ends)
            for layer, end in enumerate(ends, first):
                while chosen and trace.order.index(chosen[0]) <= trace.order.index(end):
                    eraser_at(relay, chosen.pop(0), partial(self._tell, title, layer))
                self.last_vectors = self._vectors_at(relay, end, title, layer)
                yield layer, self.score(layer, self.last_vectors)
            if chosen:
                raise InputError(f"{chosen[0]} comes after the last layer. Choose an earlier one.")

    def audit(self, afters: Mapping[str, Array]) -> dict[str, Result]:
        """Of the last layer. The two share the scores from before."""
        data, question = self.sweep.at(self.sweep.last_layer), self.sweep.question
        if question.split is None:
            column = free_name("role", data.columns)
            data = replace(data, columns=data.columns.assign(**{column: self.split.roles()}))
            question = replace(question, split=column)
        experiment, reports = Experiment(data, replace(question, seeds=1, within_task=False)), {}
        for version, vectors in afters.items():
            erased = outside.ready(
                f"the {version} model", ErasedVectors(vectors), columns=pd.DataFrame()
            )
            quiet = SilentCallbacks(self.callbacks, f"Auditing the {version} model")
            reports[version] = experiment.run(erased, quiet)
        return reports

    def _some_tokens(self, rows: Array) -> Tokens:
        rows = np.random.default_rng(0).permutation(rows)
        ends = np.cumsum([len(self.tokens.ids[row]) for row in rows])
        return self.tokens.take(rows[: 1 + np.searchsorted(ends, _JUDGED_TOKENS)])

    def contrast(self, models: dict[str, Any]) -> Contrast | None:
        """For a model that writes, two classes, and held-out texts that come in pairs."""
        concept, fit = self.sweep.concept, self.split.rows("fit")
        if self.network.kind != "decoder" or len(concept.classes) != 2:
            return None
        telling = PredictiveWords.of(self.network, self.tokens.take(fit), concept.values[fit] == 1)
        if not telling:
            return None
        held = self.split.held_out()
        prompts = telling.prompts(self.tokens.take(held))
        groups = self.split.groups[held] * bool(self.sweep.question.group)
        if len(rows := minimal_pairs(prompts, concept.values[held] == 1, groups)) < _LEAST_PAIRS:
            return None
        chosen = (rows[place] for place in sampled_rows(len(rows), _MOST_PAIRS))
        pairs = [(prompts[first], prompts[second]) for first, second in chosen]
        return Contrast.of(telling, concept.classes, pairs, models, self.callbacks.check)

    def costs(self, models: dict[str, Any], audits: dict[str, Result]) -> list[Cost]:
        network, check = self.network, self.callbacks.check
        held_out = self.split.held_out()
        if network.kind == "decoder":
            title = "Perplexity on held-out texts"
            judged = {("perplexity", title): self._some_tokens(held_out)}
            if tokens := other_texts(network, self.sweep, _OTHER_TEXTS):
                judged["other_perplexity", "Perplexity on other text (English reviews)"] = tokens
            return [model_cost.perplexity(*k, models, own, check) for k, own in judged.items()]
        if network.kind == "encoder":
            kept = {version: report.audit.neighbour_overlap for version, report in audits.items()}
            title = "Nearest neighbours kept"
            return [Cost("neighbour_overlap", title, ".0%", {ORIGINAL: 1.0, **kept}, {})]
        if not picks_one_label(network.model):
            return [model_cost.head_outputs(models, self.tokens.take(held_out), check)]
        task = self.sweep.question.read_columns(self.sweep.texts.columns)[1]
        columns = [column.take(held_out) for column in (self.sweep.concept, task) if column]
        return model_cost.predictions(models, self.tokens.take(held_out), columns, check)


def scrub(
    sweep: LayerSweep,
    layers: Sequence[int | str] | None,
    choice: MethodChoice,
    callbacks: Callbacks,
) -> Iterator[ScrubReport]:
    """The report so far, after each layer. The last is whole."""
    network, seed = held_network(sweep.encoder.model, callbacks.advance), sweep.question.seed
    model, positions = network.model, usual_positions(network.model)
    tokens = tokenized(model, network.tokenizer, sweep.texts.texts, sweep.encoder)
    check_tokens(tokens.count)
    work = _Scrubbing(sweep, network, tokens, callbacks)
    lesson = LayerFitter((sweep.concept,), work.split.rows("fit"), _method(choice, seed), positions)
    lesson.check(tokens)

    erasers: dict[str, Eraser] = {}

    def fit_at(relay: LayerwiseRunner, name: str, on_batch: Any) -> None:
        erasers[name] = lesson.fit_at(relay, name, on_batch)

    def control_at(relay: LayerwiseRunner, name: str, on_batch: Any) -> None:
        relay.erase_at(name, control.erasers[name], positions)

    sweep = replace(sweep, scores=work.original_scores())
    curves = {ORIGINAL: dict(enumerate(sweep.scores))}
    report = ScrubReport(sweep, choice, network.kind, loader_name(model.config), curves)
    yield report
    for layer, score in work.walk("Scrubbing", layers, fit_at):
        yield (report := report.with_score(SCRUBBED, layer, score))
    scrubber = Scrubber(erasers, positions, Identity.of(model))
    yield (report := replace(report, scrubber=scrubber))
    control, afters = scrubber.control(seed), {SCRUBBED: work.last_vectors}
    for layer, score in work.walk("Random control", layers, control_at):
        yield (report := report.with_score(CONTROL, layer, score))
    audits = work.audit(afters | {CONTROL: work.last_vectors})
    callbacks.stage("Measuring what it costs the model")
    with running(network.name), three_versions(network, scrubber, seed) as models:
        costs, contrast = work.costs(models, audits), work.contrast(models)
    yield replace(report, audits=audits, costs=tuple(costs), contrast=contrast)
