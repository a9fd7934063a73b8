"""Load a saved eraser, and audit it on the current data."""

from functools import partial

import streamlit as st

from erasure.eraser import Eraser
from erasure.eraser import file as eraser_file
from erasure.experiment.question import Choice
from erasure.experiment.saved import SavedEraser
from erasure.io.load import Given
from pages._ui.session import text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Bench, Outcome
from pages._ui.widgets import question
from pages._ui.widgets.live import follow, show_status


def _audit(bench: Bench, file: Given) -> None:
    job, asked = Job(), bench.question

    def work() -> None:
        from erasure.experiment.run import Experiment

        with file.opened() as source:
            saved = SavedEraser(file.name, Eraser(*eraser_file.read(source.file, file.name)))
        result = Experiment(bench.data, asked).run(Choice(saved=saved), job)
        job.check()
        bench.outcome = Outcome(result)

    bench.start("saved", job, work)


def show_saved_eraser(bench: Bench, busy: Job | None) -> None:
    text.caption(
        f"Apply an eraser that was fitted elsewhere to {bench.data.name}, and see whether it works "
        "here. The audit takes the place of the current result."
    )
    file = st.file_uploader("Eraser file", key=bench.key("eraser"))
    question.choose_concepts(bench)
    if busy:
        follow(busy, partial(show_status, busy))
    elif st.button("Apply and audit", disabled=file is None) and file:
        _audit(bench, Given(file.name, file.getvalue()))
        st.rerun()
    bench.show_error("saved")
