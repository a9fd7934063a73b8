"""What a task explains, and what is left of a concept within the task's classes.

A numeric task counts by its straight-line trend. Rows are labelled ones, unless it says otherwise.
"""

from collections.abc import Sequence

import numpy as np

from erasure.dataset.concept import Concept, labelled_rows
from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array, sampled_rows

LINKED = 0.1  # the share of a task's variance from which erasure goes within it
_MOST_GAPS = 20  # past this, or half of the dimensions, they would be mostly noise
_MOST_LINK_ROWS = 20_000
_LEAST_UNLABELLED = 40


def conditional_mean(task: Concept, values: Array, new: Concept | None = None) -> Array:
    """The mean of `values` in each row's class of the task; or in that of each `new` row."""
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
    return np.asarray(values - conditional_mean(task, values))


def varies_within(concept: Concept, task: Concept) -> bool:
    return concept.varies() and bool(np.abs(residualize(task, concept.targets())).max() > 1e-6)


def check_varies_within(concept: Concept, task: Concept, rows: str = "rows") -> None:
    if not varies_within(concept, task):
        raise InputError(
            f"The task {quoted(task.name)} determines {quoted(concept.name)} on the {rows}, so "
            "erasing the one would take the other with it. Add rows in which they part, or erase "
            "regardless of the task.",
            within_task=False,
        )


def as_seen_within(concept: Concept, task: Concept) -> Concept:
    """For the audit, on every row. A class that shares no class of the task with another is told by
    the task alone, and counts as unlabelled."""
    if concept.continuous:
        return Concept(concept.name, np.where(task.labelled, concept.values, np.nan), (), task)
    known, kept = concept.labelled & task.labelled, np.arange(len(concept.classes))
    if task.classes:
        cells = np.unique(np.c_[task.values, concept.values][known], axis=0)
        kept = np.unique(cells[np.bincount(cells[:, 0])[cells[:, 0]] > 1, 1])
    known &= np.isin(concept.values, kept)
    names = tuple(concept.classes[code] for code in kept)
    return Concept(
        concept.name, np.where(known, kept.searchsorted(concept.values), -1), names, task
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
    """The share of the task's variance that the concepts explain: R², adjusted for chance."""
    rows = sampled_rows(len(task.values), _MOST_LINK_ROWS)
    if not all(column.take(rows).varies() for column in (*concepts, task)):
        return 0.0
    given = np.hstack([concept.take(rows).targets() for concept in concepts])
    given, truth = (v - v.mean(axis=0) for v in (given, task.take(rows).targets()))
    weights, _, rank, _ = np.linalg.lstsq(given, truth, rcond=1e-8)
    left = np.square(truth - given @ weights).sum() / np.square(truth).sum()
    return float(max(0, 1 - left * (len(rows) - 1) / max(len(rows) - 1 - rank, 1)))


def task_only_score(task: Concept, concept: Concept) -> float:
    """The accuracy, or R², of guessing the concept from the task."""
    if concept.continuous or not concept.varies():
        return adjusted_r2([task], concept)
    rows = sampled_rows(len(task.values), _MOST_LINK_ROWS)
    targets = concept.take(rows).targets()
    guesses = conditional_mean(task.take(rows), targets).argmax(axis=1)
    return float(np.mean(guesses == targets.argmax(axis=1)))


def span(concepts: Sequence[Concept], task: Concept | None = None, dimensions: int = 0) -> int:
    """The most directions that the concepts span, within the task if there is one. On any rows."""
    if task is None:
        return sum(max(1, len(concept.classes) - 1) for concept in concepts)
    task = with_unlabelled_class(concepts, task)
    rows = labelled_rows([*concepts, task])
    return gaps_within([concept.take(rows) for concept in concepts], task.take(rows), dimensions)[1]


def _in_each_class(concept: Concept, task: Concept) -> list[Concept]:
    """Classes become the combinations that have rows, and a quantity one for each task class."""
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
    """What to erase from rows that are centred in each class of the task, and the most directions
    that it spans. Each class has gaps of its own if they are few; otherwise they are pooled."""
    pooled = span(concepts)
    if task.continuous:
        return tuple(concepts), pooled
    split, count, present = [], 0, len(np.unique(task.values))
    for concept in concepts:
        split += (parts := _in_each_class(concept, task))
        count += len(parts[0].classes) - present if concept.classes else len(parts)
    if count > max(pooled, min(_MOST_GAPS, dimensions // 2)):
        return tuple(concepts), pooled
    return tuple(split), count
