"""Probe a running method's erasers, for the live curves."""

import time
from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import stratified_sample
from erasure.dataset.task import conditional_mean
from erasure.eraser.base import Erasure
from erasure.experiment.callbacks import AFTERWARDS, EVERY_ROUND, SOME_ROUNDS, Callbacks
from erasure.experiment.curves import Curves, Point, ProbeScores
from erasure.experiment.relaxed_features import RelaxedFeatures
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.methods.problem import Step
from erasure.metrics.measurements import ConceptAudit
from erasure.metrics.probing import PANEL_ROWS, Features, knowing_the_task
from erasure.metrics.scores import metric_of
from erasure.probes.linear import UNTUNED_C, LinearModel, chance_loss, fit_tuned, mean_loss
from erasure.probes.panel import neighbour_predictions
from erasure.utils.arrays import Array
from erasure.utils.linalg import one_blas_thread

_MOST_VALUES = 16_000_000
_MOST_SHOWN_ROUNDS = 200
_NEAR_CHANCE, _WARM_TOLERANCE = 0.8, 1e-3
_HEAD_START_SECONDS = 3.0


class LiveProbe:
    """Probes the first concept as a fit runs. Nothing that it measures goes back to the method.

    If `defer_probes`, a run that ends within seconds is probed only afterwards, by `catch_up`.
    If `has_relaxations`, the probes see each round's relaxed eraser, as R-LACE's predictor does.
    """

    def __init__(
        self,
        experiment: Experiment,
        *,
        relaxed: bool,
        defer_probes: bool = False,
        kernel: bool = False,
        has_relaxations: bool = False,
    ) -> None:
        self._vectors, self._has_relaxations = experiment.data.vectors, has_relaxations
        self._auditor, self._defer_probes = experiment.auditor, defer_probes
        concept = experiment.auditor.concepts[0]
        most_rows = _MOST_VALUES // experiment.data.vectors.shape[1]
        self._rows = {}
        for role in ("fit", "probe", "test"):
            rows = experiment.split.rows(role)
            rows = rows[concept.labelled[rows]]
            self._rows[role] = rows[stratified_sample([concept.take(rows)], most_rows)]
        self._truth = {role: concept.take(rows) for role, rows in self._rows.items()}
        self._warm_models = {r: LinearModel(t, _WARM_TOLERANCE) for r, t in self._truth.items()}
        head_start = _HEAD_START_SECONDS if defer_probes else 0.0
        self._next_probe_time = time.monotonic() + head_start
        self._pending: dict[int, Step | None] = {0: None}
        test = self._truth["test"]
        chance = 0.0 if concept.continuous else float(test.targets().mean(axis=0).max())
        entropy, self._concept = chance_loss(self._truth["fit"]), concept
        if concept.within:
            chance = self._auditor.from_labels(concept, concept.within, ["probe"]).value
            entropy = _loss_knowing_the_task(self._truth["fit"])
        start = Point(0, None, 1.0, (), None)
        self.curves = Curves(relaxed, metric_of(concept), chance, entropy, (start,), kernel)

    @cached_property
    def _relaxed_features(self) -> RelaxedFeatures:
        rows = np.unique(np.concatenate(list(self._rows.values())))
        return RelaxedFeatures(self._vectors, rows, self._auditor.scaler(None))

    @property
    def is_quick(self) -> bool:
        """Whether the probes are quick enough to run in every round of a watched game."""
        return self._has_relaxations and self._relaxed_features.is_quick

    def add(self, step: Step, *, thorough: bool = False) -> Curves:
        """Add one round to the curves, and return them.

        Unless `thorough`, the probe is skipped in enough rounds to leave half of the time to the
        method.
        """
        # Within a task, a linear method's classifier also predicts the task, so its loss is on
        # another scale and is not drawn.
        loss = None if self._concept.within and not self.curves.kernel else step.loss
        relaxation = step.relaxation if step.round <= _MOST_SHOWN_ROUNDS else None
        point = Point(step.round, loss, step.gap_left, step.eigenvalues, None, relaxation)
        points = (*self.curves.points, point)
        self.curves = replace(self.curves, points=points, rank=step.eraser.rank)
        last = step.stop_reason is not None
        due = thorough or (
            time.monotonic() >= self._next_probe_time and not (last and self._defer_probes)
        )
        if due or last or step.round == 1:
            self._pending[len(self.curves.points) - 1] = step
        return self.catch_up() if due else self.curves

    def catch_up(self) -> Curves:
        """Probe the start, the first round and the last round, if they were deferred."""
        points = list(self.curves.points)
        with one_blas_thread():  # the browser needs the other cores to draw the rounds
            while self._pending:
                index, step = self._pending.popitem()
                points[index] = replace(points[index], scores=self._read(step))
        self.curves = replace(self.curves, points=tuple(points))
        return self.curves

    def _features(self, step: Step | None) -> Features:
        """Return what the probes see after this step, or before erasure if it is None."""
        if self._has_relaxations and (step is None or step.relaxation):
            return self._relaxed_features.after(step.relaxation if step else None)
        return self._auditor.features(step.eraser if step else None)

    def _trained(self, role: str, features: Array) -> LinearModel:
        """Train a linear probe on the features of the rows in this role."""
        truth, c = self._truth[role], UNTUNED_C / len(features)
        if not self._has_relaxations:
            return fit_tuned(features, truth, self._rows[role], c)
        # The problem is convex, so after a short step, starting from the last round's weights only
        # saves time. Near chance the gradients are tiny, and those would pass for the optimum.
        previous = self.curves.points[-2].scores if self.curves.has_short_steps else None
        if previous and previous.loss < _NEAR_CHANCE * (self.curves.entropy or 0):
            return self._warm_models[role].fit(features, c)
        return LinearModel(truth).fit(features, c)

    def _read(self, step: Step | None) -> ProbeScores:
        """Train and score the quick probes on the vectors that this step leaves."""
        started = time.monotonic()
        features_of, test, scores = self._features(step), self._truth["test"], []
        for role in ("probe", "fit"):
            rows = self._rows[role]
            with_task = knowing_the_task(features_of, self._concept, rows)
            features, truth = with_task(rows), self._truth[role]
            model = self._trained(role, features)
            scores.append(_score(test, model.predict(with_task(self._rows["test"]))))
        loss, (held_out_score, same_rows_score) = mean_loss(truth, model.predict(features)), scores
        nearest = None
        if self.curves.kernel:
            rows = self._rows["probe"]
            features_of = knowing_the_task(features_of, self._concept, rows, is_linear=False)
            features = features_of(self._rows["test"])
            train_sample = stratified_sample([self._truth["probe"]], PANEL_ROWS)
            test_sample = stratified_sample([test], PANEL_ROWS)
            training = (
                features_of(rows[train_sample]),
                self._truth["probe"].take(train_sample),
                rows[train_sample],
            )
            nearest = _score(
                test.take(test_sample), neighbour_predictions(*training, features[test_sample], 0)
            )
        self._next_probe_time = 2 * time.monotonic() - started
        return ProbeScores(loss, same_rows_score, held_out_score, nearest)


def _loss_knowing_the_task(truth: Concept) -> float:
    """Return the loss that comes from predicting the concept from the task label alone."""
    assert truth.within is not None
    if truth.continuous:
        return mean_loss(truth, conditional_mean(truth.within, truth.values[:, None]))
    shares = conditional_mean(truth.within.binned(8), np.eye(len(truth.classes))[truth.values])
    return mean_loss(truth, shares)


def _score(truth: Concept, predictions: Array) -> float:
    """Return the accuracy, or R² for a numeric concept."""
    if truth.continuous:
        return 1 - mean_loss(truth, predictions)
    return float((predictions.argmax(axis=1) == truth.values).mean())


class CurveRecorder(Callbacks):
    """Adds each round of a fit to the curves, and passes everything on to the front end."""

    def __init__(self, experiment: Experiment, choice: MethodChoice, callbacks: Callbacks) -> None:
        info = choice.info
        self._probe = LiveProbe(
            experiment,
            relaxed=info.relaxed,
            # The kernel game's curve shows its probe's scores, so its probes are never deferred.
            defer_probes=callbacks.curve_detail() == AFTERWARDS and not info.nonlinear,
            kernel=info.nonlinear,
            has_relaxations=info.relaxed and choice.settings.get("solver") != "paper",
        )
        has_short_steps = choice == choice.with_short_steps()
        self._probe.curves = replace(self._probe.curves, has_short_steps=has_short_steps)
        self._callbacks = callbacks
        callbacks.curves(self._probe.curves)

    def stage(self, text: str) -> None:
        self._callbacks.stage(text)

    def check(self) -> None:
        self._callbacks.check()

    def early(self, erasure: Erasure, audits: Sequence[ConceptAudit]) -> None:
        self._callbacks.early(erasure, audits)

    def expect(self, erasure: Erasure) -> None:
        self._callbacks.expect(erasure)

    def step(self, step: Step) -> bool:
        detail = self._callbacks.curve_detail()
        is_thorough = detail == EVERY_ROUND or (detail == SOME_ROUNDS and self._probe.is_quick)
        self._callbacks.curves(self._probe.add(step, thorough=is_thorough))
        return self._callbacks.step(step)

    def finished_curves(self) -> Curves:
        self.stage("Finishing the curves")
        return self._probe.catch_up()
