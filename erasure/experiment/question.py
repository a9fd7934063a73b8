"""What a user asks for. Light to import, so that a page can paint before anything is fitted."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any

import pandas as pd

from erasure.dataset import Dataset, named_column
from erasure.dataset.concept import Concept, column_kind, read_concept, read_concepts
from erasure.dataset.roles import holds_roles
from erasure.dataset.split import group_rows
from erasure.errors import InputError, quoted
from erasure.experiment.outside import Outside
from erasure.experiment.saved import SavedEraser
from erasure.io.demos import DEMOS
from erasure.methods.registry import method_info
from erasure.utils.arrays import Array

if TYPE_CHECKING:
    from erasure.methods.base import Method

_NAMED_AS_CONCEPT = {"concept": 2, "label": 1, "labels": 1, "task": -1}


@dataclass(frozen=True)
class Question:
    """The columns in their roles. `kinds` has one entry for all concepts, or one each.

    `split` gives each row its role. `seeds` counts the runs, from `seed` upwards.
    """

    concepts: tuple[str, ...]
    task: str | None = None
    group: str | None = None
    pairs: str | None = None
    kinds: tuple[str, ...] = ("auto",)
    task_kind: str = "auto"
    seed: int = 0
    split: str | None = None
    seeds: int = 1

    @property
    def columns(self) -> list[str]:
        return [*self.concepts, *filter(None, (self.task, self.group, self.pairs, self.split))]

    def plain(self) -> "Question":
        """Whether "auto" is said once or for each concept makes no difference."""
        return replace(self, kinds=("auto",)) if set(self.kinds) == {"auto"} else self

    def about(self, concepts: tuple[str, ...]) -> "Question":
        """With other concepts, and without a task that is now one of them."""
        return replace(self, concepts=concepts, task=None if self.task in concepts else self.task)

    def groups(self, digests: Array, columns: pd.DataFrame) -> Array:
        """A number for each row. Duplicates, groups and pairs share one, and are never parted."""
        return group_rows(digests, [columns[name] for name in (self.group, self.pairs) if name])

    def read(self, data: Dataset) -> tuple[tuple[Concept, ...], Concept | None]:
        """The concepts and the task."""
        for name in self.columns:
            data.column(name)
        return self.read_columns(data.columns)

    def readable_concepts(self, data: Dataset) -> tuple[Concept, ...]:
        """None at all if the question is faulty. Running it will say why."""
        try:
            return self.read(data)[0]
        except InputError:
            return ()

    def read_columns(self, columns: pd.DataFrame) -> tuple[tuple[Concept, ...], Concept | None]:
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
        if self.task is None:
            return concepts, None
        return concepts, read_concept(self.task, columns[self.task], self.task_kind)


@dataclass(frozen=True)
class MethodChoice:
    """A method by its command-line name, with its rank and settings; or in its place a saved
    eraser, or an erasure from `outside`. An `instance` of the method overrides the settings."""

    method: str = "rlace"
    rank: int | None = None
    settings: Mapping[str, Any] = field(default_factory=dict)
    saved: SavedEraser | None = None
    outside: Outside | None = None
    instance: "Method | None" = None
    is_from_python: bool = False

    @property
    def is_fitted_here(self) -> bool:
        return self.outside.is_fitted_here if self.outside else self.saved is None

    @property
    def changed_settings(self) -> dict[str, Any]:
        info = method_info(self.method)
        return {k: v for k, v in self.settings.items() if v != info.setting(k).default}


def label_candidates(columns: pd.DataFrame) -> list[str]:
    """The columns that can be a concept or a task. Names that never repeat cannot."""
    return [
        str(name)
        for name, column in columns.items()
        if column_kind(column) not in ("text", "empty")
        and (pd.api.types.is_numeric_dtype(column) or not column.dropna().is_unique)
    ]


def first_question(data: Dataset) -> Question:
    """A demo's own question. Otherwise a column's name decides, and then the fewest classes."""
    if (demo := DEMOS.get(data.name)) and demo.concept:
        return Question((demo.concept,), demo.task, demo.group, demo.pairs)

    def likelihood(name: str) -> tuple[bool, int, int]:
        distinct = data.columns[name].nunique()
        is_useful = distinct > 1 and not holds_roles(data.columns[name])
        return is_useful, _NAMED_AS_CONCEPT.get(name.lower(), 0), -distinct

    ranked = sorted(label_candidates(data.columns), key=likelihood, reverse=True)
    task = next((n for n in ranked[1:] if n.lower() == "task" and likelihood(n)[0]), None)
    return Question(tuple(ranked[:1]), task)
