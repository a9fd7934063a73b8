"""Vectors and their columns as named arrays: NPY, NPZ, safetensors and torch."""

import json
import zipfile
from typing import IO, Any

import numpy as np
import pandas as pd

from erasure.arrays import Array
from erasure.dataset import Dataset
from erasure.export.tables import free_name


def _labels(columns: pd.DataFrame) -> dict[str, Array | list[str]]:
    """Text is a list of strings, in which an empty one is missing."""
    arrays: dict[str, Array | list[str]] = {}
    for name, column in columns.items():
        is_number = pd.api.types.is_numeric_dtype(column)
        values = column.to_numpy() if is_number else column.astype("str").fillna("").tolist()
        arrays[free_name(name, {*arrays, "vectors", "encoder", "__metadata__"})] = values
    return arrays


def _named(data: Dataset) -> dict[str, Array | list[str]]:
    return {"vectors": data.vectors, **_labels(data.columns)}


def _encoder(name: str) -> dict[str, str]:
    return {"encoder": name} if name else {}


def write_npy(data: Dataset, file: IO[bytes]) -> None:
    np.lib.format.write_array(file, data.vectors)


def add_to_npz(
    archive: zipfile.ZipFile, columns: pd.DataFrame, encoder: str, **more: Array
) -> None:
    # numpy.savez would take a column called "file" for its own argument.
    for name, values in {**more, **_labels(columns), **_encoder(encoder)}.items():
        with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
            np.lib.format.write_array(member, np.asarray(values), allow_pickle=False)


def write_npz(data: Dataset, file: IO[bytes]) -> None:
    with zipfile.ZipFile(file, "w") as archive:
        add_to_npz(archive, data.columns, data.encoder, vectors=data.vectors)


def write_safetensors(data: Dataset, file: IO[bytes]) -> None:
    from safetensors.numpy import save

    named = _named(data)
    texts = {name: json.dumps(values) for name, values in named.items() if isinstance(values, list)}
    tensors = {name: np.ascontiguousarray(v) for name, v in named.items() if name not in texts}
    file.write(save(tensors, (texts | _encoder(data.encoder)) or None))


def write_torch(data: Dataset, file: IO[bytes]) -> None:
    import torch

    saved: dict[str, Any] = {
        name: values if isinstance(values, list) else torch.tensor(values)
        for name, values in _named(data).items()
    }
    torch.save(saved | _encoder(data.encoder), file)
