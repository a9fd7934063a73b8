"""What scrubbing did to a concept and to the model, as every front end gets it."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from erasure.errors import Advice, counted, with_flags
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.experiment.studies.layers import LayerSweep, score_entry
from erasure.experiment.studies.model_cost import (
    CONTROL,
    MOST_PERPLEXITY_RISE,
    ORIGINAL,
    SCRUBBED,
    VERSIONS,
    Cost,
)
from erasure.experiment.studies.telling_words import Contrast
from erasure.experiment.summary import summary
from erasure.metrics.measurements import MEASURES, PROBES, WITHIN_TASK, Score, show, show_interval
from erasure.metrics.status import UNDETECTABLE
from erasure.metrics.table import ConceptScores
from erasure.metrics.verdict import Verdict
from erasure.metrics.warning import AuditWarning
from erasure.models.hooks import AFTER_FIRST, ALL, FIRST, LAST

if TYPE_CHECKING:
    from erasure.models.scrubber import Scrubber

_TOKENS = {
    ALL: "every token",
    AFTER_FIRST: "every token but the first",
    FIRST: "the first token, which the head reads",
    LAST: "the last token, which the head reads",
}
_ONE_TOKEN = (
    "Each eraser is fitted on all the tokens together. A probe that reads one token can therefore "
    "find more of the concept than a probe that reads their mean."
)
_FIRST_TOKEN = Advice(
    "A decoder's first token is never edited, since that wrecks the model. If it gives the concept "
    "away, put some words before the texts.",
    prompt=None,
)


def _rise(cost: Cost, version: str) -> float:
    return cost.values[version] / cost.values[ORIGINAL] - 1


@dataclass(frozen=True, eq=False)
class ScrubReport:
    """`curves` has each version's scores by layer. The `scrubber` comes next, and the rest last."""

    sweep: LayerSweep
    choice: MethodChoice
    kind: str
    loader: str  # the model's class in transformers
    curves: dict[str, dict[int, Score]]
    scrubber: "Scrubber | None" = None
    audits: dict[str, Result] = field(default_factory=dict)
    costs: tuple[Cost, ...] = ()
    contrast: Contrast | None = None

    def with_score(self, version: str, layer: int, score: Score) -> "ScrubReport":
        curve = {**self.curves.get(version, {}), layer: score}
        return replace(self, curves={**self.curves, version: curve})

    @property
    def example(self) -> str:
        """Return a typical held-out prompt: of the median pair, the one that changes more."""
        lead = self.sweep.encoder.prompted("\0").partition("\0")[0].rstrip()
        if self.contrast is None:
            text = self.sweep.texts.texts[self.sweep.split.held_out()[0]]
            words = text.split()
            return " ".join(words[: max(2, len(words) // 2)]) if self.kind == "decoder" else text
        moved = abs(self.contrast.chances[SCRUBBED] - self.contrast.chances[ORIGINAL]).sum(axis=1)
        return self.contrast.pair[int(moved.argmax())].removeprefix(lead).lstrip()

    def _cost(self, *keys: str) -> Cost | None:
        return next((cost for key in keys for cost in self.costs if cost.key == key), None)

    @property
    def worst_perplexity(self) -> Cost | None:
        costs = [cost for cost in self.costs if cost.key.endswith("perplexity")]
        return max(costs, key=lambda cost: _rise(cost, SCRUBBED), default=None)

    @property
    def main_cost(self) -> Cost:
        return self._cost("task_accuracy", "concept_accuracy") or self.costs[0]

    def _scores(self, version: str) -> ConceptScores:
        return self.audits[CONTROL if version == CONTROL else SCRUBBED].scores.concepts[0]

    def _probes(self, version: str) -> dict[str, Score]:
        """Return each probe's score on the last layer."""
        rows = self._scores(version).probes.values()
        return {
            row.name: row.before if version == ORIGINAL else row.after
            for row in rows
            if row.name != WITHIN_TASK  # whose chance level is another
        }

    def strongest(self, version: str) -> Score:
        """Return the strongest probe's score. For the original model it is the same probe's."""
        row = self._scores(version).strongest
        return row.before if version == ORIGINAL else row.after

    def _what_it_cost(self) -> tuple[str, str]:
        """A clause, and the control's figure."""
        if cost := self.worst_perplexity:
            where = "other text" if cost.key == "other_perplexity" else "held-out texts"
            own, control = (f"{_rise(cost, version):+z,.1%}" for version in (SCRUBBED, CONTROL))
            return f"changes the perplexity on {where} by {own}", control
        if (cost := self.main_cost).key.endswith("accuracy"):
            span = f"from {cost.shown(ORIGINAL)} to {cost.shown(SCRUBBED)}"
            return f"takes the model's own a{cost.title[1:]} {span}", cost.shown(CONTROL)
        clause = {
            "same": "leaves {} of the model's labels as they were",
            "neighbour_overlap": "keeps {} of each text's nearest neighbours",
            "outputs_moved": "moves the head's outputs by {} of their spread",
        }[cost.key]
        return clause.format(cost.shown(SCRUBBED)), cost.shown(CONTROL)

    @property
    def sentence(self) -> str:
        concept, measure = self.audits[SCRUBBED].audit.concepts[0], self._scores(SCRUBBED).measure
        before, after, random = (show(self.strongest(v).value, measure) for v in VERSIONS)
        chance = show(self.strongest(ORIGINAL).chance, measure)
        unit = f"'s {MEASURES[measure]}" * (measure != "accuracy")
        cost, random_cost = self._what_it_cost()
        if self.audits[SCRUBBED].status == UNDETECTABLE:
            return (
                f"At the last layer, “{concept.name}” was not detectable even before scrubbing. "
                f"{self._at_the_easiest_layer} Scrubbing {cost}, and random directions give "
                f"{random_cost}."
            )
        is_open = (
            not any(score.finds_concept for score in self._probes(SCRUBBED).values())
            and not concept.fresh_rows.after.within_margin
        )
        doubt = " There are too few rows to tell whether it is gone." if is_open else ""
        return (
            f"At the last layer, scrubbing takes the strongest probe{unit} for “{concept.name}” "
            f"from {before} to {after}, where chance is {chance} and random directions give "
            f"{random}.{doubt} {self._at_the_easiest_layer} Scrubbing {cost}, and random "
            f"directions give {random_cost}."
        )

    @property
    def easiest_layer(self) -> int:
        """Return the layer after a block at which a linear probe read the concept best."""
        original = self.curves[ORIGINAL]
        return max(self.curves[SCRUBBED], key=lambda n: self.sweep.shown(original[n]).value)

    @property
    def _at_the_easiest_layer(self) -> str:
        layer, measure = self.easiest_layer, self.sweep.measure
        if not self.curves[ORIGINAL][layer].finds_concept:
            return "A linear probe did not clearly find it at any layer."
        scores = (self.sweep.shown(self.curves[version][layer]) for version in VERSIONS)
        before, after, random = (show(score.value, measure) for score in scores)
        return (
            f"It was easiest to read at layer {layer}, where a linear probe's {MEASURES[measure]} "
            f"goes from {before} to {after}, or to {random} with random directions."
        )

    @property
    def verdict(self) -> Verdict:
        return self.audits[SCRUBBED].verdicts[0]

    @property
    def account(self) -> str:
        assert self.scrubber is not None
        erasers, fitted = self.scrubber.erasers, len(self.audits[SCRUBBED].split.rows("fit"))
        removed = counted(sum(eraser.rank for eraser in erasers.values()), "direction")
        return (
            f"{self.choice.title} removed {removed} in all from "
            f"{counted(len(erasers), 'module')} of {self.sweep.encoder.model}, at "
            f"{_TOKENS[self.scrubber.positions]}. It was fitted on {fitted:,} texts. The audit is "
            f"of the last layer, with {self.sweep.encoder.pooling} pooling."
        )

    @property
    def warnings(self) -> list[AuditWarning]:
        cost = self.worst_perplexity
        found = self.audits[SCRUBBED].warnings
        if cost and _rise(cost, SCRUBBED) > MOST_PERPLEXITY_RISE:
            text = (
                f"The model is damaged: its perplexity goes from {cost.shown(ORIGINAL)} to "
                f"{cost.shown(SCRUBBED)}. A damaged model can hide any concept from a probe. "
                "Scrub fewer layers, or fit on more varied texts."
            )
            found.insert(0, AuditWarning("model-damaged", text, voids=True))
        return found

    @property
    def notes(self) -> list[str]:
        assert self.scrubber is not None
        positions = self.scrubber.positions
        limits = [_ONE_TOKEN] * (positions in (ALL, AFTER_FIRST))
        limits += [_FIRST_TOKEN] * (positions == AFTER_FIRST)
        return [self.account, *limits, *self.sweep.texts.notes, *self.sweep.notes]

    @property
    def table(self) -> pd.DataFrame:
        """As people read it: a row for each measure, and a column for each version."""
        probes, rows = [self._probes(version) for version in VERSIONS], []
        measure = self._scores(SCRUBBED).measure
        unit = f" ({MEASURES[measure]})" * (measure != "accuracy")
        for name, first in probes[0].items():
            shown = [show_interval(own[name], measure) if name in own else "" for own in probes]
            rows.append([f"Probe: {PROBES[name][0]}{unit}", *shown, show(first.chance, measure)])
        for cost in self.costs:
            ends = {
                v: [f"{end:{cost.style}}" for end in both] for v, both in cost.intervals.items()
            }
            spans = {v: f" ({low.rstrip('%')} to {high})" for v, (low, high) in ends.items()}
            rows.append([cost.title, *(cost.shown(v) + spans.get(v, "") for v in VERSIONS), ""])
        return pd.DataFrame(rows, columns=["Measure", "Original", "Scrubbed", "Control", "Chance"])

    def to_dict(self) -> dict[str, Any]:
        assert self.scrubber is not None
        found = {version: summary(report) for version, report in self.audits.items()}

        def costs(version: str) -> dict[str, Any]:
            return {
                cost.key: {
                    "before": cost.values[ORIGINAL],
                    "after": cost.values[version],
                    "interval": cost.intervals.get(version),
                }
                for cost in self.costs
            }

        def version_entry(version: str) -> dict[str, Any]:
            return {
                **{key: found[version][key] for key in ("status", "verdict", "concept", "task")},
                "model": costs(version),
                "layers": [{"layer": n, **score_entry(s)} for n, s in self.curves[version].items()],
            }

        encoder = self.sweep.encoder
        return {
            "encoder": encoder.model,
            "kind": self.kind,
            "pooling": encoder.pooling,
            "prompt": encoder.prompt,
            "method": self.choice.method,
            "seed": self.sweep.question.seed,
            "positions": self.scrubber.positions,
            "ranks": {name: eraser.rank for name, eraser in self.scrubber.erasers.items()},
            "summary": self.sentence,
            "easiest_layer": self.easiest_layer,
            **version_entry(SCRUBBED),
            "control": version_entry(CONTROL),
            "next_word_gaps": self.contrast and self.contrast.gaps,
            "layers_before": [
                {"layer": n, **score_entry(s)} for n, s in self.curves[ORIGINAL].items()
            ],
            "warnings": [warning.as_json() for warning in self.warnings],
            "notes": [with_flags(note) for note in (*self.notes, *self.warnings)],
        }
