"""Split the rows of a data set, and find the pairs that Pair PCA is fitted on."""

from collections.abc import Iterator, Sequence

import numpy as np
import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.concept import Concept, labelled_rows
from erasure.dataset.split import Split, merge_groups, read_roles, row_digests
from erasure.demos import DEMOS
from erasure.errors import InputError, counted, quoted
from erasure.experiment.question import Question
from erasure.metrics.copies import MOST_ROWS, Copies, equal_by_chance
from erasure.metrics.faults import shown_rows
from erasure.metrics.status import INCONCLUSIVE
from erasure.metrics.warning import AuditWarning
from erasure.metrics.words.concepts import sides_by_pairs
from erasure.metrics.words.space import Vocabulary
from erasure.utils.arrays import Array
from erasure.utils.cache import remembered

_LEAST_GROUPS = 16
_NAME_A_GROUP = (
    "If the duplicates have a common source, choose the column that names it as the group."
)
# If a probe read this share of a class perfectly, that alone would use up half of the margin.
_SERIOUS_SHARE = 0.1


def _in_large_sets(keys: Array) -> Array:
    """Mark the rows whose key is far commoner than the typical key."""
    _, key_of, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    return np.asarray(sizes[key_of] >= max(10, len(keys) / 100, 5 * np.median(sizes)))


def without_large_sets(digests: Array) -> Array:
    """Give a digest of its own to each row whose vector is shared by very many rows.

    Such rows are not copies of one record. If they were kept together, they would all become the
    eraser's training rows, and they would chain their groups into a single one.
    """
    return np.where(_in_large_sets(digests), np.arange(len(digests), dtype=np.uint64), digests)


def _digests(data: Dataset) -> Array:
    """Return a number for each row, which rows with equal vectors share.

    If a table has few combinations of values, equal rows are different records, and so every row
    gets its own number.
    """

    def compute() -> Array:
        digests = row_digests(data.vectors)
        is_coarse = len(np.unique(digests)) < 0.8 * len(digests) and (
            data.origin.encoding or equal_by_chance(data.vectors, digests)
        )
        return np.arange(len(digests), dtype=np.uint64) if is_coarse else digests

    return remembered(data, "digests", compute)


def row_identities(data: Dataset) -> Array:
    """Return a number for each row, which only its true duplicates share."""
    return without_large_sets(_digests(data))


def _share_of_a_class(inside: Array, concepts: Sequence[Concept]) -> float:
    """Return the largest share of any class that is marked `inside`.

    A numeric concept is cut into thirds.
    """
    return max(
        float(pd.Series(inside[c.labelled]).groupby(c.binned(3).values[c.labelled]).mean().max())
        for c in concepts
    )


def _identical_rows(
    data: Dataset, concepts: Sequence[Concept], numbers: Array
) -> Iterator[AuditWarning]:
    """Yield a warning if very many rows have the same vector."""
    digests = _digests(data)
    inside = _in_large_sets(digests)
    if not inside.any():
        return
    distinct, share = len(np.unique(digests[inside])), _share_of_a_class(inside, concepts)
    description = (
        "one and the same vector" if distinct == 1 else f"one of only {distinct:,} vectors"
    )
    if distinct == 1 and not data.vectors[inside.argmax()].any():
        description = "a vector of zeros"
    yield AuditWarning(
        "identical-rows",
        f"{inside.sum():,} rows are identical: each holds {description}. Failed requests to an "
        "encoder "
        f"and empty texts often cause this. They are rows {shown_rows(numbers[inside])}, and they "
        f"make up as much as {share:.0%} of a class. No erasure can make identical rows differ. "
        "Encode them again, or leave them out.",
        voids=share >= _SERIOUS_SHARE,
        leave_out=numbers[inside].tolist(),
    )


def _untested_group(
    split: Split, concepts: Sequence[Concept], numbers: Array
) -> Iterator[AuditWarning]:
    """Yield a warning for each large group that has no test rows."""
    if len(split.rotations) > 1:
        return  # every row is tested
    large = np.unique(split.groups[_in_large_sets(split.groups) & split.labelled])
    for group in np.setdiff1d(large, split.groups[split.rows("test")]):
        inside = split.groups == group
        share = _share_of_a_class(inside, concepts)
        if share >= _SERIOUS_SHARE:
            yield AuditWarning(
                "large-group",
                f"One group of {inside.sum():,} rows has no test rows, so the scores do not cover "
                f"it. The group makes up as much as {share:.0%} of a class. Its rows are "
                f"{shown_rows(numbers[inside])}. Choose a column with smaller groups, or audit "
                "that group and the rest separately.",
                at_best=INCONCLUSIVE,
                reason="A large group has no test rows, so the scores do not cover it.",
            )


def _with_copies(vectors: Array, rows: Array, groups: Array) -> tuple[Array, AuditWarning | None]:
    """Merge the groups of near duplicates, and return the groups with a warning, if any."""
    if len(rows) < _LEAST_GROUPS:
        return groups, None
    copies = Copies(vectors, rows, groups)
    share = copies.share()
    if not share:
        return groups, None
    finding = f"About {share:.0%} of the rows have near duplicates, which a probe can memorise."
    if len(rows) > MOST_ROWS:
        text = (
            f"{finding} There are too many rows to find every duplicate, so the scores may be too "
            f"high. {_NAME_A_GROUP}"
        )
        return groups, AuditWarning("near-duplicates", text, voids=True, group=None)
    merged = merge_groups(groups, copies.pairs())
    sizes = np.unique(merged[rows], return_counts=True)[1]
    if len(sizes) < _LEAST_GROUPS or sizes.max() > len(rows) / 8:
        return groups, None  # tight clusters this large are the data's structure
    text = (
        f"{finding} The audit therefore keeps duplicates together when it splits the rows, which "
        f"leaves {counted(len(sizes), 'group')}. {_NAME_A_GROUP}"
    )
    return merged, AuditWarning("near-duplicates", text, group=None)


def split_rows(
    data: Dataset, question: Question, concepts: Sequence[Concept], groups: Array, numbers: Array
) -> tuple[Split, tuple[AuditWarning, ...]]:
    """Split the rows, keeping groups and duplicates together, and return any warnings.

    `numbers` holds the row numbers to show to the user.
    """
    roles = read_roles(data.columns[question.split]) if question.split else None
    duplicates_warning = None
    # In an encoded table, rows with the same categories always lie close without being copies.
    if not data.origin.encoding:
        distinct = labelled_rows(concepts) & ~_in_large_sets(_digests(data))
        groups, duplicates_warning = _with_copies(data.vectors, np.flatnonzero(distinct), groups)
    warnings = tuple(_identical_rows(data, concepts, numbers))
    if duplicates_warning:
        warnings = (*warnings, duplicates_warning)
    if roles is None:
        split = Split.of(concepts, groups, question.seed)
        return split, (*warnings, *_untested_group(split, concepts, numbers))
    split = Split.by_roles(roles, concepts, groups, question.seed)
    if crossing := split.crossing_rows():
        text = (
            f"Groups or duplicates cross the given split. For {counted(crossing, 'held-out row')}, "
            "a copy or a row of the same group was used to train the eraser or the probes. A probe "
            "can recognise those rows, so its score may not hold for new data. Keep each group "
            "within one part of the split, or leave the split out."
        )
        warnings = (*warnings, AuditWarning("split-crossed", text))
    return split, warnings


def pairs_among(data: Dataset, question: Question, rows: Array) -> Array:
    """Return the pairs among `rows` for Pair PCA, as an (m, 2) array of row numbers.

    Word pairs that the user typed are used even if they are not among `rows`, because they defined
    the labels.
    """
    typed, demo = data.origin.defined.get(question.concepts[0]), DEMOS.get(data.name)
    # A demo's own pairs belong to its own concept.
    if typed and question.pairs in (None, demo and demo.pairs):
        if "pair" not in typed:
            raise InputError(
                "Pair PCA needs pairs of words, and two lists have none. Define the concept by "
                "pairs, or choose another method.",
                pair=None,
            )
        return np.array(sides_by_pairs(Vocabulary(data), typed["pair"], typed["per_side"]).pairs)
    column = question.pairs or question.group
    if not column:
        raise InputError(
            "Pair PCA needs pairs of rows, such as he and she. Choose a column in which the two "
            "rows of a pair share a value.",
            pairs=None,
        )
    values = data.column(column).iloc[rows]
    pairs = [both for both in values.groupby(values).indices.values() if len(both) == 2]
    if not pairs:
        raise InputError(
            f"No value of {quoted(column)} is shared by exactly two of the eraser's training rows, "
            "so there are no pairs. Choose another column, or add pairs."
        )
    return np.asarray(rows[np.array(pairs)])
