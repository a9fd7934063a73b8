"""Read the NumPy arrays inside a .pt file without NumPy's own unpickling.

NumPy's constructors can be made to treat a file's bytes as pointers. So the names in the pickle
lead to these stand-ins, which only ever read bytes as plain numbers or as text.
"""

import pickle
import re
from typing import Any

import numpy as np

from erasure.utils.arrays import Array

_PLAIN_TYPE = re.compile(r"[<>|=][biufUS]\d{1,5}")


class _Type:
    def __init__(self, code: str, *flags: Any) -> None:
        self._code, self._order = code, "="

    def __setstate__(self, state: tuple[Any, ...]) -> None:
        self._order = state[1]

    @property
    def holds_objects(self) -> bool:
        return self._code in ("O4", "O8")

    def read(self, raw: bytes) -> Array:
        spelled = f"{self._order}{self._code}"
        if not _PLAIN_TYPE.fullmatch(spelled):
            raise pickle.UnpicklingError(f"An array has the type {spelled[:20]}.")
        return np.frombuffer(raw, spelled)


class _Array:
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
    return value.array if isinstance(value, _Array) else value
