"""Find the words that best predict a class, and make prompts that stop just before such a word.

A language model reveals a concept through which of these words it would write next.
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

# The accepted probability of finding a predictive word in texts that are unrelated to the class.
_FALSE_WORDS = 0.01
_LEAST_Z, _LEAST_TEXTS = 2, 5


def _whole_words(network: Network, tokens: Tokens) -> list[list[int]]:
    """Return each text's tokens that are complete words, and not pieces such as "ed".

    The first token of a text is left out. In a script without spaces, every other token counts.
    """
    texts, start = [ids[1:] for ids in tokens.ids], tokens.ids[0][:1]
    codes = sorted({code for ids in texts for code in ids})
    with MODEL_LOCK:
        alone, *longer = network.tokenizer.batch_decode([start, *([*start, c] for c in codes)])
    spelled = dict(zip(codes, longer, strict=True))
    word_starts = {code for code, text in spelled.items() if len(text.split()) > len(alone.split())}
    word_continuations = {
        code for code, text in spelled.items() if text[-1:].isalpha()
    } - word_starts
    words = [
        [a for a, b in pairwise([*ids, -1]) if a in word_starts and b not in word_continuations]
        for ids in texts
    ]
    return words if any(words) else texts


def _are_single_words(texts: list[list[int]]) -> bool:
    """Return True if the texts are one shared prompt followed by a different word each.

    In such data every word is rare, so no word could pass the significance test.
    """
    shared = len([*takewhile(lambda words: len(set(words)) == 1, zip(*texts, strict=False))])
    is_one_word = [len(words) <= shared + 1 for words in texts]
    different = {words[-1] for words in texts if words}
    return bool(np.mean(is_one_word) > 0.9 and 2 * len(different) > len(texts))


def _beat_chance(z_scores: Array, text_counts: Array) -> bool:
    """Return True if each side has a predictive word, after correcting for multiple tests."""
    n_comparisons = max(1, int((text_counts >= _LEAST_TEXTS).sum()))
    weaker, stronger = sorted((z_scores.max(), -z_scores.min()))
    return bool(stronger > -ndtri(_FALSE_WORDS / (2 * n_comparisons)) and weaker > _LEAST_Z)


@dataclass(frozen=True, eq=False)
class PredictiveWords:
    """The words that best predict the target class, and those that best predict the other classes.

    `codes` has the token ids of these two sides: first for the other classes, and then for the
    target. Within each side, the most predictive word comes first.
    """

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
        share, text_counts = is_target.mean(), counts.sum(axis=0)
        scores = (counts[1] - share * text_counts) / np.sqrt(text_counts + 1)
        z_scores = (counts[1] - share * text_counts) / np.sqrt(
            text_counts.clip(1) * share * (1 - share)
        )
        if not (_beat_chance(z_scores, text_counts) or _are_single_words(texts)):
            return None
        other_codes, target_codes = (
            np.argsort(-side, kind="stable")[: (side >= side.max() / 2).sum()]
            for side in (-scores, scores)
        )
        return (
            cls(network, (other_codes, target_codes)) if scores.min() < 0 < scores.max() else None
        )

    @property
    def words(self) -> list[str]:
        """The most predictive word of the other classes, and that of the target."""
        with MODEL_LOCK:
            return [self.network.tokenizer.decode([int(side[0])]) for side in self.codes]

    def prompts(self, tokens: Tokens) -> list[str]:
        """Cut each text before its first predictive word, or else before its last token.

        The prompt is empty if fewer than two tokens would remain.
        """
        predictive_codes, starts = set(np.concatenate(self.codes).tolist()), []
        for ids in tokens.open_ended(self.network.tokenizer).ids:
            start = ids[: next((n for n in range(2, len(ids)) if ids[n] in predictive_codes), -1)]
            starts.append(start if len(start) > 1 else [])  # a first token is never edited
        with MODEL_LOCK:
            texts = [self.network.tokenizer.decode(ids, skip_special_tokens=True) for ids in starts]
        return [text.rstrip() for text in texts]

    def chances(self, model: Any, prompts: list[str], check: Callable[[], None]) -> Array:
        """Return the probabilities of the next word, as an array of shape (prompts, 4).

        The columns are for any word of the other classes, any word of the target, the most
        predictive word of the other classes, and the most predictive word of the target.
        """
        tokenizer = self.network.tokenizer
        tokens = tokenized(model, tokenizer, prompts).open_ended(tokenizer)
        return next_chances(model, tokens, [*self.codes, *(c[:1] for c in self.codes)], check)


def target_shares(chances: Array) -> Array:
    """Return the target's share of the probability in the first two columns, for each prompt."""
    return chances[:, 1] / chances[:, :2].sum(axis=1).clip(1e-30)


def target_log_odds(chances: Array) -> Array:
    """Return the log-odds of the target's words against the other words, for each prompt."""
    return np.diff(np.log(chances[:, :2].clip(1e-30)))[:, 0]


def minimal_pairs(prompts: list[str], is_target: Array, groups: Array) -> list[tuple[int, int]]:
    """Find pairs of prompts that belong to one group and differ in exactly one word.

    Each pair is the index of a prompt outside the target class, and then of one inside it.
    """
    by_context: dict[Any, dict[bool, tuple[int, str]]] = defaultdict(dict)
    for row, words in enumerate(map(str.split, prompts)):
        for position, word in enumerate(words):
            context = groups[row], position, *words[:position], *words[position + 1 :]
            by_context[context].setdefault(bool(is_target[row]), (row, word))
    both = ((sides[False], sides[True]) for sides in by_context.values() if len(sides) == 2)
    return [(outside[0], inside[0]) for outside, inside in both if outside[1] != inside[1]]


@dataclass(frozen=True, eq=False)
class Contrast:
    """How one word of a prompt changes the next word, in each version of a model.

    words, codes: the most predictive word of each of the two `classes`, and its token id.
    pair: a typical pair of prompts that differ in one word, with one prompt for each class.
    pairs: the number of held-out pairs that were measured.
    chances: for each version, the probabilities of the two words after each prompt of `pair`.
    means: the same probabilities, averaged over all the pairs.
    gaps: for each version, the mean difference between a pair's prompts in the second word's
        share of the two words' probability.
    """

    classes: tuple[str, ...]
    words: list[str]
    codes: list[int]
    pair: list[str]
    pairs: int
    chances: dict[str, Array]
    means: dict[str, Array]
    gaps: dict[str, float]

    @classmethod
    def of(
        cls,
        predictive_words: PredictiveWords,
        classes: tuple[str, ...],
        pairs: list[tuple[str, str]],
        models: Mapping[str, Any],
        check: Callable[[], None],
    ) -> "Contrast":
        """Measure every pair in every model.

        The typical pair is the one with the median gap in the first of the `models`.
        """
        prompts = [prompt for pair in pairs for prompt in pair]
        chances = {
            v: predictive_words.chances(model, prompts, check)[:, 2:] for v, model in models.items()
        }
        gaps = {
            v: np.diff(target_shares(values).reshape(-1, 2))[:, 0] for v, values in chances.items()
        }
        middle = int(np.argsort(next(iter(gaps.values())))[len(pairs) // 2])
        return cls(
            classes,
            predictive_words.words,
            [int(side[0]) for side in predictive_words.codes],
            list(pairs[middle]),
            len(pairs),
            {version: values.reshape(-1, 2, 2)[middle] for version, values in chances.items()},
            {version: values.reshape(-1, 2, 2).mean(axis=0) for version, values in chances.items()},
            {version: float(values.mean()) for version, values in gaps.items()},
        )
