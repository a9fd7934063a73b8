"""Run the checks that need more than the auditor sees: the files, the images and the method."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from erasure.dataset.split import read_roles
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser, Erasure, SavedRows
from erasure.eraser.repainting import NO_MATCH, Repainting
from erasure.experiment.carried import carried_notes, carried_warnings
from erasure.experiment.fitting import build_method
from erasure.experiment.result import Fit
from erasure.experiment.setup import Setup
from erasure.experiment.source import ExternalErasure, MethodChoice, Source
from erasure.io.numbers import rounded_to
from erasure.metrics.advice import FitContext, warnings_for
from erasure.metrics.coverage import rows_not_audited
from erasure.metrics.evenness import uneven_edit
from erasure.metrics.measurements import RESCALED, ConceptAudit, Measurements, MoveAudit, Score
from erasure.metrics.moves import audit_move
from erasure.metrics.warning import AuditWarning
from erasure.utils.arrays import sampled_rows
from erasure.utils.limits import MOST_QUIET_DIMENSIONS

_MOST_IMAGES_COMPARED = 600


_UNKNOWN_FIT_ROWS = AuditWarning(
    "unknown-fit-rows",
    "The audit cannot know which rows this eraser was trained on. If they included rows that the "
    "audit uses to train or test its probes, the scores make the erasure look better than it is. "
    "Give the split that the eraser was trained with, as a column that marks each row as train, "
    "dev or test.",
    split=None,
)


def completed_audit(
    setup: Setup, concept: ConceptAudit, source: Source, erasures: Sequence[Erasure], panel: bool
) -> ConceptAudit:
    """Add the warnings and scores that need more than the vectors and the split."""
    not_audited, uncovered = _rows_not_audited(setup, concept.name)
    carried = carried_warnings(setup.data, setup.question, source, setup.split, concept.name)
    return replace(
        concept,
        doubts=(*setup.split_warnings, *uncovered, *concept.doubts, *carried),
        at_unit_length=_at_unit_length(setup, concept, erasures) if panel else None,
        rows_to_settle=concept.rows_to_settle if setup.holds_all_rows else 0,
        rows_not_audited=not_audited,
        move=_move(setup, erasures) if panel else None,
    )


def as_saved(setup: Setup, erasures: Sequence[Erasure]) -> list[Erasure]:
    """Return the erasures with the clipping or rounding of the file that the rows go into."""
    canvas, original = setup.data.canvas, setup.data.origin.original
    number_type = original and original.template and original.template.number_type
    erasers = [erasure for erasure in erasures if isinstance(erasure, BaseEraser)]
    if canvas:
        return [SavedRows(eraser, canvas.as_saved) for eraser in erasers]
    if number_type:
        rounding = partial(rounded_to, number_type=number_type)
        return [SavedRows(eraser, rounding) for eraser in erasers]
    return []


def _uneven_edit(setup: Setup, erasure: Erasure) -> list[AuditWarning]:
    """Warn if a linear eraser changes dark images much more than the others."""
    if not (setup.data.canvas and isinstance(erasure, Eraser)):
        return []
    rows = setup.split.held_out()
    before = setup.data.vectors[rows[sampled_rows(len(rows), _MOST_IMAGES_COMPARED)]]
    warning = uneven_edit(setup.data.canvas, before, erasure(before))
    return [warning] if warning else []


def _move(setup: Setup, erasures: Sequence[Erasure]) -> MoveAudit | None:
    """Audit the move to a target class, or return None if the eraser makes no such move."""
    first, (concept, *others) = erasures[0], setup.concepts
    if not isinstance(first, BaseEraser) or others or first.target not in concept.classes:
        return None
    as_shown = as_saved(setup, erasures) or erasures
    move = audit_move(setup.auditor, concept, str(first.target), as_shown, setup.data.canvas)
    if move and isinstance(first, Repainting):
        return replace(move, unmatched=first.outcomes(setup.data.vectors).count(NO_MATCH))
    return move


def _rows_not_audited(setup: Setup, name: str) -> tuple[int, list[AuditWarning]]:
    """Count the labelled rows of the concept `name` that no score covers, and warn of them."""
    concepts, task, numbers = setup.all_labels()
    has_role = np.ones(len(numbers), bool)
    if setup.question.split:
        has_role = read_roles(setup.rows.columns[setup.question.split]) != "unused"
    concept = next(concept for concept in concepts if concept.name == name)
    within = task if setup.link and setup.link.is_within else setup.within
    return rows_not_audited(concept, concepts, within, has_role, numbers)


def _fit_context(setup: Setup, source: Source, fit: Fit | None) -> FitContext:
    """Describe how the eraser was fitted, and which other options its method had."""
    dimensions, rows = setup.data.vectors.shape[1], setup.fit_row_count()
    if not (fit and isinstance(source, MethodChoice)):
        return FitContext(None, dimensions, rows, False, False)
    method = build_method(setup, source)
    can_drop = (
        method._could_drop_quiet and dimensions <= MOST_QUIET_DIMENSIONS and setup.holds_all_rows
    )
    can_drop = can_drop and not setup.data.canvas  # a plain projection distorts dark faces
    can_go_within = method._needs_labels and bool(setup.task) and not setup.within
    return FitContext(fit.gap_left, dimensions, rows, can_drop, can_go_within)


def _at_unit_length(setup: Setup, audit: ConceptAudit, erasures: Sequence[Erasure]) -> Score | None:
    """Score a linear probe on erased text vectors of length 1, or return None if not needed.

    A model that is exported with this eraser reports the score, to show what cosine search would
    leak.
    """
    is_bakeable = "text" in setup.data.origin.options and isinstance(erasures[0], Eraser)
    if RESCALED in audit.probes or not is_bakeable:
        return None
    concept = next(c for c in setup.auditor.concepts if c.name == audit.name)
    return setup.auditor.probe(concept, RESCALED, erasures)


def all_warnings(
    setup: Setup, source: Source, fit: Fit | None, erasure: Erasure, audit: Measurements
) -> list[AuditWarning]:
    """Return the warnings about the fit, followed by those that follow from the scores."""
    warnings = []
    if not (source.is_fitted_here or setup.split.given):
        warnings.append(_UNKNOWN_FIT_ROWS)
    warnings += _uneven_edit(setup, erasure)
    warnings += warnings_for(audit, _fit_context(setup, source, fit))
    return warnings


def all_notes(setup: Setup, source: Source, fit: Fit | None, audit: Measurements) -> list[str]:
    """Return the notes about the fit, the split and the output files."""
    notes = list(fit.notes) if fit else []
    if isinstance(source, ExternalErasure):
        notes += source.notes
    notes += setup.split_notes()
    notes += carried_notes(setup.data, setup.question, source)
    if audit.edit_size is None:
        notes.append(
            "The edit size is not reported, because the vectors have a different number of "
            "dimensions after erasure."
        )
    return notes
