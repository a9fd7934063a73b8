"""Find out which columns the vectors reveal, before and after an erasure."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept, column_kind, read_concept, stray_values
from erasure.dataset.derived import derived_columns
from erasure.dataset.split import holds_roles
from erasure.demos import DEMOS
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.io.stream import LargeData
from erasure.metrics.table import ScoreRow
from erasure.studies.column_scores import ColumnScore, Scanner, most_rows
from erasure.utils.arrays import Array, sampled_rows
from erasure.utils.cache import remembered
from erasure.utils.limits import MAX_CLASSES, MAX_OBVIOUS_CLASSES
from erasure.utils.linalg import one_blas_thread

_ID_NAME = re.compile(r"(?i:(^|[\W_])(id|idx|index|row))$|[a-z]I[dD]$")
_SKIPPED_KINDS = {
    "empty": "no labels",
    "text": f"texts, ids or over {MAX_CLASSES} classes",
    "tags": "several tags in a cell",
}


@dataclass(frozen=True)
class ScannedColumn:
    """One column's scores. `is_audited` says that they are the audit's, and not the scan's own."""

    name: str
    kind: str
    before: ColumnScore
    after: ColumnScore | None = None
    is_audited: bool = False

    @property
    def metric(self) -> str:
        return "auc" if self.kind == "classes" else "correlation"

    @property
    def chance(self) -> float:
        return 0.5 if self.kind == "classes" else 0.0

    def lift(self, score: ColumnScore) -> float:
        """Return a score's lead over chance, which is 0 by guessing and 1 if it is perfect."""
        return (score.value - self.chance) / (1 - self.chance)


@dataclass(frozen=True)
class Scan:
    """The scanned columns with the most readable first, and the reason for each skipped one.

    model_labelled: the names of the columns that were made from the vectors themselves.
    """

    columns: tuple[ScannedColumn, ...]
    skipped: Mapping[str, str]
    train_rows: int
    test_rows: int
    model_labelled: tuple[str, ...] = ()

    def records(self) -> list[dict[str, Any]]:
        """Return the columns as JSON data."""
        records = []
        for column in self.columns:
            before, after = column.before, column.after
            record = {"name": column.name, "metric": column.metric}
            if after is None:
                scores = {"score": before.value, "chance": column.chance}
                records.append({**record, **scores, "readable": before.is_readable})
                continue
            scores = {"before": before.value, "after": after.value, "chance": column.chance}
            flags = {"readable_before": before.is_readable, "readable_after": after.is_readable}
            records.append({**record, **scores, **flags, "from_audit": column.is_audited})
        return records


def _finished_scan(
    data: Dataset, columns: list[ScannedColumn], skipped: Mapping[str, str], scanner: Scanner
) -> Scan:
    ranked = sorted(columns, key=lambda c: (not c.before.is_readable, -c.lift(c.before)))
    rows = len(scanner.train), len(scanner.test)
    return Scan(tuple(ranked), skipped, *rows, data.origin.model_labelled)


def _holds_ids(name: str, column: pd.Series) -> bool:
    """Return True if a column of many whole numbers is named like an id, or counts the rows."""
    numbers = column.dropna()
    counts_rows = numbers.is_unique and float(numbers.max()) - numbers.min() < 2 * len(numbers)
    return bool(counts_rows or _ID_NAME.search(name))


def _read(name: str, column: pd.Series) -> Concept | str:
    """Read a column as a concept, or return the reason to skip it."""
    kind = column_kind(column)
    if kind == "classes" and column.nunique() > max(MAX_OBVIOUS_CLASSES, column.count() / 2):
        kind = "text"  # most values occur only once
    if kind in _SKIPPED_KINDS:
        return _SKIPPED_KINDS[kind]
    if kind == "ambiguous" and stray_values(column):
        return "numbers mixed with text"
    if kind == "ambiguous" and _holds_ids(name, pd.to_numeric(column, errors="coerce")):
        return "ids"
    if kind == "classes" and holds_roles(column):
        return "used to split the rows"
    try:
        concept = read_concept(
            name, column, "classes" if kind == "classes" else "continuous", batch=True
        )
    except InputError:
        return "values that are not finite numbers"
    return concept if concept.varies() else "only one value"


def _read_all(
    data: Dataset, question: Question, scanner: Scanner
) -> tuple[list[Concept], dict[str, str]]:
    """Return the columns that can be scanned, and the reason why each of the others cannot."""
    readings: dict[str, Concept | str] = {}
    for name in data.columns:
        splits_rows = name in (question.group, question.pairs, question.split)
        readings[name] = (
            "used to split the rows" if splits_rows else _read(name, data.columns[name])
        )
    for name, column in derived_columns(data).items():
        readings[str(name)] = Concept(str(name), column.to_numpy())
    concepts, skipped = [], {}
    for name, reading in readings.items():
        if isinstance(reading, str):
            skipped[name] = reading
        elif scanner.can_score(reading):
            concepts.append(reading)
        else:
            skipped[name] = "too few labelled rows that differ"
    return concepts, skipped


def _scanner(data: Dataset, question: Question) -> Scanner:
    """Split a sample of the rows in half, keeping groups and duplicates together as audits do."""
    from erasure.experiment.splitting import row_identities, split_rows  # slow to import

    rows = sampled_rows(len(data.vectors), most_rows(data.vectors.shape[1]))
    sample = data
    if len(rows) < len(data.vectors):
        sample = Dataset(data.vectors[rows], data.columns.iloc[rows], origin=data.origin)
    every_row = Concept("", np.zeros(len(rows), int), ("",))
    groups = question.groups(row_identities(sample), sample.columns)
    split = split_rows(sample, replace(question, split=None), [every_row], groups, rows)[0]
    all_groups = np.zeros(len(data.vectors), int)
    all_groups[rows] = split.groups
    return Scanner(data.vectors, rows[split.rows("fit")], rows[split.held_out()], all_groups)


@one_blas_thread()  # a scan runs while the browser draws the page
def scan_data(data: Dataset, question: Question, callbacks: Callbacks | None = None) -> Scan:
    """Scan the original vectors. Only the question's group, pairs, split and seed matter."""
    for name in (question.group, question.pairs):
        if name:
            data.column(name)
    callbacks = callbacks or Callbacks()
    callbacks.stage("Scanning the columns")
    scanner = _scanner(data, question)
    concepts, skipped = _read_all(data, question, scanner)
    columns = []
    for concept, score in zip(concepts, scanner.scores(concepts, None), strict=True):
        callbacks.check()
        columns.append(ScannedColumn(concept.name, concept.kind, score))
    return _finished_scan(data, columns, skipped, scanner)


def _audited_columns(result: Result) -> Iterator[ScannedColumn]:
    """Yield the audit's linear scores for the concepts and the task, as AUCs or correlations."""
    changes = {}
    for concept in result.scores.concepts:
        if concept.plain:  # like the other columns' probes, this one ignores the task
            changes[concept.name] = [run.plain for run in concept.runs if run.plain]
        else:
            probe = concept.linear.name
            changes[concept.name] = [r.probes[probe] for r in concept.runs if probe in r.probes]
    tasks = [audit.task for audit in (result.audit, *result.repeats) if audit.task]
    if tasks:
        changes[tasks[0].name] = [task.score for task in tasks]
    for name, runs in changes.items():
        is_number = runs[0].before.auc is None
        row = ScoreRow.of(name, "correlation" if is_number else "auc", runs)
        before = ColumnScore(row.before.value, any(run.before.finds_concept for run in runs))
        after = ColumnScore(row.after.value, any(run.after.finds_concept for run in runs))
        yield ScannedColumn(name, "continuous" if is_number else "classes", before, after, True)


@one_blas_thread()
def scan_result(result: Result, callbacks: Callbacks | None = None) -> Scan:
    """Scan the vectors before and after an erasure, on rows that the eraser never saw."""
    check = (callbacks or Callbacks()).check

    def compute() -> Scan:
        split, columns = result.split, list(_audited_columns(result))
        audited = {column.name for column in columns}
        scanner = Scanner(
            result.data.vectors, split.rows("probe"), split.rows("test"), split.groups
        )
        concepts, skipped = _read_all(result.data, result.question, scanner)
        concepts = [concept for concept in concepts if concept.name not in audited]
        skipped = {name: reason for name, reason in skipped.items() if name not in audited}
        scores_before = list(scanner.scores(concepts, None))
        check()
        scores_after = scanner.scores(concepts, result.erasure)
        for concept, before, after in zip(concepts, scores_before, scores_after, strict=True):
            check()
            columns.append(ScannedColumn(concept.name, concept.kind, before, after))
        return _finished_scan(result.data, columns, skipped, scanner)

    return remembered(result, "scan", compute)


def sample_of(large: LargeData) -> Dataset:
    """Read only as many rows of a streamed file as a scan uses."""
    chosen: Array = sampled_rows(large.rows, most_rows(large.stream.dimensions))
    parts = [vectors[np.isin(rows, chosen)] for rows, vectors in large.batches()]
    return large.holding(chosen, np.concatenate(parts))


def scan_question(data: Dataset, group: str | None, seed: int) -> Question:
    """Return the question for a scan. A demo keeps its own groups, unless another is named."""
    demo = DEMOS.get(data.origin.path)
    if demo and group is None:
        return Question(group=demo.group, pairs=demo.pairs, split=demo.split, seed=seed)
    return Question(group=group or None, seed=seed)


def scan(data: Dataset, *, group: str | None = None, seed: int = 0) -> pd.DataFrame:
    """Return how well a linear probe reads each column from the vectors, the most readable first.

    data: a data set, from `erasure.load` or `erasure.Dataset`. Texts get the extra column "length",
        and images get "brightness".
    group: a column whose equal values mark rows that must stay on the same side of the split.
    seed: the seed of the split into training and test rows.

    The table has the columns `name`, `metric` ("auc" or "correlation"), `score`, `chance` and
    `readable`. A column that is not readable may still be in the vectors, for a non-linear probe or
    one with more rows. `table.attrs["skipped"]` maps each column that was left out to the reason.

    >>> from erasure import load
    >>> scan(load("demo:reviews"))["name"].tolist()
    ['site', 'length', 'sentiment']
    """
    if not isinstance(data, Dataset):
        raise InputError(
            f"A scan needs a data set, but got {type(data).__name__}. Pass erasure.load(path), or "
            "erasure.Dataset(vectors, columns)."
        )
    scanned = scan_data(data, scan_question(data, group, seed))
    names = ["name", "metric", "score", "chance", "readable"]
    table = pd.DataFrame(scanned.records(), columns=names).astype({"readable": bool})
    table.attrs["skipped"] = dict(scanned.skipped)
    return table
