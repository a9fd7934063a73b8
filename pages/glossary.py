"""The terms that the other pages link to."""

import streamlit as st

from erasure.display.glossary import TERMS
from pages._ui.widgets.navigation import enter_through_app

enter_through_app()
with st.container(width=760, gap="xsmall"):
    st.header("Glossary", anchor=False)
    for term in TERMS:
        st.subheader(term.name, anchor=term.anchor)
        st.markdown(term.meaning)
