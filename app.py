"""Erasure Lab. Start it with `make run`, `erasure` or `streamlit run app.py`."""

from pages._ui.widgets.navigation import show_current_page

show_current_page()
