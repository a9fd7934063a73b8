"""Erase an attribute from images, or move them to one class, and show the edited images."""

from functools import partial

import streamlit as st

from erasure.demos.faces import FACES
from erasure.demos.london import CREDIT, LONDON
from erasure.io.formats.images import IMAGES_SUFFIX
from erasure.studies.images import ImageStudy
from pages._ui import text
from pages._ui.views.audit import show_rest
from pages._ui.views.images import MODEL_VIEWS, PIXEL_VIEWS, offer_other_features
from pages._ui.widgets import ahead, gallery, method, question, remember
from pages._ui.widgets.fetching import link_attributes, offer_london, show_fetch_error
from pages._ui.widgets.files import about_images, offer_vectors
from pages._ui.widgets.frame import PageEnd
from pages._ui.widgets.page import open_page
from pages._ui.widgets.verdict import offer_next_steps, show_verdict

PREVIEWED, ACROSS = 24, 8

tab = open_page(FACES.name)
question.open_if_untouched(tab, FACES.name)
data = tab.data
show_fetch_error(tab, LONDON.name)
if data.pictures is None:
    text.headline(f"This page is for images, and {tab.title} has none.")
    drawn, real, uploaded = st.columns(3, border=True)
    with drawn:
        question.describe_demo(FACES.name)
    with real:
        text.headline(LONDON.title)
        offer_london(tab)
    with uploaded:
        text.headline("Your own images")
        text.caption(
            "Upload a zip archive or several image files. The labels come from the folder names "
            "or from a table."
        )
        question.link("data", "Open them on the Data page", "upload")
    raise PageEnd

question.require_labels(tab)
with question.controls(tab, 3.6) as stage:
    question.choose_concepts(tab)
    moves = method.choose_edit(tab)
    if not moves:
        method.choose_method(tab)
    pressed = question.run_button("Move" if moves else "Erase")
    method.choose_tuning(tab, has_class=True)
    text.caption(f"Features: {data.encoder or 'as they were given'}")
    offer_other_features(tab)
    if data.name == LONDON.name:
        text.caption(CREDIT)
    else:
        offer_london(tab)
    if data.name == FACES.name:
        with st.expander("Link two attributes"):
            text.notes(data.notes)
            link_attributes(tab)
    else:
        question.offer_demo(FACES.name)

with stage:
    invitation = "Choose an attribute and press Erase to remove it from these images."
    if moves:
        invitation = "Choose a class and press Move to make every image look like that class."
    shown = show_verdict(tab, pressed, invitation)
    if result := shown.value:
        canvas = data.pictures.canvas
        views = PIXEL_VIEWS if canvas else MODEL_VIEWS
        view = views[remember.view(list(views))]
        with st.spinner("Drawing the images"):
            view(tab, tab.memo("images", result, partial(ImageStudy, result)))
        offer_next_steps(tab, shown.request, result)
        show_rest(result)
        if canvas:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                done = "Erased" if result.fit.eraser.target is None else "Moved"
                offer_vectors(result.data, result.fit.eraser, IMAGES_SUFFIX, f"{done} images")
                text.caption(about_images(canvas))
    else:
        rows = range(0, len(data.vectors), max(1, len(data.vectors) // PREVIEWED))[:PREVIEWED]
        gallery.tiles({f"image {row}": data.pictures.of(row, data.vectors) for row in rows}, ACROSS)
ahead.measure_ahead(tab)
