"""A few words that name the regions of a picture of texts or words."""

import re
from collections import Counter
from typing import Any

import numpy as np
import pandas as pd

from erasure.display.figures.style import one_line
from erasure.utils.arrays import Array

_REGIONS, _MOST_ROWS, _LEAST_ROWS = 6, 3000, 60
_LEAST_SURPRISE = 3  # standard deviations over a word's usual count
_TERM = re.compile(r"[^\W\d_]{3,}")
_FILLERS = frozenset(
    re.findall(
        r"\w+",
        "the and was were are this that with for but not have has had you they very its from all "
        "just will would there here our when what been don won didn one out can about also too",
    )
)


def _regions(points: Array) -> tuple[Array, Array]:
    """Each point's region and the regions' centres, by k-means from a ring."""
    angles = np.linspace(0, 2 * np.pi, _REGIONS, endpoint=False)
    centres = np.column_stack([np.cos(angles), np.sin(angles)])
    for _ in range(10):
        region = np.square(points[:, None] - centres).sum(axis=2).argmin(axis=1)
        for code in np.unique(region):
            centres[code] = points[region == code].mean(axis=0)
    return region, centres


def _telling_terms(own: list[set[str]], overall: Counter[str], share: float) -> list[str]:
    counts = Counter(term for terms in own for term in terms)
    surprise = {
        term: (count - share * overall[term]) / (share * overall[term] + 1) ** 0.5
        for term, count in sorted(counts.items())
    }
    ranked = sorted(surprise, key=surprise.__getitem__, reverse=True)
    return [term for term in ranked[:2] if surprise[term] >= _LEAST_SURPRISE]


def region_labels(points: Array, captions: pd.Series) -> list[dict[str, Any]]:
    """Texts give the words that are commoner in a region than elsewhere. Single words give those
    that lie furthest out in it."""
    points, texts = points[:_MOST_ROWS], captions.iloc[:_MOST_ROWS].fillna("").astype(str)
    if texts.nunique() < _LEAST_ROWS:
        return []
    terms = [set(_TERM.findall(text[:500].lower())) - _FILLERS for text in texts]
    overall = Counter(term for own in terms for term in own)
    middle, spread = points.mean(axis=0), np.maximum(points.std(axis=0), 1e-30)
    region, centres = _regions(scaled := (points - middle) / spread)
    are_words, labels = texts.str.isalpha().mean() > 0.8, list[dict[str, Any]]()
    for code in np.unique(region):
        own, centre = np.flatnonzero(region == code), centres[code]
        if are_words:
            names = texts.iloc[own[np.argsort(-scaled[own] @ centre)[:2]]].tolist()
        else:
            names = _telling_terms([terms[row] for row in own], overall, len(own) / len(terms))
        if names:  # further out than the centre, where it hides fewer points
            x, y = (1.5 * centre * spread + middle).tolist()
            labels.append({"text": ", ".join(one_line(name, 14) for name in names), "x": x, "y": y})
    return labels
