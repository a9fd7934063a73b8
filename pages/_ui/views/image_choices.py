"""Controls for how images become vectors."""

import streamlit as st

from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL, LEAST_CROP, SIZES, ImageFeatures
from pages._ui.session import access

_PIXELS = "Pixels"


def choose_features(current: ImageFeatures, key: str) -> ImageFeatures:
    options = list(dict.fromkeys([_PIXELS, DEFAULT_IMAGE_MODEL, current.model or _PIXELS]))
    typed = " Or type any model's Hugging Face name, or its folder." if access.is_local() else ""
    with st.container(horizontal=True, vertical_alignment="bottom"):
        chosen = st.selectbox(
            "Features",
            options,
            options.index(current.model or _PIXELS),
            accept_new_options=access.is_local(),
            key=f"features-{key}",
            help="Erased pixels can be drawn. A pretrained model sees more, but slowly." + typed,
        )
        help = "How much of the image's central square to keep."
        crop = st.slider("Crop", LEAST_CROP, 1.0, current.crop, 0.05, key=f"crop-{key}", help=help)
        if chosen and chosen != _PIXELS:
            return ImageFeatures(chosen, crop=crop)
        size = st.number_input(
            "Size", SIZES[0], SIZES[-1], current.side, key=f"size-{key}", width=130
        )
        with st.container(gap=None, width="content"):
            colour = st.checkbox("Colour", current.colour, key=f"colour-{key}")
            normalise = st.checkbox("Even out the light", current.normalise, key=f"light-{key}")
    return ImageFeatures(None, size, colour, crop, normalise)
