"""Convert a .mat file on standard input to an NPZ file on standard output.

matlab.py runs this as a separate program. Its argument is the most values that an array may have.
"""

import io
import math
import sys
import zipfile
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.lib import format as npy
from scipy.io import loadmat, whosmat
from scipy.sparse import issparse


def _check(name: str, shape: tuple[int, ...], most: int) -> None:
    """Exit with an error if an array of this shape has more than `most` values."""
    if math.prod(shape) > most:
        sys.exit(f"{name} declares {math.prod(shape):,} values; the limit is {most:,}")


def plain_arrays(name: str, value: Any, most: int) -> Iterator[tuple[str, Any]]:
    """Yield the name and the NumPy array of everything numeric or textual in a MATLAB value.

    Each field of a struct becomes its own array. Each element of a cell array or a struct array
    becomes a row.
    """
    if issparse(value):
        _check(name, value.shape, most)
        value = value.toarray()
    if isinstance(value, list) and value and all(isinstance(row, dict) for row in value):
        value = {field: [row[field] for row in value] for field in value[0]}
    if isinstance(value, dict):
        for field, inner in value.items():
            yield from plain_arrays(f"{name}.{field}" if name else field, inner, most)
        return
    if isinstance(value, list) or getattr(value, "dtype", None) == np.dtype(object):
        cells = [cell if np.size(cell) else "" for cell in value]
        value = np.array(cells) if len({np.shape(cell) for cell in cells}) == 1 else None
    array = np.asarray(value)
    if array.dtype.kind in "biufU" and (array.ndim or name == "encoder"):
        # The rows of a character matrix are padded with spaces.
        yield name, np.char.rstrip(array) if array.dtype.kind == "U" else array


def main(most: int) -> None:
    raw = sys.stdin.buffer.read()
    for name, shape, kind in whosmat(io.BytesIO(raw)):
        # Each element takes at least one byte, and zlib compresses by less than 1,100 to 1.
        if kind != "sparse":
            _check(name, shape, min(most, 1100 * len(raw)))
    variables = loadmat(io.BytesIO(raw), simplify_cells=True)
    named = {name: value for name, value in variables.items() if not name.startswith("__")}
    packed = io.BytesIO()
    with zipfile.ZipFile(packed, "w") as archive:
        for name, array in plain_arrays("", named, min(most, max(64_000_000, 25 * len(raw)))):
            with archive.open(f"{name}.npy", "w", force_zip64=True) as member:
                npy.write_array(member, array, allow_pickle=False)
    sys.stdout.buffer.write(packed.getbuffer())


if __name__ == "__main__":
    main(int(sys.argv[1]))
