"""Short labels for the regions of a scatterplot of texts or words."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from erasure.display.figures.style import one_line
from erasure.utils.arrays import Array

_REGIONS, _MOST_ROWS, _LEAST_ROWS = 6, 3000, 60
_MIN_Z_SCORE = 3  # standard deviations over a word's usual count
_TERM = re.compile(r"[^\W\d_]{3,}")
_STOP_WORDS = frozenset(
    re.findall(
        r"\w+",
        "the and was were are this that with for but not have has had you they very its from all "
        "just will would there here our when what been don won didn one out can about also too",
    )
)


def _regions(points: Array) -> tuple[Array, Array]:
    """Cluster the points by k-means, and return each point's cluster and the clusters' centres.

    The centres start evenly spaced on the unit circle.
    """
    angles = np.linspace(0, 2 * np.pi, _REGIONS, endpoint=False)
    centres = np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(10):
        region = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        for code in np.unique(region):
            centres[code] = points[region == code].mean(axis=0)
    return region, centres


def _distinctive_terms(
    region_terms: list[set[str]], overall: Counter[str], share: float
) -> list[str]:
    """Return up to two words that are much more common in a region than in all the texts.

    `overall` counts the texts that contain each word. `share` is the region's share of the texts.
    """
    counts = Counter(term for terms in region_terms for term in terms)
    z_scores = {
        term: (count - share * overall[term]) / (share * overall[term] + 1) ** 0.5
        for term, count in sorted(counts.items())
    }
    ranked = sorted(z_scores, key=z_scores.__getitem__, reverse=True)
    return [term for term in ranked[:2] if z_scores[term] >= _MIN_Z_SCORE]


def region_labels(points: Array, captions: pd.Series) -> list[dict[str, Any]]:
    """Return a label and its position for each region of the plot that has one.

    If the captions are texts, a label holds words that are more common in the region than
    elsewhere. If they are single words, it holds the two that lie furthest out in the region.
    """
    points, texts = points[:_MOST_ROWS], captions.iloc[:_MOST_ROWS].fillna("").astype(str)
    if texts.nunique() < _LEAST_ROWS:
        return []
    terms = [set(_TERM.findall(text[:500].lower())) - _STOP_WORDS for text in texts]
    overall = Counter(term for text_terms in terms for term in text_terms)
    middle, spread = points.mean(axis=0), np.maximum(points.std(axis=0), 1e-30)
    scaled = (points - middle) / spread
    region, centres = _regions(scaled)
    are_words, labels = texts.str.isalpha().mean() > 0.8, list[dict[str, Any]]()
    for code in np.unique(region):
        members, centre = np.flatnonzero(region == code), centres[code]
        if are_words:
            names = texts.iloc[members[np.argsort(-scaled[members] @ centre)[:2]]].tolist()
        else:
            names = _distinctive_terms(
                [terms[row] for row in members], overall, len(members) / len(terms)
            )
        if names:  # place the label further out than the centre, where it hides fewer points
            x, y = (1.5 * centre * spread + middle).tolist()
            labels.append({"text": ", ".join(one_line(name, 14) for name in names), "x": x, "y": y})
    return labels
