"""How well cosines follow people's ratings of similarity (Hill, Reichart and Korhonen, 2015)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd

from erasure.eraser.base import BaseEraser
from erasure.metrics.words.vocabulary import Vocabulary
from erasure.utils.arrays import unit_rows
from erasure.utils.files import app_folder

LEAST_PAIRS = 30


@dataclass(frozen=True)
class SimLex:
    """Correlations over the `pairs` of the 999 whose words are both known."""

    pairs: int
    pearson_before: float
    pearson_after: float
    spearman_before: float
    spearman_after: float


def simlex(vocabulary: Vocabulary, eraser: BaseEraser) -> SimLex | None:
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
