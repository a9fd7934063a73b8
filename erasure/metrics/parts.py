"""What a probe of the concept as a whole can miss: a quantity's ranges, and combinations."""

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

# Primes, so that no period falls in step with them all.
_RANGES, _ROWS_IN_A_RANGE = (3, 11, 47), 30
_MOST_COMBINATIONS = 50
LARGE_SHARE = 0.1
_PLAINLY = 3  # standard errors


class Part(NamedTuple):
    """`sources` names the concepts that these `labels` were made from."""

    labels: Concept
    sources: tuple[str, ...]


PartScore = tuple[Part, str, Score]  # with the probe's name


def _ranges_of(concept: Concept, test_rows: int) -> Iterator[Part]:
    """The coarsest first, and last the ranks, which a few huge values cannot drown."""
    if not concept.continuous:
        return
    for count in _RANGES:
        if count * _ROWS_IN_A_RANGE <= test_rows:
            yield Part(concept.binned(count), (concept.name,))
    yield Part(
        replace(concept, values=pd.Series(concept.values).rank().to_numpy()), (concept.name,)
    )


def _combined(concepts: Sequence[Concept]) -> Part:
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
    """All of them together, and then each two."""
    if len(concepts) > 1:
        yield _combined(concepts)
    if len(concepts) > 2:
        yield from map(_combined, combinations(concepts, 2))


def _is_clear(part: Part, score: Score) -> bool:
    """Only large classes must be shown to lie within the margin, or no number of rows would do."""
    if len(part.sources) == 1 and len(part.labels.classes) > _RANGES[0]:
        return True
    least = LARGE_SHARE * sum(ranking.units for ranking in score.rankings)
    return all(r.upper_bound(score.blur) <= MARGIN for r in score.rankings if r.units >= least)


def _least_lift(ranking: Ranking) -> float:
    return ranking.lift - _PLAINLY * ranking.error if ranking.units >= LEAST_ROWS else -np.inf


def _finds(part: Part, score: Score) -> bool:
    is_past_margin = max(map(_least_lift, score.rankings)) > MARGIN
    return score.finds_concept and (is_past_margin or not _is_clear(part, score))


def doubt_about_parts(scores: Iterable[PartScore], whole: ConceptAudit) -> AuditWarning | None:
    found, is_open = [], False
    for part, probe, score in scores:
        is_open |= probe == WHITENED and not _is_clear(part, score)
        if _finds(part, score):
            found.append((max(score.rankings, key=_least_lift), part, probe))
    if not found:
        if not (is_open and status_of(whole) in ALL_CLEARS):
            return None
        text = (
            f"Linear probes no longer find {quoted(whole.name)} as a whole. A probe might still "
            "find one range of its values, or its combination with another concept, and there are "
            "too few rows to rule that out. Label more rows."
        )
        return AuditWarning("parts-unsettled", text, at_best=INCONCLUSIVE)
    best, part, probe = max(found, key=lambda item: _least_lift(item[0]))
    reader = "a linear probe" if probe == WHITENED else PROBES[probe][1]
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
    reason = f"{reader[0].upper()}{reader[1:]} can still read {finding}."
    return AuditWarning(
        "range-leak" if is_range else "combination-leak",
        f"Part of {listed(part.sources)} is still readable. {reason} {remedy}",
        at_best=REDUCED if probe == WHITENED else LINEARLY_ERASED,
        reason=reason,
    )


def probe_parts(
    prober: Prober,
    concepts: Sequence[Concept],
    found: Sequence[ConceptAudit],
    erasures: Sequence[Erasure],
) -> list[list[PartScore]]:
    """For each concept, the scores of its parts; none while a linear probe finds the whole."""
    gone = [
        concept
        for concept, whole in zip(concepts, found, strict=True)
        if WHITENED in whole.probes and not any(map(still_finds, whole.among(*LINEAR).values()))
    ]
    parts = [part for c in gone for part in _ranges_of(c, found[0].fresh_rows.after.rows)]
    parts += _combinations_of(gone)
    linear = list(prober.probe_whitened([p.labels for p in parts], erasures)) if parts else []
    by_panel, scores = cache(partial(prober.probe, erasures=erasures)), []
    for whole in found:
        own = [
            (p, WHITENED, s) for p, s in zip(parts, linear, strict=True) if whole.name in p.sources
        ]
        finds_nothing = status_of(whole) in (ERASED, ERASED_WITHIN_TASK, UNDETECTABLE)
        if finds_nothing and "trees" in whole.probes and not doubt_about_parts(own, whole):
            first_of_a_kind = {len(part.sources) > 1: part for part, _, _ in reversed(own)}
            for part in first_of_a_kind.values():
                own += [(part, name, by_panel(part.labels, name)) for name in ("kernel", "trees")]
        scores.append([(part, name, replace(s, tries=len(own))) for part, name, s in own])
    return scores
