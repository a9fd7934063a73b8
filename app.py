"""Erasure Lab. Start it with `make run`, `erasure` or `streamlit run app.py`."""

import streamlit as st

from pages._ui import host
from pages._ui.widgets.navigation import show_current_page


def main() -> None:
    """Streamlit looks for the pages beside the file that defines this."""
    show_current_page()


host.configure()
app = st.App(main, routes=host.routes(), middleware=host.middleware())

if __name__ == "__main__":  # run as a plain script, as by Streamlit's AppTest
    main()
