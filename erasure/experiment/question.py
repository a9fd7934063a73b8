"""The columns and options that a user chooses for an experiment.

This module is quick to import, so that a page can be drawn before anything is fitted.
"""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from erasure.dataset import Dataset, named_column
from erasure.dataset import task as tasks
from erasure.dataset.concept import Concept, column_kind, labelled_rows, read_concept, read_concepts
from erasure.dataset.split import group_rows, holds_roles
from erasure.demos import DEMOS
from erasure.errors import InputError, quoted
from erasure.experiment.source import MethodChoice as MethodChoice  # for pickled reports
from erasure.metrics.measurements import TaskLink
from erasure.request.options import Roles
from erasure.utils.arrays import Array

_NAMED_AS_CONCEPT = {"concept": 2, "label": 1, "labels": 1, "task": -1}


class Question(Roles):
    """The chosen concepts, task, group, pairs and split, with methods that read them from data."""

    @property
    def columns(self) -> list[str]:
        """The names of all the columns that the question uses."""
        optional = (self.task, self.group, self.pairs, self.split)
        return [*self.concepts, *(name for name in optional if name)]

    def plain(self) -> "Question":
        """Return the question with a repeated "auto" kind given once, so equal questions match."""
        return replace(self, kinds=("auto",)) if set(self.kinds) == {"auto"} else self

    def about(self, concepts: tuple[str, ...]) -> "Question":
        """Return the question for other concepts. Drop the task if it is now one of them."""
        task = None if self.task in concepts else self.task
        within_task = self.within_task if task else None
        return replace(self, concepts=concepts, task=task, within_task=within_task)

    def within(self, names: Collection[str], usual: "Question") -> "Question":
        """Keep the settings whose columns are among `names`.

        A task, group, pairs or split column that is missing is replaced with the one in `usual`. A
        missing concept is dropped.
        """
        lost = {}
        for role in ("task", "group", "pairs", "split"):
            column = getattr(self, role)
            if column and column not in names:
                lost[role] = getattr(usual, role)
        return replace(self, **lost).about(tuple(n for n in self.concepts if n in names))

    def groups(self, digests: Array, columns: pd.DataFrame) -> Array:
        """Return a group number for each row. Duplicates, groups and pairs share one number.

        A split never separates rows that share a number.
        """
        return group_rows(digests, [columns[name] for name in (self.group, self.pairs) if name])

    def read(self, data: Dataset) -> tuple[tuple[Concept, ...], Concept | None]:
        """Read the concepts and the task from the data."""
        for name in self.columns:
            data.column(name)
        return self.read_columns(data.columns)

    def link(
        self, concepts: Sequence[Concept], task: Concept | None, rows: Array
    ) -> TaskLink | None:
        """Measure how well the concepts predict the task, and decide whether to erase within it."""
        if task is None:
            return None
        rows = rows[labelled_rows([*concepts, task])[rows]]
        concepts, task = [concept.take(rows) for concept in concepts], task.take(rows)
        share = tasks.adjusted_r2(concepts, task)
        is_within = share >= tasks.LINKED if self.within_task is None else self.within_task
        is_within = is_within and not self.within_clusters
        return TaskLink(share, tasks.task_only_score(task, concepts[0]), is_within)

    def span(self, data: Dataset) -> int:
        """Return the most directions that the concepts can span, judging by all the rows."""
        concepts, task = self.read(data)
        link = self.link(concepts, task, np.arange(len(data.vectors)))
        return tasks.span(
            concepts, task if link and link.is_within else None, data.vectors.shape[1]
        )

    def readable_concepts(self, data: Dataset) -> tuple[Concept, ...]:
        """Return the concepts, or none if the question is invalid. Running it reports the error."""
        try:
            return self.read(data)[0]
        except InputError:
            return ()

    def read_columns(self, columns: pd.DataFrame) -> tuple[tuple[Concept, ...], Concept | None]:
        """Read the concepts and the task from a table. Raise InputError for an invalid choice."""
        if not self.concepts:
            raise InputError("No concept is chosen. Choose the column to erase.")
        for name in self.columns:
            named_column(columns, name)
            if self.concepts.count(name) > 1:
                raise InputError(f"The concept {quoted(name)} is given twice. Give it once.")
        if self.task in self.concepts:
            raise InputError(
                f"{quoted(self.task)} is both the concept and the task, and cannot be erased and "
                "kept at once. Choose another task, or none."
            )
        kind = self.kinds[0] if len(self.kinds) == 1 else self.kinds
        concepts = read_concepts(columns[list(self.concepts)], len(columns), kind)
        if self.within_task and self.within_clusters:
            raise InputError(
                "The concept cannot be erased both within the task and within clusters. Choose one "
                "of the two. With clusters, the task is still scored before and after erasure.",
                within_clusters=False,
            )
        if self.within_task and self.task is None:
            raise InputError(
                "Erasing within the task needs a task, but none is chosen. Choose the task's "
                "column.",
                task=None,
            )
        if self.task is None:
            return concepts, None
        return concepts, read_concept(self.task, columns[self.task], self.task_kind)


def label_candidates(columns: pd.DataFrame) -> list[str]:
    """Return the columns that can be a concept or a task. Text that never repeats cannot."""
    return [
        str(name)
        for name, column in columns.items()
        if column_kind(column) not in ("text", "empty")
        and (pd.api.types.is_numeric_dtype(column) or not column.dropna().is_unique)
    ]


def first_question(data_name: str, columns: pd.DataFrame) -> Question:
    """Choose the question to start with: a demo's own, or else a guess from the columns.

    The guess prefers a column with a name such as "concept" or "label", and then the column with
    the fewest classes.
    """
    demo = DEMOS.get(data_name)
    if demo and demo.concept:
        return Question((demo.concept,), demo.task, demo.group, demo.pairs, split=demo.split)

    def likelihood(name: str) -> tuple[bool, int, int]:
        distinct = columns[name].nunique()
        is_useful = distinct > 1 and not holds_roles(columns[name])
        return is_useful, _NAMED_AS_CONCEPT.get(name.lower(), 0), -distinct

    ranked = sorted(label_candidates(columns), key=likelihood, reverse=True)
    task = next((n for n in ranked[1:] if n.lower() == "task" and likelihood(n)[0]), None)
    return Question(tuple(ranked[:1]), task)
