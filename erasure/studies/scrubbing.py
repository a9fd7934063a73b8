"""Scrub a concept from a model, and measure the effect on the concept and on the model."""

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
# Puts an eraser on a module, given the runner, the module's name and a progress callback.
_Placer = Callable[[LayerwiseRunner, str, Callable[[float], None]], None]


def _build_method(choice: MethodChoice, seed: int) -> Any:
    """Build the estimator that is fitted at each layer, with shrinkage by default for LEACE."""
    info = choice.info
    if info.needs:
        raise InputError(
            f"{info.title} cannot be fitted on a model's "
            "tokens. Choose a method that needs only the concept's labels, such as LEACE."
        )
    defaults = {"shrinkage": SHRINKAGE} if info.name == "leace" else {}
    return info.build(defaults | dict(choice.settings), rank=choice.rank, random_state=seed)


@dataclass(eq=False)
class _Scrubbing:
    """The steps of one scrubbing run, which share the model, the tokens and the split."""

    sweep: LayerSweep
    network: Network
    tokens: Tokens
    callbacks: Callbacks

    def __post_init__(self) -> None:
        # Only one scrubber is fitted, so the split cannot be cross-validated.
        self.split = replace(self.sweep.split, given=True)
        self.last_vectors: Array = self.sweep.states[:, -1]

    def score(self, layer: int, after: Array | None = None) -> Score:
        """Score a linear probe on a layer's original vectors, or on the edited vectors `after`.

        The probe is trained as in the audit, so that the chart's last point matches the table.
        """
        self.callbacks.check()
        prober = Prober(self.sweep.states[:, layer], self.split, self.sweep.question.seed)
        erasure = None if after is None else ErasedVectors(after)
        return prober.probe(self.sweep.concept, FRESH, [erasure])

    def original_scores(self) -> tuple[Score, ...]:
        """Return the original model's score at each layer, on this run's single split."""
        if len(self.sweep.split.rotations) == 1:
            return self.sweep.scores
        return tuple(map(self.score, range(self.sweep.last_layer + 1)))

    def _vectors_at(self, runner: LayerwiseRunner, name: str, title: str, layer: int) -> Array:
        vectors = np.empty_like(self.sweep.states[:, layer])
        for batch, states in runner.states_at(name):
            vectors[batch.rows] = pooled(states, self.sweep.spec.pooling)
            self._report_progress(title, layer, 1)
        return vectors

    def _report_progress(self, title: str, layer: int, share: float) -> None:
        last = self.sweep.last_layer
        self.callbacks.advance(f"{title}: layer {layer} of {last}", (layer + share) / (last + 1))

    def walk(
        self, title: str, layers: Sequence[int | str] | None, eraser_at: _Placer
    ) -> Iterator[tuple[int, Score]]:
        """Run through the model once, placing erasers, and yield each layer with its probe's score.

        `eraser_at` is called for each of the chosen `layers`, and must put an eraser there.
        """
        model = self.network.model
        with (
            running(self.network.name),
            closing(LayerwiseRunner(model, self.tokens.batches(model.device))) as runner,
        ):
            chosen, trace = runner.trace.modules(layers), runner.trace
            # The last layer is the model's output, after any final normalisation.
            ends = [*trace.blocks[:-1], owner_of(runner.model, (trace.blocks or chosen)[-1])]
            first = self.sweep.last_layer + 1 - len(ends)
            for layer, end in enumerate(ends, first):
                while chosen and trace.order.index(chosen[0]) <= trace.order.index(end):
                    eraser_at(runner, chosen.pop(0), partial(self._report_progress, title, layer))
                self.last_vectors = self._vectors_at(runner, end, title, layer)
                yield layer, self.score(layer, self.last_vectors)
            if chosen:
                raise InputError(f"{chosen[0]} comes after the last layer. Choose an earlier one.")

    def audit(self, edited_vectors: Mapping[str, Array]) -> dict[str, Result]:
        """Audit the last layer's vectors of each edited version of the model.

        The audits share one experiment, so the scores from before the edit are computed once.
        """
        data, question = self.sweep.at(self.sweep.last_layer), self.sweep.question
        if question.split is None:
            column = free_name("role", data.columns)
            data = replace(data, columns=data.columns.assign(**{column: self.split.roles()}))
            question = replace(question, split=column)
        experiment, reports = (
            Experiment(data, replace(question, seeds=1, within_task=False, within_clusters=False)),
            {},
        )
        for version, vectors in edited_vectors.items():
            erased = outside.ready(
                f"the {version} model", ErasedVectors(vectors), columns=pd.DataFrame()
            )
            silent_callbacks = SilentCallbacks(self.callbacks, f"Auditing the {version} model")
            reports[version] = experiment.run(erased, silent_callbacks)
        return reports

    def _sample_tokens(self, rows: Array) -> Tokens:
        """Return the tokens of a random sample of these rows, about `_JUDGED_TOKENS` in all."""
        rows = np.random.default_rng(0).permutation(rows)
        ends = np.cumsum([len(self.tokens.ids[row]) for row in rows])
        return self.tokens.take(rows[: 1 + np.searchsorted(ends, _JUDGED_TOKENS)])

    def contrast(self, models: dict[str, Any]) -> Contrast | None:
        """Measure how one word of a prompt changes the next word, in each version of the model.

        Return None unless the model writes text, the concept has two classes, and enough held-out
        texts form pairs that differ in one word.
        """
        concept, fit = self.sweep.concept, self.split.rows("fit")
        if self.network.kind != "decoder" or len(concept.classes) != 2:
            return None
        predictive_words = PredictiveWords.of(
            self.network, self.tokens.take(fit), concept.values[fit] == 1
        )
        if not predictive_words:
            return None
        held_out = self.split.held_out()
        prompts = predictive_words.prompts(self.tokens.take(held_out))
        groups = self.split.groups[held_out]
        if not self.sweep.question.group:
            groups = np.zeros_like(groups)  # so that any two texts may form a pair
        rows = minimal_pairs(prompts, concept.values[held_out] == 1, groups)
        if len(rows) < _LEAST_PAIRS:
            return None
        chosen = (rows[index] for index in sampled_rows(len(rows), _MOST_PAIRS))
        pairs = [(prompts[first], prompts[second]) for first, second in chosen]
        return Contrast.of(predictive_words, concept.classes, pairs, models, self.callbacks.check)

    def costs(self, models: dict[str, Any], audits: dict[str, Result]) -> list[Cost]:
        """Measure each version's performance, in the way that suits this kind of model."""
        network, check = self.network, self.callbacks.check
        held_out = self.split.held_out()
        if network.kind == "decoder":
            title = "Perplexity on held-out texts"
            corpora = {("perplexity", title): self._sample_tokens(held_out)}
            if tokens := other_texts(network, self.sweep, _OTHER_TEXTS):
                corpora["other_perplexity", "Perplexity on other text (English reviews)"] = tokens
            return [
                model_cost.perplexity(*names, models, corpus, check)
                for names, corpus in corpora.items()
            ]
        if network.kind == "encoder":
            overlaps = {
                version: report.audit.neighbour_overlap for version, report in audits.items()
            }
            title = "Nearest neighbours kept"
            return [Cost("neighbour_overlap", title, ".0%", {ORIGINAL: 1.0, **overlaps}, {})]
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
    """Scrub the concept from the model, and yield the partial report after each layer.

    The last report is complete. If `layers` is None, every block is scrubbed.
    """
    network, seed = held_network(sweep.encoder.model, callbacks.advance), sweep.question.seed
    model, positions = network.model, usual_positions(network.model)
    tokens = tokenized(model, network.tokenizer, sweep.texts.texts, sweep.encoder)
    check_tokens(tokens.count)
    scrubbing = _Scrubbing(sweep, network, tokens, callbacks)
    fitter = LayerFitter(
        (sweep.concept,), scrubbing.split.rows("fit"), _build_method(choice, seed), positions
    )
    fitter.check(tokens)

    erasers: dict[str, Eraser] = {}

    def fit_at(runner: LayerwiseRunner, name: str, on_batch: Any) -> None:
        erasers[name] = fitter.fit_at(runner, name, on_batch)

    def control_at(runner: LayerwiseRunner, name: str, on_batch: Any) -> None:
        runner.erase_at(name, control.erasers[name], positions)

    sweep = replace(sweep, scores=scrubbing.original_scores())
    curves = {ORIGINAL: dict(enumerate(sweep.scores))}
    report = ScrubReport(sweep, choice, network.kind, loader_name(model.config), curves)
    yield report
    for layer, score in scrubbing.walk("Scrubbing", layers, fit_at):
        report = report.with_score(SCRUBBED, layer, score)
        yield report
    scrubber = Scrubber(erasers, positions, Identity.of(model))
    report = replace(report, scrubber=scrubber)
    yield report
    control, edited_vectors = scrubber.control(seed), {SCRUBBED: scrubbing.last_vectors}
    for layer, score in scrubbing.walk("Random control", layers, control_at):
        report = report.with_score(CONTROL, layer, score)
        yield report
    audits = scrubbing.audit(edited_vectors | {CONTROL: scrubbing.last_vectors})
    callbacks.stage("Measuring the model's performance after scrubbing")
    with running(network.name), three_versions(network, scrubber, seed) as models:
        costs, contrast = scrubbing.costs(models, audits), scrubbing.contrast(models)
    yield replace(report, audits=audits, costs=tuple(costs), contrast=contrast)
