"""Erase an attribute from images, and see it."""

from functools import partial

import streamlit as st

from erasure.experiment.studies.images import ImageStudy
from erasure.io.demos.faces import FACES
from erasure.io.demos.london import CREDIT, LONDON
from pages._ui.session import text
from pages._ui.session.erase_job import FULL_SPEED
from pages._ui.session.state import current_session
from pages._ui.views.images import MODEL_VIEWS, PIXEL_VIEWS
from pages._ui.widgets import gallery, links, live, method, question
from pages._ui.widgets.fetching import link_attributes, offer_london, show_fetch_error
from pages._ui.widgets.navigation import enter_through_app

PREVIEWED, ACROSS = 24, 8

enter_through_app()
session = current_session()
links.follow_link(session)
workspace = session.workspaces[-1]
data = workspace.data
with st.container(key="notice"):
    show_fetch_error(session, LONDON.name)

if data.pictures is None:
    text.headline(f"This page is for images, and {question.data_title(workspace)} has none.")
    drawn, real, own = st.columns(3, border=True)
    with drawn:
        question.describe_demo(FACES.name)
    with real:
        text.headline(LONDON.title)
        offer_london(session)
    with own:
        text.headline("Your own")
        text.caption("A zip archive or many files, labelled by folder or by a table.")
        st.page_link("pages/data.py", label="Open them on the Data page", icon=":material/upload:")
    st.stop()

question.require_labels(workspace)
controls, stage = st.columns([1, 3.6], gap="medium")
with controls:
    question.show_data_name(workspace)
    question.choose_concepts(workspace)
    method.choose_method(workspace)
    if st.button("Erase", type="primary", icon=":material/ink_eraser:", width="stretch"):
        live.start_erasing(workspace, FULL_SPEED)
    text.caption(f"Features: {data.encoder or 'as they were given'}")
    if data.name == FACES.name:
        text.notes(data.notes)
        with st.expander("Link two attributes"):
            link_attributes(session)
    elif data.name == LONDON.name:
        text.caption(CREDIT)
    with st.expander("Other images"):
        question.offer_demo(FACES.name)
        offer_london(session)

job = live.erase_job(workspace)
links.write_link(workspace)
result = workspace.outcome.result if workspace.outcome and not job else None
with stage:
    live.show_verdict(
        workspace, job, "Choose an attribute and press Erase, to see it go from these images."
    )
    if result:
        views = PIXEL_VIEWS if data.pictures.canvas else MODEL_VIEWS
        view = workspace.remember_choice("Image view", list(views), label_visibility="collapsed")
        with st.spinner("Drawing"):
            views[view](workspace, workspace.memo("images", result, partial(ImageStudy, result)))
    else:
        rows = range(0, len(data.vectors), max(1, len(data.vectors) // PREVIEWED))[:PREVIEWED]
        gallery.tiles({f"row {row}": data.pictures.of(row, data.vectors) for row in rows}, ACROSS)
live.train_probes_ahead(workspace)
