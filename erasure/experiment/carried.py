"""Check the columns that are carried into the output beside the erased vectors."""

from collections.abc import Iterator
from dataclasses import replace

import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.split import Split
from erasure.demos import DEMOS
from erasure.errors import listed
from erasure.experiment.question import Question
from erasure.experiment.source import ExternalErasure, Source
from erasure.metrics.passed_through import passed_through
from erasure.metrics.warning import AuditWarning
from erasure.utils.cache import remembered

_WORD_VECTOR_SUFFIXES = (".txt", ".vec", ".bin")


def _item_columns(data: Dataset) -> list[str]:
    """Return the columns that hold or name what was encoded: a text, a word or an image file.

    These give the concept away by their nature, which says nothing about the erasure. The same
    holds for a demo's columns, which are there to colour and search by.
    """
    if data.origin.path in DEMOS:
        return list(data.columns)
    names = [data.origin.text_column]
    if data.pictures and not data.origin.layout:
        names.append("file")
    if data.origin.suffix in _WORD_VECTOR_SUFFIXES and not data.origin.layout:
        names.append("word")
    return [name for name in data.columns if name in names]


def _output_has_input_columns(data: Dataset, source: Source) -> bool:
    """Return True if the output holds the data's columns, not those of a file erased elsewhere."""
    return bool(data.origin.path) and not (
        isinstance(source, ExternalErasure) and source.columns is not None
    )


def carried_notes(data: Dataset, question: Question, source: Source) -> Iterator[str]:
    """Yield a note if the erased files also hold the texts, words or file names, unchanged."""
    names = [name for name in _item_columns(data) if name not in question.columns]
    if names and _output_has_input_columns(data, source):
        yield (
            f"The erased files also hold {listed(names)}, unchanged. The audit does not cover "
            "those columns, so drop them before you share the files."
        )


def _other_vector_warnings(data: Dataset) -> list[AuditWarning]:
    """Warn of vectors for the same rows that stay in the user's own file without being erased."""
    original = data.origin.original
    if not (original and original.template and original.other_vectors):
        return []
    text = (
        f"The erased copy of your file still holds {listed(original.other_vectors)}. Those vectors "
        "are not erased, and probably give the concept away. Erase them too, or drop them "
        "before you share the file."
    )
    return [AuditWarning("passed-through", text, vector_columns=None)]


def carried_warnings(
    data: Dataset, question: Question, source: Source, split: Split, concept_name: str
) -> tuple[AuditWarning, ...]:
    """Warn if other columns or vectors in the erased files still predict the concept.

    The columns that the question names, such as the concept and the task, are not checked.
    """

    def check(columns: pd.DataFrame, can_encode: bool) -> tuple[AuditWarning, ...]:
        concept = next(c for c in question.read(data)[0] if c.name == concept_name)
        exempt = [*question.columns, *_item_columns(data)]
        return passed_through(
            columns.drop(columns=exempt, errors="ignore"), concept, split, can_encode
        )

    if isinstance(source, ExternalErasure) and source.columns is not None:
        return check(source.columns, can_encode=False)
    if not _output_has_input_columns(data, source):
        return ()
    layout = data.origin.layout
    can_encode = bool(layout and data.dimension_names and not layout.encoding)
    key = replace(question.plain(), seeds=1), concept_name
    return (
        *_other_vector_warnings(data),
        *remembered(data, key, lambda: check(data.columns, can_encode)),
    )
