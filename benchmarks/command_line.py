"""Measure the command line on large files and many classes, and check what `--help` imports."""

import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq

from benchmarks.measuring import Figure, embeddings, memory_of

_ROWS, _DIMENSIONS, _BATCH = 1_000_000, 768, 100_000
_ERASURE = (sys.executable, "-m", "erasure")


def _write(folder: Path) -> None:
    """Write the same rows to big.npy, to big.parquet as lists, and to wide.parquet as columns."""
    base, labels = embeddings(_BATCH, _DIMENSIONS)
    pd.DataFrame({"label": np.tile(labels, _ROWS // _BATCH)}).to_csv(
        folder / "labels.csv", index=False
    )
    shape, rng = (_ROWS, _DIMENSIONS), np.random.default_rng(1)
    schema = pa.schema({"label": pa.int64(), "embedding": pa.list_(pa.float32(), _DIMENSIONS)})
    with (
        (folder / "big.npy").open("wb") as file,
        pq.ParquetWriter(folder / "big.parquet", schema) as writer,
    ):
        np.lib.format.write_array_header_1_0(
            file, {"descr": "<f4", "fortran_order": False, "shape": shape}
        )
        for _ in range(_ROWS // _BATCH):
            vectors = base + 0.1 * rng.standard_normal(base.shape, dtype=np.float32)
            file.write(vectors.tobytes())
            lists = pa.FixedSizeListArray.from_arrays(vectors.ravel(), _DIMENSIONS)
            writer.write_table(pa.table([labels, lists], schema=schema))
    wide = pd.DataFrame(np.load(folder / "big.npy"), copy=False).add_prefix("dim_")
    wide.join(pd.read_csv(folder / "labels.csv")).to_parquet(folder / "wide.parquet")


def _seconds_and_peak(command: str, folder: Path) -> tuple[float, int]:
    """Run an `erasure` command, and return its time in seconds and its peak memory in bytes."""
    started, peak = time.perf_counter(), 0
    with (folder / "log").open("w") as log:
        process = subprocess.Popen(
            [*_ERASURE, *command.split()], cwd=folder, stdout=log, stderr=log
        )
    while process.poll() is None:
        try:
            peak = memory_of("VmHWM", process.pid)
        except ValueError:  # it has just ended
            process.wait()
        time.sleep(0.02)
    if process.returncode:
        raise RuntimeError((folder / "log").read_text())
    return time.perf_counter() - started, peak


def _measured(command: str, folder: Path) -> Figure:
    seconds, peak = _seconds_and_peak(command, folder)
    for written in folder.glob("out/erased.*"):
        written.unlink()
    measured = f"{peak / 1e6:,.0f} MB at its peak, in {seconds:.0f} s"
    name = f"1,000,000 x 768 (3,072 MB): `erasure {command}`"
    return Figure(name, measured, "at most 1,500 MB", peak <= 1.5e9)


def streams() -> Iterator[Figure]:
    """Check that `run` and `apply` handle a file of 3 GB in 1,500 MB of memory."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        _write(folder)
        for command in (
            "run big.npy --labels labels.csv --concept label --method leace --out out",
            "run big.parquet --concept label --method mean-projection",
            "run wide.parquet --concept label --method leace",
            "apply out/eraser.safetensors big.npy -o out/erased.npy",
            "apply out/eraser.safetensors big.parquet -o out/erased.parquet",
        ):
            yield _measured(command, folder)


def many_classes() -> Iterator[Figure]:
    """Time `erasure run` with 200 classes against two classes."""
    with tempfile.TemporaryDirectory() as name:
        for classes in (2, 200):
            rng = np.random.default_rng(0)
            labels = rng.integers(classes, size=25_000)
            vectors = rng.normal(size=(25_000, 8)) + 2 * rng.normal(size=(classes, 8))[labels]
            np.savez(Path(name, f"{classes}.npz"), X=vectors.astype("f"), y=labels.astype(str))
        for method in ("rlace", "leace"):
            options = f"--concept y --kind classes --method {method} --rank 1"
            commands = [f"run {classes}.npz {options}" for classes in (2, 200)]
            runs = [
                [_seconds_and_peak(command, Path(name)) for command in commands] for _ in range(5)
            ]
            (two, _), (many, peak) = sorted(runs, key=lambda run: run[1][0] / run[0][0])[2]
            yield Figure(
                f"25,000 x 8 in 200 classes, against two: `erasure run --method {method} --rank 1`",
                f"{many / two:.1f} times ({many:.0f} s against {two:.1f} s), {peak / 1e6:,.0f} MB",
                "under 4, and 1,000 MB",
                many < 4 * two and peak < 1e9,
            )


def site() -> Iterator[Figure]:
    """Time `erasure site`, and measure the download that its first plot needs."""
    with tempfile.TemporaryDirectory() as name:
        seconds, _ = _seconds_and_peak("site site", Path(name))
        sizes = {path.name: path.stat().st_size / 1e6 for path in Path(name, "site").iterdir()}
    first = sizes["index.html"] + sizes["lab.js"]
    yield Figure(
        "`erasure site`: the build time, and the download for its first plot",
        f"{seconds:.0f} s, and {first:.1f} MB of {sum(sizes.values()):.0f} MB",
        "at most 300 s on two cores, and 3 MB",
        seconds <= 300 and first <= 3,
    )


def help_imports() -> Iterator[Figure]:
    """Check that `erasure --help` imports neither torch nor scikit-learn."""
    command = [sys.executable, "-X", "importtime", "-m", "erasure", "--help"]
    lines = subprocess.run(command, capture_output=True, text=True, check=True).stderr.splitlines()
    modules = {line.rpartition("|")[2].strip() for line in lines}
    heavy = sorted(modules & {"torch", "sklearn"})
    measured = f"{len(modules)} modules, with {' and '.join(heavy) or 'neither'}"
    yield Figure("`erasure --help`", measured, "neither torch nor scikit-learn", not heavy)
