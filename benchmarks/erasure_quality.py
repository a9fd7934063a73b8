"""Measure how well the methods erase real data, for docs/results.md.

python -m benchmarks.erasure_quality
"""

import numpy as np
from sklearn.datasets import load_digits
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import log_loss

from benchmarks import real_data
from erasure import RLACE, Dataset, MeanProjection, load
from erasure.display.export.findings import findings
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice

SPLITS = 5
SHUFFLES = 12


def print_audits(title: str, data: Dataset, concept: str, *choices: MethodChoice) -> None:
    """Print a table row for each method, with its scores averaged over the splits.

    The held-out linear probe's score is printed as a difference from the first method's. That
    method's own score is in the table of `benchmarks.reproduce`.
    """
    experiments = [Experiment(data, Question((concept,), seed=seed)) for seed in range(SPLITS)]
    fresh_scores = []
    for choice in choices:
        results = [experiment.run(choice, panel=False) for experiment in experiments]
        scores = [findings(result)["concept"] for result in results]
        keys = ("chance", "after_fresh_rows", "nonlinear_after")
        chance, fresh, kernel = (np.mean([score[key] for score in scores]) for key in keys)
        fresh_scores.append(100 * fresh)
        against = f"{fresh_scores[-1] - fresh_scores[0]:+z.1f}" if fresh_scores[1:] else ""
        edit = np.mean([result.audit.edit_size for result in results])
        rounds = max(result.fit.rounds for result in results)
        method, rank = results[0].title, results[0].fit.eraser.rank
        figures = f"{chance:.1%} | {against} | {kernel:.1%} | {edit:.1%}"
        print(f"| {title} | {method} | {rank} | {rounds} | {figures} |", flush=True)


def print_digits() -> None:
    """Print the log-loss that R-LACE and mean projection leave a probe on the digits, at rank 3."""
    digits, labels = load_digits(return_X_y=True)
    for method in (RLACE(3), MeanProjection(3)):
        losses = []
        for seed in range(SHUFFLES):
            rows = np.random.default_rng(seed).permutation(len(digits))[:1300]
            erased = (
                method.fit(digits[rows], labels[rows]).transform(digits[rows]) / digits[rows].std()
            )
            probe = LogisticRegression(C=100, solver="newton-cholesky").fit(erased, labels[rows])
            losses.append(log_loss(labels[rows], probe.predict_proba(erased)))
        print(f"Digits, {method}: log-loss from {min(losses):.3f} to {max(losses):.3f}")


def main() -> None:
    inlp = [MethodChoice("inlp", rank) for rank in (1, 2, 4, 8, 16)]
    exact = MethodChoice("rlace"), MethodChoice("leace")
    glove = real_data.glove_words(), real_data.GLOVE_CONCEPT
    print_audits("GloVe", *glove, *exact, *inlp, MethodChoice("random", 8))
    print_audits("Biographies", real_data.biographies(), "gender", *exact)
    print_audits("Reviews", load("demo:reviews"), "site", *exact)
    print_digits()


if __name__ == "__main__":
    main()
