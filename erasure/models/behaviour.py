"""Measure a model's behaviour: its loss on texts, its labels for them, and what it writes."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from erasure.encoders.hub import MODEL_LOCK
from erasure.encoders.tokens import Tokens, longest_text
from erasure.utils.arrays import Array

NEW_TOKENS, SHOWN_WORDS = 24, 6
_SAMPLED_AMONG, _TEMPERATURE = 40, 0.7


def _logits(
    model: Any, tokens: Tokens, check: Callable[[], None]
) -> Iterator[tuple[list[int], Tensor, Tensor]]:
    """Yield each batch's rows, token ids and logits. `check` may raise to stop the work."""
    for batch in tokens.batches(model.device):
        check()
        with torch.inference_mode():
            logits = model(batch.ids).logits.float()
        yield batch.rows, batch.ids, logits


def negative_log_likelihoods(model: Any, tokens: Tokens, check: Callable[[], None]) -> Array:
    """Return each text's log-loss, summed over all its tokens after the first."""
    losses = np.zeros(len(tokens.ids))
    for rows, ids, logits in _logits(model, tokens, check):
        true_logits = logits[:, :-1].gather(2, ids[:, 1:, None])[..., 0]
        losses[rows] = (logits[:, :-1].logsumexp(2) - true_logits).sum(1).cpu().numpy()
    return losses


def next_chances(
    model: Any, tokens: Tokens, groups: list[Array], check: Callable[[], None]
) -> Array:
    """Return, for each text, the probability that its next token is in each group of ids."""
    by_group = np.zeros((len(tokens.ids), len(groups)))
    for rows, _, logits in _logits(model, tokens, check):
        probabilities = logits[:, -1].softmax(1).cpu().numpy()
        by_group[rows] = np.column_stack([probabilities[:, codes].sum(axis=1) for codes in groups])
    return by_group


def head_labels(model: Any) -> list[str]:
    return [str(model.config.id2label[code]) for code in range(model.config.num_labels)]


def picks_one_label(model: Any) -> bool:
    """Return True if the model's head chooses exactly one of several labels.

    Other heads predict a number, or a separate probability for each label.
    """
    config = model.config
    return config.num_labels > 1 and config.problem_type in (None, "single_label_classification")


def head_logits(model: Any, tokens: Tokens, check: Callable[[], None]) -> Array:
    """Return a classifier's logits, with one row for each text."""
    all_logits = np.zeros((len(tokens.ids), model.config.num_labels))
    for rows, _, logits in _logits(model, tokens, check):
        all_logits[rows] = logits.cpu().numpy()
    return all_logits


@dataclass(frozen=True)
class Reply:
    """A model's response to one text.

    `chances` holds the most likely next words or labels, with their probabilities. If `are_shares`
    is False, it holds the raw outputs of a regression head instead.
    """

    chances: list[tuple[str, float]]
    continuation: str = ""
    are_shares: bool = True


def label_reply(model: Any, tokens: Tokens) -> Reply:
    """Return a classifier's most likely labels for the first text."""
    logits = torch.tensor(head_logits(model, tokens, lambda: None)[0])
    picks_several = model.config.problem_type == "multi_label_classification"
    values = logits.sigmoid() if picks_several else logits
    values = logits.softmax(0) if picks_one_label(model) else values
    chances = zip(head_labels(model), values.tolist(), strict=True)
    likeliest = sorted(chances, key=lambda pair: -pair[1])[:SHOWN_WORDS]
    return Reply(likeliest, are_shares=picks_several or picks_one_label(model))


def written_reply(
    model: Any, tokenizer: Any, tokens: Tokens, seed: int, check: Callable[[], None]
) -> Reply:
    """Sample a continuation of the first text, and list the most likely next words.

    The random draws depend only on `seed`, so two models that agree write the same text. The
    sampling in transformers is not used, because all threads share its random generator.
    """
    prompt, draws = tokens.ids[0], torch.Generator().manual_seed(seed)

    def with_noise(ids: Tensor, logits: Tensor) -> Tensor:
        """Add Gumbel noise to the top logits, so that their argmax is a softmax sample."""
        check()
        noise = -torch.empty(logits.shape).exponential_(generator=draws).log().to(logits.device)
        least = logits.topk(min(_SAMPLED_AMONG, logits.shape[1])).values[:, -1:]
        return torch.where(logits >= least, logits / _TEMPERATURE + noise, -torch.inf)

    ids = torch.tensor([prompt], device=model.device)
    generated = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=min(NEW_TOKENS, longest_text(model, tokenizer) - len(prompt) + 1),
        do_sample=False,
        num_beams=1,
        logits_processor=[with_noise],
        output_logits=True,
        return_dict_in_generate=True,
    )
    chances, codes = generated.logits[0][0].softmax(0).topk(SHOWN_WORDS)
    with MODEL_LOCK:
        words = [tokenizer.decode([code]) for code in codes.tolist()]
        before, full_text = tokenizer.batch_decode(
            [prompt, generated.sequences[0].tolist()], skip_special_tokens=True
        )
    return Reply(list(zip(words, chances.tolist(), strict=True)), full_text[len(before) :])
