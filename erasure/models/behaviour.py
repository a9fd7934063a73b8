"""What a model does: its surprise at texts, its labels for them, and what it writes next."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import torch
from torch import Tensor

from erasure.io.encoders.hub import MODEL_LOCK
from erasure.io.encoders.tokens import Tokens, longest_text
from erasure.utils.arrays import Array

NEW_TOKENS, SHOWN_WORDS = 24, 6
_SAMPLED_AMONG, _TEMPERATURE = 40, 0.8


def _logits(
    model: Any, tokens: Tokens, check: Callable[[], None]
) -> Iterator[tuple[list[int], Tensor, Tensor]]:
    for batch in tokens.batches(model.device):
        check()
        with torch.inference_mode():
            logits = model(batch.ids).logits.float()
        yield batch.rows, batch.ids, logits


def surprises(model: Any, tokens: Tokens, check: Callable[[], None]) -> Array:
    """For each text, the summed log-loss of every token after its first."""
    found = np.zeros(len(tokens.ids))
    for rows, ids, logits in _logits(model, tokens, check):
        given = logits[:, :-1].gather(2, ids[:, 1:, None])[..., 0]
        found[rows] = (logits[:, :-1].logsumexp(2) - given).sum(1).cpu().numpy()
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
    """`chances` holds the likeliest next words or labels; for a head that gives a number, that."""

    chances: list[tuple[str, float]]
    continuation: str = ""


def label_reply(model: Any, tokens: Tokens) -> Reply:
    logits = torch.tensor(head_logits(model, tokens, lambda: None)[0])
    if model.config.problem_type == "multi_label_classification":
        logits = logits.sigmoid()
    values = logits.softmax(0) if picks_one_label(model) else logits
    chances = zip(head_labels(model), values.tolist(), strict=True)
    return Reply(sorted(chances, key=lambda pair: -pair[1])[:SHOWN_WORDS])


def written_reply(
    model: Any, tokenizer: Any, tokens: Tokens, seed: int, check: Callable[[], None]
) -> Reply:
    """Each word gets the same random draw from a seed whatever the model, so two models that
    agree write the same. `generate` would draw from a source that all threads share."""
    ids, draws = list(tokens.ids[0]), torch.Generator().manual_seed(seed)
    start, cache, first = len(ids), None, None
    room = longest_text(model.config, tokenizer) - start + 1
    for _ in range(min(NEW_TOKENS, room)):
        check()
        with torch.inference_mode():
            new = torch.tensor([ids if cache is None else ids[-1:]], device=model.device)
            output = model(new, past_key_values=cache, use_cache=True)
        logits, cache = output.logits[0, -1].float().cpu(), output.get("past_key_values")
        first = first or logits.softmax(0).topk(SHOWN_WORDS)
        noise = -torch.empty_like(logits).exponential_(generator=draws).log()
        likeliest = logits.topk(min(_SAMPLED_AMONG, len(logits))).indices
        ids.append(int(likeliest[(logits / _TEMPERATURE + noise)[likeliest].argmax()]))
        if ids[-1] == tokenizer.eos_token_id:
            break
    assert first is not None
    with MODEL_LOCK:
        words = [tokenizer.decode([code]) for code in first.indices.tolist()]
        before, whole = (tokenizer.decode(p, skip_special_tokens=True) for p in (ids[:start], ids))
    return Reply(list(zip(words, first.values.tolist(), strict=True)), whole[len(before) :])
