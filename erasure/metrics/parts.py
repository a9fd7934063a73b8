"""Probe the parts of a concept: ranges of a numeric concept, and combinations of concepts.

A probe for the concept as a whole can miss a leak in one of these.
"""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from functools import cache, partial
from itertools import combinations
from typing import NamedTuple

import numpy as np
import pandas as pd

from erasure.dataset.concept import Concept, labelled_rows
from erasure.eraser.base import Erasure
from erasure.errors import listed, quoted
from erasure.metrics.measurements import LINEAR, PROBES, WHITENED, ConceptAudit, Score
from erasure.metrics.probing import Prober
from erasure.metrics.ranking import LEAST_ROWS, MARGIN, Ranking
from erasure.metrics.status import (
    ALL_CLEARS,
    ERASED,
    ERASED_WITHIN_TASK,
    INCONCLUSIVE,
    LINEARLY_ERASED,
    REDUCED,
    UNDETECTABLE,
    status_of,
    still_finds,
)
from erasure.metrics.warning import AuditWarning

# The numbers of ranges are primes, so that no periodic leak averages out in all of them.
_RANGES, _ROWS_IN_A_RANGE = (3, 11, 47), 30
_MOST_COMBINATIONS = 50
LARGE_SHARE = 0.1
_STANDARD_ERRORS = 3


class Part(NamedTuple):
    """The `labels` of some ranges or combinations, and the names of the concepts they come from."""

    labels: Concept
    sources: tuple[str, ...]


PartScore = tuple[Part, str, Score]  # with the probe's name


def _ranges_of(concept: Concept, test_rows: int) -> Iterator[Part]:
    """Yield a numeric concept cut into ranges, the coarsest first, and then its ranks.

    The ranks are included because a few huge values cannot dominate them.
    """
    if not concept.continuous:
        return
    for count in _RANGES:
        if count * _ROWS_IN_A_RANGE <= test_rows:
            yield Part(concept.binned(count), (concept.name,))
    yield Part(
        replace(concept, values=pd.Series(concept.values).rank().to_numpy()), (concept.name,)
    )


def _combined(concepts: Sequence[Concept]) -> Part:
    """Make one concept whose classes are the commonest combinations of these concepts' classes."""
    parts, known = [concept.binned(3) for concept in concepts], labelled_rows(concepts)
    cells = np.column_stack([part.values[known] for part in parts])
    cells, cell_of, sizes = np.unique(cells, axis=0, return_inverse=True, return_counts=True)
    order = np.argsort(-sizes, kind="stable")
    values = np.full(len(known), -1)
    values[known] = np.minimum(order.argsort(), _MOST_COMBINATIONS)[cell_of.ravel()]
    names = [
        ", ".join(
            f"{part.name} = {part.classes[code]}" for part, code in zip(parts, cell, strict=True)
        )
        for cell in cells[order[:_MOST_COMBINATIONS]]
    ]
    if len(cells) > len(names):
        names.append("the rarest")
    return Part(
        Concept("", values, tuple(names), concepts[0].within), tuple(part.name for part in parts)
    )


def _combinations_of(concepts: Sequence[Concept]) -> Iterator[Part]:
    """Yield the combination of all the concepts, and then the combination of each pair."""
    if len(concepts) > 1:
        yield _combined(concepts)
    if len(concepts) > 2:
        yield from map(_combined, combinations(concepts, 2))


def _is_within_margin(part: Part, score: Score) -> bool:
    """Return True if every large class of the part is shown to lie within the margin.

    Small classes and fine ranges are exempt, or no number of rows would be enough.
    """
    if len(part.sources) == 1 and len(part.labels.classes) > _RANGES[0]:
        return True
    least = LARGE_SHARE * sum(ranking.units for ranking in score.rankings)
    return all(r.upper_bound(score.blur) <= MARGIN for r in score.rankings if r.units >= least)


def _lower_bound(ranking: Ranking) -> float:
    """Return the lift minus three standard errors, or -inf if the class has too few rows."""
    return (
        ranking.lift - _STANDARD_ERRORS * ranking.error if ranking.units >= LEAST_ROWS else -np.inf
    )


def _finds(part: Part, score: Score) -> bool:
    """Return True if the probe finds the part, and what it finds may exceed the margin."""
    is_past_margin = max(map(_lower_bound, score.rankings)) > MARGIN
    return score.finds_concept and (is_past_margin or not _is_within_margin(part, score))


def doubt_about_parts(scores: Iterable[PartScore], audit: ConceptAudit) -> AuditWarning | None:
    """Warn of the part that leaks most, or that there are too few rows to check the parts."""
    leaks, is_undecided = [], False
    for part, probe, score in scores:
        is_undecided |= probe == WHITENED and not _is_within_margin(part, score)
        if _finds(part, score):
            leaks.append((max(score.rankings, key=_lower_bound), part, probe))
    if not leaks:
        if not (is_undecided and status_of(audit) in ALL_CLEARS):
            return None
        text = (
            f"Linear probes no longer find {quoted(audit.name)} as a whole. A probe might still "
            "find one range of its values, or its combination with another concept, and there are "
            "too few rows to rule that out. Label more rows."
        )
        return AuditWarning("parts-unsettled", text, at_best=INCONCLUSIVE)
    best, part, probe = max(leaks, key=lambda item: _lower_bound(item[0]))
    probe_name = "a linear probe" if probe == WHITENED else PROBES[probe][1]
    is_range = len(part.sources) == 1
    if best.name is None:
        finding = (
            f"the order of the concept's values, with a rank correlation of {best.lift:.2f}, where "
            "guessing gets 0"
        )
    else:
        kind = "range" if is_range else "combination"
        finding = (
            f"the {kind} {quoted(best.name)}, with an AUC of {(1 + best.lift) / 2:.2f}, where "
            "guessing gets 0.50"
        )
    if is_range:
        remedy = (
            "Erasing a numeric concept removes only its linear trend. Cut the concept into ranges, "
            "and erase those as classes."
        )
    else:
        remedy = (
            "Erasing each concept does not erase their combinations. Join their labels into one "
            "column, and erase that column."
        )
    reason = f"{probe_name[0].upper()}{probe_name[1:]} can still read {finding}."
    return AuditWarning(
        "range-leak" if is_range else "combination-leak",
        f"Part of {listed(part.sources)} is still readable. {reason} {remedy}",
        at_best=REDUCED if probe == WHITENED else LINEARLY_ERASED,
        reason=reason,
    )


def probe_parts(
    prober: Prober,
    concepts: Sequence[Concept],
    audits: Sequence[ConceptAudit],
    erasures: Sequence[Erasure],
) -> list[list[PartScore]]:
    """Return the scores of each concept's ranges and combinations.

    A concept's parts are probed only if no linear probe finds the concept as a whole.
    """
    erased = [
        concept
        for concept, audit in zip(concepts, audits, strict=True)
        if WHITENED in audit.probes and not any(map(still_finds, audit.among(*LINEAR).values()))
    ]
    parts = [part for c in erased for part in _ranges_of(c, audits[0].fresh_rows.after.rows)]
    parts += _combinations_of(erased)
    linear = list(prober.probe_whitened([p.labels for p in parts], erasures)) if parts else []
    nonlinear_score, scores = cache(partial(prober.probe, erasures=erasures)), []
    for audit in audits:
        part_scores = [
            (p, WHITENED, s) for p, s in zip(parts, linear, strict=True) if audit.name in p.sources
        ]
        finds_nothing = status_of(audit) in (ERASED, ERASED_WITHIN_TASK, UNDETECTABLE)
        if finds_nothing and "trees" in audit.probes and not doubt_about_parts(part_scores, audit):
            first_of_a_kind = {len(part.sources) > 1: part for part, _, _ in reversed(part_scores)}
            for part in first_of_a_kind.values():
                part_scores += [
                    (part, name, nonlinear_score(part.labels, name)) for name in ("kernel", "trees")
                ]
        scores.append(
            [(part, name, replace(s, tries=len(part_scores))) for part, name, s in part_scores]
        )
    return scores
