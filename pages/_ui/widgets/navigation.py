"""The pages, and the frame around them."""

from contextvars import ContextVar

import streamlit as st
from streamlit.navigation.page import StreamlitPage

from erasure.utils.files import app_folder
from erasure.utils.progress import OWNS_PROCESS
from pages._ui import host, text
from pages._ui.widgets import plots

# Each page's icon. Those under "" stand in the bar itself.
_MENUS = {
    "": {
        "erase": "ink_eraser",
        "learn": "school",
        "playground": "draw",
        "compare": "stacked_line_chart",
        "glossary": "menu_book",
    },
    "Studies": {"words": "match_case", "fairness": "balance", "images": "image", "model": "layers"},
    "Your files": {"data": "database", "audit": "fact_check", "export": "download"},
}
_is_framed = ContextVar("is_framed", default=False)


def _navigation() -> StreamlitPage:
    assets = app_folder() / "assets"
    # The browser would fetch a Material page icon from the internet.
    st.set_page_config(page_title="Erasure Lab", page_icon=str(assets / "icon.svg"), layout="wide")
    st.logo(str(assets / "logo.svg"))
    menus = {
        menu: [
            st.Page(
                f"pages/{name}.py",
                title=name.title(),
                icon=f":material/{icon}:",
                default=name == "erase",
            )
            for name, icon in icons.items()
        ]
        for menu, icons in _MENUS.items()
    }
    return st.navigation(menus, position="top")


def _menu_mark(page: StreamlitPage) -> str:
    """Return CSS that names the open page on its menu, which Streamlit leaves unmarked."""
    for place, names in enumerate(_MENUS.values(), start=len(_MENUS[""])):
        if page.url_path in names and names is not _MENUS[""]:
            menu = f'[data-testid="stTopNav"] > :nth-child({place}) [data-testid="stTopNavSection"]'
            return (
                f"{menu} {{ background: rgba(138, 143, 156, 0.2); }}"
                f'{menu} p::after {{ content: ": {page.title}"; font-weight: 600; }}'
            )
    return ""


def show_current_page() -> None:
    OWNS_PROCESS.set()
    host.patch()
    page = _navigation()
    plots.load_plotly()
    text.load_styles(_menu_mark(page))
    # Only now, so that the browser reads Plotly while pandas and the rest are imported.
    from pages._ui.jobs import load_solvers_soon
    from pages._ui.widgets.frame import framed

    last, st.session_state["page"] = st.session_state.get("page"), page.url_path
    before = _is_framed.set(True)
    try:
        with framed(last != page.url_path or host.came_by_history(), page.url_path == "data"):
            page.run()
    finally:
        _is_framed.reset(before)
    load_solvers_soon()


def enter_through_app() -> None:
    """Start over if Streamlit ran a page without `app.py`, as it may under `streamlit run`."""
    if not _is_framed.get():
        show_current_page()
        st.stop()
