"""Time the reading of a large, regular CSV file by pyarrow, against our general reader."""

import tempfile
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from unittest.mock import patch

import numpy as np
import pandas as pd

from benchmarks.measuring import Figure, seconds
from erasure import load

_ROWS, _DIMENSIONS = 24_000, 384  # about 100 MB


def large_csv() -> Iterator[Figure]:
    rng = np.random.default_rng(0)
    table = pd.DataFrame(rng.normal(size=(_ROWS, _DIMENSIONS)).astype("f4")).add_prefix("dim_")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "large.csv"
        table.assign(label=rng.choice(["a", "b"], _ROWS)).to_csv(path, index=False)
        quick = seconds(partial(load, path))
        with patch("erasure.io.formats.csv.regular_columns", return_value=None):
            ratio = seconds(partial(load, path)) / quick
    yield Figure(
        "A regular CSV file of 100 MB, against the reader for irregular ones",
        f"{ratio:.1f} times faster",
        "at least 2.5",
        ratio >= 2.5,
    )
