"""Measure the scan's rate of false flags, its cost and its memory.

python -m benchmarks.scanning [SCANS]
"""

import time
from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

import numpy as np
import pandas as pd

import erasure
from benchmarks.measuring import Figure
from erasure import Dataset
from erasure.dataset.derived import derived_columns
from erasure.experiment.question import first_question
from erasure.experiment.run import Experiment
from erasure.experiment.source import default_choice

COLUMNS, ROWS, DIMENSIONS = 40, 400, 24
CASES = (
    *("two classes", "rare classes", "many classes", "heavy tails", "gaps"),
    *("groups", "few groups", "duplicates", "near duplicates"),
)


def noise(case: str, seed: int) -> tuple[Dataset, str | None]:
    """Return vectors with 40 columns that do not depend on them, and the name of any group.

    The rows of a group, or the copies of a row, have similar vectors and the same labels.
    """
    rng = np.random.default_rng(seed)
    copies = {"groups": 5, "few groups": 20, "duplicates": 3, "near duplicates": 3}.get(case, 1)
    size = (ROWS // copies, COLUMNS)
    labels = rng.integers(30 if case == "many classes" else 2, size=size).astype(float)
    vectors = rng.normal(size=(size[0], DIMENSIONS))
    if case == "rare classes":
        labels = (rng.random(size) < 0.02).astype(float)
    elif case == "heavy tails":
        labels, vectors = rng.standard_cauchy(size), rng.standard_t(2, vectors.shape)
    elif case == "gaps":
        labels[:, ::2] = rng.lognormal(size=size)[:, ::2]
        labels[rng.random(size) < np.where(vectors[:, :1] > 0, 0.9, 0.4)] = np.nan
    units = np.arange(size[0]).repeat(copies)
    spread = {"groups": 0.7, "few groups": 0.7, "near duplicates": 0.01}.get(case, 0)
    vectors = vectors[units] + spread * rng.normal(size=(len(units), DIMENSIONS))
    columns = pd.DataFrame(labels[units]).add_prefix("noise ")
    if "groups" in case:
        return Dataset(vectors, columns.assign(unit=units)), "unit"
    return Dataset(vectors, columns), None


def flags_any(case: str, seed: int) -> bool:
    data, group = noise(case, seed)
    table = erasure.scan(data, group=group)
    assert len(table) > COLUMNS / 4, "Too many columns were skipped for this to test anything."
    return bool(table["readable"].any())


def _cpu_seconds(work: Callable[[Dataset], object], data: Dataset) -> float:
    """Return the median of three runs, each on a new data set, so that nothing is cached."""
    times = []
    for _ in range(3):
        started = time.process_time()
        work(replace(data))
        times.append(time.process_time() - started)
    return float(np.median(times))


def scan_costs() -> Iterator[Figure]:
    data = erasure.load("demo:emoji")
    question = first_question(data.name, data.columns)
    audit = _cpu_seconds(lambda d: Experiment(d, question).run(default_choice(d)), data)
    scan = _cpu_seconds(erasure.scan, data)
    measured = f"{scan / audit:.0%} ({scan:.2f} and {audit:.2f} CPU s)"
    yield Figure("A scan of the emoji, against an audit", measured, "under 25%", scan < audit / 4)

    scanned = erasure.scan(data)["name"]
    columns = pd.concat([data.columns, derived_columns(data)], axis=1)[scanned]
    copies = [columns.add_suffix(f" {copy}") for copy in range(9)]
    wider = replace(data, columns=pd.concat([data.columns, *copies], axis=1))
    ratio = _cpu_seconds(erasure.scan, wider) / scan
    yield Figure("A scan of ten times the columns", f"{ratio:.1f}x", "at most 3x", ratio <= 3)


def false_flags(scans: int = 200) -> Iterator[Figure]:
    for case in CASES:
        share = float(np.mean(list(map(partial(flags_any, case), range(scans)))))
        name = f"Scans that flag any of 40 noise columns, with {case}"
        yield Figure(name, f"{share:.1%} of {scans}", "at most 5%", share <= 0.05)
