"""Controls for the demos that need a download or that take options."""

from typing import Any

import streamlit as st

from erasure.demos import bios, glove
from erasure.demos.faces import ATTRIBUTES, FACES, MOST_TOGETHER
from erasure.demos.london import LONDON
from erasure.encoders.catalogue import DEFAULT_MODEL
from erasure.encoders.text import seconds_to_encode
from erasure.io.files import InputFile
from erasure.request.request import Request
from erasure.utils.progress import duration
from pages._ui import host, text
from pages._ui.tab import Tab
from pages._ui.widgets import question

_BIO_ENCODERS = {
    "MiniLM": (DEFAULT_MODEL, None),
    "BERT's CLS, as in the paper": ("bert-base-uncased", "cls"),
}
_BIO_SIZES = (2_000, 5_000, 10_000, 25_000, 50_000, bios.ROWS)


def offer_download(tab: Tab, label: str, name: str, key: str | None = None, **options: Any) -> None:
    """Draw a button that downloads the demo `name`, and reads it with these options."""
    if host.is_shared():
        text.caption(
            "This app is shared, so it cannot download data sets. Run the app on your own "
            "computer to get this one."
        )
        return
    request, icon = Request(InputFile(name), options), ":material/cloud_download:"
    st.button(label, key, icon=icon, disabled=tab.is_reading, on_click=tab.read, args=(request,))


def show_fetch_error(tab: Tab, name: str) -> None:
    """Show the error if downloading or reading the demo `name` has failed."""
    with st.container(key="notice"):
        job = tab.loading_job
        if job and job.request.demo == name and job.error:
            text.error(job.error)


def offer_glove(tab: Tab) -> None:
    text.caption(glove.GLOVE.about)
    with st.container(horizontal=True):
        dimensions = st.selectbox("Dimensions", list(glove.PARTS), len(glove.PARTS) - 1)
        words = st.selectbox(
            "Words",
            (glove.PAPER_WORDS, glove.ALL_WORDS),
            format_func="{:,}".format,
            help="How many of the most common words to load. The R-LACE paper uses 150,000.",
        )
    offer_download(tab, "Get GloVe", glove.GLOVE.name, part=glove.PARTS[dimensions], first=words)
    question.link("data", "Or open your own copy", "upload")


def offer_biographies(tab: Tab) -> None:
    text.caption(f"{bios.BIOS.about} {bios.ABOUT_LABELS}")
    with st.container(horizontal=True):
        size = st.selectbox("Biographies", _BIO_SIZES, 2, format_func="{:,}".format)
        model, pooling = _BIO_ENCODERS[st.selectbox("Encoder", list(_BIO_ENCODERS))]
    seconds = seconds_to_encode(model, size * bios.USUAL_TOKENS)
    text.caption(
        f"Encoding will take roughly {duration(seconds)} here. You can stop it and continue later."
    )
    options = {"sample": size, "encoder": model, "pooling": pooling}
    offer_download(tab, "Get Bias in Bios", bios.BIOS.name, None, **options)


def offer_london(tab: Tab, key: str | None = None) -> None:
    offer_download(tab, "Get real faces (95 MB)", LONDON.name, key, size=100, colour=True)
    text.caption(f"This is another data set that you can open. {LONDON.about}")


def link_attributes(tab: Tab) -> None:
    """Draw controls that redraw the demo faces so that two attributes are correlated."""
    text.caption(
        "When two attributes are correlated, erasing one also damages the other. To see this, "
        "draw the faces again with two attributes that tend to occur together."
    )
    if host.is_shared():
        text.caption(
            "A shared app keeps one set of faces for all its visitors. Run the app on your own "
            "computer to draw new ones."
        )
        return
    names = list(ATTRIBUTES)
    drawn = tab.data.origin.options.get("together") or f"{names[0]},{names[1]},0.8"
    old_first, old_second, old_strength = (part.strip() for part in drawn.split(","))
    first = st.selectbox("Faces with", names, names.index(old_first), key=tab.key("with"))
    names.remove(first)
    index, key = names.index(old_second) if old_second in names else 0, tab.key(f"also-{first}")
    second = st.selectbox("also tend to have", names, index, key=key)
    key = tab.key("strength")
    strength = st.slider("How strongly", 0.0, MOST_TOGETHER, float(old_strength), 0.05, key=key)
    request = Request(InputFile(FACES.name), {"together": f"{first},{second},{strength:g}"})
    st.button("Draw them again", on_click=tab.read, args=(request,))
