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
    "Before": "The probe's accuracy on the test rows before erasure, with its 95% confidence "
    "interval. For a quantity, the score is R².",
    "After": "The same score, for a probe that is trained and tested on erased vectors.",
    "Chance": "The score of always guessing the most common class, or the mean of a quantity.",
    "From cluster": "The score of guessing the concept from the row's cluster alone.",
    "From task": "The score of guessing the concept from the task's label alone. As long as the "
    "task is kept, this much of the concept can still be guessed.",
    "Scope": "Which rows the probe compares. Within the task, it compares only rows that have the "
    "same task label.",
    "Balanced": "Balanced accuracy before and after erasure. Every class counts equally, however "
    "rare it is.",
    "AUC": "The area under the ROC curve, before and after erasure. Guessing gets 0.50, and a "
    "perfect probe gets 1.00.",
    "Log-loss": "The probe's cross-entropy loss before and after erasure. A higher loss means "
    "that the probe predicts the labels less well.",
    "Entropy": "The log-loss of a probe that has learned nothing. Compare the log-loss with this.",
}


def show_rest(result: Result) -> None:
    """Draw two folds: one with all the scores, and one with the minor warnings and the notes."""
    with st.expander("All scores"):
        text.notes(verdicts(result))
        gains = gain_table(result)
        if len(gains):
            tooltips = {"Change": "The 95% confidence interval of the change."}
            text.table(gains, tooltips, "Each gain, before and after erasure")
        plots.show("probes", remembered(result, "probes", partial(describe_probes, result.scores)))
        scores = remembered(result, "scores", partial(score_table, result))
        text.table(scores, _COLUMN_HELP, "Every score before and after erasure")
        if result.repeats:
            text.caption(
                f"The table gives the mean and standard deviation over {result.question.seeds} "
                "seeds. The other scores, the plots and the eraser come from the first seed."
            )
        with st.container(horizontal=True):
            for label, value, help in measures(result):
                st.metric(label, value, help=help, border=True)
    minor_warnings = [warning for warning in result.warnings if not warning.is_serious]
    notes = [fit_summary(result), *result.notes]
    with st.expander(folded(len(minor_warnings), len(notes))):
        text.notes(minor_warnings, warning=True)
        text.notes(notes)


def show_downloads(tab: Tab, made: Request, result: Result, axes: str, colour: str) -> None:
    """Draw the download buttons for a result. `made` is the request that produced it."""
    options = ExportOptions(axes, colour)
    if not result.has_eraser_file:
        with st.container(horizontal=True):
            for name in SCORE_FILES:
                offer_file(result, options, name)
        offer_report(result, options, primary=True)
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        offer_file(result, options, ERASER_NAME, primary=True)
        if isinstance(result.source, MethodChoice):
            _offer_refit(tab, made, result, result.source)
        question.link("export", "Export vectors, plots and code")
    offer_report(result, options)


def _offer_refit(tab: Tab, made: Request, result: Result, choice: MethodChoice) -> None:
    """Offer to fit the eraser again on all the rows, and then to download that eraser."""

    def refit(job: Job[BaseEraser]) -> BaseEraser:
        job.stage("Refitting on all rows")
        return result.experiment.refit_on_all_rows(choice, SilentCallbacks(job))

    help = (
        "This eraser is trained on every labelled row, so it may remove the concept better. It "
        "cannot be audited, because no held-out rows are left."
    )
    if eraser := results.extra(
        tab, made, "refit", refit, ("Refit on all rows (not audited)", help)
    ):
        offer("All-rows eraser (not audited)", partial(to_bytes, eraser), UNAUDITED_NAME, help)
