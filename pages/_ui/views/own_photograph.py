"""The Images page's view that edits a photograph from the visitor."""

from functools import partial
from pathlib import Path

import streamlit as st
from PIL import ImageOps
from PIL.Image import Image

from erasure.dataset.pictures import data_url, image_bytes
from erasure.encoders.pixels import Eyes
from erasure.errors import InputError
from erasure.io.files import InputFile
from erasure.studies.images import ImageStudy
from erasure.studies.own_photograph import (
    WORKING_SIDE,
    Edit,
    PlacedFace,
    clicked_eyes,
    every_edit,
    known_eyes,
    opened,
)
from pages._ui import text
from pages._ui.tab import Tab
from pages._ui.widgets import gallery
from pages._ui.widgets.fetching import offer_london
from pages._ui.widgets.files import offer, upload_box

_SCRIPT = Path(__file__).parents[1] / "widgets" / "eyes.js"
_PREVIEW_SIDE, _ACROSS = 420, 3
_PHOTOGRAPH, _OWN_EYES, _THEIR_EYES = "photograph", "own-eyes", "their-eyes"


def _ask_for_eyes(tab: Tab, slot: str, image: Image, title: str) -> Eyes | None:
    """Show an image on which to click the eyes. Return their positions once both are clicked."""

    def store_clicks() -> None:
        tab.widget_state[slot] = st.session_state[slot]["clicked"]

    text.caption(title)
    component = st.components.v2.component(
        "eyes",
        html='<div class="lab-eyes"><img></div>',
        js=_SCRIPT.read_text("utf-8"),
        isolate_styles=False,
    )
    data = {"url": data_url(image, "JPEG"), "alt": title, "marks": tab.widget_state.get(slot, [])}
    component(key=slot, data=data, on_clicked_change=store_clicks)
    return clicked_eyes(tab.widget_state[slot]) if slot in tab.widget_state else None


def _set_photograph(tab: Tab, files: list[InputFile]) -> None:
    """Hold the first file as the visitor's photograph, or drop the photograph if there is none."""
    tab.widget_state.pop(_OWN_EYES, None)
    tab.widget_state[_PHOTOGRAPH] = files[0] if files else None


def _full_size(edit: Edit, file: InputFile) -> bytes:
    """Apply an edit to the photograph at its full size, and return the image file's bytes."""
    return image_bytes(edit(opened(file.contents or b"", file.name)))


def _show_tiles(edits: dict[str, Edit | None], image: Image, file: InputFile) -> None:
    """Show a preview and a download button for each edit."""
    preview = ImageOps.contain(image, (_PREVIEW_SIDE, _PREVIEW_SIDE))
    columns = st.columns(min(_ACROSS, len(edits)), gap="xsmall")
    for number, (title, edit) in enumerate(edits.items()):
        with columns[number % len(columns)]:
            if edit is None:
                text.caption(
                    f"{title}: no image of that class matches your face well enough. Click the "
                    "centres of the eyes again, or use a photograph from the front."
                )
                continue
            gallery.tiles({title: edit(preview)}, 1)
            name = f"{Path(file.name).stem}-edit-{number + 1}.png"
            offer("Download", partial(_full_size, edit, file), name, None, key=f"edit-{number}")


def _show_edits(tab: Tab, study: ImageStudy, file: InputFile) -> None:
    """Ask where the eyes are, and then show the edited photographs."""
    data = study.result.data
    image = tab.memo(
        _PHOTOGRAPH, file, partial(opened, file.contents or b"", file.name, WORKING_SIDE)
    )
    clicked, edited = st.columns([1, 3], gap="medium")
    with clicked:
        eyes = _ask_for_eyes(tab, _OWN_EYES, image, "Click the two eyes.")
    with edited:
        place, onto = st.container(), known_eyes(data)
        if eyes and not onto:
            mean = study.canvas.draw(data.vectors[:1000].mean(axis=0))
            with st.container(width=220):
                onto = _ask_for_eyes(
                    tab, _THEIR_EYES, mean, "Now click the eyes in the data set's mean image."
                )
        if eyes and onto:
            with place:
                _show_tiles(every_edit(study, PlacedFace(study, image, eyes, onto)), image, file)
                height, width = study.canvas.planes(data.vectors[:1]).shape[2:]
                text.caption(
                    "A download has your photograph's own size. The edited part comes from images "
                    f"of {width} x {height} pixels, so it may be softer than the rest."
                )


def show_own_photograph(tab: Tab, study: ImageStudy) -> None:
    if study.pictures.without:
        text.caption(
            "Editing your photograph needs a data set of real faces to copy parts from, but the "
            "faces in this data set are drawn."
        )
        offer_london(tab, "own")
        return
    if file := tab.widget_state.get(_PHOTOGRAPH):
        try:
            _show_edits(tab, study, file)
        except InputError as error:
            text.error(str(error))
        st.button(
            "Take my photograph away",
            on_click=_set_photograph,
            args=(tab, []),
            icon=":material/close:",
        )
    elif st.toggle("Use the camera"):
        upload_box(
            "camera",
            "Look straight ahead",
            partial(_set_photograph, tab),
            st.camera_input,
            width=420,
        )
    else:
        upload_box(
            "photograph",
            "A photograph of a face, seen from the front",
            partial(_set_photograph, tab),
        )
    text.caption("Your photograph stays in the app's memory. Nothing is trained on it.")
