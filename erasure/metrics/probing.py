"""Train a probe on one split, and score it on the test rows alone."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial
from itertools import product
from weakref import WeakKeyDictionary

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
from erasure.probes.panel import PANEL
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks, row_norms, unit_rows
from erasure.utils.cache import cache_of
from erasure.utils.limits import WIDE

# A kernel grows with both.
PANEL_ROWS, PANEL_TESTS = 3000, 5000
_LEAST_OF_A_CLASS = 200
_TESTS_OF_A_CLASS = 500  # with fewer, one of many classes would stray past the margin by chance
_SCALING_ROWS, _SCALING_VALUES = 3000, 4_000_000
_LEAST_IN_A_TASK_CLASS = 30
_PAST_THE_RIDGE = 30
_RANGES_OF_A_TASK = 8
_SHARED_VALUES = 20_000_000


Features = Callable[[Array], Array]


def _capped(rows: Array, concept: Concept, most: int) -> Array:
    least = min(_LEAST_OF_A_CLASS, most // (2 * len(concept.classes))) if concept.classes else 0
    return rows[stratified_sample([concept.take(rows)], most, least=least)]


def _panel_tests(rows: Array, concept: Concept) -> Array:
    return _capped(rows, concept, max(PANEL_TESTS, _TESTS_OF_A_CLASS * len(concept.classes)))


def knowing_the_task(
    features: Features, concept: Concept, train: Array, *, is_linear: bool = True
) -> Features:
    """With what the task says of the concept as further columns. They are loud enough to escape a
    linear probe's ridge, or to count in a distance."""
    if not (task := concept.within):
        return features
    known, targets = task.take(train), concept.take(train).targets()

    def told(rows: Array) -> Array:
        means = conditional_mean(known, targets, task.take(rows))
        return np.log(means + 1 / len(train)) if concept.classes and task.classes else means

    centre, spread = told(train).mean(axis=0), np.linalg.norm(told(train).std(axis=0)) or 1

    def seen(rows: Array) -> Array:
        own = features(rows)
        loudness = _PAST_THE_RIDGE if is_linear else own.shape[1] ** 0.5 / 2
        return np.hstack([own, (told(rows) - centre) * (loudness / spread)], dtype=own.dtype)

    return seen


class Prober:
    """Takes one erasure for each of the split's rotations, and pools their test rows."""

    def __init__(self, vectors: Array, split: Split, seed: int) -> None:
        self.vectors, self.split, self._seed = vectors, split, seed
        self._scalers = [Scaler.of(vectors, split.rows("fit", turn)) for turn in split.rotations]
        self._scalers_after: WeakKeyDictionary[Erasure, dict[tuple[int, bool], Scaler]]
        self._scalers_after = WeakKeyDictionary()

    def _shared_features(self, erasure: Erasure | None, turn: int, name: str) -> Features:
        """Wide held-out rows are scaled once for all the probes, and put in a basis of their own
        span for those that see only lengths and angles."""
        features = self.features(erasure, turn, rescaled=name == RESCALED)
        rows = np.union1d(*(self.split.rows(role, turn) for role in ("probe", "test")))
        width = len(self._scalers[turn].mean)
        if name in (SAME, RESCALED) or not max(
            WIDE, 2 * len(rows)
        ) < width <= _SHARED_VALUES // len(rows):
            return features
        wide = table = cache_of(self).get(("wide", erasure, turn), None, lambda: features(rows))
        if name in (FRESH, "kernel", "neighbours"):
            table = cache_of(self).get(
                ("narrow", erasure, turn), None, lambda: in_own_span(wide)[0]
            )
        return lambda wanted: table[rows.searchsorted(wanted)]

    def forget_features(self, erasures: Sequence[Erasure]) -> None:
        for key in product(("wide", "narrow"), (None, *erasures), self.split.rotations):
            cache_of(self).discard(key)

    def rows(self, concept: Concept, role: str, rotation: int) -> Array:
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
        known = self._scalers_after.setdefault(erasure, {})
        if (rotation, rescaled) not in known:
            rows = np.concatenate([self.split.rows(r, rotation) for r in ("probe", "fit")])
            most = min(_SCALING_ROWS, max(100, _SCALING_VALUES // len(scaler.mean)))
            rows = rows[:: -(-len(rows) // most)]
            erased = self._erased(erasure, rows, rescaled)
            if isinstance(erasure, SavedRows):  # what rounding left is then all that a user has
                known[rotation, rescaled] = Scaler.of(erased)
            else:
                known[rotation, rescaled] = scaler.after(self.vectors[rows], erased)
        return known[rotation, rescaled]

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

        def seen(rows: Array) -> Array:
            features = np.empty((len(rows), len(scaler.mean)), after(rows[:1]).dtype)
            for chunk in row_chunks(*features.shape, least=128):
                features[chunk] = scaler(after(rows[chunk]))
            return features

        return seen

    def scored(
        self,
        concept: Concept,
        parts: list[tuple[Array, Array]],
        taught: str = "probe",
        *,
        graded: bool = True,
    ) -> Score:
        """From test rows and their predictions, by a probe that the `taught` rows trained."""
        rows, predictions = (np.concatenate(side) for side in zip(*parts, strict=True))
        turns = np.repeat(np.arange(len(parts)), [len(part[0]) for part in parts])
        found = score(
            concept.take(rows), predictions, self.split.groups[rows], turns, graded=graded
        )
        if not concept.within:
            return found
        known = self.from_labels(concept, concept.within, [taught])
        entropy = known.log_loss if graded else None
        return replace(found, chance=known.value, entropy=entropy, beyond_task=True)

    def fit_linear(
        self, concept: Concept, role: str, erasure: Erasure | None, rotation: int = 0
    ) -> LinearModel:
        """Train a linear model on the `features` of the rows in that role."""
        train = self.rows(concept, role, rotation)
        features = self.features(erasure, rotation)(train)
        return fit_tuned(features, concept.take(train), self.split.groups[train])

    def held_out(self, concept: Concept, rotation: int) -> Array:
        return np.concatenate([self.rows(concept, role, rotation) for role in ("probe", "test")])

    def probe(self, concept: Concept, name: str, erasures: Sequence[Erasure | None]) -> Score:
        """Only the same-rows probe trains on rows that the eraser was fitted on."""
        if name == WHITENED:
            return next(self.probe_whitened([concept], erasures))
        groups, parts, converged = self.split.groups, [], True
        role = "fit" if name == SAME else "probe"
        for turn, erasure in zip(self.split.rotations, erasures, strict=True):
            train = self.rows(concept, role, turn)
            test = self.rows(concept, "test", turn)
            features = self._shared_features(erasure, turn, name)
            features = knowing_the_task(features, concept, train, is_linear=name not in PANEL)
            if name in PANEL:
                train = _capped(train, concept, PANEL_ROWS)
                test = _panel_tests(test, concept)
                lesson = features(train), concept.take(train), groups[train]
                parts.append((test, PANEL[name](*lesson, features(test), self._seed)))
            else:
                model = fit_tuned(features(train), concept.take(train), groups[train])
                converged &= model.converged
                parts.append((test, model.predict(features(test))))
        found = self.scored(concept, parts, role, graded=name not in PANEL)
        if name in PANEL or name == SAME:
            return replace(found, converged=converged)
        eraser = erasure.eraser if isinstance(erasure, SavedRows) else erasure
        width = rows_after(erasure, self.vectors, train[:1]).shape[1] - getattr(eraser, "rank", 0)
        blur = width * found.rows / len(train)
        return replace(found, converged=converged, blur=blur)

    def probe_whitened(
        self, concepts: Sequence[Concept], erasures: Sequence[Erasure | None]
    ) -> Iterator[Score]:
        """For concepts within one task, or none. The rows are whitened once."""
        turns, task = [], concepts[0].within
        for turn, erasure in zip(self.split.rotations, erasures, strict=True):
            train, test = (self.rows(task or concepts[0], r, turn) for r in ("probe", "test"))
            lesson, exam = (rows_after(erasure, self.vectors, rows) for rows in (train, test))
            if task:
                exam = exam - conditional_mean(task.take(train), lesson, task.take(test))
                lesson = residualize(task.take(train), lesson) + (centre := lesson.mean(axis=0))
                exam += centre  # which tells the whitener how coarse the rounding is
            source_length = 0.0
            if erasure is not None and lesson.shape[1] == self.vectors.shape[1]:
                source_length = float(np.median(row_norms(self.vectors[train].astype(float))))
            whiten = whitener(lesson, source_length)
            turns.append((train, whiten(lesson), test, whiten(exam)))
        # Least squares spends a row on each dimension's covariance.
        width = turns[-1][1].shape[1]
        learnt_from = max(len(train) - width - (len(task.classes) if task else 0), 1)
        for concept in concepts:
            parts = []
            for train, lesson, test, exam in turns:
                taught, tested = concept.labelled[train], concept.labelled[test]
                truth, rows = concept.take(train[taught]), test[tested]
                new = task and task.take(rows)
                parts.append((rows, least_squares(lesson[taught], truth, exam[tested], new)))
            found = self.scored(concept, parts, graded=False)
            yield replace(found, blur=width * found.rows / learnt_from)

    def guesses(self, concept: Concept, name: str, erasure: Erasure) -> tuple[Array, Array]:
        """Held-out rows and a probe's scores for them. Probe and test rows each teach the other."""
        features, groups, parts = self.features(erasure), self.split.groups, []
        for roles in (("probe", "test"), ("test", "probe")):
            train, test = (self.rows(concept, role, 0) for role in roles)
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
        unerased = [None for _ in self.split.rotations]
        return cache_of(self).get(
            (concept, name), None, lambda: self.probe(concept, name, unerased)
        )

    def probe_among(
        self, concept: Concept, inside: Array, erasures: Sequence[Erasure | None]
    ) -> Score | None:
        """A fresh linear probe on the rows that are `inside` alone; None if they are too few."""
        concept, parts = replace(concept, within=None), []
        for turn, erasure in zip(self.split.rotations, erasures, strict=True):
            train, test = (self.rows(concept, role, turn) for role in ("probe", "test"))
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
        return self.scored(concept, parts)

    def from_labels(
        self, concept: Concept, other: Concept, roles: Sequence[str] = ("fit", "probe")
    ) -> Score:
        """What guessing the concept from another column alone scores."""
        concept, bins = replace(concept, within=None), 1 + other.binned(_RANGES_OF_A_TASK).values
        parts = []
        for turn in self.split.rotations:
            train = np.concatenate([self.rows(concept, role, turn) for role in roles])
            values = concept.values[train]
            targets = [values == code for code in range(len(concept.classes))] or [values]
            # One more row, of the average, in each bin.
            sums = [np.bincount(bins[train], t, bins.max() + 1) + t.mean() for t in targets]
            means = np.array(sums) / (np.bincount(bins[train], minlength=bins.max() + 1) + 1)
            test = self.rows(concept, "test", turn)
            parts.append((test, means.T[bins[test]]))
        found = self.scored(concept, parts)
        return replace(found, value=max(found.value, found.chance))  # one can always ignore it
