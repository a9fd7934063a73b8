"""Compare the audit's linear probes with scikit-learn's default solver, in score and in time."""

import warnings
from collections.abc import Iterator
from functools import partial

import numpy as np
from sklearn.linear_model import LogisticRegression, LogisticRegressionCV

from benchmarks import real_data
from benchmarks.measuring import Figure, seconds
from erasure import Dataset, load
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.probes.linear import C_GRID, fit_tuned, tune_c, tuning_folds


def _compared(title: str, data: Dataset, column: str) -> Figure:
    experiment = Experiment(data, Question((column,)))
    fit, test = (experiment.split.rows(role) for role in ("fit", "test"))
    X_train, X_test = map(experiment.auditor.features(None), (fit, test))
    concept, groups = experiment.concepts[0].take(fit), experiment.split.groups[fit]
    c = tune_c(X_train, concept, groups)
    single = LogisticRegression(C=c, max_iter=10_000)
    tuned = LogisticRegressionCV(
        Cs=C_GRID, cv=tuning_folds(concept, groups), scoring="neg_log_loss", max_iter=10_000
    )
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = [seconds(partial(m.fit, X_train, concept.values)) for m in (single, tuned)]
    ours = [seconds(partial(fit_tuned, X_train, concept, groups, f)) for f in (c, None)]
    predictions = (
        fit_tuned(X_train, concept, groups).predict(X_test).argmax(axis=1),
        single.predict(X_test),
    )
    mine, peer = (np.mean(g == experiment.concepts[0].values[test]) for g in predictions)
    return Figure(
        f"Probe on {title}, against LogisticRegression, and with tuning against its CV form",
        f"{mine:.1%} against {peer:.1%}, in {ours[0] / theirs[0]:.2f} of the time "
        f"({ours[0]:.2f} s); tuned, {ours[1] / theirs[1]:.2f} ({ours[1]:.2f} s)",
        "the same score, in at most 1",
        abs(mine - peer) <= 0.003 and ours[0] <= theirs[0] and ours[1] <= theirs[1],
    )


def probes() -> Iterator[Figure]:
    yield _compared("reviews", load("demo:reviews"), "site")
    yield _compared("28 professions", real_data.biographies(), "profession")
    yield _compared("GENKI", real_data.smiles(), "smile")
