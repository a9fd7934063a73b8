"""Bring a part of the page into view."""

import streamlit as st


def scroll_into_view(flag: str, state: str) -> None:
    """Scroll the browser to this place, once for each new `state`."""
    script = """export default ({ data, parentElement }) => {
        const element = parentElement.host ?? parentElement
        if (element.shown !== data) element.scrollIntoView({ behavior: "smooth", block: "nearest" })
        element.shown = data
    }"""
    st.components.v2.component("reveal", js=script)(key=f"reveal-{flag}", data=state)
