"""Split the rows as asked, with copies kept together, and say what crosses the split."""

from collections.abc import Sequence

import numpy as np

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.roles import read_roles
from erasure.dataset.split import Split, merge_groups, row_digests
from erasure.errors import counted
from erasure.experiment.question import Question
from erasure.metrics.copies import MOST_ROWS, Copies
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

_LEAST_GROUPS = 16
_NAME_A_GROUP = "If they have a common source, give it as the group (--group, or groups=)."


def row_identities(data: Dataset) -> Array:
    """A number for each row, which its duplicates share. Where a table of categories has few
    combinations, rows that are alike are different people."""
    digests = row_digests(data.vectors)
    is_coarse = data.origin.encoding and len(np.unique(digests)) < 0.8 * len(digests)
    return np.arange(len(digests)) if is_coarse else digests


def _with_copies(vectors: Array, rows: Array, groups: Array) -> tuple[Array, AuditWarning | None]:
    """The groups, with near copies joined."""
    if len(rows) < _LEAST_GROUPS or not (
        share := (copies := Copies(vectors, rows, groups)).share()
    ):
        return groups, None
    found = f"About {share:.0%} of the rows have near duplicates, which a probe can learn by heart."
    if len(rows) > MOST_ROWS:
        text = f"{found} They are too many to trace, so scores may be too high. {_NAME_A_GROUP}"
        return groups, AuditWarning("near-duplicates", text, voids=True)
    merged = merge_groups(groups, copies.pairs())
    sizes = np.unique(merged[rows], return_counts=True)[1]
    if len(sizes) < _LEAST_GROUPS or sizes.max() > len(rows) / 8:
        return groups, None  # tight clusters this large are the data's structure
    text = f"{found} They count as {counted(len(sizes), 'group')}. {_NAME_A_GROUP}"
    return merged, AuditWarning("near-duplicates", text)


def split_rows(
    data: Dataset, question: Question, concepts: Sequence[Concept], groups: Array
) -> tuple[Split, tuple[AuditWarning, ...]]:
    roles = read_roles(data.columns[question.split]) if question.split else None
    copies = None
    if not data.origin.encoding:  # where rows that share their categories always lie close
        groups, copies = _with_copies(data.vectors, np.flatnonzero(labelled_rows(concepts)), groups)
    warnings: tuple[AuditWarning, ...] = (copies,) if copies else ()
    if roles is None:
        return Split.of(concepts, groups, question.seed), warnings
    split = Split.by_roles(roles, concepts, groups, question.seed)
    if crossing := split.crossing_rows():
        text = (
            f"Groups or duplicates cross the given split: for {counted(crossing, 'held-out row')}, "
            "a copy or a row of the same group has an earlier role. A probe can recognise those "
            "rows, so its score may not hold for new ones. Give each group one role, or leave the "
            "split out."
        )
        warnings = (*warnings, AuditWarning("split-crossed", text))
    return split, warnings
