"""Estimate how many labelled rows the audit would need to confirm an exact erasure."""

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
    """Return the number of labelled rows needed, or 0 if that many could not be loaded.

    The number is at least twice the present one, and is rounded up to two significant figures.

    fitted: whether the eraser is fitted on a part of these rows.
    is_one_of_several: whether other concepts are audited too, so that their combinations count.
    """
    score, labelled = concept.fresh_rows.after, int(split.labelled.sum())
    rankings = []
    for ranking, count in zip(score.rankings, concept.counts or [labelled], strict=True):
        if count and not ranking.units:  # not one test row, so go by the class's share
            ranking = replace(ranking, error=(3 * count / labelled * score.rows) ** -0.5)
        if count:
            rankings.append(ranking)
    if len(rankings) == 2:  # with two classes, both rankings are the same
        rankings.pop()
    if is_one_of_several or not concept.counts:  # combinations or thirds must pass too
        share = LARGE_SHARE if is_one_of_several else 1 / 3
        class_share = concept.counts[0] / labelled if concept.counts else 0.5
        weight = (
            rankings[0].weight * share * (1 - share) / (class_share * (1 - class_share) or 0.25)
        )
        rankings += [Ranking("a part", 0, (3 * weight) ** -0.5, ceil(share * score.rows))] * 3
    # Only the least precise rankings are likely to exceed the margin by chance.
    least_weight = min(ranking.weight for ranking in rankings)
    imprecise = [ranking for ranking in rankings if ranking.weight < 2 * least_weight]
    needed = max(
        r.rows_to_clear(dimensions, score.rows, len(imprecise), fitted=fitted) for r in imprecise
    )
    if split.given:  # a given split may have smaller parts than the default one
        default_shares = {"fit": 0.5 if fitted else 0.0, "probe": 0.25, "test": 0.25}
        needed *= max(
            share * labelled / len(split.rows(role)) for role, share in default_shares.items()
        )
    needed = max(needed, 2.0 * labelled)
    if needed > min(MAX_ROWS, MAX_VALUES / dimensions):
        return 0
    unit = 10 ** max(0, floor(log10(needed)) - 1)
    return int(ceil(needed / unit) * unit)
