"""Steer a model towards a class, and measure the effect and its cost as the strength grows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import takewhile
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from scipy.special import logsumexp
from scipy.stats import spearmanr

from erasure.encoders.architecture import loader_name
from erasure.encoders.network import Network, held_network, running
from erasure.encoders.tokens import Tokens, tokenized
from erasure.errors import InputError, counted
from erasure.experiment.callbacks import Callbacks
from erasure.metrics.ranking import Z95
from erasure.models.behaviour import (
    head_labels,
    head_logits,
    negative_log_likelihoods,
    picks_one_label,
)
from erasure.models.scrubber import Scrubber
from erasure.models.structure import twin
from erasure.studies.layers import LayerSweep
from erasure.studies.model_cost import CONTROL, MOST_PERPLEXITY_RISE, STEERED, perplexity_of
from erasure.studies.predictive_words import PredictiveWords, target_log_odds, target_shares
from erasure.studies.versions import other_texts, three_versions
from erasure.utils.arrays import Array, sampled_rows

STRENGTHS = (0.5, 1.0, 2.0, 4.0, 8.0)
_JUDGED_TEXTS = 60


_LEAST_ORDER_KEPT = 0.8  # below which a classifier counts as damaged
_LEAST_CHANGE = 0.1  # in log-odds, which is a tenth more in the odds


class Point(NamedTuple):
    """What a model does at one strength.

    effect, log_odds: the target's mean share, and each judged text's log-odds for the target.
        Both are None if the texts offer nothing to measure.
    perplexity: on other text, for a model that writes.
    label_margins: for a classifier, the target label's log-odds on held-out texts of every class.
    """

    effect: float | None
    log_odds: Array | None
    perplexity: float | None = None
    label_margins: Array | None = None


@dataclass(frozen=True, eq=False)
class SteerReport:
    """`curves` has each version's points by strength, from 0. `effect` says what they measure."""

    sweep: LayerSweep
    kind: str
    loader: str
    scrubber: Scrubber
    effect: str
    odds: str  # what the odds are of
    method: str
    example: str  # a held-out text from outside the class, or its start
    curves: dict[str, dict[float, Point]]

    @property
    def target(self) -> str:
        assert self.scrubber.steering
        return self.scrubber.steering.target

    @property
    def strength(self) -> float:
        assert self.scrubber.steering
        return self.scrubber.steering.strength

    def at(self, strength: float) -> "SteerReport":
        assert self.scrubber.steering
        steering = replace(self.scrubber.steering, strength=strength)
        return replace(self, scrubber=replace(self.scrubber, steering=steering))

    def change(self, version: str) -> tuple[Point, Point]:
        return self.curves[version][0], self.curves[version][self.strength]

    def rise(self, version: str) -> float | None:
        before, after = (point.perplexity for point in self.change(version))
        return after / before - 1 if before and after else None

    @property
    def damaged_past(self) -> float:
        """A perplexity, or 0 for a model that has none."""
        return (self.curves[STEERED][0].perplexity or 0) * (1 + MOST_PERPLEXITY_RISE)

    def _shifts(self, version: str) -> Array | None:
        before, after = (point.log_odds for point in self.change(version))
        return None if before is None or after is None else after - before

    def log_odds_change(self, version: str) -> float | None:
        """Return the mean change in the target's log-odds, which a high start cannot hide."""
        shifts = self._shifts(version)
        return None if shifts is None else float(shifts.mean())

    @property
    def has_moved(self) -> bool:
        """Say whether steering moved the log-odds clearly further than a random direction did."""
        steered, control = self._shifts(STEERED), self._shifts(CONTROL)
        if steered is None or control is None:
            return False
        lead = steered - np.sign(control.mean()) * control  # the control could point either way
        lowest = lead.mean() - Z95 * lead.std() / np.sqrt(max(1, len(lead) - 1))
        return bool(lowest > 0 and steered.mean() > max(_LEAST_CHANGE, 2 * abs(control.mean())))

    def order_kept(self, version: str) -> float | None:
        """Return the rank correlation between a classifier's scores before and after."""
        before, after = (point.label_margins for point in self.change(version))
        if before is None or after is None:
            return None
        return (
            float(spearmanr(before, after).statistic) if np.ptp(before) and np.ptp(after) else 0.0
        )

    @property
    def is_damaged(self) -> bool:
        order_kept = self.order_kept(STEERED)
        if order_kept is not None:
            return order_kept < _LEAST_ORDER_KEPT
        return (self.rise(STEERED) or 0) > MOST_PERPLEXITY_RISE

    @property
    def strengths(self) -> list[float]:
        return sorted(self.curves[STEERED])

    @property
    def safe_strength(self) -> float | None:
        """Return the highest strength up to which the model is not damaged, if there is one."""
        positive = [strength for strength in self.strengths if strength > 0]
        return max(takewhile(lambda own: not self.at(own).is_damaged, positive), default=None)


class _Judge(NamedTuple):
    effect: str
    odds: str
    method: str
    example: str
    measure: Callable[[Any], Point]


def _of_writing(
    network: Network,
    fit: Tokens,
    is_target: Array,
    held: Tokens,
    other: Tokens,
    lead: str,
    check: Any,
) -> _Judge:
    telling = PredictiveWords.of(network, fit, is_target)
    prompts = [prompt for prompt in telling.prompts(held) if prompt] if telling else []
    about_cost = f"Perplexity is the model's surprise at {counted(len(other.ids), 'other text')}."

    def measure(model: Any) -> Point:
        perplexity = perplexity_of(negative_log_likelihoods(model, other, check), other)
        if not (telling and prompts):
            return Point(None, None, perplexity)
        chances = telling.chances(model, prompts, check)
        return Point(float(target_shares(chances).mean()), target_log_odds(chances), perplexity)

    if not (telling and prompts):
        start = network.tokenizer.decode(held.ids[0][:-1][:40], skip_special_tokens=True)
        return _Judge("", "", about_cost, start.removeprefix(lead.rstrip()).strip(), measure)
    shares = target_shares(telling.chances(network.model, prompts, check))
    typical = prompts[np.argsort(shares)[len(prompts) // 2]]
    typical = typical.removeprefix(lead.rstrip()).lstrip()
    theirs, own = (
        f"“{word.strip()}”" + " and its like" * (len(side) > 1)
        for word, side in zip(telling.words, telling.codes, strict=True)
    )
    method = (
        "The effect is measured on the next word, among the words that best predict each class in "
        f"the training texts. It is the mean over {counted(len(prompts), 'held-out prompt')} from "
        f"outside the class. {about_cost}"
    )
    odds = f"{own} against {theirs}"
    return _Judge(f"the share of {odds}", odds, method, typical, measure)


def _of_labelling(
    network: Network, inside: Tokens, outside: Tokens, mixed: Tokens, example: str, check: Any
) -> _Judge:
    """`inside` and `outside` are texts of the target class and of the others. `mixed` has both."""
    label = int(np.bincount(head_logits(network.model, inside, check).argmax(axis=1)).argmax())

    def log_odds(logits: Array) -> Array:
        return np.asarray(logits[:, label] - logsumexp(np.delete(logits, label, axis=1), axis=1))

    def measure(model: Any) -> Point:
        logits, of_mixed = (head_logits(model, texts, check) for texts in (outside, mixed))
        share = float((logits.argmax(1) == label).mean())
        return Point(share, log_odds(logits), label_margins=log_odds(of_mixed))

    name = f"“{head_labels(network.model)[label]}”"
    method = (
        f"The effect is measured on {counted(len(outside.ids), 'held-out text')} from outside the "
        "class. The label is the one that the model gives most often inside it. The cost is how "
        f"far the model's scores for {counted(len(mixed.ids), 'held-out text')} change their order."
    )
    return _Judge(f"the share labelled {name}", f"the label {name}", method, example, measure)


def steer(
    sweep: LayerSweep,
    layers: Sequence[int | str] | None,
    target: str,
    strength: float,
    callbacks: Callbacks,
) -> Iterator[SteerReport]:
    """The report so far, after each strength. The one that was asked for comes first."""
    network, concept = held_network(sweep.encoder.model, callbacks.advance), sweep.concept
    model, check = network.model, callbacks.check
    if network.kind == "encoder" or (network.kind != "decoder" and not picks_one_label(model)):
        raise InputError(
            f"{network.name} neither writes nor picks a label, so steering would show nothing. "
            "Choose a model that does, or steer it with Scrubber.fit in Python."
        )
    fit, texts = sweep.split.rows("fit"), sweep.texts.texts
    code = concept.take(fit).code_of(target)
    scrubber = Scrubber.fit(
        twin(model),
        network.tokenizer,
        [sweep.encoder.prompted(texts[row]) for row in fit],
        pd.Series([concept.classes[c] for c in concept.values[fit]], name=concept.name),
        layers,
        target=concept.classes[code],
        strength=strength,
        progress=callbacks.advance,
    )
    tokens, is_target = (
        tokenized(model, network.tokenizer, texts, sweep.encoder),
        concept.values == code,
    )
    rest = sweep.split.held_out()
    held, inside, mixed = (
        tokens.take(rows[sampled_rows(len(rows), _JUDGED_TEXTS)])
        for rows in (rest[~is_target[rest]], fit[is_target[fit]], rest)
    )
    with running(network.name):
        if network.kind == "decoder":
            other = other_texts(network, sweep, _JUDGED_TEXTS) or held
            judge = _of_writing(
                network,
                tokens.take(fit),
                is_target[fit],
                held,
                other,
                sweep.encoder.prompted("\0").partition("\0")[0],
                check,
            )
        else:
            judge = _of_labelling(
                network, inside, held, mixed, texts[rest[~is_target[rest]][0]], check
            )
        start = {0.0: judge.measure(twin(model))}
    curves = {STEERED: start, CONTROL: start}
    about = network.kind, loader_name(model.config), scrubber, *judge[:4]
    report, tried = SteerReport(sweep, *about, curves), list(dict.fromkeys([strength, *STRENGTHS]))
    for done, own in enumerate(tried):
        callbacks.advance(f"Steering at strength {own:g}", done / len(tried))
        versions = three_versions(network, report.at(own).scrubber, sweep.question.seed)
        with running(network.name), versions as models:
            curves = {v: {**curve, own: judge.measure(models[v])} for v, curve in curves.items()}
        yield replace(report, curves=curves)
