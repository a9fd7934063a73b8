"""Real data for tests and benchmarks, from the folder that ERASURE_TEST_DATA names."""

import os
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd

from erasure import Dataset, load
from erasure.metrics.words.concepts import PAPER_PER_SIDE, sides_by_pairs
from erasure.metrics.words.space import Vocabulary

GLOVE_CONCEPT = "he - she"


def folder() -> Path:
    name = os.environ.get("ERASURE_TEST_DATA")
    if not name or not Path(name).is_dir():
        raise FileNotFoundError("ERASURE_TEST_DATA does not name the folder of real test data")
    return Path(name)


@cache
def glove_words() -> Dataset:
    """Return all of GloVe, with labels on the words closest to each end of he - she."""
    data = load(folder() / "glove.100d.txt.gz")
    return sides_by_pairs(Vocabulary(data), ["he,she"], PAPER_PER_SIDE).added_to(data)


@cache
def glove() -> Dataset:
    """Return only the labelled GloVe words, ordered from the "she" end to the "he" end."""
    data = glove_words()
    he, she = sides_by_pairs(Vocabulary(data), ["he,she"], PAPER_PER_SIDE).rows
    gender = np.repeat(["she", "he"], PAPER_PER_SIDE)
    return Dataset(
        data.vectors[np.r_[she, he[::-1]]], pd.DataFrame({"gender": gender}), name="GloVe"
    )


@cache
def biographies() -> Dataset:
    return load(folder() / "bios-minilm.npz")


@cache
def smiles() -> Dataset:
    """Return the GENKI faces as 50 x 50 grey pixels."""
    return load(folder() / "genki-smiles.zip")
