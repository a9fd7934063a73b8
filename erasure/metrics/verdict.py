"""The audit in words: the verdict and the warnings."""

from collections.abc import Iterator
from statistics import NormalDist

from erasure.errors import quoted
from erasure.metrics.report import Audit, ConceptAudit, LinearAudit, show

# At or under this gap_left, the fit rows count as erased.
EXACT_GAP = 1e-4
_TARGET_ACCURACY = 0.55
_UNSEEN_LEAK = 0.15


def _state(concept: LinearAudit, gap_left: float) -> str:
    same, fresh = concept.same_rows, concept.fresh_rows
    if not (same.before.finds_concept or fresh.before.finds_concept):
        return "was not linearly detectable to begin with"
    if not (same.after.finds_concept or fresh.after.finds_concept):
        return (
            "is linearly erased" if gap_left <= EXACT_GAP else "is hidden from both linear probes"
        )
    if gap_left <= EXACT_GAP:
        return "is linearly erased on the fit rows"
    weakened = all(change.after.high < change.before.low for change in (same, fresh))
    return "is only partly erased" if weakened else "is not erased"


def verdict(concept: LinearAudit, gap_left: float) -> str:
    """One plain sentence."""
    before, same, fresh, chance = (
        show(value, concept.metric)
        for value in (
            concept.same_rows.before.value,
            concept.same_rows.after.value,
            concept.fresh_rows.after.value,
            concept.chance,
        )
    )
    rest = ""
    if isinstance(concept, ConceptAudit):
        rest = f" and a non-linear one {show(concept.nonlinear.after.value, concept.metric)}"
    subject = "a linear probe" if concept.metric == "accuracy" else "a linear probe's R²"
    return (
        f"“{concept.name}” {_state(concept, gap_left)}: {subject} goes from {before} to {same} "
        f"(chance is {chance}), while one trained on fresh rows gets {fresh}{rest}."
    )


def leak_ceiling(dimensions: int, fit_rows: int) -> float:
    """About the most that sampling error leaves a fresh probe, for two balanced classes."""
    return NormalDist().cdf((dimensions / fit_rows) ** 0.5)


def is_two_balanced_classes(concept: ConceptAudit) -> bool:
    return concept.classes == 2 and concept.chance < 0.6


def _more_rows(concept: ConceptAudit, dimensions: int, fit_rows: int) -> str:
    needed = dimensions / NormalDist().inv_cdf(_TARGET_ACCURACY) ** 2
    if not is_two_balanced_classes(concept) or needed <= fit_rows:
        return "More labelled rows would shrink it."
    return (
        f"With {fit_rows:,} fit rows it can reach about {leak_ceiling(dimensions, fit_rows):.0%}; "
        f"about {float(f'{needed:.2g}'):,.0f} would hold it under {_TARGET_ACCURACY:.0%}."
    )


def _concept_warnings(
    concept: ConceptAudit, exact: bool, dimensions: int, fit_rows: int
) -> Iterator[str]:
    name = quoted(concept.name)
    scores = [s for change in concept.probes.values() for s in (change.before, change.after)]
    if not (concept.same_rows.before.finds_concept or concept.fresh_rows.before.finds_concept):
        yield f"No linear probe found {name} before erasure, so low scores after it prove nothing."
    elif exact and concept.fresh_rows.after.finds_concept:
        yield (
            f"A probe trained on fresh rows still finds {name}: the fit rows gave its direction "
            f"only roughly. {_more_rows(concept, dimensions, fit_rows)}"
        )
    if concept.nonlinear.after.finds_concept:
        yield f"A non-linear probe still finds {name}. Linear erasure does not promise otherwise."
    fresh = concept.fresh_rows.after
    if not fresh.finds_concept and fresh.high > fresh.chance + _UNSEEN_LEAK:
        yield (
            f"Test rows are few: a fresh probe's true score on {name} could be as high as "
            f"{show(fresh.high, concept.metric)}. Label more rows to be sure."
        )
    if any(score.below_chance for score in scores):
        yield (
            f"A probe for {name} scores significantly below chance, which is a leak too. This "
            "happens when the vectors were already erased using all of these rows."
        )
    for change in (concept.same_rows, concept.fresh_rows):
        after = change.after
        if after.auc is not None and after.finds_concept and not after.beats_chance:
            yield (
                f"A linear probe's accuracy on {name} looks like chance, but it still ranks the "
                f"rows (AUC {after.auc:.2f}; chance is 0.50)."
            )
            break
    if not all(score.converged for score in scores):
        yield f"A probe for {name} did not converge, so its score may be too low."


def warnings_for(audit: Audit, gap_left: float, dimensions: int, fit_rows: int) -> list[str]:
    exact = gap_left <= EXACT_GAP
    found = [w for c in audit.concepts for w in _concept_warnings(c, exact, dimensions, fit_rows)]
    if audit.task and audit.task.score.after.high < audit.task.score.before.low:
        change = audit.task.score
        before, after = (show(s.value, audit.task.metric) for s in (change.before, change.after))
        found.append(f"Erasure hurt the task {quoted(audit.task.name)}: {before} fell to {after}.")
    return found
