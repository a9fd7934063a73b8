"""The Playground page, where learners draw points and erase their class, all in the browser."""

import streamlit as st

from erasure.display import playground
from pages._ui.widgets.navigation import enter_through_app

enter_through_app()
_FIT_TO_APP = ".pg { --pg-above: 5.5rem; --pg-header: 3.75rem; --pg-font-size: 1rem; }"
st.html('<style>[data-testid="stMainBlockContainer"] { padding-bottom: 0.5rem; }</style>')
st.components.v2.component(
    "playground",
    html=playground.markup(),
    css=playground.styles() + _FIT_TO_APP,
    js=f"{playground.script()}\nexport default mountPlayground\n",
)(key="playground")
