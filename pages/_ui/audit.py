"""A result's scores, warnings and downloads."""

from functools import partial

import streamlit as st

from erasure.eraser import to_bytes
from erasure.export.run_files import RUN_FILES, UNAUDITED_NAME
from erasure.export.tables import score_table
from erasure.figures.probes import probe_figures
from pages._ui import plots, text
from pages._ui.jobs import Job
from pages._ui.live import follow
from pages._ui.state import Bench, Outcome

_DOWNLOADS = {
    "eraser.safetensors": (
        "Download the eraser",
        "The audited eraser, for `erasure apply` or `Eraser.load`.",
    ),
    "erased.npz": ("Erased vectors", "Every row after erasure, with its labels and role."),
    "rows.csv": ("Rows' roles", "Which rows were fit, probe and test rows."),
    "audit.json": ("Audit", "Every score, as JSON."),
}
_COLUMN_HELP = {
    "Before": "Accuracy, or R² for a quantity, on the test rows, with its 95% interval.",
    "After": "The same, for a probe trained and tested on erased rows.",
    "Chance": "The score of always guessing the commonest class, or the mean.",
    "Balanced": "Balanced accuracy: every class counts equally.",
    "AUC": "How well the probe ranks the rows. Chance is 0.50.",
    "Log-loss": "The probe's surprise at the true labels.",
    "Entropy": "The log-loss of a probe that has learnt nothing.",
}


def show_audit(bench: Bench, outcome: Outcome) -> None:
    result = outcome.result
    st.subheader("What went, and what stayed", anchor=False)
    spec = bench.memo(
        "probes",
        result,
        lambda: plots.describe(probe_figures(result.audit), height=220, min_width=340),
    )
    plots.show("probes", spec)
    st.dataframe(
        score_table(result),
        hide_index=True,
        column_config={
            name: st.column_config.Column(help=help) for name, help in _COLUMN_HELP.items()
        },
        alt="Every score before and after erasure",
    )
    measures = [
        (
            "Directions removed",
            f"{result.fit.eraser.rank} of {result.fit.eraser.dimensions}",
            "The eraser's rank.",
        ),
        (
            "Edit size",
            f"{result.audit.edit_size:.1%}",
            "The squared change to the vectors, over their total variance.",
        ),
        (
            "Neighbours kept",
            f"{result.audit.neighbour_overlap:.0%}",
            "Of each test row's ten nearest, the share that stay so.",
        ),
    ]
    if v_measure := result.audit.concepts[0].v_measure:
        help = "How well k-means clusters match the concept's classes, from 0 to 1."
        measures.append(("V-measure", "{:.2f} → {:.2f}".format(*v_measure), help))
    with st.container(horizontal=True):
        for label, value, help in measures:
            st.metric(label, value, help=help, border=True)
    text.notes(result.warnings, warning=True)
    text.notes([result.account, *result.notes])

    with st.container(horizontal=True):
        for name, (label, help) in _DOWNLOADS.items():
            st.download_button(
                label,
                partial(RUN_FILES[name], result),
                name,
                help=help,
                icon=":material/download:",
                type="primary" if name.endswith(".safetensors") else "secondary",
                on_click="ignore",
            )
        _offer_refit(bench, outcome)
    bench.show_error("refit")


def _offer_refit(bench: Bench, outcome: Outcome) -> None:
    help = "Uses every label, so it may leak less, but no rows are left to audit it on."
    if outcome.refit:
        data, label = to_bytes(outcome.refit), "All-rows eraser (not audited)"
        st.download_button(
            label, data, UNAUDITED_NAME, help=help, icon=":material/download:", on_click="ignore"
        )
    elif job := bench.running("refit"):
        st.button("Stop refitting", on_click=job.cancel, icon="spinner")
        follow(job, lambda: None)
    else:
        st.button(
            "Refit on all rows (not audited)", help=help, on_click=_refit, args=(bench, outcome)
        )


def _refit(bench: Bench, outcome: Outcome) -> None:
    job, result = Job(), outcome.result

    def work() -> None:
        from erasure.experiment.run import Experiment

        outcome.refit = Experiment(result.data, result.question).refit_on_all_rows(
            result.choice, job
        )

    bench.start("refit", job, work)
