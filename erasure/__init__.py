"""Find a concept in vectors, remove it with a projection, and see what went and what stayed."""

import lazy_loader

# The names in __init__.pyi are loaded on first use: torch and scikit-learn take seconds to import.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
