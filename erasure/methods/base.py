"""The base classes of all methods, which provide scikit-learn's interface and check the input."""

from collections.abc import Iterator, Sequence
from dataclasses import KW_ONLY, dataclass, replace
from numbers import Integral
from typing import Any, ClassVar, Self

import numpy as np
from sklearn.base import BaseEstimator, OneToOneFeatureMixin, TransformerMixin
from sklearn.utils import Tags, check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from erasure.dataset.clusters import CLUSTERS, Clusters, find_clusters, unmixed_rows
from erasure.dataset.concept import Concept, labelled_rows, read_concepts
from erasure.dataset.task import check_varies_within
from erasure.errors import InputError, RankError, counted, quoted
from erasure.methods.problem import Problem, Step, last_step
from erasure.methods.registry import method_info
from erasure.utils.arrays import Array, as_vectors, is_tensor
from erasure.utils.by_name import check_row_order, column_names


@dataclass(eq=False, repr=False)
class Method(OneToOneFeatureMixin, TransformerMixin, BaseEstimator):
    """The base class of the erasure methods.

    A subclass sets `_name` to its entry in the registry, declares its settings as dataclass fields,
    and implements `_solve`. Fitting sets `eraser_`, `gap_left_`, `n_rounds_`, `stop_reason_` and
    `notes_`.
    """

    _name: ClassVar[str]
    _needs_labels: ClassVar[bool] = True
    _erases_only_means: ClassVar[bool] = False
    # With metadata routing on, a concept that is passed reaches the method unasked.
    __metadata_request__fit: ClassVar = {"concept": True}

    rank: int | None = None
    _: KW_ONLY
    kind: Any = "auto"
    keep_mean: bool = True
    task_kind: Any = "auto"

    def _solve(self, problem: Problem) -> Iterator[Step]:
        """Yield one step for each round. The last step has a `stop_reason` and the final eraser."""
        raise NotImplementedError

    @property
    def _keeps_task(self) -> bool:
        """Whether the method, with its current settings, makes use of a task's labels."""
        return False

    @property
    def _names_a_class(self) -> bool:
        """Whether a setting names a class, so that the labels must be names and not codes."""
        return False

    @property
    def _could_drop_quiet(self) -> bool:
        """Whether the method has the setting `drop_quiet`, and it is off."""
        return False

    def steps(
        self, X: Any, y: Any = None, *, concept: Any = None, **fit_params: Any
    ) -> Iterator[Step]:
        """Fit step by step, and yield the eraser after each round.

        This does the work of `fit(X, y, **fit_params)`, but you may stop at any step, and the
        method itself stays unfitted. If `concept` is given, it is used in place of `y`.
        """
        return self._noted_steps(self._problem(X, y if concept is None else concept, fit_params))

    def _noted_steps(self, problem: Problem) -> Iterator[Step]:
        """Yield the steps. The last one also has the notes about the input."""
        notes = tuple(self._input_notes(problem))
        if not notes:
            return self._steps(problem)
        return (
            replace(step, notes=(*step.notes, *notes)) if step.stop_reason else step
            for step in self._steps(problem)
        )

    def _input_notes(self, problem: Problem) -> Iterator[str]:
        """Yield a note for each part of the input from which the eraser learns nothing."""
        if problem.rows_without_task:
            yield (
                f"The eraser's training left out {counted(problem.rows_without_task, 'row')} with "
                "no label for the task. The eraser may leave the concept in rows like those."
            )
        if problem.given.get("task") is not None and not self._uses_task:
            yield (
                f"{type(self).__name__} does not use `task` with these settings, so the eraser "
                "takes no care to keep the task. Pass its labels as `within`, or use SPLINCE."
            )
        if isinstance(problem.within, Clusters):
            for concept in problem.concepts:
                if unmixed := int(unmixed_rows(concept, problem.within).sum()):
                    yield (
                        f"{unmixed:,} of the eraser's training rows are in clusters that hardly "
                        f"mix the values of {quoted(concept.name)}. The eraser may leave the "
                        "concept in rows like those."
                    )

    @property
    def _uses_task(self) -> bool:
        """Whether passing `task` to `fit` can change the eraser."""
        return self._keeps_task or method_info(self._name).needs == "task"

    def _steps(self, problem: Problem) -> Iterator[Step]:
        """Return the steps of `_solve`. A subclass may override this to change the result."""
        return self._solve(problem)

    def fit(
        self, X: Any, y: Any = None, task: Any = None, *, concept: Any = None, within: Any = None
    ) -> Self:
        """Learn an eraser from the vectors `X`, of shape (n, d), and return the method.

        `y` holds the concept's labels, or one column for each of several concepts. A missing value
        marks an unlabelled row. If `concept` is given, it is used in place of `y`. That is useful
        in a Pipeline, where `y` holds the task's labels.

        Pass a task's labels as `within` to erase the concept only within each class of that task.
        Without such labels, pass `within="clusters"` to use clusters of `X` as the classes.

        Pass a task's labels as `task` for the methods and settings that keep its directions. The
        others ignore `task`, and say so in `notes_`.
        """
        return self._keep(X, last_step(self.steps(X, y, concept=concept, task=task, within=within)))

    def _keep(self, X: Any, step: Step) -> Self:
        """Record the column names of `X`, and store the result of the last step."""
        validate_data(self, X, skip_check_array=True)  # records the column names
        return self._adopt(step)

    def _adopt(self, step: Step) -> Self:
        """Set the fitted attributes from the last step."""
        self.n_features_in_ = step.eraser.dimensions
        self.eraser_ = step.eraser
        self.gap_left_ = step.gap_left
        self.n_rounds_ = step.round
        self.stop_reason_ = step.stop_reason
        self.notes_ = list(step.notes)
        return self

    def transform(self, X: Any) -> Any:
        """Erase the rows of `X`. A tensor stays a tensor."""
        check_is_fitted(self, "eraser_")
        vectors = X if is_tensor(X) else as_vectors(X)
        if vectors.ndim == 2:
            self._check_columns(X)
        return self.eraser_(vectors)

    def _check_columns(self, X: Any) -> None:
        try:
            validate_data(self, X, reset=False, skip_check_array=True)
        except ValueError as error:
            raise InputError(f"{error} Give the columns that it was fitted on.") from error

    def _checked_metadata(self, dimensions: int, names: Sequence[str] = ()) -> dict[str, Any]:
        """Check the settings and the rank, and return the metadata to store in the eraser."""
        settings = self.get_params()
        for setting in method_info(self._name).settings:
            setting.check(settings[setting.name])
        self._check_rank(dimensions)
        named = {"dimension_names": list(names)} if len(names) else {}
        return {"method": self._name, "encoder": "", "settings": settings, **named}

    def _problem(
        self, X: Any, y: Any, fit_params: dict[str, Any], rows: Array | None = None
    ) -> Problem:
        """Check the input, and return it as a `Problem`.

        If `rows` is given, only those rows of `X` are used, and the labels belong to those rows.
        """
        vectors = as_vectors(X)
        rows = np.arange(len(vectors)) if rows is None else rows
        if len(rows) < 2:
            raise InputError("There is only 1 sample; at least 2 rows are needed. Add more rows.")
        check_row_order(X=X, y=y, task=fit_params.get("task"), within=fit_params.get("within"))
        metadata = self._checked_metadata(vectors.shape[1], column_names(X))
        concepts = self._concepts(y, len(rows))
        tasks = self._tasks(fit_params, "task", len(rows))
        within = self._within(fit_params, vectors, rows, concepts)
        if len(within) > 1:
            raise InputError(
                f"within has {len(within)} columns, but it takes only one task. Combine them into "
                "one column, with a class for each combination."
            )
        labelled = labelled_rows(concepts + within) if concepts else np.ones(len(rows), bool)
        without_task = int((labelled_rows(concepts) & ~labelled).sum()) if concepts else 0
        concepts = tuple(concept.take(labelled) for concept in concepts)
        within_task = within[0].take(labelled) if within and concepts else None
        for concept in concepts:
            if not concept.varies():
                raise InputError(
                    f"{quoted(concept.name)} has only one class or value on the rows that have "
                    "every label, so there is nothing to erase. Label more rows, or erase the "
                    "concepts one by one."
                )
            if within_task:
                check_varies_within(concept, within_task)
        rank = None if self.rank is None else int(self.rank)
        seed = _seed(getattr(self, "random_state", 0))
        if within_task:
            metadata |= {"within": within_task.name}
        if isinstance(within_task, Clusters):
            metadata |= {"clusters": len(within_task.classes)}
        checked = vectors, rows, labelled, concepts, rank, seed, self.keep_mean, metadata
        return Problem(*checked, fit_params, tasks or within, within_task, without_task)

    def _within(
        self, fit_params: dict[str, Any], vectors: Array, rows: Array, concepts: Sequence[Concept]
    ) -> tuple[Concept, ...]:
        """Read the labels that were passed as `within`, or find the clusters that it asks for."""
        within = fit_params.get("within")
        if not (isinstance(within, str) and self._needs_labels):
            return self._tasks(fit_params, "within", len(rows))
        if within != CLUSTERS:
            raise InputError(
                f'within is {quoted(within)}. Give "clusters", or a task\'s label for each row.'
            )
        if not labelled_rows(concepts).any():
            return ()  # the caller reports that there is nothing to erase
        return (Clusters.of([find_clusters(vectors, rows, concepts).assign(vectors, rows)]),)

    def _tasks(self, fit_params: dict[str, Any], role: str, rows: int) -> tuple[Concept, ...]:
        """Read the labels that were passed under the name `role`, which is "task" or "within"."""
        labels = fit_params.get(role)
        return () if labels is None else read_concepts(labels, rows, self.task_kind, role)

    def _concepts(self, y: Any, rows: int) -> tuple[Concept, ...]:
        if y is not None:
            return read_concepts(y, rows, self.kind)
        if self._needs_labels:
            raise InputError(
                f"{type(self).__name__} requires y to be passed, but the target y is None. "
                "Give the concept's labels."
            )
        return ()

    def _check_rank(self, dimensions: int) -> None:
        if dimensions < 2:
            raise RankError(
                "The vectors have 1 feature(s), so removing a direction would leave nothing. "
                "At least 2 dimensions are needed."
            )
        is_integer = isinstance(self.rank, Integral) and not isinstance(self.rank, bool)
        if self.rank is not None and not (is_integer and 1 <= self.rank < dimensions):
            raise RankError(
                f"The rank is {self.rank!r}, but vectors of {dimensions} dimensions allow a whole "
                f"number from 1 to {dimensions - 1}. Choose one of those, or leave the rank out."
            )

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = self._needs_labels
        tags.transformer_tags.preserves_dtype = ["float64", "float32"]
        return tags


def steps_on_rows(
    method: Method, X: Array, rows: Array, y: Any, **fit_params: Any
) -> Iterator[Step]:
    """Return `method.steps(X[rows], y)` without copying the rows. `rows` must be ascending."""
    return method._noted_steps(method._problem(X, y, fit_params, rows))


def _seed(random_state: Any) -> int:
    """Draw an integer seed from a scikit-learn `random_state`."""
    try:
        return int(check_random_state(random_state).randint(2**31))
    except ValueError as error:
        raise InputError(
            f"random_state is {random_state!r}; it must be a whole number from 0 to 2**32 - 1, "
            "a RandomState or None."
        ) from error


class Baseline(Method):
    """The base class of the methods that choose their directions without the concept's labels.

    Labels are optional. Without them, the default rank is 1 and `gap_left` is NaN.
    """

    _needs_labels = False

    def _removed(self, problem: Problem, rank: int) -> Array:
        """Return the `rank` directions to remove, as orthonormal columns."""
        raise NotImplementedError

    def _tasks(self, fit_params: dict[str, Any], role: str, rows: int) -> tuple[Concept, ...]:
        if role == "within" and fit_params.get(role) is not None:
            raise InputError(
                f"{type(self).__name__} uses no labels, and so cannot erase within a task or "
                "within clusters. Leave within out, or choose a method such as LEACE."
            )
        return ()

    def _solve(self, problem: Problem) -> Iterator[Step]:
        rank = problem.rank_or_span(max(1, problem.sample.span))
        yield problem.step(self._removed(problem, rank), stop_reason="closed_form")
