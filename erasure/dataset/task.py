"""Measure what a task explains, and what remains of a concept within the task's classes.

A numeric task is modelled by its linear trend. The functions here expect every row to be labelled,
unless their docstrings say otherwise.
"""

from collections.abc import Sequence

import numpy as np

from erasure.dataset.clusters import Clusters
from erasure.dataset.concept import Concept, labelled_rows
from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array, sampled_rows

LINKED = 0.1  # erase within the task if the concepts explain this share of its variance
# With more mean differences than this, or than half of the dimensions, they are mostly noise.
_MOST_GAPS = 20
_MOST_LINK_ROWS = 20_000
_LEAST_UNLABELLED = 40


def conditional_mean(task: Concept, values: Array, new: Concept | None = None) -> Array:
    """Predict `values` from the task, by the mean of each class or by the linear trend.

    The prediction is for the task's own rows, or for the rows of `new` if that is given.
    """
    new, mean = new or task, values.mean(axis=0, dtype=np.float64)
    if task.continuous:
        # Equal values can have a deviation of 1e-16, from the rounding of their mean.
        centre, spread = task.values.mean(), task.values.std() if np.ptp(task.values) else np.inf
        slope = ((task.values - centre) / spread) @ values / len(values)
        return np.asarray(mean + np.outer((new.values - centre) / spread, slope), values.dtype)
    means = np.tile(mean, (len(task.classes), 1))
    for code in np.unique(task.values):
        means[code] = values[task.values == code].mean(axis=0, dtype=np.float64)
    return means.astype(values.dtype)[new.values]


def residualize(task: Concept, values: Array) -> Array:
    """Subtract from `values` the part that the task predicts."""
    return np.asarray(values - conditional_mean(task, values))


def varies_within(concept: Concept, task: Concept) -> bool:
    """Return True if the concept still varies once the task is accounted for."""
    return concept.varies() and bool(np.abs(residualize(task, concept.targets())).max() > 1e-6)


def check_varies_within(concept: Concept, task: Concept, rows: str = "rows") -> None:
    """Raise InputError if the task determines the concept. The message calls the rows `rows`."""
    if varies_within(concept, task):
        return
    if isinstance(task, Clusters):
        raise InputError(
            f"Each cluster holds only one value of {quoted(concept.name)} on the {rows}, so there "
            "is nothing to compare within the clusters. Add rows of the same kind that differ in "
            "the concept, or erase without clusters.",
            within_clusters=False,
        )
    raise InputError(
        f"The task {quoted(task.name)} determines {quoted(concept.name)} on the {rows}, so "
        "erasing the concept would erase the task too. Add rows that have the same task label "
        "but differ in the concept, or erase regardless of the task.",
        within_task=False,
    )


def as_seen_within(concept: Concept, task: Concept) -> Concept:
    """Return the concept as the audit probes it within the task. Rows may be unlabelled.

    A class of the concept that never shares a task class with another can be predicted from the
    task alone, so its rows count as unlabelled.
    """
    if concept.continuous:
        return Concept(concept.name, np.where(task.labelled, concept.values, np.nan), (), task)
    known, shared_codes = concept.labelled & task.labelled, np.arange(len(concept.classes))
    if task.classes:
        cells = np.unique(np.c_[task.values, concept.values][known], axis=0)
        shared_codes = np.unique(cells[np.bincount(cells[:, 0])[cells[:, 0]] > 1, 1])
    known &= np.isin(concept.values, shared_codes)
    names = tuple(concept.classes[code] for code in shared_codes)
    return Concept(
        concept.name, np.where(known, shared_codes.searchsorted(concept.values), -1), names, task
    )


def with_unlabelled_class(concepts: Sequence[Concept], task: Concept) -> Concept:
    """Put the rows that lack only the task's label into one more class of the task.

    The task is returned as it is if it is a quantity, or if those rows have too few of a concept's
    classes to compare.
    """
    rows = labelled_rows(concepts) & ~task.labelled
    if task.continuous or rows.sum() < _LEAST_UNLABELLED:
        return task
    if not any(concept.take(rows).varies() for concept in concepts):
        return task
    values = np.where(rows, len(task.classes), task.values)
    return Concept(task.name, values, (*task.classes, "no label"))


def without_task_differences(vectors: Array, concepts: Sequence[Concept], task: Concept) -> Array:
    """Return a copy in which rows without a task label can be erased as a class of their own.

    Among those rows, the concept's classes differ partly because they hold different mixes of the
    task's classes, and erasing that difference would erase the task. So their means are made equal
    in every direction that the labelled rows account for. Any other difference is left to erase.
    """
    has_concepts = labelled_rows(concepts)
    labelled, unlabelled = has_concepts & task.labelled, has_concepts & ~task.labelled
    known_task = task.take(labelled)
    gaps = gaps_within([c.take(labelled) for c in concepts], known_task, vectors.shape[1])[0]
    known = np.hstack(
        [known_task.targets(), *(residualize(known_task, gap.targets()) for gap in gaps)]
    )
    directions, sizes, _ = np.linalg.svd(
        vectors[labelled].T @ (known - known.mean(axis=0)), full_matrices=False
    )
    directions = directions[:, sizes > 1e-6 * sizes[0]]

    varying = [c.take(unlabelled) for c in concepts if c.take(unlabelled).varies()]
    targets = np.hstack([concept.targets() for concept in varying])
    targets -= targets.mean(axis=0)
    slopes = np.linalg.lstsq(targets, vectors[unlabelled] @ directions, rcond=1e-8)[0]
    adjusted = vectors.copy()
    adjusted[unlabelled] -= (targets @ slopes @ directions.T).astype(vectors.dtype)
    return adjusted


def adjusted_r2(concepts: Sequence[Concept], task: Concept) -> float:
    """Return the share of the task's variance that the concepts explain, as an adjusted R²."""
    rows = sampled_rows(len(task.values), _MOST_LINK_ROWS)
    if not all(column.take(rows).varies() for column in (*concepts, task)):
        return 0.0
    predictors = np.hstack([concept.take(rows).targets() for concept in concepts])
    predictors, targets = (v - v.mean(axis=0) for v in (predictors, task.take(rows).targets()))
    weights, _, rank, _ = np.linalg.lstsq(predictors, targets, rcond=1e-8)
    unexplained = np.square(targets - predictors @ weights).sum() / np.square(targets).sum()
    return float(max(0, 1 - unexplained * (len(rows) - 1) / max(len(rows) - 1 - rank, 1)))


def task_only_score(task: Concept, concept: Concept) -> float:
    """Return the accuracy, or the R² for a quantity, of predicting the concept from the task."""
    if concept.continuous or not concept.varies():
        return adjusted_r2([task], concept)
    rows = sampled_rows(len(task.values), _MOST_LINK_ROWS)
    targets = concept.take(rows).targets()
    guesses = conditional_mean(task.take(rows), targets).argmax(axis=1)
    return float(np.mean(guesses == targets.argmax(axis=1)))


def span(concepts: Sequence[Concept], task: Concept | None = None, dimensions: int = 0) -> int:
    """Return the largest number of directions that the concepts can span.

    They are counted within the task if one is given. Rows may be unlabelled.
    """
    if task is None:
        return sum(max(1, len(concept.classes) - 1) for concept in concepts)
    task = with_unlabelled_class(concepts, task)
    rows = labelled_rows([*concepts, task])
    return gaps_within([concept.take(rows) for concept in concepts], task.take(rows), dimensions)[1]


def _in_each_class(concept: Concept, task: Concept) -> list[Concept]:
    """Split a concept by the task's classes.

    Classes become one concept, with a class for each combination of concept and task that has rows.
    A quantity becomes a separate quantity for each class of the task.
    """
    if concept.classes:
        cells, codes = np.unique(
            task.values * len(concept.classes) + concept.values, return_inverse=True
        )
        return [Concept(concept.name, codes, tuple(map(str, cells)))]
    values = residualize(task, concept.targets())[:, 0]
    parts = (values * (task.values == code) for code in np.unique(task.values))
    return [Concept(concept.name, part) for part in parts if np.abs(part).max() > 1e-6]


def gaps_within(
    concepts: Sequence[Concept], task: Concept, dimensions: int
) -> tuple[tuple[Concept, ...], int]:
    """Return the concepts to erase within the task, and the most directions that they can span.

    They are to be erased from rows that are centred in each class of the task. Each task class gets
    its own differences between the concept's means if there are few of them in all. Otherwise the
    differences are pooled over the task's classes. They are always pooled over clusters, which were
    found on the assumption that they share their offsets.
    """
    pooled = span(concepts)
    if task.continuous or isinstance(task, Clusters):
        return tuple(concepts), pooled
    split, count, present = [], 0, len(np.unique(task.values))
    for concept in concepts:
        parts = _in_each_class(concept, task)
        split += parts
        count += len(parts[0].classes) - present if concept.classes else len(parts)
    if count > max(pooled, min(_MOST_GAPS, dimensions // 2)):
        return tuple(concepts), pooled
    return tuple(split), count
