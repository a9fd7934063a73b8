"""Load a saved eraser, and audit it on the current data."""

from functools import partial

import streamlit as st

from erasure.eraser import Eraser
from erasure.eraser import file as eraser_file
from erasure.experiment.question import MethodChoice
from erasure.experiment.saved import SavedEraser
from erasure.io.load import InputFile
from pages._ui.session import text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Outcome, Workspace
from pages._ui.widgets import question
from pages._ui.widgets.live import follow, show_status


def _audit(workspace: Workspace, file: InputFile) -> None:
    job, asked = Job(), workspace.question

    def work() -> None:
        from erasure.experiment.run import Experiment

        with file.opened() as source:
            saved = SavedEraser(file.name, Eraser(*eraser_file.read(source.file, file.name)))
        result = Experiment(workspace.data, asked).run(MethodChoice(saved=saved), job)
        job.check()
        workspace.outcome = Outcome(result)

    workspace.start("saved", job, work)


def show_saved_eraser(workspace: Workspace, busy: Job | None) -> None:
    text.caption(
        f"Apply an eraser that was fitted elsewhere to {workspace.data.name}, and see whether "
        "it works here. The audit takes the place of the current result."
    )
    file = st.file_uploader("Eraser file", key=workspace.key("eraser"))
    question.choose_concepts(workspace)
    question.choose_split(workspace)
    if busy:
        follow(busy, partial(show_status, busy))
    elif st.button("Apply and audit", disabled=file is None) and file:
        _audit(workspace, InputFile(file.name, file.getvalue()))
        st.rerun()
    workspace.show_error("saved")
