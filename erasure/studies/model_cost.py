"""What scrubbing does to a model's own work, beside what random directions do."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from erasure.dataset.concept import Concept
from erasure.encoders.tokens import Tokens
from erasure.metrics.ranking import Z95
from erasure.metrics.scores import wilson
from erasure.models.behaviour import head_labels, head_logits, negative_log_likelihoods
from erasure.utils.arrays import Array

ORIGINAL, SCRUBBED, CONTROL = VERSIONS = ("original", "scrubbed", "control")
STEERED = "steered"
MOST_PERPLEXITY_RISE = 0.2  # past which a model counts as damaged
_LARGEST_EXPONENT = 700  # past which exp overflows


@dataclass(frozen=True)
class Cost:
    """One measure for each of the three versions. `intervals` are at 95%."""

    key: str
    title: str
    style: str
    values: dict[str, float]
    intervals: dict[str, tuple[float, float]]

    def shown(self, version: str) -> str:
        return f"{self.values[version]:{self.style}}"

    def to_dict(self) -> dict[str, Any]:
        return self.values | {"intervals": self.intervals}


def perplexity_of(losses: Array, tokens: Tokens) -> float:
    """Return the perplexity, given each text's summed negative log-likelihood."""
    predicted_tokens = tokens.count - len(tokens.ids)
    return float(np.exp(min(losses.sum() / predicted_tokens, _LARGEST_EXPONENT)))


def perplexity(
    key: str, title: str, models: Mapping[str, Any], tokens: Tokens, check: Callable[[], None]
) -> Cost:
    """An interval is that of the change from the original, text by text."""
    counts = np.array([len(ids) - 1 for ids in tokens.ids])
    losses = {
        version: negative_log_likelihoods(model, tokens, check) for version, model in models.items()
    }
    values = {version: perplexity_of(own, tokens) for version, own in losses.items()}
    intervals = {}
    for version in (SCRUBBED, CONTROL):
        change = losses[version] - losses[ORIGINAL]
        error = np.linalg.norm(change - counts * change.sum() / counts.sum()) / counts.sum()
        reach = float(np.exp(Z95 * error))
        intervals[version] = values[version] / reach, values[version] * reach
    return Cost(key, title, ",.1f", values, intervals)


def _shares(key: str, title: str, hits: Mapping[str, Array]) -> Cost:
    values = {version: float(own.mean()) for version, own in hits.items()}
    intervals = {v: wilson(values[v], len(hits[v])) for v in hits if (key, v) != ("same", ORIGINAL)}
    return Cost(key, title, ".0%", values, intervals)


def _as_head_codes(concept: Concept, labels: list[str]) -> Array | None:
    """Only where every class has a label of its name: an order could be the wrong way round."""
    codes = {label.casefold(): code for code, label in enumerate(labels)}
    names = [name.casefold() for name in concept.classes]
    if not names or not set(names) <= codes.keys():
        return None
    return np.where(concept.labelled, np.array([codes[name] for name in names])[concept.values], -1)


def predictions(
    models: Mapping[str, Any],
    tokens: Tokens,
    columns: Sequence[Concept],
    check: Callable[[], None],
) -> list[Cost]:
    """For a head that picks one label. `columns` holds these texts' concept and any task."""
    labels = head_labels(models[ORIGINAL])
    picked = {v: head_logits(model, tokens, check).argmax(1) for v, model in models.items()}
    same = {version: own == picked[ORIGINAL] for version, own in picked.items()}
    costs = [_shares("same", "Same label as the original", same)]
    for role, column in zip(("concept", "task"), columns, strict=False):
        if (truth := _as_head_codes(column, labels)) is not None and (truth >= 0).any():
            right = {version: (own == truth)[truth >= 0] for version, own in picked.items()}
            costs.append(_shares(f"{role}_accuracy", f"Accuracy on “{column.name}”", right))
    commonest = int(np.bincount(picked[SCRUBBED]).argmax())
    given = {version: own == commonest for version, own in picked.items()}
    return [*costs, _shares("commonest_label", f"Labelled “{labels[commonest]}”", given)]


def head_outputs(models: Mapping[str, Any], tokens: Tokens, check: Callable[[], None]) -> Cost:
    """For a head that gives a number, or a chance for each label apart."""
    found = {version: head_logits(model, tokens, check) for version, model in models.items()}
    spread = np.linalg.norm(found[ORIGINAL] - found[ORIGINAL].mean(0)) or 1
    moved = {v: float(np.linalg.norm(own - found[ORIGINAL]) / spread) for v, own in found.items()}
    return Cost("outputs_moved", "The head's outputs move, against their spread", ".0%", moved, {})
