"""Published tests of word vectors: WEAT (Caliskan, Bryson and Narayanan, 2017) for associations,
and SimLex-999 (Hill, Reichart and Korhonen, 2015) for similarity."""

import json
import math
from dataclasses import dataclass
from functools import cache
from itertools import combinations

import numpy as np
import pandas as pd

from erasure.eraser.base import BaseEraser
from erasure.metrics.words.space import Vocabulary
from erasure.utils.arrays import Array, unit_rows
from erasure.utils.files import app_folder

MOST_PERMUTATIONS = 20_000
PAPER, CALISKAN, OWN = "paper", "caliskan", "own"
_NAMES = ("male_names", "female_names")
_TERMS, _OTHER_TERMS = ("male_terms", "female_terms"), ("male_terms_2", "female_terms_2")
# In the R-LACE paper's tests, the targets are first names. In the last two tests, which follow
# Caliskan et al., the targets are the subjects.
_STANDARD = (
    ("Names, with career and family", PAPER, *_NAMES, "career", "family"),
    ("Names, with mathematics and arts", PAPER, *_NAMES, "math", "arts"),
    ("Names, with science and arts", PAPER, *_NAMES, "science", "arts_2"),
    ("Mathematics and arts, with gender terms", CALISKAN, "math", "arts", *_TERMS),
    ("Science and arts, with gender terms", CALISKAN, "science", "arts_2", *_OTHER_TERMS),
)


@dataclass(frozen=True)
class WordSets:
    """The words of one WEAT. `sets` holds the targets X and Y, and then the attributes A and B."""

    title: str
    form: str
    sets: tuple[list[str], ...]


@dataclass(frozen=True)
class Association:
    """A WEAT's effect size and p-values.

    `effect` is positive when X goes with A and Y goes with B. `p` is two-sided.
    """

    effect: float
    p: float
    p_one_sided: float


@dataclass(frozen=True)
class Weat:
    """One WEAT's results. `before` and `after` are None if too many words are missing."""

    title: str
    form: str
    missing: list[str]
    before: Association | None = None
    after: Association | None = None


@cache
def standard_sets() -> list[WordSets]:
    """Return the word sets of the five standard tests of gender association."""
    lists = json.loads((app_folder() / "assets" / "weat.json").read_text("utf-8"))
    return [WordSets(t, form, tuple(lists[key] for key in keys)) for t, form, *keys in _STANDARD]


def _regroupings(total: int, size: int) -> tuple[Array, bool]:
    """Return ways to pick `size` of `total` items, and whether those are all the possible ways."""
    if math.comb(total, size) <= MOST_PERMUTATIONS:
        return np.array(list(combinations(range(total), size))), True
    rows = np.tile(np.arange(total, dtype=np.int32), (MOST_PERMUTATIONS, 1))
    return np.random.default_rng(0).permuted(rows, axis=1)[:, :size], False


def association(x: Array, y: Array, a: Array, b: Array) -> Association:
    """Compute WEAT's effect size and permutation test for targets x, y and attributes a, b."""
    associations = unit_rows(np.vstack([x, y])) @ (
        unit_rows(a).mean(axis=0) - unit_rows(b).mean(axis=0)
    )
    deviation = associations.std(ddof=1)
    if deviation < 1e-7:  # what is left is rounding
        return Association(0.0, 1.0, 1.0)
    associations = (associations - associations.mean()) / deviation
    effect = associations[: len(x)].mean() - associations[len(x) :].mean()
    groups, exact = _regroupings(len(associations), len(x))
    permuted_effects = associations[groups].sum(axis=1) * (1 / len(x) + 1 / len(y))
    correction = 0 if exact else 1  # counts the observed grouping, which a sample may miss

    def share(as_large: Array) -> float:
        return float((as_large.sum() + correction) / (len(permuted_effects) + correction))

    two_sided, one_sided = (
        share(abs(permuted_effects) >= abs(effect) - 1e-9),
        share(permuted_effects >= effect - 1e-9),
    )
    return Association(float(effect), two_sided, one_sided)


def weat(test: WordSets, vocabulary: Vocabulary, eraser: BaseEraser) -> Weat:
    """Run one WEAT before and after erasure.

    The test runs only if at least two words of each set, and at least half of them, are known.
    """
    lookups = [vocabulary.rows(words) for words in test.sets]
    missing = list(dict.fromkeys(word for _, unknown in lookups for word in unknown))
    if any(len(rows) < max(2, len(unknown)) for rows, unknown in lookups):
        return Weat(test.title, test.form, missing)
    sets = [vocabulary.vectors[rows].astype(float) for rows, _ in lookups]
    return Weat(test.title, test.form, missing, association(*sets), association(*map(eraser, sets)))


LEAST_PAIRS = 30


@dataclass(frozen=True)
class SimLex:
    """Correlations between cosine similarity and people's ratings, before and after erasure.

    `pairs` counts the pairs of SimLex-999 whose words are both known.
    """

    pairs: int
    pearson_before: float
    pearson_after: float
    spearman_before: float
    spearman_after: float


def simlex(vocabulary: Vocabulary, eraser: BaseEraser) -> SimLex | None:
    """Run SimLex-999 before and after erasure. Return None if too few of its pairs are known."""
    table = pd.read_csv(app_folder() / "assets" / "simlex999.csv", keep_default_na=False)
    rows = table[["first", "second"]].map(vocabulary.find).dropna().astype(int)
    if len(rows) < LEAST_PAIRS:
        return None
    sides = [vocabulary.vectors[rows[side]].astype(float) for side in rows]
    scores = pd.DataFrame({"people": table["similarity"][rows.index]})
    for when, (first, second) in (("before", sides), ("after", list(map(eraser, sides)))):
        scores[when] = (unit_rows(first) * unit_rows(second)).sum(axis=1)
    both = [scores.corr(kind)["people"][["before", "after"]] for kind in ("pearson", "spearman")]
    return SimLex(len(rows), *np.nan_to_num(both).ravel().tolist())
