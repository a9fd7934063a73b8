"""Estimate the concept's cross-covariance from a few labelled rows and many unlabelled ones."""

import numpy as np

from erasure.dataset.concept import Concept
from erasure.errors import InputError, quoted
from erasure.methods.problem import Problem
from erasure.moments.sample import Sample
from erasure.probes.linear import LinearModel, folds, tune_c
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array

_FOLDS = 5


def _stand_in_targets(features: Array, labelled: Array, concept: Concept, seed: int) -> Array:
    """Return targets for all the rows, using a probe's predictions where there is no label.

    Each row gets the prediction f. A row with the label z also gets the correction (z - f) * rows /
    labelled rows. The cross-covariance with x is then the mean of x f over all the rows, plus the
    mean of x (z - f) over the labelled rows. The probe is cross-fitted, so that a poor probe does
    not bias the estimate.
    """
    targets = concept.targets()
    if concept.continuous:
        concept = Concept(concept.name, targets[:, 0])
    outputs = [0] if concept.continuous else np.unique(concept.values)
    rows, groups = np.flatnonzero(labelled), np.arange(len(targets))
    parts = list(folds(concept, groups, _FOLDS, seed))
    if len(parts) < _FOLDS:
        raise InputError(
            f"{quoted(concept.name)} has too few labels ({len(rows)}) to use the unlabelled rows, "
            f"because the probe that predicts their labels is trained in {_FOLDS} folds. Label "
            "more rows, or turn use_unlabelled off."
        )
    c = tune_c(features[rows], concept, groups)

    predicted = np.zeros((len(features), targets.shape[1]))
    held_out = np.zeros_like(targets)
    for train, held in parts:
        model = LinearModel(concept.take(train)).fit(features[rows[train]], c)
        predictions = model.predict(features)[:, outputs].astype(float)
        if not concept.continuous:
            predictions /= predictions.sum(axis=1, keepdims=True)  # or rounding adds a direction
        predicted += predictions / _FOLDS
        held_out[held] = predictions[rows[held]]
    predicted[rows] = held_out + (targets - held_out) * len(features) / len(rows)
    return predicted


def sample_with_unlabelled(problem: Problem) -> Sample:
    """Return a sample of all the rows, with estimated targets for the unlabelled ones."""
    features = Scaler.of(problem.vectors)(problem.vectors)
    blocks = [
        _stand_in_targets(features, problem.labelled, c, problem.seed) for c in problem.concepts
    ]
    return Sample(problem.vectors, blocks)
