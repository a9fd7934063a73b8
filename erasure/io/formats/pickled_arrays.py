"""Read the NumPy arrays inside a .pt file without NumPy's own unpickling.

A crafted file can make NumPy's constructors treat its bytes as pointers. NumPy's names in the
pickle are therefore mapped to the stand-ins here, which read bytes only as plain numbers or text.
"""

import pickle
import re
from typing import Any

import numpy as np

from erasure.utils.arrays import Array

_PLAIN_TYPE = re.compile(r"[<>|=][biufUS]\d{1,5}")


class _Type:
    """A stand-in for numpy.dtype that reads only plain numbers and text."""

    def __init__(self, code: str, *flags: Any) -> None:
        self._code, self._order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._order = state[1]

    @property
    def holds_objects(self) -> bool:
        return self._code in ("O4", "O8")

    def read(self, raw: bytes) -> Array:
        dtype = f"{self._order}{self._code}"
        if not _PLAIN_TYPE.fullmatch(dtype):
            raise pickle.UnpicklingError(f"An array has the type {dtype[:20]}.")
        return np.frombuffer(raw, dtype)


class _Array:
    """A stand-in for numpy.ndarray, which holds the real array in `array`."""

    def __init__(self, *unused: Any) -> None:
        self.array: Array = np.empty(0)

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        _, shape, kind, by_columns, contents = state
        if kind.holds_objects and all(
            isinstance(item, str | int | float | None) for item in contents
        ):
            self.array = np.array(contents, object).reshape(shape)
        else:
            self.array = kind.read(contents).reshape(shape, order="F" if by_columns else "C")


def _scalar(kind: _Type, raw: bytes) -> Any:
    return kind.read(raw)[0].item() if raw else ""


STAND_INS: list[Any] = [
    (_Type, "numpy.dtype"),
    (_Array, "numpy.ndarray"),
    (_Array, "numpy._core.multiarray._reconstruct"),
    (_Array, "numpy.core.multiarray._reconstruct"),
    (_scalar, "numpy._core.multiarray.scalar"),
    (_scalar, "numpy.core.multiarray.scalar"),
]


def without_stand_ins(value: Any) -> Any:
    """Return the NumPy array inside a stand-in, or any other value unchanged."""
    return value.array if isinstance(value, _Array) else value
