"""Find a concept in a model's layers, erase it there, and watch the model's behaviour change."""

from dataclasses import replace

import streamlit as st

from erasure.demos.shipped import PEOPLE
from erasure.encoders.model_files import is_here
from pages._ui import text
from pages._ui.reading import MODEL_DEMOS
from pages._ui.studies import PROBE, SCRUB, STEER
from pages._ui.views import model as view
from pages._ui.views.edited_model import show_scrubbed, show_steered
from pages._ui.widgets import question, results
from pages._ui.widgets.frame import PageEnd
from pages._ui.widgets.page import open_page

INVITATION = "Where in the model is the concept, and does the model use it?"
STEPS = (
    "Probe the layers, to see where a linear probe can read the concept.",
    "Press Scrub to put an eraser on each layer, or choose Steer to push the model to a class.",
    "Type a prompt, and compare the original model, the scrubbed one and a random control.",
    "Read what changed and what it cost, and download the scrubber.",
)

question.open_if_untouched(tab := open_page(PEOPLE.name, needs_vectors=False), PEOPLE.name)
if not (columns := view.columns_of_texts(tab)):
    text.headline(f"This page needs a column of texts, which {tab.title} lacks.")
    for card, demo in zip(st.columns(2, border=True), MODEL_DEMOS, strict=True):
        with card:
            question.describe_demo(demo.name)
    raise PageEnd
question.require_labels(tab)

with question.controls(tab, size=f"{len(tab.columns):,} texts") as stage:
    has_model = is_here(model := view.choose_model(tab))
    steers = view.choose_edit(tab)
    buttons = st.container()
    with st.expander("Tuning"):
        view.choose_tuning(tab, model, columns)
        question.choose(tab, "task", "group", "split", "seed")
    with st.expander("Other texts"):
        for demo in MODEL_DEMOS:
            question.offer_demo(demo.name)
        question.link("data", "Open your own table", "upload")
    to_probe = PROBE.request(tab.request, tab.address.values)
    is_probed = bool((known := tab.store.find(to_probe)) and known.is_complete)
    with buttons:
        is_off = is_probed or not has_model
        probe = not steers and question.run_button(
            "Probe the layers", "layers", disabled=is_off, primary=False
        )
        layers = view.choose_layers(model, tab.store.like(to_probe), steers)
        scrub = question.run_button(
            "Steer" if steers else "Scrub",
            "navigation" if steers else "ink_eraser",
            disabled=not has_model,
        )

with stage, st.container(key="model"):
    is_fetching = st.session_state.get(f"again-{PROBE.name}") or (known and known.is_running)
    if not (has_model or is_fetching):
        tab.address.is_waiting = tab.address.is_following_link
        if known and known.error:
            text.error(known.error)
        view.offer_model(tab, model)
        text.notes(STEPS)
        raise PageEnd
    if steers and has_model:  # otherwise, probing the layers fetches it first
        invitation = "Press Steer to push the model towards a class, and see how far it can go."
        if (steered := results.show(tab, STEER, scrub, invitation)).value:
            show_steered(tab, replace(steered.request, stopped=None), steered)
        raise PageEnd
    probing = results.look_up(tab, PROBE, probe)
    scrubbing = results.look_up(tab, SCRUB, scrub) if has_model else None
    if scrub and probing and probing.is_running:
        probing.cancel()  # a scrub begins with its own

    # A scrub shows its own probes. One of other settings stays below the probes of these.
    to_scrub = SCRUB.request(tab.request, tab.address.values)
    is_apart = scrubbing and PROBE.request(scrubbing.request, scrubbing.request.own) != to_probe
    if has_probes := not scrubbing or (is_apart and tab.store.find(to_probe)):
        if not scrubbing and (failed := tab.store.find(to_scrub)) and failed.error:
            text.error(failed.error)
        probed = results.present(tab, PROBE, probing, to_probe)
        if sweep := probed.value:
            from erasure.display.text.layers import sweep_method, sweep_sentence  # loads torch

            probed.say([sweep_sentence(sweep)])
            text.notes(sweep.warnings, warning=True)
            view.show_layers(tab, probed.request, sweep, None, layers)
            text.notes([sweep_method(sweep), *sweep.texts.notes, *sweep.notes, STEPS[1]])
        else:
            probed.say([INVITATION])
        if not (sweep or scrubbing):
            text.notes(STEPS)
            st.dataframe(tab.columns.head(100), hide_index=True, height=250, alt="The first rows")
    if not scrubbing:
        raise PageEnd
    shown = results.present(
        tab, SCRUB, scrubbing, to_scrub, key="scrub" if has_probes else "banner"
    )
    if shown.value:
        show_scrubbed(tab, scrubbing.request, shown, "scrubbed" if has_probes else "layers")
