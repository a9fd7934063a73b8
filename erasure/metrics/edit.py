"""Summarise how an erasure changed the test rows, over all the folds."""

from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import NamedTuple

from erasure.dataset.concept import Concept
from erasure.metrics import geometry
from erasure.metrics.measurements import Measurements
from erasure.utils.arrays import Array

View = tuple[Array, Array, Array]  # test rows, with their vectors before and after


class ClassGeometry(NamedTuple):
    """The share of neighbours kept within each class, and the V-measure before and after."""

    neighbours_kept: float | None = None
    v_measure: tuple[float, float] | None = None


class Edit(NamedTuple):
    """How the vectors changed. `overall` has no concepts and no task yet."""

    overall: Measurements
    by_concept: list[ClassGeometry]


def _mean_of_known(values: Iterable[float | None]) -> float | None:
    """Return the mean of the values that are not None, or None if there are none."""
    known = [value for value in values if value is not None]
    return fmean(known) if known else None


def _class_geometry(concept: Concept, views: Sequence[View], with_v_measure: bool) -> ClassGeometry:
    if concept.continuous:
        return ClassGeometry()
    kept = _mean_of_known(
        geometry.overlap_within_classes(old, new, concept.take(rows)) for rows, old, new in views
    )
    if not with_v_measure:
        return ClassGeometry(kept)
    before = fmean(geometry.v_measure(old, concept.take(rows)) for rows, old, _ in views)
    after = fmean(geometry.v_measure(new, concept.take(rows)) for rows, _, new in views)
    return ClassGeometry(kept, (before, after))


def measure_edit(
    views: Sequence[View], concepts: Sequence[Concept], *, with_v_measure: bool
) -> Edit:
    """Measure how the vectors changed, given one view for each fold."""
    compact = [(rows, geometry.compact(old), geometry.compact(new)) for rows, old, new in views]
    overlap = fmean(geometry.neighbour_overlap(old, new) for _, old, new in compact)
    structure = _mean_of_known(
        geometry.structure_kept(old, new, [concept.take(rows) for concept in concepts])
        for rows, old, new in compact
    )
    edit_size = variance_removed = None
    if views[0][1].shape == views[0][2].shape:
        edit_size = fmean(geometry.edit_size(old, new) for _, old, new in views)
        variance_removed = fmean(geometry.variance_removed(old, new) for _, old, new in views)
    overall = Measurements((), None, edit_size, overlap, variance_removed, structure)
    return Edit(overall, [_class_geometry(c, compact, with_v_measure) for c in concepts])
