"""A result's scores, warnings and downloads."""

from functools import partial

import streamlit as st

from erasure.display.export.run_files import UNAUDITED_NAME
from erasure.display.export.scores import score_table
from erasure.display.export.snippets import ERASER_NAME
from erasure.display.export.tables import measures
from erasure.display.figures.probes import describe_probes
from erasure.eraser.base import to_bytes
from pages._ui.session import text
from pages._ui.session.erasing import Outcome
from pages._ui.session.jobs import Job
from pages._ui.session.workspace import Workspace
from pages._ui.views.remedy import offer_remedy
from pages._ui.widgets import plots
from pages._ui.widgets.downloads import SCORE_FILES, offer, offer_file, presented
from pages._ui.widgets.live import follow
from pages._ui.widgets.warnings import show_other_warnings

_COLUMN_HELP = {
    "Before": "Accuracy, or R² for a quantity, on the test rows, with its 95% interval.",
    "After": "The same, for a probe trained and tested on erased rows.",
    "Chance": "The score of always guessing the commonest class, or the mean.",
    "From task": "The score of guessing from the task's label alone. Keeping the task keeps this.",
    "Balanced": "Balanced accuracy: every class counts equally.",
    "AUC": "How well the probe ranks the rows. Chance is 0.50.",
    "Log-loss": "The probe's surprise at the true labels.",
    "Entropy": "The log-loss of a probe that has learnt nothing.",
}


def show_audit(workspace: Workspace, outcome: Outcome, axes: str, colour: str) -> None:
    result = outcome.result
    st.subheader("What went, and what stayed", anchor=False)
    plots.show("probes", workspace.memo("probes", result, partial(describe_probes, result.audit)))
    scores = workspace.memo("scores", result, partial(score_table, result))
    text.table(scores, _COLUMN_HELP, "Every score before and after erasure")
    if result.repeats:
        text.caption(
            f"The table gives the mean and standard deviation over {result.question.seeds} seeds. "
            "The charts, the figures below and the eraser are the first seed's."
        )
    with st.container(horizontal=True):
        for label, value, help in measures(result):
            st.metric(label, value, help=help, border=True)
    show_other_warnings(result)
    offer_remedy(workspace, result)
    text.notes([result.account, *result.notes])

    presentation = presented(workspace, outcome, axes, colour)
    if not result.fitted:
        with st.container(horizontal=True):
            offer_file(presentation, "report.html", primary=True)
            for name in SCORE_FILES:
                offer_file(presentation, name)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_file(presentation, ERASER_NAME, primary=True)
        offer_file(presentation, "report.html")
        if not result.choice.saved:
            _offer_refit(workspace, outcome)
        st.page_link(
            "pages/export.py", label="Vectors, figure and code", icon=":material/arrow_forward:"
        )
    workspace.show_error(_refit_name(outcome))


def _refit_name(outcome: Outcome) -> str:
    return f"refit-{id(outcome)}"


def _offer_refit(workspace: Workspace, outcome: Outcome) -> None:
    help = "Uses every label, so it may leak less, but no rows are left to audit it on."
    if outcome.refit:
        offer(
            "All-rows eraser (not audited)", partial(to_bytes, outcome.refit), UNAUDITED_NAME, help
        )
    elif job := workspace.running(_refit_name(outcome)):
        st.button("Stop refitting", on_click=job.cancel, icon="spinner")
        follow(job, lambda: None)
    else:
        st.button(
            "Refit on all rows (not audited)", help=help, on_click=_refit, args=(workspace, outcome)
        )


def _refit(workspace: Workspace, outcome: Outcome) -> None:
    job, result = Job(), outcome.result

    def work() -> None:
        from erasure.experiment.run import Experiment

        outcome.refit = Experiment(result.data, result.question).refit_on_all_rows(
            result.choice, job
        )

    workspace.start(_refit_name(outcome), job, work)
