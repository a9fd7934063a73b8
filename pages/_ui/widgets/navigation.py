"""The pages, and the frame around them."""

import streamlit as st
from streamlit.navigation.page import StreamlitPage
from streamlit.runtime.scriptrunner import get_script_run_ctx

from erasure.utils.files import app_folder
from pages._ui.session import access, text
from pages._ui.session.clicks import ignore_clicks_in_timed_redraws
from pages._ui.widgets import plots

_ENTERED, _PAGE, _ARRIVED = "entered_through_app", "current_page", "arrived"


def _navigation() -> StreamlitPage:
    assets = app_folder() / "assets"
    # The browser would fetch a Material page icon from the internet.
    st.set_page_config(page_title="Erasure Lab", page_icon=str(assets / "icon.svg"), layout="wide")
    st.logo(str(assets / "logo.svg"))
    erase = st.Page(
        "pages/erase.py", title="Erase", icon=":material/ink_eraser:", url_path="home", default=True
    )
    return st.navigation(
        [
            erase,
            # The default page answers at / only, but /erase is the link that people will try.
            st.Page(
                lambda: st.switch_page(erase, query_params=st.query_params.to_dict()),
                title="Erase",
                url_path="erase",
                visibility="hidden",
            ),
            st.Page("pages/learn.py", title="Learn", icon=":material/school:"),
            st.Page("pages/compare.py", title="Compare", icon=":material/stacked_line_chart:"),
            st.Page("pages/audit.py", title="Audit", icon=":material/fact_check:"),
            st.Page("pages/words.py", title="Words", icon=":material/match_case:"),
            st.Page("pages/fairness.py", title="Fairness", icon=":material/balance:"),
            st.Page("pages/images.py", title="Images", icon=":material/image:"),
            st.Page("pages/data.py", title="Data", icon=":material/database:"),
            st.Page("pages/export.py", title="Export", icon=":material/download:"),
        ],
        position="top",
    )


def show_current_page() -> None:
    st.session_state[_ENTERED] = True
    ignore_clicks_in_timed_redraws()
    if access.is_shared():
        access.keep_uploads_in_memory()
    page = _navigation()
    plots.load_plotly()
    text.load_styles()
    # Only now, so that the browser reads Plotly while pandas and the rest are imported.
    from pages._ui.session.jobs import warm_up_soon
    from pages._ui.session.state import current_session
    from pages._ui.widgets.live import follow_reading

    with st.container(key="reading"):
        if page.url_path != "data" and (job := current_session().reading):
            follow_reading(job)
    page.run()
    warm_up_soon()


def link_to_audit_page() -> None:
    label = "Audit vectors erased elsewhere"
    st.page_link("pages/audit.py", label=label, icon=":material/fact_check:")


def has_just_arrived() -> bool:
    """True once after each change of page, and after the browser's Back or Forward."""
    return bool(st.session_state.pop(_ARRIVED, False))


def enter_through_app() -> None:
    """On a cold server, Streamlit runs a deep link's page without `app.py`. Start over with it."""
    if not st.session_state.get(_ENTERED):
        _navigation()
        st.rerun()
    run = get_script_run_ctx()
    if run and (run.is_history_navigation or st.session_state.get(_PAGE) != run.page_script_hash):
        st.session_state[_PAGE], st.session_state[_ARRIVED] = run.page_script_hash, True
