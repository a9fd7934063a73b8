"""Measure how well Quadratic, the kernel game and Transport erase, and how long they take."""

from collections.abc import Iterator, Sequence
from functools import partial
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits

from benchmarks import real_data
from benchmarks.measuring import Figure, embeddings, seconds
from benchmarks.methods import peak_bytes
from benchmarks.strongest import Judged, fit_probe_and_test_rows, judge
from erasure import Dataset, KernelGame, MeanProjection, Quadratic, Transport, load
from erasure.methods.game.threads import one_torch_thread
from erasure.utils.arrays import Array

_SEEDS = (0, 1, 2)  # the settings were chosen on seeds 100 to 105
_BASELINE_ROWS, _TIMED_STEPS, _BASELINE_STEPS = 1500, 50, 1000
_METHODS = (Quadratic, KernelGame, Transport)


def _mean(
    data: Dataset, concept: str, method: Any, task: str | None = None
) -> tuple[float, Judged, str]:
    """Fit and judge a method on each split, and average the scores.

    Return the strongest probe's accuracy, all the mean scores, and a text that summarises them.
    """
    vectors, labels = data.vectors, data.columns[concept].to_numpy()
    tasks, judged = None if task is None else data.columns[task].to_numpy(), []
    for seed in _SEEDS:
        fit = fit_probe_and_test_rows(len(vectors), seed)[0]
        fit_params = {}
        if tasks is not None and getattr(method, "keep_task", False):
            fit_params["task"] = tasks[fit]
        after = method.fit(vectors[fit], labels[fit], **fit_params).transform(vectors)
        judged.append(judge(vectors, after, labels, tasks, seed))
    mean = Judged(*np.mean(judged, axis=0))
    # Each split's own strongest probe, which is never below the strongest of the means.
    strongest = float(np.mean([one.strongest for one in judged]))
    summary = (
        f"rank {method.eraser_.rank}: strongest {strongest:.1f}% (kernel {mean.kernel:.1f}, MLP "
        f"{mean.mlp:.1f}, neighbours {mean.neighbours:.1f}); trees {mean.trees:.1f}%; "
        f"{mean.kept:.1f}% of neighbours kept"
    )
    return strongest, mean, summary + (f"; {task} {mean.task:.1f}%" if task else "")


def _reported(
    title: str, data: Dataset, concept: str, methods: Sequence[Any], task: str | None = None
) -> Iterator[Figure]:
    """Yield a table row without a target for each method."""
    for method in methods:
        yield Figure(f"{title}, {method!r}", _mean(data, concept, method, task)[-1], "none", True)


def nonlinear_glove() -> Iterator[Figure]:
    """Measure how well each method hides gender in GloVe, and how many neighbours it keeps."""
    data = real_data.glove()
    for method, most, least in (
        (Transport(16, refine=True), 68, 27),
        (Transport(38, refine=True, keep_neighbours=0.04), 63, 18),
    ):
        strongest, scores, summary = _mean(data, "gender", method)
        target = f"at most {most}%, with at least {least}% kept"
        yield Figure(
            f"GloVe, {method!r}", summary, target, strongest <= most and scores.kept >= least
        )
    others = MeanProjection(), Quadratic(), KernelGame(50), KernelGame(), Transport()
    yield from _reported("GloVe", data, "gender", [*others, Transport(refine=True)])


def nonlinear_tasks() -> Iterator[Figure]:
    """Measure how well each method hides a concept and keeps a task, on reviews and biographies."""
    data = load("demo:reviews")
    strongest, scores, summary = _mean(data, "site", KernelGame(), "sentiment")
    target = "at most 44%, with sentiment at least 88%"
    yield Figure("Reviews, KernelGame()", summary, target, strongest <= 44 and scores.task >= 88)
    others = MeanProjection(), Quadratic(), Transport()
    yield from _reported("Reviews", data, "site", others, "sentiment")
    methods = (*others, KernelGame(), KernelGame(keep_task=False))
    yield from _reported("Biographies", real_data.biographies(), "gender", methods, "profession")


def _autograd_steps(vectors: Array, is_first: Array) -> None:
    """Minimise the five-kernel MMD over a half-rank basis with plain autograd, as the baseline."""
    rows, signs = torch.tensor(vectors), torch.tensor(2.0 * is_first - 1, dtype=torch.float32)
    basis = torch.eye(rows.shape[1])[:, : rows.shape[1] // 2].clone().requires_grad_()
    optimiser = torch.optim.Adam([basis], lr=1e-3)
    for _ in range(_TIMED_STEPS):
        batch = torch.randperm(len(rows))[:_BASELINE_ROWS]
        projected, weights = rows[batch] @ basis, signs[batch] / len(batch)
        squares = torch.cdist(projected, projected).square()
        bandwidth = squares.detach().mean()
        kernels = [torch.exp(-squares / (bandwidth * 2.0**power)) for power in range(-2, 3)]
        optimiser.zero_grad()
        (weights @ sum(kernels[1:], kernels[0]) @ weights).backward()
        optimiser.step()


def nonlinear_speed() -> Iterator[Figure]:
    """Time the kernel game and Transport against 1,000 autograd steps on the MMD."""
    data = real_data.glove()
    fit = fit_probe_and_test_rows(len(data.vectors), 0)[0]
    vectors, labels = data.vectors[fit], data.columns["gender"].to_numpy()[fit]
    with one_torch_thread(), threadpool_limits(1):
        baseline = seconds(partial(_autograd_steps, vectors, labels == "he"))
        baseline *= _BASELINE_STEPS / _TIMED_STEPS
        for method, target in (
            (KernelGame(), 30),
            (KernelGame(50), 30),
            (Transport(), 300),
            (Transport(16, refine=True), 0),
        ):
            ours = seconds(partial(method.fit, vectors, labels))
            yield Figure(
                f"{method!r} on GloVe, one thread, against 1,000 autograd steps on the MMD",
                f"{baseline / ours:.0f} times faster ({ours:.2f} s against {baseline:.0f} s)",
                f"at least {target}" if target else "none",
                baseline / ours >= target,
            )


def nonlinear_growth() -> Iterator[Figure]:
    """Measure each method's time and memory with ten times the rows."""
    few, many = embeddings(7000, 384), embeddings(70_000, 384)
    for kind in _METHODS:
        base, longer = (seconds(partial(kind().fit, *data)) for data in (few, many))
        share = peak_bytes(partial(kind().fit, *many)) / (4 * len(many[0]) ** 2)
        yield Figure(
            f"{kind.__name__}, from 7,000 x 384 to 70,000 x 384",
            f"{longer / base:.1f} times the time ({longer:.1f} s), in {share:.2f} of a float32 "
            "n x n array",
            "at most 12, and under 0.1",
            longer <= 12 * base and share < 0.1,
        )
