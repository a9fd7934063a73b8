"""How many labelled rows the audit would need to confirm an exact erasure."""

from dataclasses import replace
from math import ceil, floor, log10

from erasure.dataset.split import Split
from erasure.metrics.measurements import ConceptAudit
from erasure.metrics.parts import LARGE_SHARE
from erasure.metrics.ranking import Ranking
from erasure.utils.limits import MAX_ROWS, MAX_VALUES


def rows_needed(
    concept: ConceptAudit, split: Split, dimensions: int, *, fitted: bool, is_one_of_several: bool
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
    if is_one_of_several or not concept.counts:  # combinations or thirds must be clear too
        share = LARGE_SHARE if is_one_of_several else 1 / 3
        own = concept.counts[0] / labelled if concept.counts else 0.5
        weight = rankings[0].weight * share * (1 - share) / (own * (1 - own) or 0.25)
        rankings += [Ranking("a part", 0, (3 * weight) ** -0.5, ceil(share * fresh.rows))] * 3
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
