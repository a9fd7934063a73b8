"""The words that tell a class from the others, and prompts that stop just before one.

A model that writes shows a concept in which of those words it would put next.
"""

from collections import defaultdict
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from itertools import pairwise, takewhile
from typing import Any

import numpy as np
from scipy.special import ndtri

from erasure.encoders.hub import MODEL_LOCK
from erasure.encoders.network import Network
from erasure.encoders.tokens import Tokens, tokenized
from erasure.models.behaviour import next_chances
from erasure.utils.arrays import Array

_FALSE_WORDS = 0.01  # the chance of finding a word in texts that have nothing to do with the class
_LEAST_Z, _LEAST_TEXTS = 2, 5


def _whole_words(network: Network, tokens: Tokens) -> list[list[int]]:
    """For each text, the tokens after its first that are a word by themselves, and not a piece
    such as "ed". In a script without spaces, that is all of them."""
    texts, start = [ids[1:] for ids in tokens.ids], tokens.ids[0][:1]
    codes = sorted({code for ids in texts for code in ids})
    with MODEL_LOCK:
        alone, *longer = network.tokenizer.batch_decode([start, *([*start, c] for c in codes)])
    spelled = dict(zip(codes, longer, strict=True))
    begins = {code for code, text in spelled.items() if len(text.split()) > len(alone.split())}
    goes_on = {code for code, text in spelled.items() if text[-1:].isalpha()} - begins
    whole = [
        [a for a, b in pairwise([*ids, -1]) if a in begins and b not in goes_on] for ids in texts
    ]
    return whole if any(whole) else texts


def _are_single_words(texts: list[list[int]]) -> bool:
    """Say whether the texts are one prompt and a word each, so that the words are the data."""
    shared = len([*takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))])
    is_one_word = [len(words) <= shared + 1 for words in texts]
    different = {words[-1] for words in texts if words}
    return bool(np.mean(is_one_word) > 0.9 and 2 * len(different) > len(texts))


def _beat_chance(z_scores: Array, seen: Array) -> bool:
    """Say whether each side has a word of its own, allowing for how many words were tried."""
    tried = max(1, int((seen >= _LEAST_TEXTS).sum()))
    weaker, stronger = sorted((z_scores.max(), -z_scores.min()))
    return bool(stronger > -ndtri(_FALSE_WORDS / (2 * tried)) and weaker > _LEAST_Z)


@dataclass(frozen=True, eq=False)
class PredictiveWords:
    """`codes` has the tokens of the other classes, and then the target's, best first."""

    network: Network
    codes: tuple[Array, Array]

    @classmethod
    def of(cls, network: Network, tokens: Tokens, is_target: Array) -> "PredictiveWords | None":
        """Find the words that predict a side at least half as well as its best one does.

        Return None if no words predict the sides better than chance.
        """
        texts = _whole_words(network, tokens)
        counts = np.zeros((2, 1 + max(map(max, tokens.ids))))
        for ids, side in zip(texts, is_target.astype(int), strict=True):
            counts[side, ids] += 1  # a repeated token counts once
        share, seen = is_target.mean(), counts.sum(axis=0)
        scores = (counts[1] - share * seen) / np.sqrt(seen + 1)
        z_scores = (counts[1] - share * seen) / np.sqrt(seen.clip(1) * share * (1 - share))
        if not (_beat_chance(z_scores, seen) or _are_single_words(texts)):
            return None
        other, own = (
            np.argsort(-side, kind="stable")[: (side >= side.max() / 2).sum()]
            for side in (-scores, scores)
        )
        return cls(network, (other, own)) if scores.min() < 0 < scores.max() else None

    @property
    def words(self) -> list[str]:
        """Each side's most telling."""
        with MODEL_LOCK:
            return [self.network.tokenizer.decode([int(side[0])]) for side in self.codes]

    def prompts(self, tokens: Tokens) -> list[str]:
        """Each text up to its first telling word, or else up to its last token. It may be empty."""
        telling, starts = set(np.concatenate(self.codes).tolist()), []
        for ids in tokens.open_ended(self.network.tokenizer).ids:
            start = ids[: next((n for n in range(2, len(ids)) if ids[n] in telling), -1)]
            starts.append(start if len(start) > 1 else [])  # a first token is never edited
        with MODEL_LOCK:
            texts = [self.network.tokenizer.decode(ids, skip_special_tokens=True) for ids in starts]
        return [text.rstrip() for text in texts]

    def chances(self, model: Any, prompts: list[str], check: Callable[[], None]) -> Array:
        """(prompts, 4): of any of each side's words coming next, and then of its most telling."""
        tokenizer = self.network.tokenizer
        tokens = tokenized(model, tokenizer, prompts).open_ended(tokenizer)
        return next_chances(model, tokens, [*self.codes, *(c[:1] for c in self.codes)], check)


def target_shares(chances: Array) -> Array:
    return chances[:, 1] / chances[:, :2].sum(axis=1).clip(1e-30)


def target_log_odds(chances: Array) -> Array:
    return np.diff(np.log(chances[:, :2].clip(1e-30)))[:, 0]


def minimal_pairs(prompts: list[str], is_target: Array, groups: Array) -> list[tuple[int, int]]:
    """Prompts of one group, from outside the target and in it, that differ in exactly one word."""
    found: dict[Any, dict[bool, tuple[int, str]]] = defaultdict(dict)
    for row, words in enumerate(map(str.split, prompts)):
        for place, word in enumerate(words):
            frame = groups[row], place, *words[:place], *words[place + 1 :]
            found[frame].setdefault(bool(is_target[row]), (row, word))
    both = ((sides[False], sides[True]) for sides in found.values() if len(sides) == 2)
    return [(other[0], own[0]) for other, own in both if other[1] != own[1]]


@dataclass(frozen=True, eq=False)
class Contrast:
    """For each version of a model, the chances of two `words` after each of the `classes`' prompts:
    after the `pair`, and as `means` over so many held-out `pairs`."""

    classes: tuple[str, ...]
    words: list[str]
    codes: list[int]
    pair: list[str]
    pairs: int
    chances: dict[str, Array]
    means: dict[str, Array]
    gaps: dict[str, float]  # between the classes' prompts, in the second word's share of the two

    @classmethod
    def of(
        cls,
        telling: PredictiveWords,
        classes: tuple[str, ...],
        pairs: list[tuple[str, str]],
        models: Mapping[str, Any],
        check: Callable[[], None],
    ) -> "Contrast":
        """The pair is the one whose gap is the median in the first of the `models`."""
        prompts = [prompt for pair in pairs for prompt in pair]
        found = {v: telling.chances(model, prompts, check)[:, 2:] for v, model in models.items()}
        gaps = {v: np.diff(target_shares(own).reshape(-1, 2))[:, 0] for v, own in found.items()}
        middle = int(np.argsort(next(iter(gaps.values())))[len(pairs) // 2])
        return cls(
            classes,
            telling.words,
            [int(side[0]) for side in telling.codes],
            list(pairs[middle]),
            len(pairs),
            {version: own.reshape(-1, 2, 2)[middle] for version, own in found.items()},
            {version: own.reshape(-1, 2, 2).mean(axis=0) for version, own in found.items()},
            {version: float(own.mean()) for version, own in gaps.items()},
        )
