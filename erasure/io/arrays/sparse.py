"""Read a SciPy sparse matrix from an NPZ or HDF5 file as one dense array."""

import math
from collections.abc import Callable

import numpy as np

from erasure.errors import InputError, quoted
from erasure.io.arrays.arrays import Entry
from erasure.io.source import wrap_parse_errors
from erasure.utils.arrays import Array, as_floats
from erasure.utils.limits import check_values


def sparse_entry(
    layout: str, shape: tuple[int, ...], part: Callable[[str], Array], name: str
) -> Entry:
    """Return an entry that loads a sparse matrix as a dense array.

    layout: SciPy's name for the sparse format, such as "csr".
    part: loads one of the matrix's arrays, such as "indices", by name.
    name: the file's name, for errors.
    """

    def load() -> Array:
        from scipy import sparse

        check_values(shape[0], math.prod(shape[1:]))
        with wrap_parse_errors(name, ValueError, KeyError, TypeError, IndexError):
            values = as_floats(part("data"))
            if layout in ("csr", "csc"):
                build = sparse.csr_array if layout == "csr" else sparse.csc_array
                matrix = build((values, part("indices"), part("indptr")), shape=shape)
                matrix.check_format(full_check=True)  # or a bad index would write out of bounds
            elif layout == "coo":
                matrix = sparse.coo_array((values, (part("row"), part("col"))), shape=shape)
            else:
                raise InputError(
                    f"{name} holds a sparse matrix in the layout {quoted(layout)}. Convert it with "
                    ".tocsr(), and save it again."
                )
            return np.asarray(matrix.toarray())

    return Entry(shape, True, load)
