"""A short guided tour of the Erase page. It outlines each part, and never covers it."""

from functools import partial
from typing import NamedTuple

import streamlit as st

from erasure.display.text.nouns import named, noun_for
from pages._ui import text
from pages._ui.studies import ERASE
from pages._ui.tab import Tab

_STEP = "tour-step"
_ERASE_STEP = 1


class _Step(NamedTuple):
    selector: str  # of the part of the page that is outlined
    explanation: str


def _steps(tab: Tab) -> list[_Step]:
    singular, plural = noun_for(tab.data)
    concept = " and ".join(map(named, tab.question.concepts)) or "concept"
    return [
        _Step(
            ".st-key-stage > :first-child",
            f"Each point is one {singular}, which is stored as a vector of "
            f"{tab.data.vectors.shape[1]:,} numbers. Similar {plural} lie close together. The "
            f"legend shows each point's {concept}. If the classes lie apart, then the vectors "
            f"reveal the {concept}.",
        ),
        _Step(
            ".st-key-run",
            f"Erase finds the directions along which the vectors reveal the {concept}, and "
            "flattens them. The right plot then shows the same points afterwards. Press Erase now.",
        ),
        _Step(
            ".st-key-stage > :last-child",
            "R-LACE works in rounds. In each round a classifier tries to guess the "
            f"{concept}, and the eraser takes away what it used. The curves are a classifier's "
            "loss and accuracy. At the dashed lines, it can only guess. Afterwards, drag along "
            "them to see any round again. Methods without rounds have no curve.",
        ),
        _Step(
            ".st-key-banner",
            "New classifiers, called probes, now check the result. The three cards say whether the "
            "concept is gone, what was kept and what was gained. In each pair of bars, the thin "
            "one is before erasure and the thick one is after.",
        ),
    ]


def is_running() -> bool:
    return st.session_state.get(_STEP) is not None


def _go_to(tab: Tab, step: int | None) -> None:
    """Open a step, or end the tour with None. It is then not offered to this browser again."""
    if step == _ERASE_STEP + 1 and st.session_state.get(_STEP) == _ERASE_STEP:
        tab.pending_study = ERASE.name  # the later steps explain a result
    st.session_state[_STEP], tab.store.has_seen_tour = step, True


def offer(tab: Tab) -> None:
    """Invite a first-time visitor to take the tour."""
    if tab.store.has_seen_tour:
        return
    with st.container(horizontal=True, vertical_alignment="center", key="tour-offer"):
        start = partial(_go_to, tab, 0)
        st.button("New here? Take a one-minute tour", icon=":material/explore:", on_click=start)
        st.button("No, thanks", type="tertiary", on_click=partial(_go_to, tab, None))


def offer_again(tab: Tab) -> None:
    start = partial(_go_to, tab, 0)
    st.button("Take the tour", icon=":material/explore:", type="tertiary", on_click=start)


def show(tab: Tab, has_pressed_erase: bool) -> None:
    """Show the current step, and outline the part of the page that it describes."""
    if has_pressed_erase and st.session_state[_STEP] <= _ERASE_STEP:
        st.session_state[_STEP] = _ERASE_STEP + 1
    steps, number = _steps(tab), st.session_state[_STEP]
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="tour"):
        with st.container(width="stretch"):
            text.mark(f"Step {number + 1} of {len(steps)}.", steps[number].explanation)
        if number > 0:
            st.button("Previous", type="tertiary", on_click=partial(_go_to, tab, number - 1))
        if number + 1 < len(steps):
            st.button("Next", type="primary", on_click=partial(_go_to, tab, number + 1))
        st.button("End the tour", on_click=partial(_go_to, tab, None))
    outline = "outline: 3px solid #7C66F0; outline-offset: 3px; border-radius: 0.5rem;"
    st.html(f"<style>{steps[number].selector} {{ {outline} }}</style>")
