"""The warnings that follow from the scores."""

from collections.abc import Iterator
from statistics import NormalDist
from typing import NamedTuple

from erasure.errors import counted, quoted
from erasure.metrics.gains import gap_losses
from erasure.metrics.measurements import (
    FRESH,
    NONLINEAR,
    PROBES,
    RESCALED,
    SAME,
    SAVED,
    WHITENED,
    WITHIN_TASK,
    ConceptAudit,
    Measurements,
    Score,
    show,
)
from erasure.metrics.ranking import LEAST_ROWS, MARGIN
from erasure.metrics.status import (
    ALL_CLEARS,
    INCONCLUSIVE,
    LINEARLY_ERASED,
    NOT_ERASED,
    UNDETECTABLE,
    status_of,
    still_finds,
)
from erasure.metrics.table import HURT, TaskScores
from erasure.metrics.warning import AuditWarning

# At or under this gap_left, the fit rows count as erased.
EXACT_GAP = 1e-4
NONLINEAR_LEAK = "nonlinear-leak"


class FitContext(NamedTuple):
    """`gap_left` is None unless the eraser was fitted here. The last two say what else its method
    could have done."""

    gap_left: float | None
    dimensions: int
    fit_rows: int
    could_drop_quiet: bool
    could_go_within: bool

    def or_within(self, code: str, text: str) -> AuditWarning:
        if not self.could_go_within:
            return AuditWarning(code, text)
        return AuditWarning(code, f"{text} Erasing within the task may help.", within_task=True)


def settling(rows: int) -> str:
    if rows:
        return f"about {rows:,} labelled rows would settle it"
    return "no number of rows that the audit can hold is sure to settle it"


def too_few_groups(concept: ConceptAudit) -> str:
    groups = counted(concept.test_groups or 0, "group")
    return f"The test rows come from only {groups}, which is too few to judge by."


def leak_ceiling(dimensions: int, fit_rows: int) -> float:
    """About the most that sampling error leaves a fresh probe, for two balanced classes."""
    return NormalDist().cdf((dimensions / fit_rows) ** 0.5)


def is_two_balanced_classes(concept: ConceptAudit) -> bool:
    return len(concept.counts) == 2 and concept.chance < 0.6


def show_lift(lift: float, concept: ConceptAudit) -> str:
    return f"an AUC of {(1 + lift) / 2:.2f}" if concept.counts else f"a correlation of {lift:.2f}"


def _show(score: Score, concept: ConceptAudit) -> str:
    if score.is_imbalanced or score.is_skewed:
        return show_lift(score.lift, concept)
    return f"{'' if concept.counts else 'an R² of '}{show(score.value, concept.metric)}"


def _is_sampling_error(fresh: Score, dimensions: int, fit_rows: int) -> bool:
    return all(
        r.lift - 3 * r.error <= r.lift_at((dimensions * fresh.rows / fit_rows / r.weight) ** 0.5)
        for r in fresh.rankings
    )


def _fresh_leak(concept: ConceptAudit, made: FitContext) -> AuditWarning:
    """Of an eraser that is exact on its fit rows."""
    lead = f"A linear probe trained on fresh rows still finds {quoted(concept.name)}."
    if not _is_sampling_error(concept.fresh_rows.after, made.dimensions, made.fit_rows):
        return AuditWarning(
            "fresh-leak",
            f"{lead} That is more than sampling error explains, so more rows may not help. Look "
            "for columns, or sums of columns, that hardly vary, and for new rows unlike the fit "
            "rows.",
        )
    text = f"{lead} The {made.fit_rows:,} fit rows gave its direction only roughly"
    if made.could_drop_quiet:
        text += (
            ". Removing the low-variance directions too can hide it better, but loses the detail "
            "that they hold."
        )
        return AuditWarning("fresh-leak", text, drop_quiet=True)
    if rows := concept.rows_to_settle:
        text += f"; with about {rows:,} labelled rows it would be too faint to count"
    return AuditWarning("fresh-leak", f"{text}.")


def _too_few_rows(concept: ConceptAudit) -> Iterator[AuditWarning]:
    name, fresh = quoted(concept.name), concept.fresh_rows.after
    if any(doubt.reason and doubt.at_best != LINEARLY_ERASED for doubt in concept.doubts):
        return  # more rows are not the remedy
    is_open = status_of(concept) == INCONCLUSIVE and not concept.is_unreliable
    settle = settling(rows := concept.rows_to_settle)
    if rows and not concept.rare_class and 2 * sum(r.units for r in fresh.rankings) < fresh.rows:
        settle += ", if they come in new groups: duplicates and a group's rows count as one"
    if is_open and concept.has_few_groups:
        yield AuditWarning(
            "few-rows",
            f"{too_few_groups(concept)} Rows of one group are not independent, so more of them do "
            f"not help. Add groups until each class of {name} has {4 * LEAST_ROWS} or more, or "
            "choose a finer group column.",
        )
    elif (rare := concept.rare_class) and (is_open or rare in fresh.too_small):
        yield AuditWarning(
            "rare-class",
            f"The class {quoted(rare.name)} of {name} is too small to judge: it has "
            f"{counted(rare.units, 'independent test row')}. At its present share, {settle}. "
            "Label more rows of that class, or merge it with another.",
        )
    elif is_open:
        bound = "a leak cannot be ruled out"
        if concept.linear_upper_bound > MARGIN:
            bound = (
                f"a linear probe with more rows to learn from could reach "
                f"{show_lift(concept.linear_upper_bound, concept)} on {name}, where an all-clear "
                f"allows {show_lift(MARGIN, concept)}"
            )
        yield AuditWarning("few-rows", f"Rows are few: {bound}. In these dimensions, {settle}.")


def _other_readers(concept: ConceptAudit, made: FitContext) -> Iterator[AuditWarning]:
    name, fresh = quoted(concept.name), concept.fresh_rows.after

    def reads_more(probe: str) -> Score | None:
        if (change := concept.probes.get(probe)) and still_finds(change):
            gain = change.after.lift - fresh.lift
            if gain > 3 * change.after.error or not still_finds(concept.fresh_rows):
                return change.after
        return None

    if score := reads_more(WHITENED):
        yield AuditWarning(
            "quiet-direction",
            f"Once the rows are whitened, a linear probe finds {name} with "
            f"{show_lift(score.lift, concept)}. A regularised probe can miss such a leak, if it "
            "lies in a direction of little variance. An eraser that computes in float32 can leave "
            "one; if yours does, use float64.",
        )
    if score := reads_more(RESCALED):
        yield AuditWarning(
            "unit-length",
            f"The vectors had unit length. Rescaled to length 1 again, as cosine search does, the "
            f"erased rows give a linear probe {_show(score, concept)} on {name}. Do not normalise "
            "them after erasure, or erase the vectors from before they were normalised.",
        )
    if score := reads_more(SAVED):
        yield AuditWarning(
            "saved-leak",
            f"Saving brings {name} back, because the saved values are clipped and rounded. A "
            f"linear probe gets {_show(score, concept)} on the saved rows, against "
            f"{_show(fresh, concept)} on the exact ones. Use the NPZ file, which holds those.",
        )
    if score := reads_more(WITHIN_TASK):
        yield made.or_within(
            "within-task",
            f"Within the task class {quoted(concept.task_class)}, a linear probe reads {name} with "
            f"{_show(score, concept)}. So can any model that knows the task's class.",
        )
    finders = {p: c.after for p, c in concept.among(*NONLINEAR).items() if still_finds(c)}
    if finders and not (status_of(concept) == NOT_ERASED and still_finds(concept.fresh_rows)):
        best = max(
            finders, key=lambda p: finders[p].lift if concept.is_imbalanced else finders[p].value
        )
        yield AuditWarning(
            NONLINEAR_LEAK,
            f"A non-linear probe still finds {name}: {PROBES[best][1]}, with "
            f"{_show(finders[best], concept)}. "
            "No method promises otherwise. The kernel game, Transport and Quadratic aim at this, "
            "and do more at a higher rank.",
        )


def _about_concept(concept: ConceptAudit, made: FitContext) -> Iterator[AuditWarning]:
    exact = made.gap_left is not None and made.gap_left <= EXACT_GAP
    name, fresh, status = quoted(concept.name), concept.fresh_rows, status_of(concept)
    linear = concept.among(SAME, FRESH).values()
    scores = [s for change in concept.probes.values() for s in (change.before, change.after)]
    yield from concept.doubts
    yield from _too_few_rows(concept)
    if concept.is_unreliable:
        return
    if not (concept.was_linearly_readable or fresh.before.is_above_chance):
        probe = "probe" if status == UNDETECTABLE else "linear probe"
        yield AuditWarning(
            "not-detectable",
            f"No {probe} found {name} before erasure, so its low score afterwards proves nothing.",
        )
    elif not still_finds(fresh):
        if fresh.after.finds_concept and status in ALL_CLEARS:
            yield AuditWarning(
                "trace",
                f"A linear probe still sees a trace of {name}, within the margin: at most "
                f"{show_lift(concept.linear_upper_bound, concept)}.",
            )
    elif exact and all(doubt.code != "constant-columns" for doubt in concept.doubts):
        yield _fresh_leak(concept, made)
    yield from _other_readers(concept, made)
    if losses := " ".join(gap_losses(concept.gains)):
        yield made.or_within("gap-worse", f"{losses} Erasure does not promise equal errors.")
    if any(s.below_chance for change in linear for s in (change.before, change.after)):
        yield AuditWarning(
            "below-chance",
            f"A probe for {name} scores significantly below chance, which is a leak too. This "
            "happens when the vectors were erased using all of these rows.",
        )
    for after in (change.after for change in linear if still_finds(change)):
        if after.auc is not None and not (after.beats_chance or after.beyond_task):
            yield AuditWarning(
                "accuracy-hides-leak",
                f"A linear probe's accuracy on {name} looks like chance, but it still ranks the "
                f"rows (AUC {after.auc:.2f}; chance is 0.50).",
            )
            break
    if not all(score.converged for score in scores):
        yield AuditWarning(
            "not-converged", f"A probe for {name} did not converge, so its score may be too low."
        )


def warnings_for(audit: Measurements, made: FitContext) -> list[AuditWarning]:
    found = [warning for concept in audit.concepts for warning in _about_concept(concept, made)]
    task = TaskScores.of([audit.task]) if audit.task else None
    if task and task.outcome == HURT:
        row = task.hurt_class or task.row
        score = f"its {row.unit} for {quoted(row.name)}" if task.hurt_class else f"its {row.unit}"
        text = (
            f"Erasure hurt the task {quoted(task.name)}: {score} fell from {row.shown_before} to "
            f"{row.shown_after}."
        )
        found.append(made.or_within("task-hurt", text))
    return list(dict.fromkeys(found))
