"""Convert a data set to named arrays, for the formats that store those."""

import pyarrow as pa

from erasure.dataset import Dataset
from erasure.io.carrying import array_holds, as_text, carried
from erasure.io.tables.list_cells import is_number_type
from erasure.utils.arrays import Array
from erasure.utils.names import free_name


def arrays_to_write(data: Dataset, **vectors: Array) -> dict[str, Array | list[str]]:
    """Return the vectors and every other column as named arrays.

    A text column is returned as a list, in which an empty string stands for a missing value.
    """
    arrays: dict[str, Array | list[str]] = {**vectors}
    for name, cells in carried(data, array_holds).items():
        key = free_name(name, {*arrays, "vectors", "encoder", "__metadata__"})
        if is_number_type(cells.type) or pa.types.is_boolean(cells.type):
            arrays[key] = cells.to_numpy(zero_copy_only=False)
        else:
            arrays[key] = as_text(cells).fill_null("").to_pylist()
    return arrays


def encoder_entry(name: str) -> dict[str, str]:
    """Return the metadata that records the encoder's name, which is empty if there is no name."""
    return {"encoder": name} if name else {}
