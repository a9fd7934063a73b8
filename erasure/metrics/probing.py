"""Train a probe on one split, and score it on the test rows alone."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import replace
from weakref import WeakKeyDictionary

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split, strata, stratified_sample
from erasure.eraser.base import Erasure, rows_after
from erasure.metrics.measurements import RESCALED, SAME, WHITENED, Score
from erasure.metrics.scores import score
from erasure.probes.linear import UNTUNED_C, fit_tuned, least_squares, whitener
from erasure.probes.panel import PANEL
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks, unit_rows

# A kernel grows with both.
PANEL_ROWS, PANEL_TESTS = 3000, 5000
_LEAST_OF_A_CLASS = 200
_TESTS_OF_A_CLASS = 500  # with fewer, one of many classes would stray past the margin by chance
_SCALING_ROWS, _SCALING_VALUES = 3000, 4_000_000
_LEAST_IN_A_TASK_CLASS = 30

Features = Callable[[Array], Array]


def _capped(rows: Array, concept: Concept, most: int) -> Array:
    least = min(_LEAST_OF_A_CLASS, most // (2 * len(concept.classes))) if concept.classes else 0
    return rows[stratified_sample([concept.take(rows)], most, least=least)]


def _panel_tests(rows: Array, concept: Concept) -> Array:
    return _capped(rows, concept, max(PANEL_TESTS, _TESTS_OF_A_CLASS * len(concept.classes)))


class Prober:
    """Takes one erasure for each of the split's rotations, and pools their test rows."""

    def __init__(self, vectors: Array, split: Split, seed: int) -> None:
        self._vectors, self._split, self._seed = vectors, split, seed
        self._scalers = [Scaler.of(vectors, split.rows("fit", turn)) for turn in split.rotations]
        self._scalers_after: WeakKeyDictionary[Erasure, dict[tuple[int, bool], Scaler]]
        self._scalers_after = WeakKeyDictionary()
        self._before: dict[tuple[Concept, str], Score] = {}
        self._working_out: dict[tuple[Concept, str], threading.Lock] = {}

    def _rows(self, concept: Concept, role: str, rotation: int) -> Array:
        rows = self._split.rows(role, rotation)
        return rows[concept.labelled[rows]]

    def features(
        self, erasure: Erasure | None, rotation: int = 0, *, rescaled: bool = False
    ) -> Features:
        """From row numbers to what a probe sees of those rows."""

        def after(rows: Array) -> Array:
            block = rows_after(erasure, self._vectors, rows)
            return unit_rows(block) if rescaled else block

        scaler = self._scalers[rotation]
        if erasure is not None:
            known = self._scalers_after.setdefault(erasure, {})
            if (rotation, rescaled) not in known:
                rows = np.concatenate([self._split.rows(r, rotation) for r in ("probe", "fit")])
                most = min(_SCALING_ROWS, max(100, _SCALING_VALUES // len(scaler.mean)))
                rows = rows[:: -(-len(rows) // most)]
                known[rotation, rescaled] = scaler.after(self._vectors[rows], after(rows))
            scaler = known[rotation, rescaled]

        def seen(rows: Array) -> Array:
            features = np.empty((len(rows), len(scaler.mean)), after(rows[:1]).dtype)
            for chunk in row_chunks(*features.shape, least=128):
                features[chunk] = scaler(after(rows[chunk]))
            return features

        return seen

    def _scored(
        self, concept: Concept, parts: list[tuple[Array, Array]], *, graded: bool = True
    ) -> Score:
        """From test rows and their predictions."""
        rows, predictions = (np.concatenate(side) for side in zip(*parts, strict=True))
        return score(concept.take(rows), predictions, self._split.groups[rows], graded=graded)

    def probe(self, concept: Concept, name: str, erasures: Sequence[Erasure | None]) -> Score:
        """Only the same-rows probe trains on rows that the eraser was fitted on."""
        if name == WHITENED:
            return next(self.probe_whitened([concept], erasures))
        groups, parts, converged = self._split.groups, [], True
        for turn, erasure in zip(self._split.rotations, erasures, strict=True):
            train = self._rows(concept, "fit" if name == SAME else "probe", turn)
            test = self._rows(concept, "test", turn)
            features = self.features(erasure, turn, rescaled=name == RESCALED)
            if name in PANEL:
                train = _capped(train, concept, PANEL_ROWS)
                test = _panel_tests(test, concept)
                lesson = features(train), concept.take(train), groups[train]
                parts.append((test, PANEL[name](*lesson, features(test), self._seed)))
            else:
                model = fit_tuned(features(train), concept.take(train), groups[train])
                converged &= model.converged
                parts.append((test, model.predict(features(test))))
        found = self._scored(concept, parts, graded=name not in PANEL)
        if name in PANEL or name == SAME:
            return replace(found, converged=converged)
        blur = features(train[:1]).shape[1] * found.rows / len(train)
        return replace(found, converged=converged, blur=blur)

    def probe_whitened(
        self, concepts: Iterable[Concept], erasures: Sequence[Erasure | None]
    ) -> Iterator[Score]:
        """For concepts that label every probe and test row. The rows are whitened once."""
        turns = []
        for turn, erasure in zip(self._split.rotations, erasures, strict=True):
            train, test = (self._split.rows(role, turn) for role in ("probe", "test"))
            whiten = whitener(lesson := rows_after(erasure, self._vectors, train))
            lesson = whiten(lesson)
            turns.append((train, lesson, test, whiten(rows_after(erasure, self._vectors, test))))
        # Least squares spends a row on each dimension's covariance.
        learnt_from = max(len(lesson) - lesson.shape[1], 1)
        for concept in concepts:
            parts = [(test, least_squares(a, concept.take(rows), b)) for rows, a, test, b in turns]
            found = self._scored(concept, parts, graded=False)
            yield replace(found, blur=lesson.shape[1] * found.rows / learnt_from)

    def guesses(self, concept: Concept, name: str, erasure: Erasure) -> tuple[Array, Array]:
        """Held-out rows and a probe's scores for them. Probe and test rows each teach the other."""
        features, groups, parts = self.features(erasure), self._split.groups, []
        for roles in (("probe", "test"), ("test", "probe")):
            train, test = (self._rows(concept, role, 0) for role in roles)
            train, test = _capped(train, concept, PANEL_ROWS), _capped(test, concept, PANEL_TESTS)
            lesson = features(train), concept.take(train), groups[train]
            if name in PANEL:
                parts.append((test, PANEL[name](*lesson, features(test), self._seed)))
            else:
                parts.append((test, fit_tuned(*lesson).predict(features(test))))
        rows, scores = (np.concatenate(side) for side in zip(*parts, strict=True))
        return rows, scores

    def before(self, concept: Concept, name: str) -> Score:
        """Worked out once."""
        with self._working_out.setdefault((concept, name), threading.Lock()):
            if (concept, name) not in self._before:
                unerased = [None for _ in self._split.rotations]
                self._before[concept, name] = self.probe(concept, name, unerased)
        return self._before[concept, name]

    def probe_among(
        self, concept: Concept, inside: Array, erasures: Sequence[Erasure | None]
    ) -> Score | None:
        """A fresh linear probe on the rows that are `inside` alone; None if they are too few."""
        parts = []
        for turn, erasure in zip(self._split.rotations, erasures, strict=True):
            train, test = (self._rows(concept, role, turn) for role in ("probe", "test"))
            train, test = train[inside[train]], test[inside[test]]
            if not all(
                len(rows) >= _LEAST_IN_A_TASK_CLASS and concept.take(rows).varies()
                for rows in (train, test)
            ):
                return None
            train, test = _capped(train, concept, PANEL_ROWS), _capped(test, concept, PANEL_TESTS)
            features = self.features(erasure, turn)
            c = UNTUNED_C / len(train)
            model = fit_tuned(features(train), concept.take(train), train, c)
            parts.append((test, model.predict(features(test))))
        return self._scored(concept, parts)

    def from_labels(self, concept: Concept, other: Concept) -> Score:
        """What guessing the concept from another column alone scores."""
        bins = np.zeros(len(other.values), int)
        bins[other.labelled] = 1 + strata([other.take(other.labelled)])
        parts = []
        for turn in self._split.rotations:
            train = np.concatenate([self._rows(concept, role, turn) for role in ("fit", "probe")])
            values = concept.values[train]
            targets = [values == code for code in range(len(concept.classes))] or [values]
            # One more row, of the average, in each bin.
            sums = [np.bincount(bins[train], t, bins.max() + 1) + t.mean() for t in targets]
            means = np.array(sums) / (np.bincount(bins[train], minlength=bins.max() + 1) + 1)
            test = self._rows(concept, "test", turn)
            parts.append((test, means.T[bins[test]]))
        found = self._scored(concept, parts)
        return replace(found, value=max(found.value, found.chance))  # one can always ignore it
