"""Turn predictions on the test rows into a score with its chance level and its interval."""

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.task import residualize
from erasure.metrics.measurements import Estimate, Score
from erasure.metrics.ranking import Z95, class_ranking, judged, quantity_ranking
from erasure.probes.linear import chance_loss, mean_loss
from erasure.utils.arrays import Array

_RESAMPLES, _ROWS_IN_A_RUN = 400, 40


def metric_of(concept: Concept) -> str:
    return "r2" if concept.continuous else "accuracy"


def wilson(share: float, rows: float) -> tuple[float, float]:
    """Return Wilson's 95% interval for a proportion that was measured on `rows` rows."""
    shrinkage = Z95**2 / rows
    centre = (share + shrinkage / 2) / (1 + shrinkage)
    half_width = np.sqrt(shrinkage * share * (1 - share) + shrinkage**2 / 4) / (1 + shrinkage)
    low, high = np.clip(centre - half_width, 0, share), np.clip(centre + half_width, share, 1)
    return float(low), float(high)


def _independent_rows(values: Array, groups: Array) -> float:
    """Return the effective number of independent rows, given that a group's rows tend to agree."""
    deviations = values - values.mean()
    if not deviations.any():
        return float(groups.max() + 1)
    inflation = (np.bincount(groups, deviations) ** 2).sum() / (deviations**2).sum()
    return float(len(values) / max(inflation, 1))


def accuracy_of(is_correct: Array, groups: Array) -> Estimate:
    """Return the accuracy with Wilson's interval, which is wider if a group's rows agree."""
    correct, groups = is_correct.astype(float), np.unique(groups, return_inverse=True)[1]
    accuracy = float(correct.mean())
    return Estimate(accuracy, *wilson(accuracy, _independent_rows(correct, groups)))


class _Strata:
    """Sets of test rows that are alike in the task, and were scored by the same fold's model.

    A numeric task is cut into short runs of similar values, and its trend within each run is
    removed. Equal values always share a run, because splitting them would follow the order of the
    file.
    """

    def __init__(self, task: Concept | None, folds: Array) -> None:
        self._task, self.rows = task, list[Array]()
        if task is None:
            return
        for fold in np.unique(folds):
            fold_rows = np.flatnonzero(folds == fold)
            runs = task.values[fold_rows]
            if task.continuous:
                rows_below = np.sort(runs).searchsorted(runs)
                runs = rows_below * max(1, len(fold_rows) // _ROWS_IN_A_RUN) // len(fold_rows)
            order = runs.argsort(kind="stable")
            self.rows += np.split(fold_rows[order], np.flatnonzero(np.diff(runs[order])) + 1)

    def residualize(self, values: Array) -> Array:
        """Remove the task's trend from the values, within each stratum."""
        residuals = values.reshape(len(values), -1).astype(float)
        for rows in self.rows:
            assert self._task is not None
            residuals[rows] = residualize(self._task.take(rows), residuals[rows])
        return residuals.reshape(values.shape)


def _classification(
    truth: Concept, predictions: Array, groups: Array, graded: bool, strata: _Strata
) -> Score:
    """Score class predictions by accuracy, AUC and, if they are probabilities, log-loss."""
    correct = (predictions.argmax(axis=1) == truth.values).astype(float)
    present, counts = np.unique(truth.values, return_counts=True)
    rows = len(correct)

    has_trend = truth.within and truth.within.continuous
    scores = strata.residualize(predictions).round(12) if has_trend else predictions
    rankings = tuple(
        class_ranking(name, truth.values == code, scores[:, code], groups, strata.rows)
        for code, name in enumerate(truth.classes)
    )
    # Each class against the rest, weighted by how precisely its lift is known.
    lifts, errors = np.array([(r.lift, r.error) for r in judged(rankings)]).T
    precision, overlap = 1 / errors**2, len(present) / (len(present) - 1)
    return Score(
        *accuracy_of(correct, groups),
        chance=float(counts.max() / rows),
        rows=rows,
        rankings=rankings,
        evidence=float(precision @ lifts / np.sqrt(overlap * precision.sum())),
        balanced_accuracy=float(np.mean([correct[truth.values == c].mean() for c in present])),
        auc=float(1 + lifts.mean()) / 2,
        log_loss=mean_loss(truth, predictions) if graded else None,
        entropy=chance_loss(truth) if graded else None,
    )


def _regression(truth: Concept, predictions: Array, groups: Array, strata: _Strata) -> Score:
    """Score numeric predictions by R², with a bootstrap interval, and by correlation."""
    errors = (predictions[:, 0] - truth.values) ** 2
    spread = (truth.values - truth.values.mean()) ** 2
    value = float(1 - errors.sum() / spread.sum())

    sums = np.column_stack([np.bincount(groups, errors), np.bincount(groups, spread)])
    rng = np.random.default_rng(0)
    draws = np.array(
        [sums[rng.integers(len(sums), size=len(sums))].sum(axis=0) for _ in range(_RESAMPLES)]
    )
    draws = draws[draws[:, 1] > 0]
    low, high = np.quantile(1 - draws[:, 0] / draws[:, 1], [0.025, 0.975])

    ranking = quantity_ranking(truth.values, predictions[:, 0], groups, strata.residualize)
    low, high = min(float(low), value), max(float(high), value)
    return Score(value, low, high, 0.0, len(errors), (ranking,), ranking.evidence)


def score(
    truth: Concept,
    predictions: Array,
    groups: Array,
    folds: Array | None = None,
    *,
    graded: bool = True,
) -> Score:
    """Score the predictions for some test rows against their true labels.

    groups: each row's group. The rows of one group do not count as independent.
    folds: the fold whose model scored each row, if there were several.
    graded: whether class predictions are probabilities, and not just scores.
    """
    groups = np.unique(groups, return_inverse=True)[1]
    strata = _Strata(truth.within, np.zeros(len(groups)) if folds is None else folds)
    if truth.continuous:
        return _regression(truth, predictions, groups, strata)
    return _classification(truth, predictions, groups, graded, strata)
