"""Measure the gains from erasing within a task and from `drop_quiet`, and their audit time."""

from collections.abc import Iterator

import numpy as np
import pandas as pd
from sklearn.linear_model import LogisticRegression

from benchmarks.measuring import Figure
from erasure import RLACE, Dataset, audit, load
from erasure.demos.shipped import shortcut_of
from erasure.utils.arrays import Array

_SEEDS = range(5)


def _accuracies(data: Dataset, vectors: Array, reweighted: bool = False) -> tuple[float, float]:
    """Return the overall and the worst group's accuracy of a logistic regression with C = 0.01."""
    table, train = data.columns, (data.columns["split"] == "train").to_numpy()
    vectors = (vectors - vectors[train].mean(axis=0)) / vectors[train].std()
    sizes = table[train].groupby(["site", "sentiment"])["split"].transform("size")
    weights = train.sum() / 4 / sizes if reweighted else None
    model = LogisticRegression(C=0.01).fit(vectors[train], table["sentiment"][train], weights)
    right = (table["sentiment"] == model.predict(vectors))[~train]
    return right.mean(), right.groupby([table["site"], table["sentiment"]]).mean().min()


def shortcut() -> Iterator[Figure]:
    """Measure how much erasing the site helps a sentiment classifier that uses it as a shortcut."""
    reviews, accuracies = load("demo:reviews"), []
    for data in (shortcut_of(reviews, seed) for seed in _SEEDS):
        eraser = audit(data, "site", RLACE(), task="sentiment", split="split").eraser
        versions = (eraser(data.vectors), False), (data.vectors, True), (data.vectors, False)
        accuracies.append([_accuracies(data, *version) for version in versions])
    (average, worst), reweighted, before = np.mean(accuracies, axis=0)
    yield Figure(
        "The shortcut by default settings: the task's average and worst group, over five draws",
        f"{average:.1%} and {worst:.1%}; before, {before[0]:.1%} and {before[1]:.1%}; reweighting "
        f"the classifier, {reweighted[0]:.1%} and {reweighted[1]:.1%}",
        "at least 86% and 77%",
        average >= 0.86 and worst >= 0.77,
    )


def three_batches(seed: int = 0, rows: int = 6000, dimensions: int = 30) -> Dataset:
    """Draw three batches of cells. Batches a and b hold one cell type each, and c holds both."""
    rng = np.random.default_rng(seed)
    batch = np.arange(rows) % 3
    kind = np.where(batch == 2, rng.integers(2, size=rows), batch)
    shifts = rng.standard_normal((5, dimensions))
    vectors = rng.standard_normal((rows, dimensions)) + shifts[batch] + 1.5 * shifts[3 + kind]
    table = {"batch": np.array(list("abc"))[batch], "type": np.array(["x", "y"])[kind]}
    return Dataset(vectors, pd.DataFrame(table))


def batches() -> Iterator[Figure]:
    """Check that erasing the batch within each cell type hides the batch and keeps the type."""
    report = audit(three_batches(), "batch", RLACE(), task="type").to_dict()
    types, auc = report["task"]["after"], report["concept"]["details"]["fresh_rows"]["after"]["auc"]
    yield Figure(
        "Three batches of two types: the types' accuracy, and the batch's AUC within a type",
        f"{types:.1%} and {auc:.2f}",
        "at least 98%, and within 0.05 of 0.50",
        types >= 0.98 and abs(auc - 0.5) <= 0.05,
    )


def quiet_directions() -> Iterator[Figure]:
    """Check that `drop_quiet` hides the reviews' site better, and keeps their sentiment."""
    data, scores = load("demo:reviews"), []
    for seed in _SEEDS:
        first = audit(data, "site", RLACE(), task="sentiment", seed=seed)
        second = audit(data, "site", RLACE(drop_quiet=True), task="sentiment", seed=seed)
        assert second.audit.task is not None
        aucs = (run.audit.concepts[0].fresh_rows.after.auc or 0 for run in (first, second))
        task = second.audit.task.score
        scores.append([*aucs, task.before.value, task.after.value])
    leak, left, before, after = np.mean(scores, axis=0)
    yield Figure(
        "The reviews with drop_quiet: a held-out probe's AUC and the sentiment's accuracy, over "
        "five seeds",
        f"{left:.3f}, from {leak:.3f}; {after:.1%}, from {before:.1%}",
        "at most 0.56, and within one point",
        left <= 0.56 and after >= before - 0.01,
    )
