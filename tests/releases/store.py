"""Store what a user could store, with the release that is on the path.

    python -m tests.releases.store tests/releases/COMMIT

Run it once for a release. The folder never changes afterwards.
"""

import json
import pickle
import sys
from pathlib import Path

import numpy as np
import pandas as pd
import torch

import erasure
from tests.releases import manual, second_store, third_manual, third_store

FORMATS = "npz npy pt safetensors csv tsv xlsx parquet jsonl json txt vec bin zip csv.gz"
METHODS = "RLACE INLP LEACE SPLINCE MeanProjection PLS PairPCA TopVariance RandomProjection"

_RNG = np.random.default_rng(0)
Y, TASK = np.arange(24) % 3, np.arange(24) // 12
X = (_RNG.normal(size=(24, 6)) + 2 * np.eye(6)[Y] + np.eye(6)[4 + TASK]).astype(np.float32)
PIXELS = _RNG.random((3, 8, 8)).astype(np.float32)
COLUMNS = pd.DataFrame(
    {
        "word": ["=1+1", "café", *(f"w{row}" for row in range(2, 24))],
        "colour": np.array(["red", "null", "a, b"])[Y],
        "task": TASK,
    }
)


def fitted(name):
    given = {"SPLINCE": {"task": TASK}, "PairPCA": {"pairs": np.arange(8).reshape(4, 2)}}
    return getattr(erasure, name)(2).fit(X, Y, **given.get(name, {}))


def store(folder):
    folder.mkdir(exist_ok=True)
    methods = {name: fitted(name) for name in METHODS.split()}
    eraser = methods["LEACE"].eraser_
    eraser.save(folder / "eraser.safetensors")

    table, images = folder / "input.parquet", folder / "input.npy"
    COLUMNS.assign(embedding=list(X)).to_parquet(table)
    np.save(images, PIXELS)
    for suffix in FORMATS.split():
        manual.command(
            "apply", folder / "eraser.safetensors", table, "-o", folder / f"erased.{suffix}"
        )
    erasure.Eraser(np.eye(64, 1), np.eye(1, 64), np.zeros(64)).save(folder / "pixel.safetensors")
    manual.command(
        "apply", folder / "pixel.safetensors", images, "-o", folder / "erased.images.zip"
    )

    pickled = {
        **methods,
        "Eraser": eraser,
        "Dataset": erasure.load(table),
        "Dataset-images": erasure.load(images),
        "Moments": erasure.Moments.of(X[:12], Y[:12], task=Y[:12] == 0),
        "LEACE-partial": erasure.LEACE().partial_fit(X[:12], Y[:12]),
        "step": next(erasure.LEACE().steps(X, Y)),
        "rayleigh": erasure.solve_rayleigh(np.diag([3.0, 2, 1])),
    }
    for name, value in pickled.items():
        (folder / f"{name}.pkl").write_bytes(pickle.dumps(value))
    model = torch.nn.Sequential(eraser.as_module(), torch.nn.Linear(6, 2))
    torch.save(model, folder / "model.pt")
    numbers = {name: method.transform(X) for name, method in methods.items()}
    np.savez(folder / "numbers.npz", model=model(torch.tensor(X)).detach(), **numbers)
    for made in (table, images, folder / "pixel.safetensors"):
        made.unlink()


if __name__ == "__main__":
    import contextlib
    import shutil
    import tempfile

    target = Path(sys.argv[1]).resolve()
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        # By relative paths, because a pickled data set says where it came from.
        store(Path("stored"))
        second_store.store(Path("stored"))
        third_store.store(Path("stored"))
        shutil.copytree("stored", target)
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        parts = (third_manual.within_a_task, third_manual.steering, third_manual.comparing)
        printed = {part.__name__: part() for part in parts}
    (target / "manual.json").write_text(json.dumps(printed, indent=1) + "\n")
