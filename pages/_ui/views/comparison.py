"""Start a comparison, and show it as it fills in."""

from collections.abc import Callable
from dataclasses import replace
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from erasure.display.export.comparison import comparison_table
from erasure.display.figures import layout
from erasure.display.figures.angles import angles_figure
from erasure.display.figures.colouring import colouring
from erasure.display.figures.comparison import (
    cost_figures,
    leak_figures,
    learning_figure,
    method_legend,
)
from erasure.display.figures.scatter import small_multiples
from erasure.display.figures.views import view
from erasure.experiment.comparison import Comparison
from erasure.io.tables.writing import csv_bytes
from erasure.methods.registry import METHODS
from pages._ui.session import text
from pages._ui.session.jobs import Job
from pages._ui.session.state import Outcome, Workspace
from pages._ui.widgets import picture, plots
from pages._ui.widgets.downloads import offer
from pages._ui.widgets.warnings import show_warnings

_SMALL_PLOT_POINTS = 700
_SCORES = {
    "same_rows": ("Same rows", "A linear probe trained on the fit rows."),
    "fresh_rows": ("Fresh rows", "A linear probe trained on other rows."),
    "fresh_low": ("from", "The low end of its 95% interval."),
    "fresh_high": ("to", "The high end of its 95% interval."),
    "nonlinear": ("Kernel", "A kernel machine, trained on fresh rows."),
    "mlp_probe": ("MLP", "A network with one hidden layer."),
    "neighbours_probe": ("Nearest", "The labels of the 15 nearest neighbours."),
    "trees_probe": ("Trees", "Boosted trees."),
    "strongest": ("Strongest", "The best score of any probe."),
    "chance": ("Chance", "The score of a constant guess."),
    "task": ("Task", "A linear model for the task, refitted."),
    "edit_size": ("Edit", "The squared change over the total variance."),
    "neighbours": ("Neighbours", "The share of nearest neighbours kept."),
}


def start_comparing(workspace: Workspace, panel: bool) -> None:
    job, question = Job(), replace(workspace.question, seeds=1)
    methods, ranks = list(workspace.compared_methods), list(workspace.compared_ranks)

    def work() -> None:
        from erasure.experiment.compare import compare
        from erasure.experiment.run import Experiment

        job.stage("Splitting the rows")
        experiment = Experiment(workspace.data, question)
        for so_far in compare(experiment, methods, ranks, job, panel=panel):
            job.check()
            job.progress = so_far.progress
            if so_far.results:  # until then, the last comparison stays
                workspace.comparison = so_far
        if not so_far.results:
            job.error = " ".join(so_far.reasons(beyond_reach=False))

    workspace.start("compare", job, work)


def _choose_concept(workspace: Workspace, comparison: Comparison) -> int:
    names = comparison.question.concepts
    if len(names) == 1:
        return 0
    return names.index(
        st.selectbox("Show the probes for", names, key=workspace.key("shown"), width=260)
    )


def show_comparison(workspace: Workspace, comparison: Comparison) -> None:
    concept = _choose_concept(workspace, comparison)

    def chart(
        name: str, figures: Callable[[], list[go.Figure]], height: int, min_width: int
    ) -> None:
        def spec() -> str:
            legend = method_legend(comparison)
            return layout.describe(figures(), height=height, min_width=min_width, legend=legend)

        plots.show(name, workspace.memo(name, (comparison, concept), spec))

    chart("leaks", lambda: leak_figures(comparison, concept), 230, 340)
    chart("costs", lambda: cost_figures(comparison, concept), 190, 240)
    with st.container():
        show_warnings([*comparison.doubts, *comparison.reasons(beyond_reach=False)])
    _show_table(workspace, comparison)
    _show_pictures(workspace, comparison, concept)
    nearest = comparison.nearest(workspace.pictured_rank or comparison.span)
    angles, learning = st.columns(2)
    with angles:
        spec = workspace.memo(
            "angles",
            nearest,
            lambda: layout.describe([angles_figure(nearest)], height=300, min_width=200),
        )
        plots.show("angles", spec)
    if comparison.leaks:
        with learning:
            chart("learning", lambda: [learning_figure(comparison, concept)], 280, 200)


def _show_pictures(workspace: Workspace, comparison: Comparison, concept: int) -> None:
    st.subheader("What each method leaves", anchor=False)
    ranks = sorted({result.fit.eraser.rank for result in comparison.results})
    with st.container(horizontal=True):
        workspace.pictured_rank = st.selectbox(
            "At rank",
            ranks,
            index=ranks.index(workspace.pictured_rank)
            if workspace.pictured_rank in ranks
            else None,
            placeholder=f"the concept's own ({comparison.span})",
            key=workspace.key("pictured-rank"),
            width=230,
            help="A method without that rank is drawn at its nearest.",
        )
        with st.container(width=420):
            picture.choose_axes(workspace)
    results = comparison.nearest(workspace.pictured_rank or comparison.span)

    def spec() -> str:
        data, name = workspace.data, comparison.question.concepts[concept]
        along = comparison.question.read(data)[0][concept]
        labelled = along.labelled
        vectors, along = data.vectors[labelled], along.take(labelled)
        views = {
            f"{result.title} ({result.fit.eraser.rank})": view(
                vectors,
                result.fit.eraser,
                workspace.axes,
                along,
                _SMALL_PLOT_POINTS,
                own_direction=False,
            )
            for result in results
        }
        colours = colouring(data.columns[name][labelled], len(vectors))
        return layout.describe(
            small_multiples(views, colours),
            height=190,
            min_width=170,
            legend=colours.legend,
            fill=True,
        )

    plots.show("multiples", workspace.memo("multiples", (results, workspace.axes, concept), spec))


def _show_table(workspace: Workspace, comparison: Comparison) -> None:
    st.subheader("Every run", anchor=False)
    table = comparison_table(comparison)
    shown = table.assign(use="Use", method=[METHODS[name].title for name in table["method"]])
    audit = comparison.results[0].audit
    accuracies = all(part.metric == "accuracy" for part in (*audit.concepts, audit.task) if part)
    for name in shown.columns.intersection(_SCORES) if accuracies else ():
        shown[name] *= 100
    column = st.column_config
    columns: dict[str, Any] = {
        "use": column.ButtonColumn(
            "", key="use-row", help="Make this the current eraser.", width=56
        ),
        "method": column.TextColumn("Method"),
        "rank": column.NumberColumn("Rank"),
        **({"status": column.TextColumn("Status")} if "status" in table else {}),
        **(
            {"concept": column.TextColumn("Concept")}
            if len(comparison.question.concepts) > 1
            else {}
        ),
        **{
            name: column.NumberColumn(label, help=help, format="%.1f%%" if accuracies else "%.3f")
            for name, (label, help) in _SCORES.items()
            if name in table
        },
        "fit_seconds": column.NumberColumn("Fit time", format="%.2f s"),
    }
    st.dataframe(
        shown[list(columns)],
        column_config=columns,
        hide_index=True,
        height=min(600, 38 + 33 * len(table)),
        row_height=33,
        key="comparison-table",
        alt="Scores and fit times for each method and rank",
    )
    if click := st.session_state.get("use-row"):
        result = comparison.results[table.index[click["row"]]]
        workspace.adopt(Outcome(result))
        st.switch_page("pages/erase.py")
    with st.container(horizontal=True, vertical_alignment="center"):
        offer("Download as CSV", partial(csv_bytes, table), "comparison.csv", None)
        text.caption("Click a heading to sort. Use opens that eraser on the Erase page.")
    for reason in comparison.reasons(beyond_reach=True):
        text.caption(reason)
