"""Values that a page waits for, and that the server keeps for all its visitors."""

from collections.abc import Callable
from typing import Any, TypeVar

import streamlit as st

from erasure.utils.cache import PROCESS_CACHE

T = TypeVar("T")


def server_cached(kind: str, key: Any, compute: Callable[[], T], most: int) -> T:
    """Return the value, with a spinner if it has yet to be computed."""
    if PROCESS_CACHE.peek(kind, key) is None:
        with st.spinner("Getting the data ready"):
            return PROCESS_CACHE.get(kind, key, compute, most)
    return PROCESS_CACHE.get(kind, key, compute, most)
