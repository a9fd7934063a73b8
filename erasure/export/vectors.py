"""Vectors with their columns, in the formats that the readers take back."""

import zipfile
from collections.abc import Callable
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd

from erasure.arrays import Array
from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.export.tables import csv_bytes, free_name
from erasure.files import open_for_writing

Writer = Callable[[Dataset, BinaryIO], object]


def _without_objects(column: pd.Series) -> Array:
    if pd.api.types.is_numeric_dtype(column):
        return column.to_numpy()
    return np.array(column.fillna("").tolist(), dtype=str)


def write_npz(data: Dataset, file: BinaryIO) -> None:
    arrays = {"vectors": data.vectors}
    if data.encoder:
        arrays["encoder"] = np.array(data.encoder)
    for name in data.columns:
        arrays[free_name(name, arrays)] = _without_objects(data.columns[name])
    # numpy.savez would take a column called "file" for its own argument.
    with zipfile.ZipFile(file, "w") as archive:
        for name, array in arrays.items():
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                np.lib.format.write_array(member, array, allow_pickle=False)


def _write_csv(data: Dataset, file: BinaryIO) -> None:
    names = data.dimension_names or [f"dim_{i}" for i in range(data.vectors.shape[1])]
    vectors = pd.DataFrame(data.vectors, columns=[free_name(name, data.columns) for name in names])
    file.write(csv_bytes(pd.concat([data.columns, vectors], axis=1)))


_WRITERS: dict[str, Writer] = {
    ".npy": lambda data, file: np.save(file, data.vectors),
    ".npz": write_npz,
    ".csv": _write_csv,
}


def write_dataset(data: Dataset, path: Path) -> None:
    writer = _WRITERS.get(path.suffix.lower())
    if writer is None:
        raise InputError(
            f"Cannot tell which format {path} should have. End it in {', '.join(_WRITERS)}."
        )
    with open_for_writing(path) as file:
        writer(data, file)
