"""Measure the time and peak memory of loading word vectors, with each loader in its own process."""

import hashlib
import json
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numpy as np

from benchmarks.measuring import memory_of


class Loading(NamedTuple):
    seconds: float
    peak_bytes: int
    digest: str


def write(path: Path, words: int, dimensions: int) -> None:
    """Write a text file of random word vectors with five decimals, as GloVe has."""
    import pandas as pd

    from erasure import Dataset
    from erasure.io.save import write_dataset

    vectors = np.random.default_rng(0).standard_normal((words, dimensions), dtype=np.float32)
    names = pd.DataFrame({"word": [f"word{i}" for i in range(words)]})
    write_dataset(Dataset((0.4 * vectors).round(5), names), path)


def measure(loader: str, path: Path) -> Loading:
    """Load the file with "gensim" or "erasure" in a new process, and return the measurements."""
    command = [sys.executable, "-m", "benchmarks.word_file", loader, str(path)]
    return Loading(*json.loads(subprocess.check_output(command)))


def _load(loader: str, path: str) -> Loading:
    if loader == "gensim":
        from gensim.models import KeyedVectors

        load = KeyedVectors.load_word2vec_format
    else:
        from erasure import load
    started = time.perf_counter()
    vectors = load(path).vectors
    seconds = time.perf_counter() - started
    return Loading(seconds, memory_of("VmHWM"), hashlib.sha256(vectors).hexdigest())


if __name__ == "__main__":
    print(json.dumps(_load(*sys.argv[1:])))
