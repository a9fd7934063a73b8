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
    "Press “Probe the layers” to see in which layers a linear probe can read the concept. A probe "
    "is a classifier that tries to guess the concept from a layer's vectors.",
    "Erasing a concept inside a model is called scrubbing. With Erase chosen, press Scrub to put "
    "one eraser after each layer. Or choose Steer to push the model towards one class.",
    "Type a prompt, and compare the replies of the original model, the scrubbed model and a "
    "random control, from which random directions were removed.",
    "Read what changed and whether the model got worse. You can then download the erasers in one "
    "file, which is called a scrubber.",
)

tab = open_page(PEOPLE.name, needs_vectors=False)
question.open_if_untouched(tab, PEOPLE.name)
columns = view.columns_of_texts(tab)
if not columns:
    text.headline(f"This page needs a column of texts, which {tab.title} lacks.")
    for card, demo in zip(st.columns(2, border=True), MODEL_DEMOS, strict=True):
        with card:
            question.describe_demo(demo.name)
    raise PageEnd
question.require_labels(tab)

with question.controls(tab, size=f"{len(tab.columns):,} texts") as stage:
    model = view.choose_model(tab)
    has_model = is_here(model)
    steers = view.choose_edit(tab)
    buttons = st.container()
    with st.expander("More settings"):
        view.choose_tuning(tab, model, columns)
        question.choose(tab, "task", "group", "split", "seed")
    with st.expander("Other texts"):
        for demo in MODEL_DEMOS:
            question.offer_demo(demo.name)
        question.link("data", "Open your own table", "upload")
    to_probe = PROBE.request(tab.request, tab.address.values)
    probe_job = tab.store.find(to_probe)
    is_probed = bool(probe_job and probe_job.is_complete)
    with buttons:
        cannot_probe = is_probed or not has_model
        probe = not steers and question.run_button(
            "Probe the layers", "layers", disabled=cannot_probe, primary=False
        )
        layers = view.choose_layers(model, tab.store.like(to_probe), steers)
        scrub = question.run_button(
            "Steer" if steers else "Scrub",
            "navigation" if steers else "ink_eraser",
            disabled=not has_model,
        )

with stage, st.container(key="model"):
    is_fetching = st.session_state.get(f"again-{PROBE.name}") or (
        probe_job and probe_job.is_running
    )
    if not (has_model or is_fetching):
        tab.address.is_waiting = tab.address.is_following_link
        if probe_job and probe_job.error:
            text.error(probe_job.error)
        view.offer_model(tab, model)
        text.notes(STEPS)
        raise PageEnd
    if steers and has_model:  # a missing model is first downloaded by probing the layers
        invitation = (
            "Press Steer to push the model towards a class, and see how hard you can push before "
            "the model is damaged."
        )
        steered = results.show(tab, STEER, scrub, invitation)
        if steered.value:
            show_steered(tab, replace(steered.request, stopped=None), steered)
        raise PageEnd
    probing = results.look_up(tab, PROBE, probe)
    scrubbing = results.look_up(tab, SCRUB, scrub) if has_model else None
    if scrub and probing and probing.is_running:
        probing.cancel()  # scrubbing starts by probing the layers itself

    # A scrubbing result has its own chart of the layers. If it was made with other settings than
    # the current ones, it is shown below the probes for the current settings.
    to_scrub = SCRUB.request(tab.request, tab.address.values)
    has_other_settings = (
        scrubbing and PROBE.request(scrubbing.request, scrubbing.request.own) != to_probe
    )
    has_probes = not scrubbing or (has_other_settings and tab.store.find(to_probe))
    if has_probes:
        if not scrubbing:
            scrub_job = tab.store.find(to_scrub)
            if scrub_job and scrub_job.error:
                text.error(scrub_job.error)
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
