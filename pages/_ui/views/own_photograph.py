"""The Images page's view of a photograph that the visitor brings."""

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


def _eyes(tab: Tab, slot: str, image: Image, title: str) -> Eyes | None:
    def take() -> None:
        tab.widget_state[slot] = st.session_state[slot]["clicked"]

    text.caption(title)
    component = st.components.v2.component(
        "eyes",
        html='<div class="lab-eyes"><img></div>',
        js=_SCRIPT.read_text("utf-8"),
        isolate_styles=False,
    )
    data = {"url": data_url(image, "JPEG"), "alt": title, "marks": tab.widget_state.get(slot, [])}
    component(key=slot, data=data, on_clicked_change=take)
    return clicked_eyes(tab.widget_state[slot]) if slot in tab.widget_state else None


def _keep(tab: Tab, files: list[InputFile]) -> None:
    tab.widget_state.pop(_OWN_EYES, None)
    tab.widget_state[_PHOTOGRAPH] = files[0] if files else None


def _full_size(edit: Edit, file: InputFile) -> bytes:
    return image_bytes(edit(opened(file.contents or b"", file.name)))


def _show_tiles(edits: dict[str, Edit | None], image: Image, file: InputFile) -> None:
    preview = ImageOps.contain(image, (_PREVIEW_SIDE, _PREVIEW_SIDE))
    places = st.columns(min(_ACROSS, len(edits)), gap="xsmall")
    for number, (title, edit) in enumerate(edits.items()):
        with places[number % len(places)]:
            if edit is None:
                text.caption(f"{title}: no image of that class matches your face well enough.")
                continue
            gallery.tiles({title: edit(preview)}, 1)
            name = f"{Path(file.name).stem}-edit-{number + 1}.png"
            offer("Download", partial(_full_size, edit, file), name, None, key=f"edit-{number}")


def _show_edits(tab: Tab, study: ImageStudy, file: InputFile) -> None:
    data = study.result.data
    image = tab.memo(
        _PHOTOGRAPH, file, partial(opened, file.contents or b"", file.name, WORKING_SIDE)
    )
    clicked, edited = st.columns([1, 3], gap="medium")
    with clicked:
        eyes = _eyes(tab, _OWN_EYES, image, "Click the two eyes.")
    with edited:
        place, onto = st.container(), known_eyes(data)
        if eyes and not onto:
            mean = study.canvas.draw(data.vectors[:1000].mean(axis=0))
            with st.container(width=220):
                onto = _eyes(tab, _THEIR_EYES, mean, "Click them in this set's mean picture too.")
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
        text.caption("Your photograph needs real faces to borrow from, and these are drawn.")
        offer_london(tab, "own")
        return
    if file := tab.widget_state.get(_PHOTOGRAPH):
        try:
            _show_edits(tab, study, file)
        except InputError as error:
            text.error(str(error))
        st.button(
            "Take my photograph away", on_click=_keep, args=(tab, []), icon=":material/close:"
        )
    elif st.toggle("Use the camera"):
        upload_box("camera", "Look straight ahead", partial(_keep, tab), st.camera_input, width=420)
    else:
        upload_box("photograph", "A face, seen from the front", partial(_keep, tab))
    text.caption("Your photograph stays in the app's memory. Nothing is fitted on it.")
