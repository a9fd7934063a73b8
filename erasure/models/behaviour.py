"""What a model does: its surprise at texts, its labels for them, and what it writes next."""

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
    for batch in tokens.batches(model.device):
        check()
        with torch.inference_mode():
            logits = model(batch.ids).logits.float()
        yield batch.rows, batch.ids, logits


def negative_log_likelihoods(model: Any, tokens: Tokens, check: Callable[[], None]) -> Array:
    """For each text, the summed log-loss of every token after its first."""
    found = np.zeros(len(tokens.ids))
    for rows, ids, logits in _logits(model, tokens, check):
        given = logits[:, :-1].gather(2, ids[:, 1:, None])[..., 0]
        found[rows] = (logits[:, :-1].logsumexp(2) - given).sum(1).cpu().numpy()
    return found


def next_chances(
    model: Any, tokens: Tokens, groups: list[Array], check: Callable[[], None]
) -> Array:
    """For each text, the chance that its next token is in each group."""
    found = np.zeros((len(tokens.ids), len(groups)))
    for rows, _, logits in _logits(model, tokens, check):
        chances = logits[:, -1].softmax(1).cpu().numpy()
        found[rows] = np.column_stack([chances[:, codes].sum(axis=1) for codes in groups])
    return found


def head_labels(model: Any) -> list[str]:
    return [str(model.config.id2label[code]) for code in range(model.config.num_labels)]


def picks_one_label(model: Any) -> bool:
    """Other heads give a number, or a chance for each label apart."""
    config = model.config
    return config.num_labels > 1 and config.problem_type in (None, "single_label_classification")


def head_logits(model: Any, tokens: Tokens, check: Callable[[], None]) -> Array:
    found = np.zeros((len(tokens.ids), model.config.num_labels))
    for rows, _, logits in _logits(model, tokens, check):
        found[rows] = logits.cpu().numpy()
    return found


@dataclass(frozen=True)
class Reply:
    """`chances` holds the likeliest next words or labels, or else the head's own numbers."""

    chances: list[tuple[str, float]]
    continuation: str = ""
    are_shares: bool = True


def label_reply(model: Any, tokens: Tokens) -> Reply:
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
    """Each word gets the same random draw from a seed whatever the model, so two models that
    agree write the same. The library's sampling would draw from a source that all threads share."""
    prompt, draws = tokens.ids[0], torch.Generator().manual_seed(seed)

    def with_noise(ids: Tensor, logits: Tensor) -> Tensor:
        """The largest of these is a sample from the softmax."""
        check()
        noise = -torch.empty(logits.shape).exponential_(generator=draws).log().to(logits.device)
        least = logits.topk(min(_SAMPLED_AMONG, logits.shape[1])).values[:, -1:]
        return torch.where(logits >= least, logits / _TEMPERATURE + noise, -torch.inf)

    ids = torch.tensor([prompt], device=model.device)
    made = model.generate(
        ids,
        attention_mask=torch.ones_like(ids),
        max_new_tokens=min(NEW_TOKENS, longest_text(model, tokenizer) - len(prompt) + 1),
        do_sample=False,
        num_beams=1,
        logits_processor=[with_noise],
        output_logits=True,
        return_dict_in_generate=True,
    )
    chances, codes = made.logits[0][0].softmax(0).topk(SHOWN_WORDS)
    with MODEL_LOCK:
        words = [tokenizer.decode([code]) for code in codes.tolist()]
        before, whole = tokenizer.batch_decode(
            [prompt, made.sequences[0].tolist()], skip_special_tokens=True
        )
    return Reply(list(zip(words, chances.tolist(), strict=True)), whole[len(before) :])
