"""The report of what scrubbing did to a concept and to the model, which all front ends share."""

from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.metrics.measurements import WITHIN_TASK, Score
from erasure.metrics.table import ConceptScores
from erasure.studies.layers import LayerSweep
from erasure.studies.model_cost import (
    CONTROL,
    ORIGINAL,
    SCRUBBED,
    Cost,
)
from erasure.studies.predictive_words import Contrast

if TYPE_CHECKING:
    from erasure.models.scrubber import Scrubber


def rise(cost: Cost, version: str) -> float:
    """Return a version's relative change from the original model, such as 0.05 for 5% more."""
    return cost.values[version] / cost.values[ORIGINAL] - 1


@dataclass(frozen=True, eq=False)
class ScrubReport:
    """The results of scrubbing, which are filled in as the work goes on.

    `curves` is filled first, with the linear probe's score at each layer for each version of the
    model. The `scrubber` is set next, and `audits`, `costs` and `contrast` are set last.
    """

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
        """A typical held-out prompt: the one of the median pair that scrubbing affects more."""
        prefix = self.sweep.encoder.prompted("\0").partition("\0")[0].rstrip()
        if self.contrast is None:
            text = self.sweep.texts.texts[self.sweep.split.held_out()[0]]
            words = text.split()
            return " ".join(words[: max(2, len(words) // 2)]) if self.kind == "decoder" else text
        moved = abs(self.contrast.chances[SCRUBBED] - self.contrast.chances[ORIGINAL]).sum(axis=1)
        return self.contrast.pair[int(moved.argmax())].removeprefix(prefix).lstrip()

    def _cost(self, *keys: str) -> Cost | None:
        """Return the cost for the first of these keys that was measured, or None."""
        return next((cost for key in keys for cost in self.costs if cost.key == key), None)

    @property
    def worst_perplexity(self) -> Cost | None:
        """The perplexity that scrubbing raised most, or None for a model that does not write."""
        costs = [cost for cost in self.costs if cost.key.endswith("perplexity")]
        return max(costs, key=lambda cost: rise(cost, SCRUBBED), default=None)

    @property
    def main_cost(self) -> Cost:
        return self._cost("task_accuracy", "concept_accuracy") or self.costs[0]

    def scores(self, version: str) -> ConceptScores:
        return self.audits[CONTROL if version == CONTROL else SCRUBBED].scores.concepts[0]

    def probes(self, version: str) -> dict[str, Score]:
        """Return each probe's score on the last layer."""
        rows = self.scores(version).probes.values()
        return {
            row.name: row.before if version == ORIGINAL else row.after
            for row in rows
            if row.name != WITHIN_TASK  # this probe has a different chance level
        }

    def strongest(self, version: str) -> Score:
        """Return the strongest probe's score on the last layer.

        For the original model, this is the score of the probe that is strongest after scrubbing.
        """
        row = self.scores(version).strongest
        return row.before if version == ORIGINAL else row.after

    @property
    def easiest_layer(self) -> int:
        """The layer, after the embeddings, at which a linear probe best read the original model."""
        original = self.curves[ORIGINAL]
        return max(self.curves[SCRUBBED], key=lambda n: self.sweep.shown(original[n]).value)
