"""Probe a running method's erasers, for the live curves."""

import time
from dataclasses import replace

from erasure.audit.scores import metric_of
from erasure.eraser import Eraser
from erasure.experiment.curves import Curves, Point, Reading
from erasure.experiment.run import Experiment
from erasure.methods.problem import Step
from erasure.predictors import LinearModel, blind_loss, mean_loss

# Tuning a probe in every round would be too slow. This is scikit-learn's C times the rows.
_FREEDOM = 15.0


class LiveProbe:
    """Follows the first concept. Nothing that it sees goes back to the method."""

    def __init__(self, experiment: Experiment, *, relaxed: bool) -> None:
        self._auditor = experiment.auditor
        concept = experiment.concepts[0]
        self._rows = {role: experiment.split.rows(role) for role in ("fit", "probe", "test")}
        self._truth = {role: concept.take(rows) for role, rows in self._rows.items()}
        self._free_at = 0.0
        test = self._truth["test"]
        chance = 0.0 if concept.continuous else float(test.targets().mean(axis=0).max())
        start = Point(0, None, 1.0, (), self._read(None))
        self.curves = Curves(
            relaxed, metric_of(concept), chance, blind_loss(self._truth["fit"]), (start,)
        )

    def add(self, step: Step, *, thorough: bool = False) -> Curves:
        """Unless `thorough`, skips the probe in enough rounds to leave the method half the time."""
        due = thorough or step.stop_reason or step.round == 1 or time.monotonic() >= self._free_at
        reading = self._read(step.eraser) if due else None
        point = Point(step.round, step.loss, step.gap_left, step.eigenvalues, reading)
        self.curves = replace(self.curves, points=(*self.curves.points, point))
        return self.curves

    def _read(self, eraser: Eraser | None) -> Reading:
        started = time.monotonic()
        seen = self._auditor.features(eraser)
        features = {role: seen(rows) for role, rows in self._rows.items()}
        models = {
            role: LinearModel(self._truth[role]).fit(features[role], _FREEDOM / len(features[role]))
            for role in ("fit", "probe")
        }
        test = self._truth["test"]
        same, fresh = (
            1 - mean_loss(test, predictions)
            if test.continuous
            else float((predictions.argmax(axis=1) == test.values).mean())
            for predictions in (model.predict(features["test"]) for model in models.values())
        )
        loss = mean_loss(self._truth["fit"], models["fit"].predict(features["fit"]))
        self._free_at = 2 * time.monotonic() - started
        return Reading(loss, same, fresh)
