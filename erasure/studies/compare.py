"""Run several methods at several ranks on one split."""

import copy
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from erasure.dataset.split import stratified_sample
from erasure.eraser.base import BaseEraser, ErasedVectors
from erasure.errors import Advice, InputError, RankError, remedy_of
from erasure.experiment.callbacks import Callbacks, Cancelled, SilentCallbacks
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.experiment.source import ExternalErasure, MethodChoice, Source
from erasure.methods.registry import method_info
from erasure.studies.comparison import PLAIN_ERASURE, Comparison, Failure, LearningPoint, own_ranks
from erasure.utils.arrays import Array
from erasure.utils.parallel import side_by_side, usable_threads

_SHARES_OF_ROWS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_LEAST_GROUPS = 12
# On more values than this, one run already uses all the cores and much memory.
_MOST_VALUES_AT_ONCE = 20_000_000
# The share of the progress bar that the runs take. The learning curves take the rest.
_TABLE_SHARE = 0.85


def _run_in_parallel(
    run: Callable[[MethodChoice], Result], choices: Sequence[MethodChoice], threads: int
) -> Iterator[tuple[MethodChoice, Callable[[], Result]]]:
    """Yield each choice in order, with a function that waits for its result and returns it."""
    runs = [partial(run, choice) for choice in choices]
    if threads == 1:
        yield from zip(choices, runs, strict=True)
        return
    for choice in choices:
        choice.info.load()  # two threads that import at once can see half a module
    with side_by_side(runs, threads) as outcomes:
        yield from zip(choices, outcomes, strict=True)


def _without_clusters(experiment: Experiment, callbacks: Callbacks) -> ExternalErasure:
    """Return plain LEACE, as an erasure to audit beside those that work within clusters."""
    plain = copy.copy(experiment)
    plain.question = replace(experiment.question, within_clusters=False)

    def apply(rows: Array, seed: int) -> tuple[BaseEraser, ErasedVectors]:
        eraser = plain.refit(MethodChoice("leace"), rows, callbacks)
        return eraser, ErasedVectors(eraser(experiment.data.vectors))

    return ExternalErasure(PLAIN_ERASURE, apply, is_fitted_here=True)


def compare(
    experiment: Experiment,
    methods: Sequence[str],
    ranks: Sequence[int],
    callbacks: Callbacks,
    *,
    learning_curve: bool = True,
    panel: bool = False,
    same_ranks: bool = True,
    outside: Sequence[Source] = (),
    earlier: Comparison | None = None,
) -> Iterator[Comparison]:
    """Run each method at each rank, and yield the partial comparison whenever a part finishes.

    learning_curve: also refit each method on fewer rows, to show how many labels it needs.
    panel: train every non-linear probe, and not only the kernel probe. This also happens when
        there is a non-linear method or an `outside` erasure, because each of those can look
        better than it is to one kind of probe.
    same_ranks: if False, the non-linear methods use higher ranks that suit them.
    outside: vectors that were erased elsewhere, to audit beside the methods.
    earlier: a stopped comparison of the same methods, whose runs are not repeated.
    """
    titles = {name: method_info(name).title for name in methods}
    span, nonlinear_methods = experiment.span, [n for n in titles if method_info(n).nonlinear]
    size = experiment.data.vectors.shape[1], len(experiment.split.rows("fit"))
    nonlinear_ranks = (
        {} if same_ranks else {name: own_ranks(name, span, *size) for name in nonlinear_methods}
    )
    choices = [
        MethodChoice(name, rank) for name in titles for rank in {*nonlinear_ranks.get(name, ranks)}
    ]
    choices.sort(key=lambda choice: choice.rank or 0)
    if not choices:
        raise InputError("There is nothing to compare. Choose at least one method and one rank.")
    silent_callbacks = SilentCallbacks(callbacks)
    earlier = earlier or Comparison(experiment.question, span)
    external_results = earlier.outside or tuple(
        experiment.run(source, SilentCallbacks(callbacks, source.title)) for source in outside
    )
    needs_panel = panel or bool(nonlinear_methods or outside)
    if experiment.question.within_clusters and not earlier.outside:
        callbacks.stage(f"{PLAIN_ERASURE}, without clusters")
        plain = _without_clusters(experiment, silent_callbacks)
        external_results += (experiment.run(plain, silent_callbacks, panel=needs_panel),)
    comparison = Comparison(experiment.question, span, outside=external_results)
    earlier_results = earlier.results

    def run(choice: MethodChoice) -> Result:
        result = next((result for result in earlier_results if result.source == choice), None)
        return result or experiment.run(choice, silent_callbacks, panel=needs_panel)

    threads = usable_threads() if experiment.data.vectors.size <= _MOST_VALUES_AT_ONCE else 1
    for done, (choice, outcome) in enumerate(_run_in_parallel(run, choices, threads), start=1):
        callbacks.stage(f"{titles[choice.method]} at rank {choice.rank} ({done} of {len(choices)})")
        try:
            comparison = replace(comparison, results=(*comparison.results, outcome()))
        except Cancelled:
            raise
        except Exception as error:  # one method's failure must not stop the other runs
            reason = error if isinstance(error, InputError) else f"It failed with {error!r}."
            beyond_reach = isinstance(error, RankError) and choice.method in comparison.by_method()
            comparison = replace(
                comparison,
                failures=(
                    *comparison.failures,
                    Failure(choice, Advice(str(reason), **remedy_of(reason)), beyond_reach),
                ),
            )
        comparison = replace(comparison, progress=_TABLE_SHARE * done / len(choices))
        yield comparison

    curve_results = comparison.nearest(comparison.span) if learning_curve else []
    for done, result in enumerate(curve_results, start=1):
        callbacks.stage(f"Learning curve for {result.title}")
        curve = [leak for leak in earlier.leaks if leak.choice == result.source]
        leaks = (
            *comparison.leaks,
            *(curve or _learning_curve(experiment, result, silent_callbacks)),
        )
        progress = _TABLE_SHARE + (1 - _TABLE_SHARE) * done / len(curve_results)
        comparison = replace(comparison, leaks=leaks, progress=progress)
        yield comparison
    yield replace(comparison, progress=1.0)


def _subsample_training_rows(experiment: Experiment, share: float, fold: int) -> Array:
    """Return the rows that a method may fit on, keeping only a `share` of the labelled groups."""
    split = experiment.split
    fit = split.rows("fit", fold)
    first_in_group = fit[np.unique(split.groups[fit], return_index=True)[1]]
    concepts = [concept.take(first_in_group) for concept in experiment.concepts]
    sampled = first_in_group[
        stratified_sample(concepts, round(share * len(first_in_group)), experiment.question.seed)
    ]
    rows = split.open_rows(fold)
    return rows[np.isin(split.groups[rows], split.groups[sampled]) | ~split.labelled[rows]]


def _learning_curve(
    experiment: Experiment, result: Result, callbacks: Callbacks
) -> Iterator[LearningPoint]:
    """Yield the linear probe's scores as the result's method is refitted on more and more rows."""
    split, choice = experiment.split, MethodChoice(result.source.method, result.rank)
    groups = len(np.unique(split.groups[split.rows("fit")]))
    for share in (share for share in _SHARES_OF_ROWS if share * groups >= _LEAST_GROUPS):
        rows_by_fold = [
            _subsample_training_rows(experiment, share, fold) for fold in split.rotations
        ]
        try:
            erasers = [experiment.refit(choice, rows, callbacks) for rows in rows_by_fold]
        except (InputError, np.linalg.LinAlgError):
            continue  # too few rows for this method at this rank
        scores = (
            experiment.auditor.probe(c, "fresh-rows", erasers) for c in experiment.auditor.concepts
        )
        yield LearningPoint(choice, int(split.labelled[rows_by_fold[0]].sum()), tuple(scores))
    audited = tuple(concept.fresh_rows.after for concept in result.audit.concepts)
    yield LearningPoint(choice, len(split.rows("fit")), audited)
