"""Check that a concept varies in every part of a split, which an audit needs."""

from itertools import product

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split
from erasure.dataset.task import check_varies_within
from erasure.errors import InputError, quoted

_ROWS_IN_ROLE = {
    "fit": "eraser's training rows",
    "probe": "probes' training rows",
    "test": "test rows",
}


def check_spread(concept: Concept, split: Split) -> None:
    """Raise InputError unless the concept varies in every part of the split, in every fold."""
    for role in ("fit", "probe", "test"):
        if all(concept.take(split.rows(role, fold)).varies() for fold in split.rotations):
            continue
        if split.given:
            raise InputError(
                f"In the given split, the {_ROWS_IN_ROLE[role]} have fewer than two different "
                f"values of {quoted(concept.name)}. Give every part of the split at least two "
                "classes or values, or leave the split out."
            )
        labelled = split.labelled & concept.labelled
        groups = len(np.unique(split.groups[labelled]))
        raise InputError(
            f"The rows cannot be split into training and test rows for {quoted(concept.name)}. It "
            f"has {labelled.sum():,} labelled rows in {groups:,} groups, where duplicate rows "
            "count as one group. At least two of its values must each occur in 4 or more groups. "
            "Add rows, or choose a column with smaller groups."
        )


def check_spread_within(concept: Concept, task: Concept, split: Split) -> None:
    """Raise InputError unless the concept varies within the task in every part of the split."""
    for role, fold in product(("fit", "probe", "test"), split.rotations):
        rows = split.rows(role, fold)
        rows = rows[task.labelled[rows]]
        check_varies_within(concept.take(rows), task.in_fold(fold).take(rows), _ROWS_IN_ROLE[role])
