"""Time erasure from pixels, and the loading of many photographs."""

import tempfile
import tracemalloc
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import torch
from PIL import Image

from benchmarks import real_data
from benchmarks.measuring import Figure, seconds
from erasure import RLACE, load
from erasure.dataset.pictures import image_bytes
from erasure.utils.arrays import Array

_PHOTOGRAPHS, _CELEBA_SIZE = 20_000, (178, 218)


def pixels() -> Iterator[Figure]:
    """Time R-LACE on the GENKI faces against one eigendecomposition of their covariance."""
    data = real_data.smiles()
    fit = seconds(lambda: RLACE(device="cpu").fit(data.vectors, data.columns["smile"]))
    square = torch.tensor(np.cov(data.vectors.T), dtype=torch.float32)
    eigh = seconds(lambda: torch.linalg.eigh(square))
    yield Figure(
        "R-LACE on GENKI, 3,685 x 2,500, against one 2,500 x 2,500 float32 eigendecomposition",
        f"{fit / eigh:.2f} of its time ({fit:.2f} s against {eigh:.2f} s)",
        "under 0.5",
        fit / eigh < 0.5,
    )


def _plain_loop(folder: Path) -> Array:
    images = (Image.open(path).convert("L").resize((50, 50)) for path in sorted(folder.iterdir()))
    return np.array([np.asarray(image).ravel() for image in images], np.float32) / 255


def photographs() -> Iterator[Figure]:
    """Time the loading of 20,000 JPEGs against a plain Pillow loop, and measure its memory."""
    faces = load(real_data.folder() / "london-aligned.zip", size=100, colour=True)
    assert faces.pictures is not None
    jpegs = [
        image_bytes(faces.pictures.of(row, faces.vectors).resize(_CELEBA_SIZE), "JPEG")
        for row in range(len(faces.vectors))
    ]
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number in range(_PHOTOGRAPHS):
            (folder / f"{number:06}.jpg").write_bytes(jpegs[number % len(jpegs)])
        ours, plain = seconds(lambda: load(folder)), seconds(lambda: _plain_loop(folder))
        tracemalloc.start()
        size = load(folder).vectors.nbytes
        share = tracemalloc.get_traced_memory()[1] / size
        tracemalloc.stop()
    yield Figure(
        "Loading 20,000 JPEGs of 178 x 218, against a plain Pillow loop",
        f"{plain / ours:.1f} times as fast ({ours:.1f} s against {plain:.1f} s), in {share:.2f} "
        "of the features' size",
        "at least 1, in at most 1.25",
        plain >= ours and share <= 1.25,
    )
