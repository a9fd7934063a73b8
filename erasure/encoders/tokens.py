"""Turn texts into batches of token ids, and pool a batch's hidden states into vectors."""

from bisect import bisect_left
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from erasure.encoders.architecture import ignored_token, text_config
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.hub import MODEL_LOCK, saved_json
from erasure.errors import InputError, counted, quoted
from erasure.utils.arrays import Array

if TYPE_CHECKING:
    from torch import Tensor

# A batch of this size keeps the cores busy, but can be stopped quickly and has small logits.
_BATCH_TOKENS = 512
MOST_TEXT_TOKENS = 2048
# A decoder's first token holds huge values, so a mean that included it would reflect only the
# text's length.
AFTER_FIRST_MEAN = "mean after the first token"


@dataclass(frozen=True, eq=False)
class Batch:
    """Texts of equal length, which need no padding. `rows` holds their indices."""

    rows: list[int]
    ids: "Tensor"


@dataclass(frozen=True, eq=False)
class Tokens:
    """The token ids of each text, and whether each text was truncated."""

    ids: list[list[int]]
    were_cut: list[bool]

    @property
    def count(self) -> int:
        return sum(map(len, self.ids))

    def take(self, rows: Array) -> "Tokens":
        return Tokens([self.ids[row] for row in rows], [self.were_cut[row] for row in rows])

    def open_ended(self, tokenizer: Any) -> "Tokens":
        """Remove any end token, so that a model will continue each text."""
        ids = [
            text_ids[:-1] if text_ids[1:] and text_ids[-1] == tokenizer.eos_token_id else text_ids
            for text_ids in self.ids
        ]
        return Tokens(ids, self.were_cut)

    def batches(self, device: Any) -> list[Batch]:
        """Group the texts into batches of equal length, with the longest texts first."""
        import torch

        by_length = defaultdict(list)
        for row, ids in enumerate(self.ids):
            by_length[len(ids)].append(row)
        parts = []
        for length, rows in sorted(by_length.items(), reverse=True):
            count = min(len(rows), -(-len(rows) * length // _BATCH_TOKENS))
            parts += [rows[start::count] for start in range(count)]
        return [Batch(p, torch.tensor([self.ids[r] for r in p], device=device)) for p in parts]


def special_ends(tokenizer: Any) -> dict[str, bool]:
    """Test whether the tokenizer really adds its start token and its end token to a text."""
    plain, ids = (tokenizer("a", add_special_tokens=adds)["input_ids"] for adds in (False, True))
    has_more = len(ids) > len(plain)
    return {
        "add_bos_token": has_more and ids[0] == tokenizer.bos_token_id and ids[:-1] != plain,
        "add_eos_token": has_more and ids[-1] == tokenizer.eos_token_id and ids[1:] != plain,
    }


def add_configured_tokens(tokenizer: Any, model: str) -> bool:
    """Make the tokenizer add the end token if its configuration asks for it.

    Return True if the tokenizer had to be changed. transformers 5 follows only tokenizer.json,
    which may omit the end token, and encoders such as e5-mistral pool on that token.
    """
    modules = saved_json(model, "modules.json") or [{}]
    config = saved_json(model, str(Path(modules[0].get("path", ""), "tokenizer_config.json"))) or {}
    if config.get("add_eos_token") is not True or tokenizer.eos_token_id is None:
        return False
    ends = special_ends(tokenizer)
    if ends["add_eos_token"]:
        return False
    tokenizer.add_bos_token = config.get("add_bos_token", ends["add_bos_token"])
    tokenizer.add_eos_token = True
    return True


def longest_text(model: Any, tokenizer: Any, most: int = MOST_TEXT_TOKENS) -> int:
    """Return the largest number of tokens that the model can read, capped at `most`."""
    positions = getattr(text_config(model.config), "max_position_embeddings", None) or -1
    # RoBERTa and its like number their positions from after the padding token's.
    table = getattr(getattr(model.base_model, "embeddings", None), "position_embeddings", None)
    padding = getattr(table, "padding_idx", None)
    if padding is not None:
        positions -= padding + 1
    return int(min(most, tokenizer.model_max_length, positions if positions > 0 else most))


def with_prompt(tokenizer: Any, encoder: TextEncoder, most: int, text: str) -> str:
    """Truncate a long text so that the complete prompt fits, and return it with the prompt.

    `most` is the limit in tokens. The caller must hold MODEL_LOCK.
    """

    def is_too_long(length: int) -> bool:
        prompted = encoder.prompted(text[:length])
        return len(tokenizer(prompted, truncation=True, max_length=most + 1)["input_ids"]) > most

    length = bisect_left(range(len(text) + 1), True, key=is_too_long) - 1
    if length < 1:
        raise InputError(
            f"The prompt leaves no room for a text in the model's {most:,} tokens. Shorten it."
        )
    return encoder.prompted(text[:length].rstrip())


def tokenized(
    model: Any, tokenizer: Any, texts: Sequence[str], encoder: TextEncoder | None = None
) -> Tokens:
    """Tokenize the texts with the `encoder`'s prompt, and truncate those that are too long."""
    most = longest_text(model, tokenizer)
    prompted = [*map(encoder.prompted if encoder else str, texts)]
    with MODEL_LOCK:
        ids = tokenizer(prompted, truncation=True, max_length=most + 1)["input_ids"]
        were_cut = [len(text_ids) > most for text_ids in ids]
        for row in (row for row, was_cut in enumerate(were_cut) if was_cut):
            if encoder and encoder.is_template:
                prompted[row] = with_prompt(tokenizer, encoder, most, texts[row])
            ids[row] = tokenizer(prompted[row], truncation=True, max_length=most)["input_ids"]
    ignored = ignored_token(model)
    for text_ids in ids:  # so that the last token is the one that the head reads
        while text_ids[-1:] == [ignored]:
            text_ids.pop()
    if [] in ids:
        text = quoted(texts[ids.index([])])
        raise InputError(f"The text {text} holds nothing that the model can read. Leave it out.")
    if max(map(max, ids)) >= text_config(model.config).vocab_size:
        raise InputError(
            "The tokenizer gives tokens that the model lacks. Use the model's own tokenizer."
        )
    return Tokens(ids, were_cut)


def cut_notes(count: int) -> list[str]:
    """Return a note that says how many texts were truncated, or no note if none were."""
    if not count:
        return []
    return [f"The model read only the start of {counted(count, 'long text')}."]


def check_class_token(tokenizer: Any, pooling: str | None, model: str) -> None:
    if pooling == "cls" and getattr(tokenizer, "cls_token", "") is None:
        raise InputError(
            f"{model} has no class token, so it cannot do cls pooling. Choose mean or last."
        )


def pooled(states: "Tensor", pooling: str | None) -> Array:
    """Pool a batch's hidden states into one vector for each text."""
    if pooling == AFTER_FIRST_MEAN and states.shape[1] > 1:
        states = states[:, 1:]
    position = {"cls": 0, "last": -1}.get(pooling or "")
    return (
        (states.float().mean(1) if position is None else states[:, position].float()).cpu().numpy()
    )
