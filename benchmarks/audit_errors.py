"""Measure how often the audit is wrong, on synthetic data whose leak is known.

docs/audit.md reports the results.

python -m benchmarks.audit_errors [DRAWS]
"""

import sys
from collections import Counter
from concurrent.futures import ProcessPoolExecutor
from statistics import NormalDist
from typing import NamedTuple

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.audit_traps import TRAPS, Trap
from benchmarks.false_gains import EDITS, false_claims
from erasure import Dataset, audit
from erasure.metrics.ranking import MARGIN
from erasure.metrics.scores import wilson
from erasure.metrics.status import ALL_CLEARS
from erasure.utils.arrays import Array

_FINDS = ("linearly-erased", "linearly-erased-within-task", "reduced", "not-erased")
_ERASED = ("erased", "erased-within-task")
_DRAWS_FOR_ONE_SET_OF_LABELS = 10  # they share the scores before erasure


class Case(NamedTuple):
    """One kind of synthetic data.

    shares: the classes' shares of the rows, or empty for a continuous concept.
    group: the number of rows in a group. They share their label and half of their variance.
    correlated: whether the variances fall as 1 / k, with the leak along the smallest.
    """

    rows: int
    dimensions: int
    shares: tuple[float, ...] = (0.5, 0.5)
    group: int = 1
    correlated: bool = False

    def __str__(self) -> str:
        labels = " : ".join(f"{100 * share:.0f}" for share in self.shares) or "a quantity"
        description = f"{self.rows:,} x {self.dimensions}, {labels}"
        if self.group > 1:
            description += f", in groups of {self.group}"
        if self.correlated:
            description += ", correlated"
        return description

    @property
    def must_clear(self) -> bool:
        """Whether the audit must usually confirm the erasure when this data has no leak."""
        return self.rows == 10_000 and len(set(self.shares)) <= 1 and self.group == 1


CASES = (
    Case(400, 16),
    Case(2000, 16),
    Case(2000, 256),
    Case(10_000, 16),
    Case(10_000, 100),
    Case(10_000, 384),
    Case(10_000, 100, correlated=True),
    Case(10_000, 16, (1 / 3, 1 / 3, 1 / 3)),
    Case(10_000, 16, ()),
    Case(10_000, 16, (0.95, 0.05)),
    Case(10_000, 16, group=10),
)


def _vectors(case: Case, signal: Array, rng: np.random.Generator) -> Array:
    """Draw noise with `signal` added along one direction, and rotate it at random."""
    vectors = rng.standard_normal((case.rows, case.dimensions))
    if case.group > 1:
        shared = rng.standard_normal((case.rows // case.group, case.dimensions))
        vectors = (vectors + np.repeat(shared, case.group, axis=0)) / 2**0.5
    vectors[:, -1] += signal
    if case.correlated:
        vectors *= np.arange(1, case.dimensions + 1) ** -0.5
    rotation = np.linalg.qr(rng.standard_normal((case.dimensions, case.dimensions)))[0]
    return (vectors @ rotation).astype(np.float32)


def _trap_statuses(trap: Trap, leaks: bool, rng: np.random.Generator) -> list[str]:
    """Draw a trap's data once, and return the audit's status for several erased versions of it."""
    data, draw_after = trap.draw(rng, leaks)
    names = [name for name in data.columns if name != "task"]
    task = "task" if "task" in data.columns else None
    return [
        audit(data, names, after=draw_after(), task=task, kind=trap.kind).status
        for _ in range(_DRAWS_FOR_ONE_SET_OF_LABELS)
    ]


def _statuses(case: Case | Trap, leaks: bool, seed: int) -> list[str]:
    """Draw one set of labels, and return the audit's status for several erased versions.

    If `leaks` is set, the best linear probe for the last class reaches exactly the audit's margin.
    """
    rng = np.random.default_rng([seed, leaks])
    if isinstance(case, Trap):
        with threadpool_limits(1):
            return _trap_statuses(case, leaks, rng)
    count = case.rows // case.group
    labels: Array
    if case.shares:
        labels = np.repeat(rng.choice(len(case.shares), count, p=case.shares), case.group)
        signal = (labels == len(case.shares) - 1).astype(float)
        strength = 2**0.5 * NormalDist().inv_cdf((1 + MARGIN) / 2)
    else:
        labels = signal = rng.standard_normal(count)
        strength = MARGIN / (1 - MARGIN**2) ** 0.5
    columns = pd.DataFrame({"y": labels, "group": np.arange(case.rows) // case.group})
    with threadpool_limits(1):
        data = Dataset(_vectors(case, 3 * signal, rng), columns)
        return [
            audit(
                data, "y", after=_vectors(case, leaks * strength * signal, rng), groups="group"
            ).status
            for _ in range(_DRAWS_FOR_ONE_SET_OF_LABELS)
        ]


def _rate(counts: Counter[str], statuses: tuple[str, ...]) -> tuple[float, str]:
    """Return the share of these statuses, as a number and as a text with its Wilson interval."""
    share = sum(counts[status] for status in statuses) / counts.total()
    low, high = wilson(share, counts.total())
    return share, f"{share:.1%} ({100 * low:.1f} to {100 * high:.1f})"


def _false_claims(edit: int, seed: int) -> list[str]:
    with threadpool_limits(1):
        return false_claims(EDITS[edit], seed)


def _check_gains(draws: int) -> bool:
    """Print how often an audit claims a false gain or loss. Return True if a rate is over 5%."""
    print("| Edit | False gains or losses, in the worst measure |\n| --- | --- |")
    missed = False
    with ProcessPoolExecutor() as pool:
        for place, edit in enumerate(EDITS):
            claims = pool.map(_false_claims, [place] * draws, range(draws))
            counts = Counter(name for names in claims for name in names)
            name, count = counts.most_common(1)[0] if counts else ("", 0)
            share, text = _rate(Counter(false=count, true=draws - count), ("false",))
            missed |= share > 0.05
            mark = ": **missed**" if share > 0.05 else ""
            print(f"| {edit.name} | {text} {name}{mark} |", flush=True)
    return missed


def main(draws: int) -> int:
    missed = _check_gains(draws // 2)
    print(
        "\n| Rows x dimensions, classes | Leaks missed | False alarms | True erasures confirmed |"
    )
    print("| --- | --- | --- | --- |")
    with ProcessPoolExecutor() as pool:
        cases: list[Case | Trap] = [*TRAPS, *CASES]
        for case in cases:
            sets = draws // _DRAWS_FOR_ONE_SET_OF_LABELS
            seeds = range(-(-sets // 2) if isinstance(case, Trap) else sets)  # those are slower
            jobs = [
                [pool.submit(_statuses, case, leaks, s) for s in seeds] for leaks in (True, False)
            ]
            leaking, clean = (Counter(s for job in part for s in job.result()) for part in jobs)
            rates = _rate(leaking, ALL_CLEARS), _rate(clean, _FINDS), _rate(clean, _ERASED)
            met = rates[0][0] <= 0.05, rates[1][0] <= 0.05, rates[2][0] >= 0.8 * case.must_clear
            cells = (
                text if ok else f"{text}: **missed**"
                for (_, text), ok in zip(rates, met, strict=True)
            )
            print(f"| {case} | {' | '.join(cells)} |", flush=True)
            missed |= not all(met)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main(int(sys.argv[1]) if sys.argv[1:] else 200))
