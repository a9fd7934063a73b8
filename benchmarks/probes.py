"""The audit's linear probes against scikit-learn's, with its default solver."""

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
    features, exam = map(experiment.auditor.features(None), (fit, test))
    concept, groups = experiment.concepts[0].take(fit), experiment.split.groups[fit]
    c = tune_c(features, concept, groups)
    single = LogisticRegression(C=c, max_iter=10_000)
    tuned = LogisticRegressionCV(
        Cs=C_GRID, cv=tuning_folds(concept, groups), scoring="neg_log_loss", max_iter=10_000
    )
    with warnings.catch_warnings(action="ignore", category=FutureWarning):
        theirs = [seconds(partial(m.fit, features, concept.values)) for m in (single, tuned)]
    ours = [seconds(partial(fit_tuned, features, concept, groups, f)) for f in (c, None)]
    guesses = (
        fit_tuned(features, concept, groups).predict(exam).argmax(axis=1),
        single.predict(exam),
    )
    mine, peer = (np.mean(g == experiment.concepts[0].values[test]) for g in guesses)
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
