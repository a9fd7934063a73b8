"""Audit vectors that were erased elsewhere, against the loaded data."""

import streamlit as st

from erasure.experiment.outside import from_file
from erasure.experiment.question import MethodChoice
from erasure.io.load import InputFile
from pages._ui.session import text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Outcome, Workspace, current_workspace
from pages._ui.session.user_files import read_vectors
from pages._ui.views.audit import show_audit
from pages._ui.widgets import live, picture, question
from pages._ui.widgets.navigation import enter_through_app
from pages._ui.widgets.warnings import show_doubts

NAME = "elsewhere"


def start_auditing(workspace: Workspace, file: InputFile) -> None:
    job, data, asked = Job(), workspace.data, workspace.question

    def work() -> None:
        from erasure.experiment.run import Experiment

        job.stage(f"Reading {file.name}")
        erased = read_vectors(file, list(data.columns), job)
        choice = MethodChoice(outside=from_file(data, erased, asked.columns))
        result = Experiment(data, asked).run(choice, job)
        job.check()
        workspace.erased_outcome = Outcome(result)

    workspace.start(NAME, job, work)


def take_file(workspace: Workspace) -> None:
    """A result belongs to its file, and goes with it."""
    upload = st.session_state[workspace.key("erased")]
    if job := workspace.jobs.pop(NAME, None):
        job.cancel()
    workspace.erased_file = upload and InputFile(upload.name, upload.getvalue())
    workspace.erased_outcome = None


enter_through_app()
workspace = current_workspace()
question.require_labels(workspace)
controls, stage = st.columns([1, 3.2], gap="medium")

with controls:
    question.show_data_name(workspace)
    upload = st.file_uploader(
        "Vectors erased elsewhere",
        key=workspace.key("erased"),
        on_change=take_file,
        args=(workspace,),
        help="The same rows after erasure, in any format and of any width. They are matched on an "
        "id column that both files have, or else row by row.",
    )
    file = workspace.erased_file
    with st.container(key="notice"):
        if file and not upload:
            text.caption(f"In use: {file.name}")
    question.choose_concepts(workspace)
    question.choose_split(workspace)
    icon = ":material/fact_check:"
    if st.button("Audit", type="primary", icon=icon, width="stretch", disabled=not file) and file:
        start_auditing(workspace, file)
    display = st.container()
    with st.expander("Tuning"):
        question.choose_task(workspace)
        question.choose_group(workspace)
        question.choose_seed(workspace)
        question.choose_seeds(workspace)

job = workspace.running(NAME)
outcome = None if job else workspace.erased_outcome
with stage:
    sentences, caption = ["Audit vectors erased elsewhere"], ""
    if outcome:
        sentences, caption = list(outcome.result.verdicts), outcome.result.notes[0]
    live.show_banner(workspace, NAME, job, live.show_status, sentences, caption)
    if outcome:
        result = outcome.result
        with display:
            colour = picture.choose_colour(workspace, result)
            if result.audit.edit_size is not None:  # otherwise each side has its own axes
                picture.choose_axes(workspace)
        with st.container(key="doubts"):
            if not result.question.same_as(workspace.question):
                stale = (
                    "This is out of date: the controls have changed. Press Audit to run it again."
                )
                text.notes([stale], warning=True)
            show_doubts(result)
        picture.show_picture(workspace, result, result.erasure, colour, "")
        show_audit(workspace, outcome)
    elif not job:
        text.notes(
            [
                f"The originals are the loaded data, {question.data_title(workspace)}. Open your "
                "own on the Data page, with their labels.",
                "Add a second file here, with the same rows after any erasure. The audit needs "
                "only the vectors, and their width may differ.",
                "If the erasure was fitted on some of these rows, choose a column that says which "
                "as the split. Otherwise the scores may flatter it.",
            ]
        )
        st.page_link("pages/data.py", label="Open the originals", icon=":material/database:")
