"""Run several methods at several ranks on one split."""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextvars import copy_context
from dataclasses import replace
from functools import partial

import numpy as np

from erasure.dataset.split import stratified_sample
from erasure.errors import Advice, InputError, RankError, remedy_of
from erasure.experiment.callbacks import Callbacks, Cancelled, SilentCallbacks
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice, Source
from erasure.methods.registry import method_info
from erasure.studies.comparison import Comparison, Failure, LearningPoint, own_ranks
from erasure.utils.arrays import Array
from erasure.utils.linalg import one_blas_thread, one_openmp_thread

_SHARES_OF_ROWS = (1 / 16, 1 / 8, 1 / 4, 1 / 2)
_LEAST_GROUPS = 12
_MOST_VALUES_AT_ONCE = 20_000_000  # past this, a run uses the cores itself, and much memory
_TABLE_SHARE = 0.85  # of the time, roughly; the learning curve takes the rest


def _at_once(
    run: Callable[[MethodChoice], Result], choices: Sequence[MethodChoice], workers: int
) -> Iterator[tuple[MethodChoice, Callable[[], Result]]]:
    """Each choice in order, with what waits for its result."""
    if workers == 1:
        yield from ((choice, partial(run, choice)) for choice in choices)
        return
    for choice in choices:
        choice.info.load()  # two threads that import at once can see half a module
    pool = ThreadPoolExecutor(workers, initializer=one_openmp_thread)
    try:
        with one_blas_thread():
            yield from [
                (choice, pool.submit(copy_context().run, run, choice).result) for choice in choices
            ]
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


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
    workers: int = 1,
    earlier: Comparison | None = None,
) -> Iterator[Comparison]:
    """Yield the comparison so far, as each part finishes. `workers` make runs at once.

    Unless `same_ranks`, the non-linear methods take their own. With one of them the whole panel is
    run, since each is flattered by a different probe. So it is beside an `outside` erasure.
    The runs of an `earlier` comparison of the same methods, which was stopped, are not repeated.
    """
    titles = {name: method_info(name).title for name in methods}
    span, beyond = experiment.span, [n for n in titles if method_info(n).nonlinear]
    size = experiment.data.vectors.shape[1], len(experiment.split.rows("fit"))
    own = {} if same_ranks else {name: own_ranks(name, span, *size) for name in beyond}
    choices = [MethodChoice(name, rank) for name in titles for rank in {*own.get(name, ranks)}]
    choices.sort(key=lambda choice: choice.rank or 0)
    if not choices:
        raise InputError("There is nothing to compare. Choose at least one method and one rank.")
    quiet = SilentCallbacks(callbacks)
    earlier = earlier or Comparison(experiment.question, span)
    peers = earlier.outside or tuple(
        experiment.run(peer, SilentCallbacks(callbacks, peer.title)) for peer in outside
    )
    so_far = Comparison(experiment.question, span, outside=peers)
    done_before = earlier.results

    def run(choice: MethodChoice) -> Result:
        result = next((result for result in done_before if result.source == choice), None)
        return result or experiment.run(choice, quiet, panel=panel or bool(beyond or peers))

    if experiment.data.vectors.size > _MOST_VALUES_AT_ONCE:
        workers = 1
    for done, (choice, outcome) in enumerate(_at_once(run, choices, workers), start=1):
        callbacks.stage(f"{titles[choice.method]} at rank {choice.rank} ({done} of {len(choices)})")
        try:
            so_far = replace(so_far, results=(*so_far.results, outcome()))
        except Cancelled:
            raise
        except Exception as error:  # one method's failure leaves the rest standing
            reason = error if isinstance(error, InputError) else f"It failed with {error!r}."
            beyond_reach = isinstance(error, RankError) and choice.method in so_far.by_method()
            so_far = replace(
                so_far,
                failures=(
                    *so_far.failures,
                    Failure(choice, Advice(str(reason), **remedy_of(reason)), beyond_reach),
                ),
            )
        so_far = replace(so_far, progress=_TABLE_SHARE * done / len(choices))
        yield so_far

    followed = so_far.nearest(so_far.span) if learning_curve else []
    for done, result in enumerate(followed, start=1):
        callbacks.stage(f"Learning curve for {result.title}")
        curve = [leak for leak in earlier.leaks if leak.choice == result.source]
        leaks = (*so_far.leaks, *(curve or _learning_curve(experiment, result, quiet)))
        progress = _TABLE_SHARE + (1 - _TABLE_SHARE) * done / len(followed)
        so_far = replace(so_far, leaks=leaks, progress=progress)
        yield so_far
    yield replace(so_far, progress=1.0)


def _fewer_rows(experiment: Experiment, share: float, rotation: int) -> Array:
    """The rows open to a method, with only a share of the labelled groups."""
    split = experiment.split
    fit = split.rows("fit", rotation)
    leaders = fit[np.unique(split.groups[fit], return_index=True)[1]]
    concepts = [concept.take(leaders) for concept in experiment.concepts]
    kept = leaders[
        stratified_sample(concepts, round(share * len(leaders)), experiment.question.seed)
    ]
    rows = split.open_rows(rotation)
    return rows[np.isin(split.groups[rows], split.groups[kept]) | ~split.labelled[rows]]


def _learning_curve(
    experiment: Experiment, result: Result, callbacks: Callbacks
) -> Iterator[LearningPoint]:
    split, choice = experiment.split, MethodChoice(result.source.method, result.rank)
    groups = len(np.unique(split.groups[split.rows("fit")]))
    for share in (share for share in _SHARES_OF_ROWS if share * groups >= _LEAST_GROUPS):
        parts = [_fewer_rows(experiment, share, turn) for turn in split.rotations]
        try:
            erasers = [experiment.refit(choice, rows, callbacks) for rows in parts]
        except (InputError, np.linalg.LinAlgError):
            continue  # too few rows for this method at this rank
        scores = (
            experiment.auditor.probe(c, "fresh-rows", erasers) for c in experiment.auditor.concepts
        )
        yield LearningPoint(choice, int(split.labelled[parts[0]].sum()), tuple(scores))
    audited = tuple(concept.fresh_rows.after for concept in result.audit.concepts)
    yield LearningPoint(choice, len(split.rows("fit")), audited)
