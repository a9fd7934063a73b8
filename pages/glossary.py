"""The terms that the other pages link to."""

import streamlit as st

from erasure.display.glossary import TERMS
from pages._ui.widgets.navigation import enter_through_app

# The terms are drawn after the page has loaded, too late for the browser to scroll to a link's one.
_SCROLL_TO_TERM = """export default () => {
    const opened = new URL(performance.getEntriesByType("navigation")[0].name)
    if (!opened.hash || window.labHasScrolledToTerm) return
    const timer = setInterval(() => {
        const heading = document.getElementById(opened.hash.slice(1))
        if (!heading) return
        heading.scrollIntoView({ block: "center" })
        window.labHasScrolledToTerm = true
        clearInterval(timer)
    }, 200)
    return () => clearInterval(timer)
}"""

enter_through_app()
with st.container(width=760, gap="xsmall"):
    st.header("Glossary", anchor=False)
    for term in TERMS:
        st.subheader(term.name, anchor=term.anchor)
        st.markdown(term.meaning)
st.components.v2.component("scroll_to_term", js=_SCROLL_TO_TERM)()
