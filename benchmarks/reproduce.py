"""Run the R-LACE paper's experiments with Erasure Lab, and print the table of docs/results.md.

python -m benchmarks.reproduce [NAME ...]
"""

import sys
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from benchmarks import real_data
from erasure import Dataset, load
from erasure.experiment.question import Question, first_question
from erasure.experiment.result import Result
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.metrics.measurements import BEFORE, REFITTED
from erasure.studies.fairness import study_fairness
from erasure.studies.words import WordStudy

SPLITS = 5


class Row(NamedTuple):
    """One row of the table. `reference` is from an independent implementation on the same data."""

    measure: str
    ours: str
    reference: str = ""
    paper: str = ""


def _experiments(data: Dataset, concept: str, task: str | None = None) -> list[Experiment]:
    return [Experiment(data, Question((concept,), task, seed=seed)) for seed in range(SPLITS)]


def _change(pairs: Sequence[tuple[float, float]], style: str) -> str:
    """Format the mean of (before, after) pairs as "before → after"."""
    before, after = np.mean(pairs, axis=0)
    return f"{before:{style}} → {after:{style}}"


def _probe(results: Sequence[Result], name: str) -> str:
    """Format the named probe's mean score before and after erasure."""
    changes = [getattr(result.audit.concepts[0], name) for result in results]
    return _change([(change.before.value, change.after.value) for change in changes], ".1%")


def _task(results: Sequence[Result]) -> str:
    """Format the task's mean score before and after erasure."""
    changes = [result.audit.task.score for result in results if result.audit.task]
    return _change([(change.before.value, change.after.value) for change in changes], ".1%")


def glove() -> Iterator[Row]:
    experiments = _experiments(real_data.glove_words(), real_data.GLOVE_CONCEPT)
    results = [experiment.run(MethodChoice(), panel=False) for experiment in experiments]
    yield Row(
        "Linear probe, the eraser's training rows",
        _probe(results, "same_rows"),
        "100% → 50%",
        "100% → 51%",
    )
    yield Row("Linear probe, held-out rows", _probe(results, "fresh_rows"), "100% → 52%")
    inlp = [
        np.mean(
            [
                e.run(MethodChoice("inlp", k), panel=False).audit.concepts[0].same_rows.after.value
                for e in experiments
            ]
        )
        for k in (1, 2, 4, 8)
    ]
    ours = ", ".join(f"{100 * value:.1f}" for value in inlp) + "%"
    yield Row("INLP after 1, 2, 4, 8 directions", ours, "75, 67, 59, 52%", "89, 79, 68, 60%")

    studies = [WordStudy(result) for result in results]
    two = [(study.clusterings[0].before, study.clusterings[0].after) for study in studies]
    yield Row("V-measure, 2 clusters", _change(two, ".3f"), "0.995 → about 0.01", "1.0 → 0.0001")
    for position, *others in (
        (0, "1.72 → 0.80", "1.69 → 0.79"),
        (1, "1.54 → 0.77", "1.57 → 0.80"),
        (3, "1.28 → -0.8", ""),
    ):
        tests = [study.weats[position] for study in studies]
        effects = [(t.before.effect, t.after.effect) for t in tests if t.before and t.after]
        yield Row(f"WEAT d: {tests[0].title}", _change(effects, ".2f"), *map(str, others))
    pearson = [(s.simlex.pearson_before, s.simlex.pearson_after) for s in studies if s.simlex]
    yield Row("SimLex-999, Pearson", _change(pearson, ".3f"), "0.324 → 0.321", "0.399 → 0.392")


def biographies() -> Iterator[Row]:
    results = [
        e.run(MethodChoice(), panel=False)
        for e in _experiments(real_data.biographies(), "gender", "profession")
    ]
    yield Row("Gender, held-out rows", _probe(results, "fresh_rows"), "67% → 54%", "99% → 52%")
    yield Row("Profession, refitted", _task(results), "79% → 78.7%", "79.1% → 78.9%")

    studies = [study_fairness(result) for result in results]
    by_split = [study.gaps(study.concept.classes[0]).classifiers for study in studies]
    sizes = [classifiers[BEFORE].rms.value for classifiers in by_split]
    ours = f"{min(sizes):.2f} to {max(sizes):.2f}"
    yield Row("TPR-gap RMS before, by split of 7,000 held-out rows", ours, "0.08 to 0.17")
    before, after = by_split[0][BEFORE], by_split[0][REFITTED]
    ours = (
        f"{before.rms.value:.3f} → {after.rms.value:.3f} (change {after.change.low:+.3f} to "
        f"{after.change.high:+.3f})"
    )
    yield Row("TPR-gap RMS, on the first split", ours, "no clear change", "0.146 → 0.110")
    correlations = [(before.correlation.value, after.correlation.value)]
    yield Row("Gap against share, correlation", _change(correlations, ".2f"))


def reviews() -> Iterator[Row]:
    results = [
        e.run(MethodChoice(), panel=False)
        for e in _experiments(load("demo:reviews"), "site", "sentiment")
    ]
    yield Row("Site, held-out rows", _probe(results, "fresh_rows"), "87% → 47%")
    yield Row("Sentiment, refitted", _task(results), "87.5% → 87.7%")


def verbs() -> Iterator[Row]:
    data = load("demo:tense")
    questions = [
        replace(first_question(data.name, data.columns), seed=seed) for seed in range(SPLITS)
    ]
    results = [
        Experiment(data, question).run(MethodChoice(), panel=False) for question in questions
    ]
    yield Row("Tense, held-out rows", _probe(results, "fresh_rows"), "95% → 59%")
    past = [WordStudy(result).partners[0] for result in results]
    shares = [(partners.before, partners.after) for partners in past]
    yield Row("A past form's nearest word is its present form", _change(shares, ".1%"))


def _smile_rows(data: Dataset, same: str = "", fresh: str = "", paper: str = "") -> Iterator[Row]:
    results = [
        experiment.run(MethodChoice(), panel=False) for experiment in _experiments(data, "smile")
    ]
    chance = np.mean([result.audit.concepts[0].chance for result in results])
    title = f"{data.encoder}, the eraser's training rows (chance {chance:.1%})"
    yield Row(title, _probe(results, "same_rows"), same, paper)
    yield Row("The same, held-out rows", _probe(results, "fresh_rows"), fresh)


def smiles() -> Iterator[Row]:
    paper = "CelebA: within a point of chance"
    yield from _smile_rows(real_data.smiles(), "89% → 55%", "89% → 61%", paper)
    # The photographs have only 64 pixels a side, and the model's usual 224 takes four times longer.
    yield from _smile_rows(
        load(real_data.folder() / "genki-smiles.zip", features="model", size=112)
    )


STUDIES = {study.__name__: study for study in (glove, biographies, reviews, verbs, smiles)}


def main(names: list[str]) -> None:
    if unknown := set(names) - set(STUDIES):
        sys.exit(f"There is no study {unknown.pop()}. Choose from {', '.join(STUDIES)}.")
    try:
        real_data.folder()
    except FileNotFoundError as error:
        sys.exit(f"{error}. docs/development.md says what it holds.")
    print("| Data | Measure | Erasure Lab | Reference | The paper |\n" + "| --- " * 5 + "|")
    for name in names or STUDIES:
        for position, row in enumerate(STUDIES[name]()):
            print("|", " | ".join(["" if position else name, *row]), "|", flush=True)


if __name__ == "__main__":
    main(sys.argv[1:])
