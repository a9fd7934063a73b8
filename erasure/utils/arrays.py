"""Turn whatever holds vectors into a checked NumPy array."""

import sys
from collections.abc import Iterator
from typing import Any

import numpy as np
from numpy.typing import NDArray

from erasure.errors import InputError, counted

Array = NDArray[Any]

_CHUNK_VALUES = 1 << 17  # this many float64 values fit in a core's cache


def is_tensor(value: object) -> bool:
    # Avoid importing torch. If nobody else has imported it, the value cannot be a tensor.
    tensor_type = getattr(sys.modules.get("torch"), "Tensor", None)
    return tensor_type is not None and isinstance(value, tensor_type)


def tensor_to_numpy(tensor: Any) -> Array:
    tensor = tensor.detach().cpu()
    if tensor.is_floating_point() and tensor.element_size() < 4:
        tensor = tensor.float()  # NumPy has no bfloat16
    return np.asarray(tensor.numpy())


def row_chunks(rows: int, dimensions: int, least: int = 16) -> Iterator[slice]:
    """Yield slices of at least `least` rows each, sized to fit in the processor's cache."""
    step = max(least, _CHUNK_VALUES // max(dimensions, 1))
    return (slice(start, start + step) for start in range(0, rows, step))


def as_floats(values: Any) -> Array:
    """Convert values to a float array. Float64 is kept, and other types become float32."""
    if hasattr(values, "toarray"):
        raise InputError("The vectors are a sparse matrix. Make them dense with .toarray().")
    if is_tensor(values):
        values = tensor_to_numpy(values)
    try:
        array = np.asarray(values)
        if array.dtype == object and hasattr(values, "to_numpy"):
            array = values.to_numpy(dtype=float, na_value=np.nan)  # pandas' nullable types
        elif array.dtype == object:
            array = array.astype(float)
    except (ValueError, TypeError) as error:
        raise InputError(
            f"The vectors must be numbers, equally many in each row ({error}). "
            "Keep labels and texts out of the vectors."
        ) from error
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported. Stack the real and imaginary parts.")
    if array.dtype.kind not in "biuf":
        raise InputError(
            f"The vectors must be numbers, not {array.dtype}. Keep labels and texts out of the "
            "vectors, or encode the texts first."
        )
    wide = array.dtype.kind == "f" and array.dtype.itemsize >= 8
    return array.astype(np.float64 if wide else np.float32, copy=False)


def check_finite(array: Array) -> None:
    """Raise an InputError that locates the first NaN or infinite value, if there is one."""
    # A sum is the quickest check, although it can overflow. It avoids BLAS, whose threads would
    # keep spinning afterwards.
    with np.errstate(all="ignore"):
        sums = np.einsum("...j->...", array) if array.size else 0
    if np.isfinite(sums).all() or (np.isfinite(array.min()) and np.isfinite(array.max())):
        return  # neither check allocates a mask as large as the array
    bad = np.argwhere(~np.isfinite(array).reshape(-1, array.shape[-1]))
    row, column = bad[0]
    raise InputError(
        f"The vectors hold {counted(len(bad), 'NaN or infinite value')}, the first in row {row}, "
        f"column {column} (counting from 0). Drop those rows or fill the values in."
    )


def as_vectors(values: Any) -> Array:
    """Convert values to an (n, d) array of finite floats, or raise InputError."""
    array = as_floats(values)
    if array.ndim != 2:
        raise InputError(
            f"The vectors have shape {array.shape}, but must be rows x dimensions. "
            "Reshape your data so that each row is one vector."
        )
    if 0 in array.shape:
        missing = "row(s)" if len(array) == 0 else "feature(s)"
        raise InputError(
            f"The vectors have 0 {missing} (shape={array.shape}) while a minimum of 1 is "
            "required. Check that the right array was saved."
        )
    check_finite(array)
    return array


def frozen(array: Array) -> Array:
    """Return a read-only view of the array."""
    view = array.view()
    view.flags.writeable = False
    return view


def row_norms(array: Array) -> Array:
    """Return each row's length, or 1 for a zero row so that it is safe to divide by."""
    norms = np.sqrt(np.einsum("ij,ij->i", array, array))
    return np.where(norms > 0, norms, 1)


def unit_rows(array: Array) -> Array:
    return array / row_norms(array)[:, None]


def sampled_rows(rows: int, count: int | None) -> Array:
    """Return the sorted positions of a random sample of `count` rows, or of all if it is None.

    The sample is the same on every call, and a larger sample contains a smaller one.
    """
    return np.sort(np.random.default_rng(0).permutation(rows)[:count])
