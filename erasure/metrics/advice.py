"""Turn an audit's scores into warnings that say what happened and what to do."""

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

# An eraser counts as exact on its training rows if its `gap_left` is at most this.
EXACT_GAP = 1e-4
NONLINEAR_LEAK = "nonlinear-leak"


class FitContext(NamedTuple):
    """How the eraser was fitted, which decides what a warning can recommend.

    gap_left: the share of the difference between the class means that remains on the eraser's
        training rows. It is None unless the eraser was fitted here.
    dimensions: the number of dimensions of the vectors.
    fit_rows: the number of the eraser's training rows.
    could_drop_quiet: whether the method could also have removed the low-variance directions.
    could_go_within: whether the method could have erased within the task, and did not.
    """

    gap_left: float | None
    dimensions: int
    fit_rows: int
    could_drop_quiet: bool
    could_go_within: bool

    def or_within(self, code: str, text: str) -> AuditWarning:
        """Build a warning that also recommends erasing within the task, if that is possible."""
        if not self.could_go_within:
            return AuditWarning(code, text)
        remedy = (
            "Erasing within the task may help, because it compares only rows that have the same "
            "task label."
        )
        return AuditWarning(code, f"{text} {remedy}", within_task=True)


def settling(rows: int) -> str:
    """Return a lower-case clause that says how many labelled rows the audit needs to decide.

    `rows` is 0 if no number can be promised.
    """
    if rows:
        return f"about {rows:,} labelled rows would be needed to decide"
    return "even as many rows as the audit can hold might be too few to decide"


def too_few_groups(concept: ConceptAudit) -> str:
    """Return a sentence that says that the test rows come from too few groups."""
    groups = counted(concept.test_groups or 0, "group")
    return f"The test rows come from only {groups}, which is too few to judge by."


def leak_ceiling(dimensions: int, fit_rows: int) -> float:
    """Estimate the best accuracy that an eraser's sampling error leaves a probe on held-out rows.

    The estimate holds for two balanced classes.
    """
    return NormalDist().cdf((dimensions / fit_rows) ** 0.5)


def is_two_balanced_classes(concept: ConceptAudit) -> bool:
    return len(concept.counts) == 2 and concept.chance < 0.6


def show_lift(lift: float, concept: ConceptAudit) -> str:
    """Format a lift as an AUC, or as a correlation if the concept is numeric."""
    return f"an AUC of {(1 + lift) / 2:.2f}" if concept.counts else f"a correlation of {lift:.2f}"


def _show_lift_and_chance(lift: float, concept: ConceptAudit) -> str:
    chance = "0.50" if concept.counts else "0"
    return f"{show_lift(lift, concept)}, where guessing gets {chance}"


def _show_score(score: Score, concept: ConceptAudit) -> str:
    """Format a score with the name of its measure, such as "96% accuracy"."""
    if score.is_imbalanced or score.is_skewed:
        return show_lift(score.lift, concept)
    value = show(score.value, concept.metric)
    return f"{value} accuracy" if concept.counts else f"an R² of {value}"


def _show_score_and_chance(score: Score, concept: ConceptAudit) -> str:
    if score.is_imbalanced or score.is_skewed:
        return _show_lift_and_chance(score.lift, concept)
    return (
        f"{_show_score(score, concept)}, where guessing gets {show(score.chance, concept.metric)}"
    )


def _is_sampling_error(score: Score, dimensions: int, fit_rows: int) -> bool:
    """Return True if the eraser's sampling error is enough to explain this score."""
    return all(
        r.lift - 3 * r.error <= r.lift_at((dimensions * score.rows / fit_rows / r.weight) ** 0.5)
        for r in score.rankings
    )


def _fresh_leak(concept: ConceptAudit, context: FitContext) -> AuditWarning:
    """Warn that an eraser that is exact on its training rows still leaks on held-out rows."""
    lead = (
        f"A linear probe still finds {quoted(concept.name)} in rows that the eraser was not "
        "trained on."
    )
    if not _is_sampling_error(concept.fresh_rows.after, context.dimensions, context.fit_rows):
        return AuditWarning(
            "fresh-leak",
            f"{lead} The leak is larger than sampling error can explain, so more rows may not "
            "help. Look for columns, or sums of columns, that hardly vary. Also check whether the "
            "held-out rows are unlike the eraser's training rows.",
        )
    text = (
        f"{lead} The eraser's {context.fit_rows:,} training rows were too few to find the "
        "concept's "
        "direction precisely."
    )
    if context.could_drop_quiet:
        text += (
            " Removing the low-variance directions too can hide the concept better, but the detail "
            "that those directions hold is then lost."
        )
        return AuditWarning("fresh-leak", text, drop_quiet=True)
    if rows := concept.rows_to_settle:
        text += f" With about {rows:,} labelled rows, the leak would be too faint to count."
    return AuditWarning("fresh-leak", text)


def _too_few_rows(concept: ConceptAudit) -> Iterator[AuditWarning]:
    """Yield a warning if there are too few rows or groups, or if one class is too small."""
    name, held_out_score = quoted(concept.name), concept.fresh_rows.after
    if any(doubt.reason and doubt.at_best != LINEARLY_ERASED for doubt in concept.doubts):
        return  # more rows are not the remedy
    is_inconclusive = status_of(concept) == INCONCLUSIVE and not concept.is_unreliable
    rows, rare = concept.rows_to_settle, concept.rare_class
    rows_needed = f"{settling(rows)}."
    if (
        rows
        and not rare
        and 2 * sum(r.units for r in held_out_score.rankings) < held_out_score.rows
    ):
        rows_needed += (
            " The extra rows must come from new groups, because duplicates and the rows of one "
            "group count as a single row."
        )
    if is_inconclusive and concept.has_few_groups:
        yield AuditWarning(
            "few-rows",
            f"{too_few_groups(concept)} The rows of one group are not independent, so more rows in "
            f"the same groups do not help. Add groups until each class of {name} has "
            f"{4 * LEAST_ROWS} or more, or choose a column with smaller groups.",
        )
    elif rare and (is_inconclusive or rare in held_out_score.too_small):
        yield AuditWarning(
            "rare-class",
            f"The class {quoted(rare.name)} of {name} is too small to judge: it has only "
            f"{counted(rare.units, 'independent test row')}. If the class stays this rare, "
            f"{rows_needed} Label more rows of that class, or merge it with another class.",
        )
    elif is_inconclusive:
        text = f"There are too few rows to confirm that {name} is erased."
        if concept.linear_upper_bound > MARGIN:
            text += (
                " A linear probe with more training rows could reach "
                f"{show_lift(concept.linear_upper_bound, concept)}, and the audit confirms erasure "
                f"only up to {show_lift(MARGIN, concept)}."
            )
        yield AuditWarning("few-rows", f"{text} With this many dimensions, {rows_needed}")


def _other_probe_warnings(concept: ConceptAudit, context: FitContext) -> Iterator[AuditWarning]:
    """Yield a warning for each kind of probe that finds more than the ordinary linear probe."""
    name, ordinary = quoted(concept.name), concept.fresh_rows.after

    def score_if_better(probe: str) -> Score | None:
        """Return the probe's score if it finds what the ordinary probe misses, or clearly more."""
        change = concept.probes.get(probe)
        if change and still_finds(change):
            gain = change.after.lift - ordinary.lift
            if gain > 3 * change.after.error or not still_finds(concept.fresh_rows):
                return change.after
        return None

    if score := score_if_better(WHITENED):
        yield AuditWarning(
            "quiet-direction",
            f"A linear probe still finds {name} once the vectors are whitened, which rescales them "
            "to vary equally in every direction. The probe gets "
            f"{_show_lift_and_chance(score.lift, concept)}. An ordinary, regularised probe can "
            "miss such a leak if it lies in a low-variance direction. An eraser that computes in "
            "float32 can leave this kind of leak. If yours does, use float64.",
        )
    if score := score_if_better(RESCALED):
        yield AuditWarning(
            "unit-length",
            f"Rescaling the erased vectors to length 1, as cosine search does, brings {name} back. "
            f"A linear probe then gets {_show_score_and_chance(score, concept)}. The original "
            "vectors had unit length. Do not normalise the vectors after erasure, or else erase "
            "the concept from the vectors as they were before they were normalised.",
        )
    if score := score_if_better(SAVED):
        yield AuditWarning(
            "saved-leak",
            f"The saved vectors still reveal {name}. Their values are clipped and rounded, which "
            "undoes some or all of the erasure. "
            f"A linear probe gets {_show_score(score, concept)} on the saved values, against "
            f"{_show_score(ordinary, concept)} on the exact values. To keep the exact values, "
            "save the erased vectors in NumPy's NPZ format: choose it under Format on the Export "
            "page, or use the erased.npz that the command line saves.",
        )
    score = score_if_better(WITHIN_TASK)
    if score and concept.clusters:
        yield AuditWarning(
            "within-task",
            f"A linear probe still finds {name} within {concept.task_class}. The probe gets "
            f"{_show_score_and_chance(score, concept)}. The concept may shift each kind of item in "
            "its own way, whereas erasing within clusters removes only the shift that they share. "
            "If you have labels for the kinds, erase within that task instead.",
        )
    elif score:
        yield context.or_within(
            "within-task",
            f"A linear probe still finds {name} among the rows whose task label is "
            f"{quoted(concept.task_class)}. The probe gets "
            f"{_show_score_and_chance(score, concept)}. Any model that knows the task label can do "
            "the same.",
        )
    leaking = {p: c.after for p, c in concept.among(*NONLINEAR).items() if still_finds(c)}
    if leaking and not (status_of(concept) == NOT_ERASED and still_finds(concept.fresh_rows)):
        best = max(
            leaking, key=lambda p: leaking[p].lift if concept.is_imbalanced else leaking[p].value
        )
        yield AuditWarning(
            NONLINEAR_LEAK,
            f"A non-linear probe still finds {name}. The best one, {PROBES[best][1]}, gets "
            f"{_show_score_and_chance(leaking[best], concept)}. No method guarantees to hide a "
            "concept from non-linear probes. The methods Kernel game, Transport and Quadratic are "
            "designed to try, and they hide more at a higher rank.",
        )


def _concept_warnings(concept: ConceptAudit, context: FitContext) -> Iterator[AuditWarning]:
    """Yield every warning about one concept, starting with the faults in the data."""
    is_exact = context.gap_left is not None and context.gap_left <= EXACT_GAP
    name, ordinary, status = quoted(concept.name), concept.fresh_rows, status_of(concept)
    linear = concept.among(SAME, FRESH).values()
    scores = [s for change in concept.probes.values() for s in (change.before, change.after)]
    yield from concept.doubts
    yield from _too_few_rows(concept)
    if concept.is_unreliable:
        return
    if not (concept.was_linearly_readable or ordinary.before.is_above_chance):
        probe = "probe" if status == UNDETECTABLE else "linear probe"
        yield AuditWarning(
            "not-detectable",
            f"No {probe} found {name} before erasure, so a low score after erasure does not show "
            "that the erasure worked.",
        )
    elif not still_finds(ordinary):
        if ordinary.after.finds_concept and status in ALL_CLEARS:
            yield AuditWarning(
                "trace",
                f"A linear probe still sees a trace of {name}, but the trace is faint enough to "
                "count as erased. A linear probe can reach at most "
                f"{show_lift(concept.linear_upper_bound, concept)}, and the audit allows up to "
                f"{show_lift(MARGIN, concept)}.",
            )
    elif is_exact and all(doubt.code != "constant-columns" for doubt in concept.doubts):
        yield _fresh_leak(concept, context)
    yield from _other_probe_warnings(concept, context)
    if losses := " ".join(gap_losses(concept.gains)):
        yield context.or_within(
            "gap-worse",
            f"{losses} Erasure does not guarantee that the task's classifier has the same error "
            "rates for every group.",
        )
    if any(s.below_chance for change in linear for s in (change.before, change.after)):
        yield AuditWarning(
            "below-chance",
            f"A probe for {name} scores significantly below chance. That is a leak too, because a "
            "probe that is reliably wrong still carries information about the concept. It happens "
            "when the eraser was trained on all of these rows, including the test rows.",
        )
    for after in (change.after for change in linear if still_finds(change)):
        if after.auc is not None and not (after.beats_chance or after.beyond_task):
            yield AuditWarning(
                "accuracy-hides-leak",
                f"A linear probe still finds {name}, although its accuracy looks like chance. The "
                "probe still ranks the rows of a class above the other rows, with an AUC of "
                f"{after.auc:.2f}, where guessing gets 0.50.",
            )
            break
    if not all(score.converged for score in scores):
        yield AuditWarning(
            "not-converged", f"A probe for {name} did not converge, so its score may be too low."
        )


def warnings_for(audit: Measurements, context: FitContext) -> list[AuditWarning]:
    """Return the warnings about every concept and about the task, without duplicates."""
    warnings = [
        warning for concept in audit.concepts for warning in _concept_warnings(concept, context)
    ]
    task = TaskScores.of([audit.task]) if audit.task else None
    if task and task.outcome == HURT:
        row = task.hurt_class or task.row
        score = f"its {row.unit} for {quoted(row.name)}" if task.hurt_class else f"its {row.unit}"
        text = (
            f"Erasure hurt the task {quoted(task.name)}: {score} fell from {row.shown_before} to "
            f"{row.shown_after}."
        )
        warnings.append(context.or_within("task-hurt", text))
    return list(dict.fromkeys(warnings))
