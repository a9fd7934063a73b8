"""Judge a move to a class: how many rows still look like another class, and what else changed."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.pictures import Canvas
from erasure.dataset.split import stratified_sample
from erasure.eraser.base import Erasure, rows_after
from erasure.eraser.repainting import detail
from erasure.metrics.measurements import MoveAudit
from erasure.metrics.probing import PANEL_ROWS, Prober
from erasure.probes.linear import fit_tuned
from erasure.probes.panel import kernel_predictions
from erasure.utils.arrays import Array

_MOST_JUDGED = 1000
_VISIBLE_CHANGE = 0.04  # of the range from black to white


def _share_of_pixels_changed(canvas: Canvas, before: Array, after: Array) -> Array:
    """Return the share of each image's pixels that changed visibly."""
    changes = np.abs(canvas.planes(after) - canvas.planes(before)).max(axis=1)
    return np.asarray((changes > _VISIBLE_CHANGE).mean(axis=(1, 2)))


def _fine_detail(canvas: Canvas, vectors: Array) -> Array:
    """Take out each image's lighting and contrast, so that the judge can learn from few images."""
    fine = detail(canvas.planes(vectors), 25).reshape(len(vectors), -1)
    return np.asarray(fine / fine.std(axis=1, keepdims=True).clip(1e-6))


def audit_move(
    prober: Prober,
    concept: Concept,
    target: str,
    erasures: Sequence[Erasure],
    canvas: Canvas | None,
) -> MoveAudit | None:
    """Measure how many moved test rows a classifier, the judge, still puts outside `target`.

    The judge is trained only on the original vectors of the probes' training rows. It is a linear
    or a kernel classifier, whichever separates the original test rows better. Return None if the
    test rows are all in the target class, or all outside it.
    """
    is_other = (concept.values != concept.classes.index(target)).astype(int)
    labels = Concept(concept.name, np.where(concept.labelled, is_other, -1), (target, "other"))
    truths, verdicts, changed = [], [], []
    for fold, erasure in enumerate(erasures):
        train, test = (prober.rows(labels, role, fold) for role in ("probe", "test"))
        train = train[stratified_sample([labels.take(train)], PANEL_ROWS)]
        test = test[stratified_sample([labels.take(test)], _MOST_JUDGED)]
        if not labels.take(train).varies():
            return None
        before, after = prober.vectors[test], rows_after(erasure, prober.vectors, test)
        features = partial(_fine_detail, canvas) if canvas else prober.scaler(None, fold)
        training = features(prober.vectors[train]), labels.take(train), prober.split.groups[train]
        judged = features(np.vstack([before, after]))
        scores = fit_tuned(*training).predict(judged), kernel_predictions(*training, judged)
        verdicts.append(np.array(scores).argmax(axis=2).reshape(2, 2, len(test)))
        truths.append(labels.values[test] == 1)
        if canvas:
            changed.append(_share_of_pixels_changed(canvas, before, after))
    outside = np.concatenate(truths)
    if outside.all() or not outside.any():
        return None
    before, after = max(
        np.concatenate(verdicts, axis=2),
        key=lambda judge: judge[0, outside].mean() - judge[0, ~outside].mean(),
    )
    shares = np.concatenate(changed) if canvas else None
    return MoveAudit(
        target,
        judged_before=float(before[outside].mean()),
        judged_after=float(after[outside].mean()),
        judged_in_target=float(before[~outside].mean()),
        pixels_changed=None if shares is None else float(shares[outside].mean()),
        pixels_changed_in_target=None if shares is None else float(shares[~outside].mean()),
    )
