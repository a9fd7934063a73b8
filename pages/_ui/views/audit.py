"""A result's scores, warnings and downloads."""

from functools import partial

import streamlit as st

from erasure.display.export.plot import ExportOptions
from erasure.display.export.run_files import UNAUDITED_NAME
from erasure.display.export.snippets import ERASER_NAME
from erasure.display.export.tables import folded, gain_table, measures, score_table
from erasure.display.figures.probes import describe_probes
from erasure.display.text.account import fit_summary
from erasure.display.text.verdict import verdicts
from erasure.eraser.base import BaseEraser, to_bytes
from erasure.experiment.callbacks import SilentCallbacks
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.request.request import Request
from erasure.utils.cache import remembered
from pages._ui import text
from pages._ui.jobs import Job
from pages._ui.tab import Tab
from pages._ui.widgets import plots, question, results
from pages._ui.widgets.files import SCORE_FILES, offer, offer_file, offer_report

_COLUMN_HELP = {
    "Before": "Accuracy, or R² for a quantity, on the test rows, with its 95% interval.",
    "After": "The same, for a probe trained and tested on erased rows.",
    "Chance": "The score of always guessing the commonest class, or the mean.",
    "From task": "The score of guessing from the task's label alone. Keeping the task keeps this.",
    "Scope": "Within the task, a probe compares only rows that have the same task label.",
    "Balanced": "Balanced accuracy: every class counts equally.",
    "AUC": "How well the probe ranks the rows. Chance is 0.50.",
    "Log-loss": "The probe's surprise at the true labels.",
    "Entropy": "The log-loss of a probe that has learnt nothing.",
}


def show_rest(result: Result) -> None:
    """All that the answers leave out, in two folds."""
    with st.expander("Every figure"):
        text.notes(verdicts(result))
        if len(gains := gain_table(result)):
            text.table(
                gains, {"Change": "Its 95% interval."}, "Each gain, before and after erasure"
            )
        plots.show("probes", remembered(result, "probes", partial(describe_probes, result.scores)))
        scores = remembered(result, "scores", partial(score_table, result))
        text.table(scores, _COLUMN_HELP, "Every score before and after erasure")
        if result.repeats:
            text.caption(
                f"The table gives the mean and standard deviation over {result.question.seeds} "
                "seeds. The other figures and the eraser are the first seed's."
            )
        with st.container(horizontal=True):
            for label, value, help in measures(result):
                st.metric(label, value, help=help, border=True)
    others, notes = (
        [w for w in result.warnings if not w.is_serious],
        [fit_summary(result), *result.notes],
    )
    with st.expander(folded(len(others), len(notes))):
        text.notes(others, warning=True)
        text.notes(notes)


def show_downloads(tab: Tab, made: Request, result: Result, axes: str, colour: str) -> None:
    options = ExportOptions(axes, colour)
    if not result.has_eraser_file:
        with st.container(horizontal=True):
            for name in SCORE_FILES:
                offer_file(result, options, name)
        offer_report(result, options, primary=True)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_file(result, options, ERASER_NAME, primary=True)
        if isinstance(choice := result.source, MethodChoice):
            _offer_refit(tab, made, result, choice)
        question.link("export", "Vectors, figure and code")
    offer_report(result, options)


def _offer_refit(tab: Tab, made: Request, result: Result, choice: MethodChoice) -> None:
    def refit(job: Job[BaseEraser]) -> BaseEraser:
        job.stage("Refitting on all rows")
        return result.experiment.refit_on_all_rows(choice, SilentCallbacks(job))

    help = "Uses every label, so it may leak less, but no rows are left to audit it on."
    if eraser := results.extra(
        tab, made, "refit", refit, ("Refit on all rows (not audited)", help)
    ):
        offer("All-rows eraser (not audited)", partial(to_bytes, eraser), UNAUDITED_NAME, help)
