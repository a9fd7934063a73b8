"""Detect faults in the data that can hide a concept from a probe or mislead an eraser."""

import re
from collections.abc import Callable, Sequence

import numpy as np
from sklearn.neighbors import NearestNeighbors

from erasure.dataset.concept import Concept
from erasure.errors import counted, listed, quoted
from erasure.metrics.ranking import class_ranking, quantity_ranking
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import Array, row_chunks, sampled_rows

# A row is an outlier if it lies this many times further from the centre than nine rows in ten do.
# The second factor applies once the columns are standardised. It is larger, because a rare category
# is then enough to put a row far away.
_OUTLIER_FACTOR, _STANDARDISED_OUTLIER_FACTOR = 15, 100
_CENTRE_VALUES = 400_000
_MOST_CODES, _LEAST_DISTINCT = 5, 10
_LIKE_A_CODE = re.compile(r"-?9+[78]?(\.9+)?|-[1-9]|-?8{3,}|-?7{3,}")
_NEARLY_ALL = 0.98
_MATCHED_ROWS = 100


def _is_outlier(squared_distances: Array, factor: float) -> Array:
    """Mark the rows that lie `factor` times further from the centre than nine rows in ten do.

    No row is marked unless the marked rows together hold most of the variance.
    """
    far = squared_distances > factor**2 * (np.quantile(squared_distances, 0.9) or np.inf)
    return far & (squared_distances[far].sum() > squared_distances[~far].sum())


def outliers(vectors_at: Callable[[Array], Array], rows: Array) -> Array:
    """Return the row numbers in `rows` whose vectors are far larger than the others.

    `vectors_at` returns the vectors for an array of row numbers.
    """
    width = vectors_at(rows[:1]).shape[1]
    sample = vectors_at(rows[sampled_rows(len(rows), max(100, _CENTRE_VALUES // width))])
    centre = np.median(sample, axis=0).astype(np.float64)
    ordered = np.sort(np.abs(sample - centre), axis=0)
    usual = ordered[int(0.9 * (len(ordered) - 1))]
    weights = np.column_stack([np.ones(width), 1 / np.where(usual > 0, usual, np.inf) ** 2])
    # Standardising would inflate columns that rarely vary, such as an image's background. They are
    # left out of the standardised distance.
    weights[ordered[-1 - len(ordered) // 50] > 10 * usual, 1] = 0
    distances = np.vstack(
        [np.square(vectors_at(rows[c]) - centre) @ weights for c in row_chunks(len(rows), width)]
    )
    is_raw_outlier = _is_outlier(distances[:, 0], _OUTLIER_FACTOR)
    return rows[is_raw_outlier | _is_outlier(distances[:, 1], _STANDARDISED_OUTLIER_FACTOR)]


def shown_rows(rows: Array) -> str:
    """List the first 12 row numbers for a message, and count the rest."""
    rest = f" and {len(rows) - 12:,} more" if len(rows) > 12 else ""
    return f"{', '.join(map(str, rows[:12]))}{rest} (counting from 0)"


def wild_rows_warning(rows: Array, when: str = "") -> AuditWarning:
    """Warn that these rows are outliers. `when` is empty, or a phrase such as " after erasure"."""
    return AuditWarning(
        "wild-rows",
        f"The vectors{when} have {counted(len(rows), 'outlier')}, with values far larger than the "
        f"rest. The row numbers are {shown_rows(rows)}. Outliers can hide the concept from the "
        "probes and mislead an eraser, so the scores are unreliable. Correct those rows, or leave "
        "them out.",
        voids=True,
        leave_out=rows.tolist(),
    )


def _number(value: float) -> str:
    """Format a number without a trailing ".0"."""
    return str(float(value)).removesuffix(".0")


def _isolated_top_values(distinct: Array, counts: Array, sign: int) -> Array:
    """Return the few largest values, if a wide gap separates them from the rest.

    `distinct` is in ascending order, and `counts` says how often each value occurs. A value that
    looks like a code, such as 999, needs a smaller gap. `sign` is -1 if the caller negated the
    values in order to examine the low end.
    """
    for top in range(min(_MOST_CODES, len(distinct) - _LEAST_DISTINCT), 0, -1):
        rest, apart = distinct[:-top], distinct[-top:]
        span = rest[-1] - rest[min(_MOST_CODES, len(rest) // 10)]
        is_code = counts[-top:].sum() >= 3 and all(
            _LIKE_A_CODE.fullmatch(_number(sign * value)) for value in apart
        )
        if apart[0] - rest[-1] > (0.15 if is_code else 2) * span:
            return apart
    return distinct[:0]


def _missing_class(concept: Concept) -> AuditWarning | None:
    """Warn of a class such as -1 or 99 beside classes that are numbered from 0 or 1."""
    numbered = [
        name
        for name in concept.classes
        if name.isdecimal() and int(name) < 2 * len(concept.classes)
    ]
    others = [name for name in concept.classes if name not in numbered]
    if len(numbered) < 2 or len(others) != 1 or not _LIKE_A_CODE.fullmatch(others[0]):
        return None
    code = others[0]
    is_code = concept.values == concept.classes.index(code)
    if {code, *numbered} == {"-1", "0", "1"} and 0.05 < is_code.mean() < 0.7:
        return None  # -1, 0 and 1 are probably a scale, such as sentiment
    return AuditWarning(
        "missing-code",
        f"{quoted(concept.name)} is {code} in {counted(int(is_code.sum()), 'row')}, and {code} "
        "looks like a code for “no label”. At present it counts as a class of its own. If it does "
        "mean “no label”, treat it as missing.",
        reason=f"The class {code} looks like a code for “no label”; if it is, treat it as missing.",
        missing=[f"{concept.name}={code}"],
    )


def missing_codes(concept: Concept) -> AuditWarning | None:
    """Warn of labels that look like codes for a missing value, as 999 does among ages."""
    if not concept.continuous:
        return _missing_class(concept)
    distinct, counts = np.unique(concept.values[concept.labelled], return_counts=True)
    low = -_isolated_top_values(-distinct[::-1], counts[::-1], -1)
    is_code = np.isin(distinct, [*low, *_isolated_top_values(distinct, counts, 1)])
    if not is_code.any():
        return None
    codes, rest = distinct[is_code], distinct[~is_code]
    occurrences = " and ".join(
        f"{_number(code)} in {counted(count, 'row')}"
        for code, count in zip(codes, counts[is_code], strict=True)
    )
    return AuditWarning(
        "missing-code",
        f"{quoted(concept.name)} is {occurrences}, while its other values run from {rest[0]:.4g} "
        "to "
        f"{rest[-1]:.4g}. That looks like a code for a missing value. Such a code distorts the "
        "eraser and makes the scores unreliable. Correct it, or treat it as missing.",
        voids=True,
        missing=[f"{concept.name}={_number(code)}" for code in codes],
    )


def written_into_constant_columns(
    before: Array, after: Array, concept: Concept, names: Sequence[str]
) -> AuditWarning | None:
    """Warn if the erasure wrote the concept into columns that were nearly constant before."""
    if before.shape != after.shape:
        return None
    targets = concept.targets() - concept.targets().mean(axis=0)
    if np.linalg.norm(targets.T @ after) > 0.75 * np.linalg.norm(targets.T @ before):
        return None  # little was removed, so no leak needs explaining
    is_usual = before == np.median(before[:101], axis=0)
    leaking_columns = []
    for column in np.flatnonzero(is_usual.mean(axis=0) >= _NEARLY_ALL)[:200]:
        rows = np.flatnonzero(is_usual[:, column])
        values, truth = after[rows, column].astype(float), concept.take(rows)
        if np.ptp(values) == 0 or not truth.varies():
            continue
        rankings = [
            class_ranking(name, truth.values == code, values, rows)
            for code, name in enumerate(truth.classes[:10])
        ] or [quantity_ranking(truth.values, values / values.std() * truth.values.std(), rows)]
        if any(abs(ranking.evidence) > 5 for ranking in rankings):
            leaking_columns.append(names[column] if names else f"column {column}")
    if not leaking_columns:
        return None
    return AuditWarning(
        "constant-columns",
        f"The erasure wrote {quoted(concept.name)} into columns that used to be nearly constant, "
        f"such as those of rare categories: {listed(leaking_columns, 4)}. A probe can read "
        "the concept "
        "there, however many rows the eraser is trained on. Merge rare categories into common "
        "ones, and leave out any other columns that are nearly constant.",
    )


def unrelated_rows(before: Array, after: Array) -> AuditWarning:
    """Return the warning for erased rows that have kept none of their nearest neighbours.

    The rows are certainly out of order if they lie closer to other rows' originals than those
    originals lie to each other. Otherwise the warning only suggests checking the order.
    """
    if before.shape[1] == after.shape[1]:
        queries = sampled_rows(len(before), _MATCHED_ROWS)
        finder = NearestNeighbors(algorithm="brute").fit(before)
        usual_distances = finder.kneighbors(before[queries], 2)[0][:, 1]
        distances, nearest = finder.kneighbors(after[queries], 1)
        is_spread = len(np.unique(nearest)) > len(queries) / 2  # not all collapsed to the centre
        if is_spread and np.median(distances) < 0.7 * np.median(usual_distances):
            return AuditWarning(
                "rows-shuffled",
                "The erased rows are in another order than the originals. Their labels therefore "
                "do not match, which makes any concept look erased. Put the rows in the same "
                "order, or give both files an id column.",
                voids=True,
            )
    return AuditWarning(
        "rows-unrelated",
        "The erased rows keep no more of their nearest neighbours than shuffled rows would. Either "
        "the rows are out of order, or the erasure has destroyed the vectors. In both cases any "
        "concept looks erased. Check that the erased rows are in the same order as the originals.",
    )
