"""An upload box that hands its files over and is empty again, so that it never shows a file
that is not in use."""

from collections.abc import Callable
from typing import Any

import streamlit as st
from streamlit.runtime.scriptrunner import get_script_run_ctx

from erasure.io.load import InputFile


def box(name: str, label: str, take: Callable[[list[InputFile]], None], **more: Any) -> None:
    uses = f"{name}-uploads"
    key = f"{uses}-{st.session_state.get(uses, 0)}"

    def hand_over() -> None:
        held = st.session_state.get(key) or []
        if not (uploads := held if isinstance(held, list) else [held]):
            return
        st.session_state[uses] = st.session_state.get(uses, 0) + 1
        take([InputFile(upload.name, upload.getvalue()) for upload in uploads])
        if run := get_script_run_ctx():
            for upload in uploads:  # Streamlit would hold them until the tab closes
                run.uploaded_file_mgr.remove_file(run.session_id, upload.file_id)  # type: ignore[attr-defined]

    with st.container(key=name):
        st.file_uploader(label, key=key, on_change=hand_over, **more)
