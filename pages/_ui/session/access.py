"""What visitors may do, by how the app was started."""

import sys

import streamlit as st
from starlette.formparsers import MultiPartParser

from erasure.utils.files import LOCAL_FLAG, LOOPBACK, SHARED_FLAG


def is_shared() -> bool:
    return SHARED_FLAG in sys.argv[1:]


def is_local() -> bool:
    """Only under plain `erasure app`: the visitor owns this machine's files and disk space."""
    on_loopback = st.get_option("server.address") == LOOPBACK
    return LOCAL_FLAG in sys.argv[1:] and on_loopback and not is_shared()


def keep_uploads_in_memory() -> None:
    """The web server would otherwise spool any upload over 1 MB to a temporary file."""
    MultiPartParser.spool_max_size = sys.maxsize
