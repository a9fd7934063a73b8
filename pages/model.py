"""Find a concept in a model's layers, erase it there, and watch the model's behaviour change."""

import streamlit as st

from erasure.io.demos.shipped import PEOPLE
from erasure.io.encoders.model_files import is_here
from erasure.io.texts import text_columns
from pages._ui.session import text
from pages._ui.session.scrubbing import MODEL_DEMOS, PROBE, SCRUB
from pages._ui.session.state import current_session
from pages._ui.views import model_choices as choices
from pages._ui.views.model import show_layers, show_replies, show_scores_and_files
from pages._ui.widgets import live, question, results
from pages._ui.widgets.navigation import PageEnd
from pages._ui.widgets.opening import open_workspace

INVITATION = "Where in the model is the concept, and does the model use it?"
STEPS = (
    "Probe the layers, to see where a linear probe can read the concept.",
    "Choose layers and press Scrub. Each gets an eraser, which works while the model runs.",
    "Type a prompt, and compare the original model, the scrubbed one and a random control.",
    "Read what changed and what it cost, and download the scrubber.",
)

open_workspace(PEOPLE.name)
choices.open_first_demo(session := current_session())
workspace, address = session.workspace, session.address
columns = workspace.memo("texts", None, lambda: text_columns(workspace.holding.data))
if not columns:
    text.headline(f"This page needs a column of texts, which {workspace.title} lacks.")
    for card, demo in zip(st.columns(2, border=True), MODEL_DEMOS, strict=True):
        with card:
            question.describe_demo(demo.name)
    raise PageEnd
question.require_labels(workspace)

with question.controls(workspace, size=f"{len(workspace.columns):,} texts") as stage:
    model = choices.choose_model(workspace)
    question.choose_concepts(workspace)
    buttons = st.container()
    with st.expander("Tuning"):
        choices.choose_reading(workspace, columns)
        choices.choose_scrubbing_method(workspace)
        question.choose_task(workspace)
        question.choose_group(workspace)
        question.choose_split(workspace)
        question.choose_seed(workspace)
    with st.expander("Other texts"):
        for demo in MODEL_DEMOS:
            question.offer_demo(demo.name)
        st.page_link("pages/data.py", label="Open your own table", icon=":material/upload:")

    probed, has_model = workspace.answers.get(PROBE.name), is_here(model)
    is_probed = bool(probed and probed.request == PROBE.request(workspace.asked, address.values))
    with buttons:
        probe = st.button(
            "Probe the layers",
            type="secondary" if is_probed else "primary",
            icon=":material/layers:",
            width="stretch",
            disabled=is_probed or not has_model,
        )
        knows_layers = probed and probed.request.own["encoder"] == model
        layers = choices.choose_layers(
            workspace, model, probed.value.last_layer if probed and knows_layers else None
        )
        scrub = st.button(
            "Scrub",
            type="primary" if is_probed else "secondary",
            icon=":material/ink_eraser:",
            width="stretch",
            disabled=not has_model,
        )

with stage:
    if not has_model:
        address.is_waiting = address.is_following_link
        choices.offer_model(workspace, model)
        text.notes(STEPS)
        raise PageEnd
    choices.drop_other_download(workspace, model)
    study = choices.shown_study(workspace, probe, scrub)
    shown = results.show(workspace, study, probe or scrub, INVITATION, draw_job=live.show_progress)
    scrubbed = shown.value if study is SCRUB else None
    report = scrubbed.report if scrubbed else None
    sweep = report.sweep if report else shown.value or (is_probed and probed and probed.value)
    if not sweep:
        text.notes(STEPS)
        st.dataframe(workspace.columns.head(100), hide_index=True, height=250, alt="The first rows")
        raise PageEnd
    is_whole = bool(report and report.audits)
    if shown.value:
        shown.say([report.sentence if report and is_whole else sweep.sentence])
    with st.container(key="doubts"):
        urgent = [w for w in report.warnings if w.voids] if report and is_whole else sweep.warnings
        text.notes(urgent, warning=True)
    show_layers(workspace, sweep, report, shown.request.own.get("layers", layers))
    if scrubbed and scrubbed.report.scrubber:
        show_replies(workspace, scrubbed)
    if report and is_whole:
        show_scores_and_files(report)
    elif not shown.job:
        text.notes([sweep.account, *sweep.texts.notes, *sweep.notes, STEPS[1]])
