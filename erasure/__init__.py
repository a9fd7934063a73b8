"""Find a concept in vectors, remove it with a projection, and see what went and what stayed."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from erasure.dataset import Dataset as Dataset
    from erasure.eraser import Eraser as Eraser
    from erasure.errors import InputError as InputError
    from erasure.io.load import load as load
    from erasure.methods.inlp import INLP as INLP
    from erasure.methods.leace import LEACE as LEACE
    from erasure.methods.mean_projection import MeanProjection as MeanProjection
    from erasure.methods.pair_pca import PairPCA as PairPCA
    from erasure.methods.pls import PLS as PLS
    from erasure.methods.random import RandomProjection as RandomProjection
    from erasure.methods.rayleigh import solve_rayleigh as solve_rayleigh
    from erasure.methods.rlace import RLACE as RLACE
    from erasure.methods.splince import SPLINCE as SPLINCE
    from erasure.methods.top_variance import TopVariance as TopVariance
    from erasure.moments import Moments as Moments

# Loaded on first use: torch and scikit-learn take seconds to import.
_EXPORTS = {
    "Dataset": "dataset",
    "Eraser": "eraser",
    "InputError": "errors",
    "load": "io.load",
    "Moments": "moments",
    "RLACE": "methods.rlace",
    "INLP": "methods.inlp",
    "LEACE": "methods.leace",
    "MeanProjection": "methods.mean_projection",
    "PairPCA": "methods.pair_pca",
    "PLS": "methods.pls",
    "RandomProjection": "methods.random",
    "SPLINCE": "methods.splince",
    "TopVariance": "methods.top_variance",
    "solve_rayleigh": "methods.rayleigh",
}
__all__ = sorted(_EXPORTS)


def __getattr__(name: str) -> Any:
    if name not in _EXPORTS:
        raise AttributeError(f"module 'erasure' has no attribute {name!r}")
    return getattr(import_module(f"erasure.{_EXPORTS[name]}"), name)


def __dir__() -> list[str]:
    return __all__
