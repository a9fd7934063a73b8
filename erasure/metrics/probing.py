"""Train a probe on one split, and score it on the test rows alone."""

from collections.abc import Callable, Hashable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from typing import TypeVar
from weakref import WeakKeyDictionary, ref

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split, stratified_sample
from erasure.dataset.task import conditional_mean, residualize
from erasure.eraser.base import Erasure, SavedRows, rows_after
from erasure.metrics.measurements import FRESH, RESCALED, SAME, WHITENED, Score
from erasure.metrics.scores import score
from erasure.probes.linear import (
    UNTUNED_C,
    LinearModel,
    fit_tuned,
    in_own_span,
    least_squares,
    whitener,
)
from erasure.probes.panel import PANEL, USES_COMPONENTS
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks, row_norms, unit_rows
from erasure.utils.cache import Cache
from erasure.utils.limits import WIDE

# The most training and test rows for a non-linear probe. A kernel matrix grows with both.
PANEL_ROWS, PANEL_TESTS = 3000, 5000
_LEAST_OF_A_CLASS = 200
_TESTS_OF_A_CLASS = 500  # with fewer, one of many classes would stray past the margin by chance
_SCALING_ROWS, _SCALING_VALUES = 3000, 4_000_000
_LEAST_IN_A_TASK_CLASS = 30
_TASK_FEATURE_SCALE = 30
_RANGES_OF_A_TASK = 8
_SHARED_VALUES = 20_000_000
_ROTATION_INVARIANT = (FRESH, "kernel", "neighbours")

T = TypeVar("T")
Features = Callable[[Array], Array]


def _capped(rows: Array, concept: Concept, most: int) -> Array:
    """Return a stratified sample of at most `most` rows, with enough rows of every class."""
    least = min(_LEAST_OF_A_CLASS, most // (2 * len(concept.classes))) if concept.classes else 0
    return rows[stratified_sample([concept.take(rows)], most, least=least)]


def _nonlinear_test_rows(rows: Array, concept: Concept) -> Array:
    """Return the sample of the test rows on which the non-linear probes are scored."""
    return _capped(rows, concept, max(PANEL_TESTS, _TESTS_OF_A_CLASS * len(concept.classes)))


def knowing_the_task(
    features: Features, concept: Concept, train: Array, *, is_linear: bool = True
) -> Features:
    """Extend `features` with columns that hold the concept as predicted from the task alone.

    The columns are scaled up, so that a linear probe's regularisation does not suppress them, or so
    that they count in a non-linear probe's distances. If the audit does not look within the task,
    `features` is returned unchanged.
    """
    task = concept.within
    if not task:
        return features
    train_task, targets = task.take(train), concept.take(train).targets()

    def task_predictions(rows: Array) -> Array:
        means = conditional_mean(train_task, targets, task.take(rows))
        return np.log(means + 1 / len(train)) if concept.classes and task.classes else means

    centre = task_predictions(train).mean(axis=0)
    spread = np.linalg.norm(task_predictions(train).std(axis=0)) or 1

    def with_task(rows: Array) -> Array:
        X = features(rows)
        scale = _TASK_FEATURE_SCALE if is_linear else X.shape[1] ** 0.5 / 2
        return np.hstack([X, (task_predictions(rows) - centre) * (scale / spread)], dtype=X.dtype)

    return with_task


class Prober:
    """Trains and scores probes on one split.

    Its methods take one erasure for each fold of the split, and pool the folds' test rows. None in
    place of an erasure stands for the original vectors.
    """

    def __init__(self, vectors: Array, split: Split, seed: int) -> None:
        self.vectors, self.split, self._seed = vectors, split, seed
        self._scalers = [Scaler.of(vectors, split.rows("fit", fold)) for fold in split.rotations]
        self._cache_before = Cache()
        self._caches_after: WeakKeyDictionary[Erasure, Cache] = WeakKeyDictionary()

    def _cache(self, erasure: Erasure | None) -> Cache:
        """Return the cache that lives as long as this erasure."""
        if erasure is None:
            return self._cache_before
        return self._caches_after.setdefault(erasure, Cache())

    def once(
        self, name: Hashable, erasures: Sequence[Erasure | None], compute: Callable[[], T]
    ) -> T:
        """Return a measurement of these erasures, which is computed only once by any thread."""
        others = [erasure and ref(erasure) for erasure in erasures[1:]]
        return self._cache(erasures[0]).get(name, others, compute)

    @property
    def unerased(self) -> list[None]:
        """The value of `erasures` that stands for the original vectors."""
        return [None for _ in self.split.rotations]

    def _shared_features(
        self, erasure: Erasure | None, fold: int, *, compact: bool
    ) -> Features | None:
        """Return the held-out rows' features from a cache, or None unless they are very wide.

        Wide rows are scaled once for all the probes. With `compact`, they are also expressed in a
        basis of their own span, which is smaller and keeps their lengths and angles.
        """
        rows = np.union1d(*(self.split.rows(role, fold) for role in ("probe", "test")))
        width = len(self._scalers[fold].mean)
        if not max(WIDE, 2 * len(rows)) < width <= _SHARED_VALUES // len(rows):
            return None
        cache = self._cache(erasure)
        wide = table = cache.get(("wide", fold), None, lambda: self.features(erasure, fold)(rows))
        if compact:
            table = cache.get(("compact", fold), None, lambda: in_own_span(wide)[0])
        return lambda requested: table[rows.searchsorted(requested)]

    def _features_for(self, name: str, erasure: Erasure | None, fold: int) -> Features:
        """Return the features for the probe `name`, which it shares with others if it can."""
        shared = None
        if name not in (SAME, RESCALED):
            shared = self._shared_features(erasure, fold, compact=name in _ROTATION_INVARIANT)
        return shared or self.features(erasure, fold, rescaled=name == RESCALED)

    def forget_features(self, erasures: Sequence[Erasure]) -> None:
        """Free the cached features of these erasures and of the original vectors."""
        for erasure in (None, *erasures):
            for fold in self.split.rotations:
                self._cache(erasure).discard(("wide", fold))
                self._cache(erasure).discard(("compact", fold))

    def rows(self, concept: Concept, role: str, rotation: int) -> Array:
        """Return the rows in this role ("fit", "probe" or "test") that have a label."""
        rows = self.split.rows(role, rotation)
        return rows[concept.labelled[rows]]

    def _erased(self, erasure: Erasure | None, rows: Array, rescaled: bool) -> Array:
        block = rows_after(erasure, self.vectors, rows)
        return unit_rows(block) if rescaled else block

    def scaler(self, erasure: Erasure | None, rotation: int = 0, rescaled: bool = False) -> Scaler:
        """Return the scaling under which probes see the rows that this erasure leaves."""
        scaler = self._scalers[rotation]
        if erasure is None:
            return scaler

        def fit() -> Scaler:
            rows = np.concatenate([self.split.rows(r, rotation) for r in ("probe", "fit")])
            most = min(_SCALING_ROWS, max(100, _SCALING_VALUES // len(scaler.mean)))
            rows = rows[:: -(-len(rows) // most)]
            erased = self._erased(erasure, rows, rescaled)
            if isinstance(erasure, SavedRows):  # a user has only the rounded values
                return Scaler.of(erased)
            return scaler.after(self.vectors[rows], erased)

        return self.once(("scaler", rotation, rescaled), [erasure], fit)

    def features(
        self,
        erasure: Erasure | None,
        rotation: int = 0,
        *,
        rescaled: bool = False,
        scaled_as_before: bool = False,
    ) -> Features:
        """Return the function from row numbers to what a probe sees of those rows."""
        scaler = self.scaler(None if scaled_as_before else erasure, rotation, rescaled)
        after = partial(self._erased, erasure, rescaled=rescaled)

        def scaled_features(rows: Array) -> Array:
            features = np.empty((len(rows), len(scaler.mean)), after(rows[:1]).dtype)
            for chunk in row_chunks(*features.shape, least=128):
                features[chunk] = scaler(after(rows[chunk]))
            return features

        return scaled_features

    def scored(
        self,
        concept: Concept,
        parts: list[tuple[Array, Array]],
        trained_on: str = "probe",
        *,
        graded: bool = True,
    ) -> Score:
        """Score a probe, given each fold's test rows and predictions in `parts`.

        trained_on: the role of the rows that the probe was trained on.
        graded: whether class predictions are probabilities, and not just scores.
        """
        rows, predictions = (np.concatenate(side) for side in zip(*parts, strict=True))
        fold_of_row = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        truth = concept.take(rows)
        if truth.within:  # each row is compared with the others in its own fold's cluster
            by_fold = np.array([truth.within.in_fold(fold).values for fold in range(len(parts))])
            strata = replace(truth.within, values=by_fold[fold_of_row, np.arange(len(rows))])
            truth = replace(truth, within=strata)
        result = score(truth, predictions, self.split.groups[rows], fold_of_row, graded=graded)
        if not concept.within:
            return result
        from_task = self.from_labels(concept, concept.within, [trained_on])
        entropy = from_task.log_loss if graded else None
        return replace(result, chance=from_task.value, entropy=entropy, beyond_task=True)

    def fit_linear(
        self, concept: Concept, role: str, erasure: Erasure | None, rotation: int = 0
    ) -> LinearModel:
        """Train a linear model on the `features` of the rows in that role."""
        train = self.rows(concept, role, rotation)
        features = self.features(erasure, rotation)(train)
        return fit_tuned(features, concept.take(train), self.split.groups[train])

    def held_out(self, concept: Concept, rotation: int) -> Array:
        """Return the labelled rows that train the probes, followed by the labelled test rows."""
        return np.concatenate([self.rows(concept, role, rotation) for role in ("probe", "test")])

    def probe(self, concept: Concept, name: str, erasures: Sequence[Erasure | None]) -> Score:
        """Train the probe `name` on the erased vectors, and score it on the test rows.

        Only the probe `SAME` is trained on the eraser's training rows. The others are trained on
        held-out rows.
        """
        if name == WHITENED:
            return next(self.probe_whitened([concept], erasures))
        groups, parts, converged = self.split.groups, [], True
        role = "fit" if name == SAME else "probe"
        for fold, erasure in zip(self.split.rotations, erasures, strict=True):
            train = self.rows(concept, role, fold)
            test = self.rows(concept, "test", fold)
            seen = concept.in_fold(fold)
            if name in PANEL:
                parts.append(self._nonlinear_predictions(seen, name, erasure, fold))
            else:
                features = knowing_the_task(self._features_for(name, erasure, fold), seen, train)
                model = fit_tuned(features(train), seen.take(train), groups[train])
                converged &= model.converged
                parts.append((test, model.predict(features(test))))
        result = self.scored(concept, parts, role, graded=name not in PANEL)
        if name in PANEL or name == SAME:
            return replace(result, converged=converged)
        eraser = erasure.eraser if isinstance(erasure, SavedRows) else erasure
        width = rows_after(erasure, self.vectors, train[:1]).shape[1] - getattr(eraser, "rank", 0)
        blur = width * result.rows / len(train)
        return replace(result, converged=converged, blur=blur)

    def _nonlinear_predictions(
        self, concept: Concept, name: str, erasure: Erasure | None, fold: int
    ) -> tuple[Array, Array]:
        """Train a non-linear probe, and return a sample of the test rows with its predictions."""
        all_train = self.rows(concept, "probe", fold)
        train = _capped(all_train, concept, PANEL_ROWS)
        test = _nonlinear_test_rows(self.rows(concept, "test", fold), concept)

        def train_and_test(features: Features) -> tuple[Array, Array]:
            features = knowing_the_task(features, concept, all_train, is_linear=False)
            return features(train), features(test)

        X_train, X_test = train_and_test(self._features_for(name, erasure, fold))
        probe, groups = PANEL[name], self.split.groups[train]
        # The task's columns are scaled by the number of dimensions, which compacting changes.
        if name in USES_COMPONENTS and not concept.within:
            compact = self._shared_features(erasure, fold, compact=True)
            if compact:
                probe = partial(probe, compact=train_and_test(compact))
        return test, probe(X_train, concept.take(train), groups, X_test, self._seed)

    def probe_whitened(
        self, concepts: Sequence[Concept], erasures: Sequence[Erasure | None]
    ) -> Iterator[Score]:
        """Yield a least-squares probe's score for each concept, on vectors that are whitened once.

        The concepts must all be audited within the same task, or all without one.
        """
        folds, task = [], concepts[0].within
        for fold, erasure in zip(self.split.rotations, erasures, strict=True):
            train, test = (self.rows(task or concepts[0], r, fold) for r in ("probe", "test"))
            X_train, X_test = (rows_after(erasure, self.vectors, rows) for rows in (train, test))
            if task:
                task = task.in_fold(fold)
                X_test = X_test - conditional_mean(task.take(train), X_train, task.take(test))
                centre = X_train.mean(axis=0)
                X_train = residualize(task.take(train), X_train) + centre
                X_test += centre  # the mean tells the whitener how coarse the rounding is
            source_length = 0.0
            if erasure is not None and X_train.shape[1] == self.vectors.shape[1]:
                source_length = float(np.median(row_norms(self.vectors[train].astype(float))))
            whiten = whitener(X_train, source_length)
            folds.append((train, whiten(X_train), test, whiten(X_test)))
        # Least squares loses one degree of freedom for each dimension.
        width = folds[-1][1].shape[1]
        effective_rows = max(len(train) - width - (len(task.classes) if task else 0), 1)
        for concept in concepts:
            parts = []
            for fold, (train, X_train, test, X_test) in enumerate(folds):
                in_train, in_test = concept.labelled[train], concept.labelled[test]
                truth, rows = concept.in_fold(fold).take(train[in_train]), test[in_test]
                test_task = task and task.in_fold(fold).take(rows)
                predictions = least_squares(X_train[in_train], truth, X_test[in_test], test_task)
                parts.append((rows, predictions))
            result = self.scored(concept, parts, graded=False)
            yield replace(result, blur=width * result.rows / effective_rows)

    def guesses(self, concept: Concept, name: str, erasure: Erasure) -> tuple[Array, Array]:
        """Return the held-out rows, and a probe's predictions for them.

        A probe trained on the probes' training rows predicts the test rows, and the other way
        round.
        """
        features, groups, parts = self.features(erasure), self.split.groups, []
        for roles in (("probe", "test"), ("test", "probe")):
            train, test = (self.rows(concept, role, 0) for role in roles)
            train, test = _capped(train, concept, PANEL_ROWS), _capped(test, concept, PANEL_TESTS)
            training = features(train), concept.take(train), groups[train]
            if name in PANEL:
                parts.append((test, PANEL[name](*training, features(test), self._seed)))
            else:
                parts.append((test, fit_tuned(*training).predict(features(test))))
        rows, scores = (np.concatenate(side) for side in zip(*parts, strict=True))
        return rows, scores

    def after(self, concept: Concept, name: str, erasures: Sequence[Erasure | None]) -> Score:
        """Return a probe's score on the erased vectors. The score is cached."""
        return self.once((concept, name), erasures, partial(self.probe, concept, name, erasures))

    def before(self, concept: Concept, name: str) -> Score:
        """Return a probe's score on the original vectors. The score is cached."""
        return self.after(concept, name, self.unerased)

    def probe_among(
        self, concept: Concept, inside: Array, erasures: Sequence[Erasure | None]
    ) -> Score | None:
        """Score a linear probe on the rows marked `inside`. Return None if they are too few.

        `inside` is a mask of the rows, or one such mask for each fold.
        """
        masks = np.broadcast_to(inside, (len(erasures), len(self.vectors)))
        concept, parts = replace(concept, within=None), []
        for fold, erasure in zip(self.split.rotations, erasures, strict=True):
            train, test = (self.rows(concept, role, fold) for role in ("probe", "test"))
            train, test = train[masks[fold, train]], test[masks[fold, test]]
            if not all(
                len(rows) >= _LEAST_IN_A_TASK_CLASS and concept.take(rows).varies()
                for rows in (train, test)
            ):
                return None
            train, test = _capped(train, concept, PANEL_ROWS), _capped(test, concept, PANEL_TESTS)
            features = self.features(erasure, fold)
            c = UNTUNED_C / len(train)
            model = fit_tuned(features(train), concept.take(train), train, c)
            parts.append((test, model.predict(features(test))))
        return self.scored(concept, parts)

    def from_labels(
        self, concept: Concept, other: Concept, roles: Sequence[str] = ("fit", "probe")
    ) -> Score:
        """Return the score that comes from guessing the concept from the column `other` alone."""
        concept, binned, parts = replace(concept, within=None), other.binned(_RANGES_OF_A_TASK), []
        for fold in self.split.rotations:
            bins = 1 + binned.in_fold(fold).values
            train = np.concatenate([self.rows(concept, role, fold) for role in roles])
            values = concept.values[train]
            targets = [values == code for code in range(len(concept.classes))] or [values]
            # Smooth each bin with one extra row that holds the overall mean.
            sums = [np.bincount(bins[train], t, bins.max() + 1) + t.mean() for t in targets]
            means = np.array(sums) / (np.bincount(bins[train], minlength=bins.max() + 1) + 1)
            test = self.rows(concept, "test", fold)
            parts.append((test, means.T[bins[test]]))
        result = self.scored(concept, parts)
        # A model can always ignore the other column, so the score is never below chance.
        return replace(result, value=max(result.value, result.chance))
