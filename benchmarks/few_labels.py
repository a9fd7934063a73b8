"""Measure whether `use_unlabelled` helps when labels are few, for docs/results.md.

python -m benchmarks.few_labels
"""

import numpy as np

from benchmarks import real_data
from erasure import LEACE, Dataset, MeanProjection
from erasure.dataset.split import stratified_sample
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment

SPLITS = 5
LABELS = (300, 1000)
METHODS = (MeanProjection, LEACE)


def leaks(data: Dataset, column: str, seed: int) -> list[float]:
    """Return chance, and then a held-out probe's accuracy after each erasure.

    There is one erasure for each number of labels and each method, without and with
    `use_unlabelled`.
    """
    experiment = Experiment(data, Question((column,), seed=seed))
    concept, fit = experiment.concepts[0], experiment.split.rows("fit")
    scores = []
    for count in LABELS:
        known = stratified_sample([concept.take(fit)], count, seed)
        labels = np.full(len(fit), np.nan)
        labels[known] = concept.values[fit][known]
        for method in METHODS:
            for use in (False, True):
                eraser = method(use_unlabelled=use).fit(data.vectors[fit], labels).eraser_
                scores.append(experiment.auditor.probe(concept, "fresh-rows", [eraser]))
    return [scores[0].chance, *(score.value for score in scores)]


def main() -> None:
    print("| Data | Chance | Labels | Method | Labels only | With unlabelled | Splits made worse |")
    print("| --- " * 7 + "|")
    for title, data, column in (
        ("GloVe", real_data.glove(), "gender"),
        ("Biographies", real_data.biographies(), "gender"),
        ("Smiles", real_data.smiles(), "smile"),
    ):
        table = np.array([leaks(data, column, seed) for seed in range(SPLITS)])
        cases = [(count, method) for count in LABELS for method in METHODS]
        for (count, method), alone, helped in zip(cases, table.T[1::2], table.T[2::2], strict=True):
            print(
                f"| {title} | {table[:, 0].mean():.0%} | {count:,} | {method.__name__} | "
                f"{alone.mean():.1%} | {helped.mean():.1%} | "
                f"{(helped > alone).sum()} of {SPLITS} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
