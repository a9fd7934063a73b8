"""Train the probes, and score them on the test rows alone."""

import threading
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from erasure.dataset.concept import Concept
from erasure.dataset.split import Split, stratified_sample
from erasure.eraser import Eraser
from erasure.errors import InputError, quoted
from erasure.metrics import geometry
from erasure.metrics.report import Audit, Change, ConceptAudit, LinearAudit, Score, TaskAudit
from erasure.metrics.scores import metric_of, score
from erasure.probes.kernel import kernel_predictions
from erasure.probes.linear import fit_tuned
from erasure.probes.scaler import Scaler
from erasure.utils.arrays import Array, row_chunks

_TRAINED_ON = {"same-rows": ("fit",), "fresh-rows": ("probe",), "non-linear": ("fit", "probe")}
_MOST_GEOMETRY_ROWS = 2000
# The non-linear probe's kernel grows with both.
_MOST_KERNEL_ROWS, _MOST_KERNEL_TESTS = 3000, 5000


class Auditor:
    """Audits any number of erasers on one split, and remembers the scores before erasure.

    Each audit takes one eraser for each of the split's rotations, and pools their test rows.
    """

    def __init__(
        self, vectors: Array, concepts: Sequence[Concept], task: Concept | None, split: Split
    ) -> None:
        self._vectors = vectors
        self._concepts = concepts
        self._task = task
        self._split = split
        for concept in (*concepts, *filter(None, [task])):
            self._check_spread(concept)
        self._scalers = [Scaler.of(vectors, split.rows("fit", turn)) for turn in split.rotations]
        self._before: dict[tuple[Concept, str], Score] = {}
        self._working_out: dict[tuple[Concept, str], threading.Lock] = {}

    def _check_spread(self, concept: Concept) -> None:
        roles = [
            (role, turn) for role in ("fit", "probe", "test") for turn in self._split.rotations
        ]
        if not all(concept.take(self._split.rows(*role)).varies() for role in roles):
            labelled = self._split.labelled & concept.labelled
            groups = len(np.unique(self._split.groups[labelled]))
            raise InputError(
                f"{quoted(concept.name)} cannot be split into fit, probe and test rows: it has "
                f"{labelled.sum():,} labelled rows in {groups:,} groups (duplicate rows share "
                "one), and two of its values must each be in at least 4. Add rows, or choose a "
                "finer group column."
            )

    def _rows(self, concept: Concept, roles: Sequence[str], rotation: int = 0) -> Array:
        rows = np.concatenate([self._split.rows(role, rotation) for role in roles])
        return rows[concept.labelled[rows]]

    def features(self, eraser: Eraser | None, rotation: int = 0) -> Callable[[Array], Array]:
        """From row numbers to what a probe sees of those rows."""
        scaler, dimensions = self._scalers[rotation], self._vectors.shape[1]
        if eraser is not None:
            fit = self._split.rows("fit", rotation)
            scaler = scaler.after(
                eraser, self._vectors[fit[:: 1 + len(fit) // _MOST_GEOMETRY_ROWS]]
            )

        def seen(rows: Array) -> Array:
            features = np.empty((len(rows), dimensions), self._vectors.dtype)
            for chunk in row_chunks(*features.shape):
                block = self._vectors[rows[chunk]]
                features[chunk] = scaler(block if eraser is None else eraser(block))
            return features

        return seen

    def probe(self, concept: Concept, name: str, erasers: Sequence[Eraser | None]) -> Score:
        groups, linear = self._split.groups, name != "non-linear"
        tested, predictions, converged = [], [], True
        for turn, eraser in zip(self._split.rotations, erasers, strict=True):
            train, test = (
                self._rows(concept, roles, turn) for roles in (_TRAINED_ON[name], ["test"])
            )
            features = self.features(eraser, turn)
            if linear:
                model = fit_tuned(features(train), concept.take(train), groups[train])
                converged &= model.converged
                predictions.append(model.predict(features(test)))
            else:
                train = train[stratified_sample([concept.take(train)], _MOST_KERNEL_ROWS)]
                test = test[stratified_sample([concept.take(test)], _MOST_KERNEL_TESTS)]
                lesson = features(train), concept.take(train), groups[train]
                predictions.append(kernel_predictions(*lesson, features(test)))
            tested.append(test)
        rows = np.concatenate(tested)
        result = score(concept.take(rows), np.vstack(predictions), groups[rows], graded=linear)
        return replace(result, converged=converged)

    def before(self, concept: Concept, name: str) -> Score:
        with self._working_out.setdefault((concept, name), threading.Lock()):
            if (concept, name) not in self._before:
                unerased = [None for _ in self._split.rotations]
                self._before[concept, name] = self.probe(concept, name, unerased)
        return self._before[concept, name]

    def audit(
        self,
        erasers: Sequence[Eraser],
        on_stage: Callable[[str], None],
        on_linear: Callable[[list[LinearAudit]], None],
    ) -> Audit:
        """`on_linear` hears of the linear probes, which decide the verdict, before the rest."""

        def change(concept: Concept, name: str, title: str) -> Change:
            if (concept, name) not in self._before:
                on_stage(f"Training the {title} before erasure")
            before = self.before(concept, name)
            on_stage(f"Training the {title} after erasure")
            return Change(before, self.probe(concept, name, erasers))

        linear = [
            LinearAudit(
                c.name,
                metric_of(c),
                len(c.classes),
                change(c, "same-rows", "same-rows probe"),
                change(c, "fresh-rows", "fresh-rows probe"),
            )
            for c in self._concepts
        ]
        on_linear(linear)
        nonlinear = [change(c, "non-linear", "non-linear probe") for c in self._concepts]
        task = None
        if self._task:
            task_score = change(self._task, "same-rows", "task model")
            task = TaskAudit(self._task.name, metric_of(self._task), task_score)

        on_stage("Measuring the edit")
        views = [self._test_view(turn, eraser) for turn, eraser in enumerate(erasers)]
        concepts = tuple(
            ConceptAudit(**vars(first), nonlinear=other, v_measure=_v_measures(c, views))
            for c, first, other in zip(self._concepts, linear, nonlinear, strict=True)
        )
        return Audit(
            concepts,
            task,
            edit_size=float(np.mean([geometry.edit_size(*view[1:]) for view in views])),
            neighbour_overlap=float(np.mean([geometry.neighbour_overlap(*v[1:]) for v in views])),
        )

    def _test_view(self, rotation: int, eraser: Eraser) -> tuple[Array, Array, Array]:
        """Test rows, with their vectors before and after."""
        rows = self._split.rows("test", rotation)
        rows = rows[stratified_sample([c.take(rows) for c in self._concepts], _MOST_GEOMETRY_ROWS)]
        return rows, self._vectors[rows], eraser(self._vectors[rows])


def _v_measures(
    concept: Concept, views: list[tuple[Array, Array, Array]]
) -> tuple[float, float] | None:
    if concept.continuous:
        return None
    scores = [[geometry.v_measure(v, concept.take(rows)) for v in both] for rows, *both in views]
    before, after = np.mean(scores, axis=0)
    return float(before), float(after)
