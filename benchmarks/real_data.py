"""Real data for tests and benchmarks, from the folder that ERASURE_TEST_DATA names."""

import gzip
import os
import zipfile
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from PIL import Image

from erasure import Dataset, load

WORDS_A_SIDE = 7500


def folder() -> Path:
    name = os.environ.get("ERASURE_TEST_DATA")
    if not name or not Path(name).is_dir():
        raise FileNotFoundError("ERASURE_TEST_DATA does not name the folder of real test data")
    return Path(name)


@cache
def glove() -> Dataset:
    """The words most aligned with each end of he - she."""
    with gzip.open(folder() / "glove.100d.txt.gz", "rt", encoding="utf-8") as file:
        lines = [line.rstrip().split(" ") for line in file]
    words = [line[0] for line in lines]
    vectors = np.array([line[1:] for line in lines], dtype=np.float32)
    direction = vectors[words.index("he")] - vectors[words.index("she")]
    order = np.argsort(vectors @ direction / np.linalg.norm(vectors, axis=1))
    rows = np.concatenate([order[:WORDS_A_SIDE], order[-WORDS_A_SIDE:]])
    gender = np.repeat(["she", "he"], WORDS_A_SIDE)
    return Dataset(vectors[rows], pd.DataFrame({"gender": gender}), name="GloVe")


@cache
def biographies() -> Dataset:
    return load(folder() / "bios-minilm.npz")


@cache
def smiles() -> Dataset:
    """50 x 50 grey pixels."""
    with zipfile.ZipFile(folder() / "genki-smiles.zip") as archive:
        labels = pd.read_csv(archive.open("labels.csv"))
        images = [Image.open(archive.open(f"images/{name}")) for name in labels["file"]]
        pixels = [np.asarray(image.convert("L").resize((50, 50))).ravel() for image in images]
    return Dataset(np.array(pixels), labels, name="GENKI")
