"""Measure what scrubbing does to a model's performance, and what a random control does."""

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
MOST_PERPLEXITY_RISE = 0.2  # a model whose perplexity rises by more counts as damaged
_LARGEST_EXPONENT = 700  # exp overflows above this


@dataclass(frozen=True)
class Cost:
    """One measure of performance for the original, the scrubbed and the control model.

    key: the measure's name in JSON.
    style: the format specification for its values.
    values, intervals: the value and the 95% interval of each version of the model.
    """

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
    """Measure the perplexity of each version of the model on the same texts.

    The intervals reflect the uncertainty of the change from the original, paired text by text.
    """
    counts = np.array([len(ids) - 1 for ids in tokens.ids])
    losses = {
        version: negative_log_likelihoods(model, tokens, check) for version, model in models.items()
    }
    values = {
        version: perplexity_of(text_losses, tokens) for version, text_losses in losses.items()
    }
    intervals = {}
    for version in (SCRUBBED, CONTROL):
        change = losses[version] - losses[ORIGINAL]
        error = np.linalg.norm(change - counts * change.sum() / counts.sum()) / counts.sum()
        factor = float(np.exp(Z95 * error))
        intervals[version] = values[version] / factor, values[version] * factor
    return Cost(key, title, ",.1f", values, intervals)


def _shares(key: str, title: str, hits: Mapping[str, Array]) -> Cost:
    """Return the share of True values for each version of the model, with Wilson intervals."""
    values = {version: float(is_hit.mean()) for version, is_hit in hits.items()}
    intervals = {v: wilson(values[v], len(hits[v])) for v in hits if (key, v) != ("same", ORIGINAL)}
    return Cost(key, title, ".0%", values, intervals)


def _as_head_codes(concept: Concept, labels: list[str]) -> Array | None:
    """Translate the concept's classes to the indices of the head's labels, matching them by name.

    Return None unless every class has a label of the same name, because matching them by their
    order could get them the wrong way round. Unlabelled rows get -1.
    """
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
    """Compare the labels that each version of a classifier predicts.

    The model's head must pick one label for each text. `columns` holds these texts' concept, and
    their task if there is one.
    """
    labels = head_labels(models[ORIGINAL])
    predicted = {v: head_logits(model, tokens, check).argmax(1) for v, model in models.items()}
    same = {version: codes == predicted[ORIGINAL] for version, codes in predicted.items()}
    costs = [_shares("same", "Same label as the original model", same)]
    for role, column in zip(("concept", "task"), columns, strict=False):
        truth = _as_head_codes(column, labels)
        if truth is not None and (truth >= 0).any():
            right = {version: (codes == truth)[truth >= 0] for version, codes in predicted.items()}
            costs.append(_shares(f"{role}_accuracy", f"Accuracy on “{column.name}”", right))
    commonest = int(np.bincount(predicted[SCRUBBED]).argmax())
    is_commonest = {version: codes == commonest for version, codes in predicted.items()}
    return [
        *costs,
        _shares("commonest_label", f"Texts labelled “{labels[commonest]}”", is_commonest),
    ]


def head_outputs(models: Mapping[str, Any], tokens: Tokens, check: Callable[[], None]) -> Cost:
    """Measure how far the head's outputs change, relative to their spread over the texts.

    This is for a head that predicts a number, or a separate probability for each label.
    """
    outputs = {version: head_logits(model, tokens, check) for version, model in models.items()}
    spread = np.linalg.norm(outputs[ORIGINAL] - outputs[ORIGINAL].mean(0)) or 1
    moved = {
        v: float(np.linalg.norm(output - outputs[ORIGINAL]) / spread)
        for v, output in outputs.items()
    }
    return Cost("outputs_moved", "Output change (share of spread)", ".0%", moved, {})
