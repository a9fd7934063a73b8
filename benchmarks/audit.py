"""Measure the audit's time and memory, and compare its probes with scikit-learn's."""

import statistics
import subprocess
import sys
import time
import tracemalloc
from collections.abc import Iterator

import pandas as pd
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.neural_network import MLPClassifier

from benchmarks import real_data
from benchmarks.measuring import Figure, embeddings
from erasure import Dataset, load
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.probes.panel import PANEL

_QUESTION = "demo:reviews --concept site --task sentiment"


def _against_imports(command: str, most: int, question: str = _QUESTION) -> Figure:
    """Time an `erasure` command against importing pandas and scikit-learn.

    The target is a ratio of at most `most`.
    """
    times: tuple[list[float], list[float]] = [], []
    ours_and_baseline = (
        ["-m", "erasure", command, *question.split()],
        ["-c", "import pandas, sklearn.linear_model"],
    )
    for _ in range(6):
        for taken, arguments in zip(times, ours_and_baseline, strict=True):
            started = time.perf_counter()
            subprocess.run([sys.executable, *arguments], check=True, capture_output=True)
            taken.append(time.perf_counter() - started)
    ours, baseline = (statistics.median(taken[1:]) for taken in times)
    return Figure(
        f"`erasure {command} {question}`, against importing pandas and scikit-learn's linear "
        "models",
        f"{ours / baseline:.1f} times ({ours:.1f} s against {baseline:.1f} s)",
        f"at most {most}",
        ours <= most * baseline,
    )


def whole_run() -> Iterator[Figure]:
    """Time `erasure run` from start to finish, on the reviews and on the faces."""
    yield _against_imports("run", 5)
    yield _against_imports("run", 4, "demo:faces --concept smile")


def whole_comparison() -> Iterator[Figure]:
    """Time `erasure compare` from start to finish, on the reviews."""
    yield _against_imports("compare", 4)


def panel_memory() -> Iterator[Figure]:
    """Check that the probes' peak memory does not grow with ten times the rows."""
    peaks = []
    for rows in (20_000, 200_000):
        vectors, labels = embeddings(rows, 256)
        experiment = Experiment(Dataset(vectors, pd.DataFrame({"y": labels})), Question(("y",)))
        eraser = experiment.refit_on_all_rows(MethodChoice("leace"))
        tracemalloc.start()
        for name in PANEL:
            experiment.auditor.probe(experiment.concepts[0], name, [eraser])
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    yield Figure(
        "The probes' peak memory at 200,000 rows, against 20,000",
        f"{peaks[1] / peaks[0]:.2f} times ({peaks[1] / 1e6:.0f} MB)",
        "at most 1.1",
        peaks[1] <= 1.1 * peaks[0],
    )


def panel_strength() -> Iterator[Figure]:
    """Check that the MLP and tree probes score as high as scikit-learn's stock models."""
    usual = {
        "mlp": MLPClassifier((128,), early_stopping=True, random_state=0),
        "trees": HistGradientBoostingClassifier(random_state=0),
    }
    for data, name in ((load("demo:reviews"), "site"), (real_data.glove(), "gender")):
        experiment = Experiment(data, Question((name,)))
        eraser = experiment.run(MethodChoice("leace"), panel=False).eraser
        (concept,), features = experiment.concepts, experiment.auditor.features(eraser)
        train, test = (experiment.split.rows(role) for role in ("probe", "test"))
        for probe, model in usual.items():
            started = time.perf_counter()
            ours = experiment.auditor.probe(concept, probe, [eraser]).value
            between = time.perf_counter()
            model.fit(features(train), concept.values[train])
            theirs = model.score(features(test), concept.values[test])
            speed = (time.perf_counter() - between) / (between - started)
            yield Figure(
                f"The {probe} probe on {data.name} after LEACE, against scikit-learn's defaults",
                f"{ours:.1%} against {theirs:.1%}, at {speed:.1f} times the speed",
                "within 2 points, or higher",
                ours >= theirs - 0.02,
            )
