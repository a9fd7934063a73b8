"""Texts -> batches of token ids, and a batch's states -> vectors."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

from erasure.errors import InputError, counted, quoted
from erasure.io.encoders.hub import MODEL_LOCK
from erasure.utils.arrays import Array

if TYPE_CHECKING:
    from torch import Tensor

# Enough to fill the cores, and few enough that a stop is heard soon and the logits stay small.
_BATCH_TOKENS = 512
MOST_TEXT_TOKENS = 2048


@dataclass(frozen=True, eq=False)
class Batch:
    """Texts of one length, which therefore need no padding. `rows` are their places."""

    rows: list[int]
    ids: "Tensor"


@dataclass(frozen=True, eq=False)
class Tokens:
    ids: list[list[int]]
    were_cut: list[bool]

    @property
    def count(self) -> int:
        return sum(map(len, self.ids))

    def take(self, rows: Array) -> "Tokens":
        return Tokens([self.ids[row] for row in rows], [self.were_cut[row] for row in rows])

    def batches(self, device: Any) -> list[Batch]:
        import torch

        by_length = defaultdict(list)
        for row, ids in enumerate(self.ids):
            by_length[len(ids)].append(row)
        parts = []
        for length, rows in sorted(by_length.items(), reverse=True):
            count = min(len(rows), -(-len(rows) * length // _BATCH_TOKENS))
            parts += [rows[start::count] for start in range(count)]
        return [Batch(p, torch.tensor([self.ids[r] for r in p], device=device)) for p in parts]


def longest_text(config: Any, tokenizer: Any) -> int:
    positions = getattr(config, "max_position_embeddings", None) or MOST_TEXT_TOKENS
    return int(min(MOST_TEXT_TOKENS, positions, tokenizer.model_max_length))


def tokenized(config: Any, tokenizer: Any, texts: Sequence[str]) -> Tokens:
    most = longest_text(config, tokenizer)
    with MODEL_LOCK:
        ids = tokenizer(list(texts), truncation=True, max_length=most + 1)["input_ids"]
        were_cut = [len(own) > most for own in ids]
        for row in (row for row, was_cut in enumerate(were_cut) if was_cut):
            ids[row] = tokenizer(texts[row], truncation=True, max_length=most)["input_ids"]
    if [] in ids:
        text = quoted(texts[ids.index([])])
        raise InputError(f"The text {text} holds nothing that the model can read. Leave it out.")
    if max(map(max, ids)) >= config.vocab_size:
        raise InputError("The tokenizer gives tokens that the model lacks. Use the model's own.")
    return Tokens(ids, were_cut)


def cut_notes(count: int) -> list[str]:
    return [f"The model read only the start of {counted(count, 'long text')}."] * bool(count)


def check_class_token(tokenizer: Any, pooling: str | None, model: str) -> None:
    if pooling == "cls" and getattr(tokenizer, "cls_token", "") is None:
        raise InputError(
            f"{model} has no class token, so it cannot do cls pooling. Choose mean or last."
        )


def pooled(states: "Tensor", pooling: str | None) -> Array:
    """A vector for each text of a batch."""
    one = {"cls": 0, "last": -1}.get(pooling or "")
    return (states.float().mean(1) if one is None else states[:, one].float()).cpu().numpy()
