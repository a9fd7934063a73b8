"""Probe a running method's erasers, for the live curves."""

import time
from dataclasses import replace

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.eraser.base import BaseEraser
from erasure.experiment.curves import Curves, Point, ProbeScores
from erasure.experiment.run import Experiment
from erasure.methods.problem import Step
from erasure.metrics.probing import PANEL_ROWS
from erasure.metrics.scores import metric_of
from erasure.probes.linear import UNTUNED_C, LinearModel, blind_loss, fit_tuned, mean_loss
from erasure.probes.panel import neighbour_predictions
from erasure.utils.arrays import Array

_MOST_VALUES = 16_000_000
_HEAD_START_SECONDS = 3.0


class LiveProbe:
    """Follows the first concept. Nothing that it sees goes back to the method.

    If `hurried`, a run that ends within seconds is probed only afterwards, by `catch_up`.
    """

    def __init__(
        self, experiment: Experiment, *, relaxed: bool, hurried: bool = False, kernel: bool = False
    ) -> None:
        self._auditor, self._hurried = experiment.auditor, hurried
        concept, most = experiment.concepts[0], _MOST_VALUES // experiment.data.vectors.shape[1]
        self._rows = {}
        for role in ("fit", "probe", "test"):
            rows = experiment.split.rows(role)
            self._rows[role] = rows[stratified_sample([concept.take(rows)], most)]
        self._truth = {role: concept.take(rows) for role, rows in self._rows.items()}
        self._free_at = time.monotonic() + _HEAD_START_SECONDS * hurried
        self._owed: dict[int, BaseEraser | None] = {0: None}
        test = self._truth["test"]
        chance = 0.0 if concept.continuous else float(test.targets().mean(axis=0).max())
        start = Point(0, None, 1.0, (), None)
        self.curves = Curves(
            relaxed, metric_of(concept), chance, blind_loss(self._truth["fit"]), (start,), kernel
        )

    def add(self, step: Step, *, thorough: bool = False) -> Curves:
        """Unless `thorough`, skips the probe in enough rounds to leave the method half the time."""
        point = Point(step.round, step.loss, step.gap_left, step.eigenvalues, None)
        self.curves = replace(self.curves, points=(*self.curves.points, point))
        last = step.stop_reason is not None
        due = thorough or (time.monotonic() >= self._free_at and not (last and self._hurried))
        if due or last or step.round == 1:
            self._owed[len(self.curves.points) - 1] = step.eraser
        return self.catch_up() if due else self.curves

    def catch_up(self) -> Curves:
        """Probe the start, the first round and the last, if they were put off."""
        points = list(self.curves.points)
        while self._owed:
            place, eraser = self._owed.popitem()
            points[place] = replace(points[place], scores=self._read(eraser))
        self.curves = replace(self.curves, points=tuple(points))
        return self.curves

    def _read(self, eraser: BaseEraser | None) -> ProbeScores:
        started = time.monotonic()
        seen = self._auditor.features(eraser)
        models: list[LinearModel] = []
        for role in ("probe", "fit"):
            features, truth = seen(rows := self._rows[role]), self._truth[role]
            models.insert(0, fit_tuned(features, truth, rows, UNTUNED_C / len(rows)))
        loss = mean_loss(truth, models[0].predict(features))
        features, test = seen(self._rows["test"]), self._truth["test"]
        same, fresh = (_score(test, model.predict(features)) for model in models)
        nearest = None
        if self.curves.kernel:
            rows = self._rows["probe"]
            few = stratified_sample([self._truth["probe"]], PANEL_ROWS)
            tested = stratified_sample([test], PANEL_ROWS)
            lesson = seen(rows[few]), self._truth["probe"].take(few), rows[few]
            nearest = _score(test.take(tested), neighbour_predictions(*lesson, features[tested], 0))
        self._free_at = 2 * time.monotonic() - started
        return ProbeScores(loss, same, fresh, nearest)


def _score(truth: Concept, predictions: Array) -> float:
    if truth.continuous:
        return 1 - mean_loss(truth, predictions)
    return float((predictions.argmax(axis=1) == truth.values).mean())
