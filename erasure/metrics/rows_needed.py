"""How many labelled rows would turn an inconclusive audit into an answer."""

from collections.abc import Sequence
from dataclasses import replace
from math import ceil, floor, log10

from erasure.dataset.split import Split
from erasure.metrics.measurements import WHITENED, ConceptAudit
from erasure.metrics.parts import PartScore, large_classes
from erasure.utils.limits import MAX_ROWS, MAX_VALUES


def rows_needed(
    concept: ConceptAudit, parts: Sequence[PartScore], split: Split, dimensions: int, fitted: bool
) -> int:
    """Rounded up to two figures, and clearly more than there are; 0 if too many to load."""
    fresh, labelled = concept.fresh_rows.after, int(split.labelled.sum())
    rankings = []
    for ranking, count in zip(fresh.rankings, concept.counts or [labelled], strict=True):
        if count and not ranking.units:  # not one test row, so go by the class's share
            ranking = replace(ranking, error=(3 * count / labelled * fresh.rows) ** -0.5)
        rankings += [ranking] * bool(count)
    if len(rankings) == 2:  # each against the other is one ranking
        rankings.pop()
    rankings += [r for _, probe, score in parts if probe == WHITENED for r in large_classes(score)]
    # Only the least sure of them are likely to stray past the margin.
    least = min(ranking.weight for ranking in rankings)
    unsure = [ranking for ranking in rankings if ranking.weight < 2 * least]
    needed = max(
        r.rows_to_clear(dimensions, fresh.rows, len(unsure), fitted=fitted) for r in unsure
    )
    if split.given:  # whose roles may have smaller shares than ours
        ours = {"fit": 0.5 * fitted, "probe": 0.25, "test": 0.25}
        needed *= max(share * labelled / len(split.rows(role)) for role, share in ours.items())
    needed = max(needed, 2.0 * labelled)
    if needed > min(MAX_ROWS, MAX_VALUES / dimensions):
        return 0
    unit = 10 ** max(0, floor(log10(needed)) - 1)
    return int(ceil(needed / unit) * unit)
