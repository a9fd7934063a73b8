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
_LEAST_ORDER_KEPT = 0.8  # a classifier with a lower rank correlation counts as damaged
_LEAST_CHANGE = 0.1  # in log-odds, so the odds must rise by about a tenth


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
    """The effect and the cost of steering at each strength.

    curves: for the steered model and the control, the point at each strength, starting from 0.
    effect: a phrase that names the share that the points measure. It is empty if there is none.
    odds: a phrase that completes "the odds of".
    method: a few sentences that explain how the effect and the cost were measured.
    example: a held-out text from outside the target class, or the start of one.
    """

    sweep: LayerSweep
    kind: str
    loader: str
    scrubber: Scrubber
    effect: str
    odds: str
    method: str
    example: str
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
        """Return the same report with another strength selected."""
        assert self.scrubber.steering
        steering = replace(self.scrubber.steering, strength=strength)
        return replace(self, scrubber=replace(self.scrubber, steering=steering))

    def change(self, version: str) -> tuple[Point, Point]:
        """Return a version's point without steering, and its point at the selected strength."""
        return self.curves[version][0], self.curves[version][self.strength]

    def rise(self, version: str) -> float | None:
        """Return the relative change in perplexity, or None for a model that does not write."""
        before, after = (point.perplexity for point in self.change(version))
        return after / before - 1 if before and after else None

    @property
    def damaged_past(self) -> float:
        """The perplexity above which the model counts as damaged, or 0 if it does not write."""
        return (self.curves[STEERED][0].perplexity or 0) * (1 + MOST_PERPLEXITY_RISE)

    def _shifts(self, version: str) -> Array | None:
        """Return the change in each text's log-odds, or None if there is nothing to measure."""
        before, after = (point.log_odds for point in self.change(version))
        return None if before is None or after is None else after - before

    def log_odds_change(self, version: str) -> float | None:
        """Return the mean change in the target's log-odds.

        Unlike a share, the log-odds can still rise when the model already favours the target.
        """
        shifts = self._shifts(version)
        return None if shifts is None else float(shifts.mean())

    @property
    def has_moved(self) -> bool:
        """Whether steering moved the log-odds clearly further than a random direction did."""
        steered, control = self._shifts(STEERED), self._shifts(CONTROL)
        if steered is None or control is None:
            return False
        excess = steered - np.sign(control.mean()) * control  # the control could point either way
        lower_bound = excess.mean() - Z95 * excess.std() / np.sqrt(max(1, len(excess) - 1))
        return bool(
            lower_bound > 0 and steered.mean() > max(_LEAST_CHANGE, 2 * abs(control.mean()))
        )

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
        """The highest strength up to which the model is not damaged, or None if there is none."""
        positive = [strength for strength in self.strengths if strength > 0]
        return max(
            takewhile(lambda strength: not self.at(strength).is_damaged, positive), default=None
        )


class _Judge(NamedTuple):
    """A way to `measure` a steered model. The other fields are those of `SteerReport`."""

    effect: str
    odds: str
    method: str
    example: str
    measure: Callable[[Any], Point]


def _writer_judge(
    network: Network,
    fit: Tokens,
    is_target: Array,
    held_out: Tokens,
    other: Tokens,
    prefix: str,
    check: Any,
) -> _Judge:
    """Build the judge for a model that writes, which looks at the next word and the perplexity.

    The predictive words are found in `fit`, and the prompts are cut from `held_out`. Perplexity is
    measured on `other`. `prefix` is the part of the encoder's prompt that precedes every text.
    """
    predictive_words = PredictiveWords.of(network, fit, is_target)
    prompts = (
        [prompt for prompt in predictive_words.prompts(held_out) if prompt]
        if predictive_words
        else []
    )
    about_cost = (
        "Perplexity measures how badly the model predicts a text, so lower is better. It is "
        f"measured on {counted(len(other.ids), 'other text')}."
    )

    def measure(model: Any) -> Point:
        perplexity = perplexity_of(negative_log_likelihoods(model, other, check), other)
        if not (predictive_words and prompts):
            return Point(None, None, perplexity)
        chances = predictive_words.chances(model, prompts, check)
        return Point(float(target_shares(chances).mean()), target_log_odds(chances), perplexity)

    if not (predictive_words and prompts):
        start = network.tokenizer.decode(held_out.ids[0][:-1][:40], skip_special_tokens=True)
        return _Judge("", "", about_cost, start.removeprefix(prefix.rstrip()).strip(), measure)
    shares = target_shares(predictive_words.chances(network.model, prompts, check))
    typical = prompts[np.argsort(shares)[len(prompts) // 2]]
    typical = typical.removeprefix(prefix.rstrip()).lstrip()
    other_words, target_words = (
        f"words like “{word.strip()}”" if len(side) > 1 else f"“{word.strip()}”"
        for word, side in zip(predictive_words.words, predictive_words.codes, strict=True)
    )
    method = (
        "The effect is measured on the model's next word. It compares the words that best predict "
        "the target class in the training texts with those that best predict the other classes. "
        f"It is the mean over {counted(len(prompts), 'held-out prompt')} from the other classes. "
        f"{about_cost}"
    )
    odds = f"{target_words} against {other_words}"
    return _Judge(f"the share of {odds}", odds, method, typical, measure)


def _classifier_judge(
    network: Network, inside: Tokens, outside: Tokens, mixed: Tokens, example: str, check: Any
) -> _Judge:
    """Build the judge for a classifier, which looks at its labels and the order of its scores.

    `inside` has texts of the target class, `outside` has texts of the other classes, and `mixed`
    has both.
    """
    label = int(np.bincount(head_logits(network.model, inside, check).argmax(axis=1)).argmax())

    def log_odds(logits: Array) -> Array:
        return np.asarray(logits[:, label] - logsumexp(np.delete(logits, label, axis=1), axis=1))

    def measure(model: Any) -> Point:
        logits, mixed_logits = (head_logits(model, texts, check) for texts in (outside, mixed))
        share = float((logits.argmax(1) == label).mean())
        return Point(share, log_odds(logits), label_margins=log_odds(mixed_logits))

    name = f"“{head_labels(network.model)[label]}”"
    method = (
        f"The effect is measured on {counted(len(outside.ids), 'held-out text')} from outside the "
        f"target class. It looks at the label {name}, which the model gives most often to texts "
        "of the target class. The cost is how much steering changes the order of the model's "
        f"scores for {counted(len(mixed.ids), 'held-out text')}."
    )
    return _Judge(f"the share labelled {name}", f"the label {name}", method, example, measure)


def steer(
    sweep: LayerSweep,
    layers: Sequence[int | str] | None,
    target: str,
    strength: float,
    callbacks: Callbacks,
) -> Iterator[SteerReport]:
    """Steer the model towards `target`, and yield the partial report after each strength.

    The requested `strength` is measured first, and then the rest of `STRENGTHS`.
    """
    network, concept = held_network(sweep.encoder.model, callbacks.advance), sweep.concept
    model, check = network.model, callbacks.check
    if network.kind == "encoder" or (network.kind != "decoder" and not picks_one_label(model)):
        raise InputError(
            f"{network.name} neither writes text nor predicts a label, so the effect of steering "
            "cannot be shown. Choose a model that does one of these, or steer this model with "
            "Scrubber.fit in Python."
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
    tokens = tokenized(model, network.tokenizer, texts, sweep.encoder)
    is_target = concept.values == code
    held_out = sweep.split.held_out()
    outside, inside, mixed = (
        tokens.take(rows[sampled_rows(len(rows), _JUDGED_TEXTS)])
        for rows in (held_out[~is_target[held_out]], fit[is_target[fit]], held_out)
    )
    with running(network.name):
        if network.kind == "decoder":
            other = other_texts(network, sweep, _JUDGED_TEXTS) or outside
            judge = _writer_judge(
                network,
                tokens.take(fit),
                is_target[fit],
                outside,
                other,
                sweep.encoder.prompted("\0").partition("\0")[0],
                check,
            )
        else:
            judge = _classifier_judge(
                network, inside, outside, mixed, texts[held_out[~is_target[held_out]][0]], check
            )
        start = {0.0: judge.measure(twin(model))}
    curves = {STEERED: start, CONTROL: start}
    about = network.kind, loader_name(model.config), scrubber, *judge[:4]
    report = SteerReport(sweep, *about, curves)
    strengths = list(dict.fromkeys([strength, *STRENGTHS]))
    for done, next_strength in enumerate(strengths):
        callbacks.advance(f"Steering at strength {next_strength:g}", done / len(strengths))
        versions = three_versions(network, report.at(next_strength).scrubber, sweep.question.seed)
        with running(network.name), versions as models:
            curves = {
                v: {**curve, next_strength: judge.measure(models[v])} for v, curve in curves.items()
            }
        yield replace(report, curves=curves)
