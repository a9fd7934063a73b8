"""Measure the worst group and the fairness gaps of the task's classifier, as fairlearn does."""

from collections.abc import Iterator
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from erasure.dataset.concept import Concept
from erasure.errors import quoted
from erasure.metrics.bootstrap import Bootstrap
from erasure.metrics.gains import ODDS_GAP, PARITY_GAP, WORST_GROUP, Gain, Groups
from erasure.metrics.measurements import BEFORE, REFITTED, TaskPredictions
from erasure.utils.arrays import Array

MOST_COMBINATIONS = 2000  # each combines a task class with a concept class


class _Rates(NamedTuple):
    """A rate, such as the true-positive rate, in every combination of a task and a concept class.

    name: the rate's name in a sentence, with a placeholder for the task class.
    draws: an array of (before, after) x draws x task classes x concept classes. It is NaN where a
        combination has no rows.
    rows: the number of rows in each combination.
    """

    name: str
    draws: Array
    rows: Array


def _rates(name: str, hits: Array, rows: Array, rng: np.random.Generator) -> _Rates:
    """Divide the hits by the rows.

    Resampling seven misses gives only misses, as if the rate were known to be 0. Each resample
    therefore gets one more row with a random outcome, which matters only where rows are few.
    """
    draws = (hits + rng.random(hits.shape)) / (rows + 1)
    draws[:, 0] = hits[:, 0] / np.maximum(rows[0], 1)
    return _Rates(name, np.where(rows[0] > 0, draws, np.nan), rows[0].astype(int))


def _gaps(draws: Array) -> Array:
    """Return the highest rate minus the lowest, over the last axis."""
    return np.asarray(np.fmax.reduce(draws, axis=-1) - np.fmin.reduce(draws, axis=-1))


class _Counts:
    """The task classifier's outcomes in each combination of classes, under one bootstrap."""

    def __init__(
        self, predictions: TaskPredictions, concept: Concept, task: Concept, groups: Array
    ) -> None:
        self._concept, self._task = concept, task
        self._bootstrap = Bootstrap(groups[predictions.rows])
        truth, row_classes = task.values[predictions.rows], concept.values[predictions.rows]
        shape = len(task.classes), len(concept.classes)

        def count(task_classes: Array, values: Array | None = None) -> Array:
            cells = task_classes * shape[1] + row_classes
            return self._bootstrap.sums(cells, shape[0] * shape[1], values).reshape(-1, *shape)

        predicted_classes = [predictions.classes[name] for name in (BEFORE, REFITTED)]
        positives = count(truth)
        totals = np.broadcast_to(positives.sum(axis=1, keepdims=True), positives.shape)
        hits = np.array([count(truth, predicted == truth) for predicted in predicted_classes])
        selected = np.array([count(predicted) for predicted in predicted_classes])
        rng = np.random.default_rng(0)
        self.true_positives = _rates("the true-positive rate for {}", hits, positives, rng)
        self.false_positives = _rates(
            "the false-positive rate for {}", selected - hits, totals - positives, rng
        )
        self.selections = _rates("the rate of predicting {}", selected, totals, rng)

    def _gain(self, name: str, draws: Array, groups: list[Groups]) -> Gain:
        before, after = draws
        low, high = self._bootstrap.interval(after - before)
        return Gain(
            name, float(before[0]), float(after[0]), low, high, groups=(groups[0], groups[1])
        )

    def worst_group(self) -> Gain:
        """Return the change in accuracy on the worst combination of a task and a concept class."""
        rates, groups = self.true_positives, []
        for values in rates.draws[:, 0]:
            task_class, concept_class = np.unravel_index(np.nanargmin(values), values.shape)
            names = (self._concept.classes[concept_class],), self._task.classes[task_class]
            groups.append(Groups(*names, int(rates.rows[task_class, concept_class])))
        return self._gain(WORST_GROUP, np.fmin.reduce(rates.draws, axis=(2, 3)), groups)

    def largest_gap(self, name: str, *kinds: _Rates) -> Iterator[Gain]:
        """Yield the largest gap between concept classes, in any of these rates and any task class.

        If the task has two classes, only the second counts, since the first mirrors it.
        """
        task_classes = [1] if len(self._task.classes) == 2 else range(len(self._task.classes))
        compared = [
            (rates, task_class)
            for rates in kinds
            for task_class in task_classes
            if np.count_nonzero(rates.rows[task_class]) > 1
        ]
        if not compared:
            return
        gaps = np.array([_gaps(rates.draws[:, :, task_class]) for rates, task_class in compared])
        largest = [compared[place] for place in gaps[:, :, 0].argmax(axis=0)]
        groups = [self._furthest_apart(rates, k, when) for when, (rates, k) in enumerate(largest)]
        gain = self._gain(name, gaps.max(axis=0), groups)
        # With many task classes, some gap would change sign by chance, so only the one that was
        # largest before erasure is checked.
        for rates, task_class in compared if len(task_classes) == 1 else largest[:1]:
            gain = replace(gain, reversal=gain.reversal or self._reversal(rates, task_class))
        yield gain

    def _furthest_apart(self, rates: _Rates, task_class: int, when: int) -> Groups:
        """Return the concept classes with the highest and the lowest rate.

        `when` is 0 for before erasure, and 1 for after.
        """
        values = rates.draws[when, 0, task_class]
        order = np.argsort(values, kind="stable")[: np.isfinite(values).sum()]
        ends = [order[-1], order[0]]
        names = tuple(self._concept.classes[code] for code in ends)
        return Groups(
            names, self._task.classes[task_class], int(rates.rows[task_class, ends].min())
        )

    def _reversal(self, rates: _Rates, task_class: int) -> str:
        """Describe the two classes that were furthest apart, if they clearly changed places."""
        draws = rates.draws[:, :, task_class]
        high, low = int(np.nanargmax(draws[0, 0])), int(np.nanargmin(draws[0, 0]))
        before, after = draws[..., high] - draws[..., low]
        interval = self._bootstrap.interval
        if not (interval(before)[0] > 0 > interval(after)[1] and after[0] < -0.01):
            return ""
        return (
            f"The gap in {rates.name.format(quoted(self._task.classes[task_class]))} changed sign. "
            f"The rate was {100 * before[0]:.0f} percentage points higher for "
            f"{quoted(self._concept.classes[high])}, and is now {-100 * after[0]:.0f} points "
            f"higher for {quoted(self._concept.classes[low])}."
        )

    def unmeasured(self) -> str:
        """Name the combinations of classes that no held-out row has."""
        empty = np.argwhere(self.true_positives.rows == 0)
        if not len(empty):
            return ""
        task_class, concept_class = empty[0]
        first = (
            f"the labels {quoted(self._task.classes[task_class])} and "
            f"{quoted(self._concept.classes[concept_class])}"
        )
        if len(empty) == 1:
            return f"No held-out row has both of {first}, so that group could not be measured."
        return (
            f"{len(empty):,} groups have no held-out row and were not measured, such as the group "
            f"with {first}."
        )


def fairness_gains(
    predictions: TaskPredictions, concept: Concept, task: Concept, groups: Array
) -> list[Gain]:
    """Measure the worst group and both fairness gaps. A numeric concept is cut at its median."""
    concept = concept.as_classes()
    if len(concept.classes) * len(task.classes) > MOST_COMBINATIONS:
        return []
    counts = _Counts(predictions, concept, task, groups)
    by_combination = [
        counts.worst_group(),
        *counts.largest_gap(ODDS_GAP, counts.true_positives, counts.false_positives),
    ]
    gains = [replace(gain, unmeasured=counts.unmeasured()) for gain in by_combination]
    gains += counts.largest_gap(PARITY_GAP, counts.selections)
    return [replace(gain, damage=predictions.damage.get(REFITTED, "")) for gain in gains]
