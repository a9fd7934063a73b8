"""Find the rows that have a label for the concept, but that the audit cannot check."""

from collections.abc import Iterator, Sequence

import numpy as np

from erasure.dataset.clusters import Clusters, unmixed_rows
from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.task import as_seen_within
from erasure.errors import counted, listed, quoted
from erasure.metrics.faults import shown_rows
from erasure.metrics.measurements import NOT_AUDITED
from erasure.metrics.status import INCONCLUSIVE
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array

_MOST_LEFT_OUT_BY_NUMBER = 100


def _describe(concept: Concept, rows: Array, row_numbers: Array) -> str:
    """Name any class whose rows are all among `rows`, and then list the row numbers."""
    numbers = f"They are rows {shown_rows(row_numbers[rows])}."
    if concept.continuous:
        return numbers
    lost = np.setdiff1d(concept.values[rows], concept.values[~rows])
    if not len(lost):
        return numbers
    return f"That includes every row of {listed([concept.classes[c] for c in lost])}. {numbers}"


def _causes(
    concept: Concept, concepts: Sequence[Concept], within: Concept | None
) -> Iterator[tuple[Array, str, str]]:
    """Yield each set of rows that is left out, with the cause and what to do about it."""
    has_every_label = labelled_rows(concepts)
    yield (
        concept.labelled & ~has_every_label,
        "no label for another of the concepts",
        "Label those rows, leave them out, or erase the concepts one by one.",
    )
    if within is None:
        return
    if isinstance(within, Clusters):
        unmixed = ~as_seen_within(concept, within).labelled
        for fold in range(within.by_fold.shape[1]):
            unmixed |= unmixed_rows(concept, within.in_fold(fold))
        yield (
            has_every_label & unmixed,
            "too few rows of the concept's other values in the same cluster",
            "Such a cluster may be a kind of item that only some classes have, or the concept "
            "itself may set it apart. Leave those rows out, or erase without clusters.",
        )
        return
    task = quoted(within.name)
    yield (
        has_every_label & ~within.labelled,
        f"no label for the task {task}",
        "Label those rows, leave them out, or erase regardless of the task.",
    )
    yield (
        has_every_label & within.labelled & ~as_seen_within(concept, within).labelled,
        f"a value of the task {task} that occurs in only one class of the concept",
        "Leave those rows out, or erase regardless of the task.",
    )


def rows_not_audited(
    concept: Concept,
    concepts: Sequence[Concept],
    within: Concept | None,
    has_role: Array,
    row_numbers: Array,
) -> tuple[int, list[AuditWarning]]:
    """Count the concept's labelled rows that no score covers, and warn of each cause.

    Rows to which the user's own split gives no role are counted, but they were left out on
    purpose, so they do not stop the audit from confirming erasure.
    """
    count, warnings = int((concept.labelled & ~has_role).sum()), []
    for left_out, cause, advice in _causes(concept, concepts, within):
        rows = left_out & has_role
        if not rows.any():
            continue
        count += int(rows.sum())
        reason = f"The audit could not check {counted(int(rows.sum()), 'row')} with {cause}."
        warning = AuditWarning(
            NOT_AUDITED,
            f"{reason} {_describe(concept, rows, row_numbers)} {quoted(concept.name)} may still be "
            f"readable there, so erasure cannot be confirmed. {advice}",
            at_best=INCONCLUSIVE,
            reason=reason,
        )
        if rows.sum() <= _MOST_LEFT_OUT_BY_NUMBER:
            warning.remedy["leave_out"] = row_numbers[rows].tolist()
        if within and labelled_rows(concepts)[rows].all():
            option = "within_clusters" if isinstance(within, Clusters) else "within_task"
            warning.remedy[option] = False
        warnings.append(warning)
    return count, warnings
