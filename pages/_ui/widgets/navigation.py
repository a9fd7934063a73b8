"""The pages, and the frame around them."""

from contextlib import suppress
from contextvars import ContextVar
from functools import partial

import streamlit as st
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.scriptrunner import get_script_run_ctx
from streamlit.util import calc_hash

from erasure.utils.files import app_folder
from pages._ui.session import access, text
from pages._ui.session.clicks import ignore_clicks_in_timed_redraws
from pages._ui.widgets import plots

_PAGE, _IS_AT_ERASE = "current_page", "is_at_erase"
# Each page's icon. Those under "" stand in the bar itself, after Erase.
_MENUS = {
    "": {"learn": "school", "compare": "stacked_line_chart"},
    "Studies": {"words": "match_case", "fairness": "balance", "images": "image", "model": "layers"},
    "Your files": {"data": "database", "audit": "fact_check", "export": "download"},
}
_is_framed = ContextVar("is_framed", default=False)


class PageEnd(Exception):
    """In place of `st.stop`, after which the address could not be written."""


def _erase_pages() -> list[StreamlitPage]:
    """The default page answers at / only, but /erase is the link that people will try. The bar
    shows whichever was last asked for."""
    page = partial(st.Page, "pages/erase.py", title="Erase", icon=":material/ink_eraser:")
    if run := get_script_run_ctx():
        pages = run.pages_manager
        asked = pages.intended_page_script_hash or calc_hash(pages.intended_page_name or "home")
        if asked in (calc_hash("home"), calc_hash("erase")):
            st.session_state[_IS_AT_ERASE] = asked == calc_hash("erase")
    home, erase = partial(page, url_path="home", default=True), partial(page, url_path="erase")
    shown, hidden = (erase, home) if st.session_state.get(_IS_AT_ERASE) else (home, erase)
    return [shown(), hidden(visibility="hidden")]


def _navigation() -> StreamlitPage:
    assets = app_folder() / "assets"
    # The browser would fetch a Material page icon from the internet.
    st.set_page_config(page_title="Erasure Lab", page_icon=str(assets / "icon.svg"), layout="wide")
    st.logo(str(assets / "logo.svg"))
    menus = {
        menu: [
            st.Page(f"pages/{name}.py", title=name.title(), icon=f":material/{icon}:")
            for name, icon in icons.items()
        ]
        for menu, icons in _MENUS.items()
    }
    return st.navigation(menus | {"": [*_erase_pages(), *menus[""]]}, position="top")


def _menu_mark(page: StreamlitPage) -> str:
    """A style that names the open page on its menu, which Streamlit leaves unmarked."""
    for place, names in enumerate(_MENUS.values(), start=1 + len(_MENUS[""])):
        if page.url_path in names:
            menu = f'[data-testid="stTopNav"] > :nth-child({place}) [data-testid="stTopNavSection"]'
            return (
                f"{menu} {{ background: rgba(138, 143, 156, 0.2); }}"
                f'{menu} p::after {{ content: ": {page.title}"; font-weight: 600; }}'
            )
    return ""


def show_current_page() -> None:
    ignore_clicks_in_timed_redraws()
    if access.is_shared():
        access.keep_uploads_in_memory()
    page = _navigation()
    plots.load_plotly()
    text.load_styles(_menu_mark(page))
    # Only now, so that the browser reads Plotly while pandas and the rest are imported.
    from pages._ui.session.jobs import warm_up_soon
    from pages._ui.widgets.frame import framed

    before = _is_framed.set(True)
    try:
        with framed(_has_arrived(page), page.url_path == "data"), suppress(PageEnd):
            page.run()
    finally:
        _is_framed.reset(before)
    warm_up_soon()


def _has_arrived(page: StreamlitPage) -> bool:
    """On another page, or by the browser's Back or Forward."""
    last, st.session_state[_PAGE] = st.session_state.get(_PAGE), page.url_path
    run = get_script_run_ctx()
    return last != page.url_path or bool(run and run.is_history_navigation)


def link_to_audit_page() -> None:
    label = "Audit vectors erased elsewhere"
    st.page_link("pages/audit.py", label=label, icon=":material/fact_check:")


def enter_through_app() -> None:
    """On a cold server, Streamlit runs a deep link's page without `app.py`. Start over with it."""
    if not _is_framed.get():
        show_current_page()
        st.stop()
