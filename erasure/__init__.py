"""Find a concept in vectors, remove it with a projection, and see what went and what stayed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from erasure.dataset import Dataset as Dataset
    from erasure.eraser import Eraser as Eraser
    from erasure.errors import InputError as InputError
    from erasure.loading import load as load
    from erasure.methods.rlace import RLACE as RLACE

# Loaded on first use: torch and scikit-learn take seconds to import.
_EXPORTS = {
    "Dataset": "dataset",
    "Eraser": "eraser",
    "InputError": "errors",
    "load": "loading",
    "RLACE": "methods.rlace",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'erasure' has no attribute {name!r}")
    return getattr(import_module(f"erasure.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
