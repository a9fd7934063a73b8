"""Steer a model towards a class, and measure the effect and its cost as the strength grows."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
import pandas as pd

from erasure.errors import InputError, counted, with_flags
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.studies.layers import LayerSweep
from erasure.experiment.studies.model_cost import CONTROL, MOST_PERPLEXITY_RISE, STEERED
from erasure.experiment.studies.scrubbing import other_texts, three_versions
from erasure.experiment.studies.telling_words import TellingWords, target_shares
from erasure.io.encoders.architecture import loader_name
from erasure.io.encoders.network import Network, held_network, running
from erasure.io.encoders.tokens import Tokens, tokenized
from erasure.metrics.warning import AuditWarning
from erasure.models.behaviour import head_labels, head_logits, picks_one_label, surprises
from erasure.models.scrubber import Scrubber
from erasure.models.structure import twin
from erasure.utils.arrays import Array, sampled_rows

STRENGTHS = (0.5, 1.0, 2.0, 4.0, 8.0)
_JUDGED_TEXTS = 60


class Point(NamedTuple):
    effect: float
    perplexity: float | None


@dataclass(frozen=True, eq=False)
class SteerReport:
    """`curves` has each version's points by strength, from 0. `effect` says what they measure."""

    sweep: LayerSweep
    kind: str
    loader: str
    scrubber: Scrubber
    effect: str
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

    @property
    def sentence(self) -> str:
        (before, after), control = self.change(STEERED), self.change(CONTROL)[1]
        own, random = (
            "" if rise is None else f", and changes the perplexity by {rise:+z,.1%}"
            for rise in map(self.rise, (STEERED, CONTROL))
        )
        return (
            f"Steering to “{self.target}” at strength {self.strength:g} takes {self.effect} from "
            f"{before.effect:.0%} to {after.effect:.0%}{own}. A random direction of the same "
            f"length gives {control.effect:.0%}{random}."
        )

    @property
    def warnings(self) -> list[AuditWarning]:
        text = "The model is damaged at this strength, as its perplexity shows. Choose a lower one."
        is_damaged = (self.rise(STEERED) or 0) > MOST_PERPLEXITY_RISE
        return [AuditWarning("model-damaged", text, voids=True)] * is_damaged

    @property
    def notes(self) -> list[str]:
        assert self.scrubber.steering
        account = (
            f"At strength 1, the gap between the classes' mean states in the fit texts is added to "
            f"the output of {', '.join(self.scrubber.steering.gaps)} in {self.sweep.encoder.model}."
        )
        return [account, self.method, *self.sweep.texts.notes]

    @property
    def table(self) -> pd.DataFrame:
        rows = []
        for strength, own in sorted(self.curves[STEERED].items()):
            row = {"Strength": f"{strength:g}"}
            for lead, point in (("Steered", own), ("Control", self.curves[CONTROL][strength])):
                row[f"{lead}: effect"] = f"{point.effect:.0%}"
                row |= {f"{lead}: perplexity": f"{p:,.1f}" for p in [point.perplexity] if p}
            rows.append(row)
        return pd.DataFrame(rows)

    def to_dict(self) -> dict[str, Any]:
        assert self.scrubber.steering
        curves = {
            version: [{"strength": s, **point._asdict()} for s, point in sorted(curve.items())]
            for version, curve in self.curves.items()
        }
        return {
            "encoder": self.sweep.encoder.model,
            "kind": self.kind,
            "target": self.target,
            "strength": self.strength,
            "modules": list(self.scrubber.steering.gaps),
            "summary": self.sentence,
            "effect": self.effect,
            **curves,
            "warnings": [warning.as_json() for warning in self.warnings],
            "notes": [with_flags(note) for note in (*self.notes, *self.warnings)],
        }


class _Judge(NamedTuple):
    effect: str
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
    telling = TellingWords.of(network, fit, is_target)
    if not (telling and (prompts := [*filter(None, telling.prompts(held))])):
        raise InputError(
            "No word after a text's first tells the classes apart, so there is no effect to "
            "measure. Put some words before each text.",
            prompt=None,
        )

    def measure(model: Any) -> Point:
        loss = surprises(model, other, check).sum() / (other.count - len(other.ids))
        effect = target_shares(telling.chances(model, prompts, check)).mean()
        return Point(float(effect), float(np.exp(min(loss, 700))))

    shares = target_shares(telling.chances(network.model, prompts, check))
    typical = prompts[np.argsort(shares)[len(prompts) // 2]]
    typical = typical.removeprefix(lead.rstrip()).lstrip()
    theirs, own = (
        f"“{word.strip()}”" + " and its like" * (len(side) > 1)
        for word, side in zip(telling.words, telling.codes, strict=True)
    )
    method = (
        f"The effect is the mean share of the next word's chance between the fit texts' most "
        f"telling words, after {counted(len(prompts), 'held-out prompt')} from outside the class. "
        f"Perplexity is the model's surprise at {counted(len(other.ids), 'other text')}."
    )
    return _Judge(f"the share of {own} against {theirs}", method, typical, measure)


def _of_labelling(network: Network, own: Tokens, held: Tokens, example: str, check: Any) -> _Judge:
    label = int(np.bincount(head_logits(network.model, own, check).argmax(axis=1)).argmax())
    return _Judge(
        f"the share labelled “{head_labels(network.model)[label]}”",
        f"The effect is measured on {counted(len(held.ids), 'held-out text')} from outside the "
        "class. The label is the one that the model gives most often inside it.",
        example,
        lambda model: Point(
            float((head_logits(model, held, check).argmax(1) == label).mean()), None
        ),
    )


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
    held, inside = (
        tokens.take(rows[sampled_rows(len(rows), _JUDGED_TEXTS)])
        for rows in (rest[~is_target[rest]], fit[is_target[fit]])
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
            judge = _of_labelling(network, inside, held, texts[rest[~is_target[rest]][0]], check)
        start = {0.0: judge.measure(twin(model))}
    curves = {STEERED: start, CONTROL: start}
    about = network.kind, loader_name(model.config), scrubber, *judge[:3]
    report, tried = SteerReport(sweep, *about, curves), list(dict.fromkeys([strength, *STRENGTHS]))
    for done, own in enumerate(tried):
        callbacks.advance(f"Steering at strength {own:g}", done / len(tried))
        versions = three_versions(network, report.at(own).scrubber, sweep.question.seed)
        with running(network.name), versions as models:
            curves = {v: {**curve, own: judge.measure(models[v])} for v, curve in curves.items()}
        yield replace(report, curves=curves)
