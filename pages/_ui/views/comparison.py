"""The Compare page's controls, charts and table, which fill in as the runs finish."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import plotly.graph_objects as go
import streamlit as st

from erasure.display.export.comparison import NOTHING_ERASED, ORIGINAL, comparison_table
from erasure.display.figures import layout
from erasure.display.figures.comparison import (
    angles_figure,
    cost_figures,
    gain_figure,
    leak_figures,
    learning_figure,
    method_legend,
    trade_off_figures,
)
from erasure.display.figures.scatter import colouring, small_multiples
from erasure.display.figures.views import view
from erasure.display.text.comparison import (
    comparison_notes,
    comparison_warnings,
    failure_reasons,
    skipped_ranks,
)
from erasure.errors import InputError
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.io.tables.writing import csv_bytes
from erasure.methods.registry import IN_ORDER, METHODS
from erasure.metrics.gains import GAINS
from erasure.request.request import Request
from erasure.studies.comparison import DEFAULT_METHODS, Comparison, default_ranks
from pages._ui import text
from pages._ui.studies import ERASE
from pages._ui.tab import Tab
from pages._ui.widgets import picture, plots, remember
from pages._ui.widgets.files import offer
from pages._ui.widgets.verdict import show_warnings

_SMALL_PLOT_POINTS = 700
# The heading and the tooltip of each column of the table.
_SCORES = {
    "linear": ("Linear probe", "The score of the best linear probe, as on the Erase page."),
    "kernel": (
        "Kernel probe",
        "The score of a kernel machine, which is a non-linear probe. It uses the same measure as "
        "the linear probe.",
    ),
    "plain": (
        "Plain probe",
        "The score of a linear probe on all the rows together. Unlike the probes within the task, "
        "it can use the task to guess the concept.",
    ),
    "same_rows": (
        "Eraser's rows",
        "The test score of a linear probe that is trained on the eraser's training rows.",
    ),
    "fresh_rows": (
        "Held-out rows",
        "The test score of a linear probe that is trained on rows that the eraser never saw.",
    ),
    "fresh_low": ("95% low", "The low end of the 95% interval of the score on held-out rows."),
    "fresh_high": ("95% high", "The high end of the 95% interval of the score on held-out rows."),
    "nonlinear": (
        "Kernel machine",
        "The score of a kernel machine that is trained on held-out rows.",
    ),
    "mlp_probe": ("MLP", "The score of a neural network with one hidden layer."),
    "neighbours_probe": (
        "Neighbour probe",
        "The score of a probe that guesses from the labels of the 15 nearest neighbours.",
    ),
    "trees_probe": ("Decision trees", "The score of an ensemble of decision trees."),
    "strongest": ("Strongest", "The best score of any probe."),
    "chance": ("Chance", "The score that you get by always making the same guess."),
    "task_score": ("Task", "The score of a linear model for the task, trained after erasure."),
    "edit_size": (
        "Edit size",
        "The mean squared change of the vectors, as a share of their total variance.",
    ),
    "neighbours_kept": (
        "Neighbours kept",
        "The share of each row's nearest neighbours within its class that stay after erasure.",
    ),
    **{name: (kind.title, kind.explained()) for name, kind in GAINS.items()},
    "fit_seconds": ("Seconds", "The time that it took to fit the eraser."),
}
_GROUPS = {
    "In short": ("status", "linear", "kernel", "plain", "task_score", "neighbours_kept", "by"),
    "Linear probes": ("same_rows", "fresh_rows", "fresh_low", "fresh_high", "chance"),
    "Other probes": ("nonlinear", "mlp_probe", "neighbours_probe", "trees_probe", "strongest"),
    "Cost": ("task_score", "edit_size", "neighbours_kept", "fit_seconds"),
    "Gains": tuple(GAINS),
}


def _span(tab: Tab) -> int:
    """Return the number of directions that the concept spans, or 1 if it cannot be read.

    If another column, such as the task, is invalid, the concept is read alone. Such a mistake
    then does not reset the chosen ranks.
    """
    for question in (tab.question, Question(tab.question.concepts, kinds=tab.question.kinds)):
        with suppress(InputError):
            return max(1, question.span(tab.data))
    return 1


def choose_runs(tab: Tab) -> tuple[str, ...]:
    """Draw the controls for the methods and the ranks, and return the chosen methods."""
    methods = remember.some_of(
        "methods",
        "Methods",
        IN_ORDER,
        DEFAULT_METHODS,
        format_func=lambda name: METHODS[name].title,
        wrap=True,
        help="\n\n".join(f"**{info.title}.** {info.when}" for info in METHODS.values()),
    )
    span = tab.memo("span", (tab.data, tab.question), partial(_span, tab))
    dimensions = tab.data.vectors.shape[1]
    remember.some_of(
        "ranks",
        "Ranks",
        sorted(rank for rank in {*range(1, 33), 48, 64, 96, 128, 256, span} if rank < dimensions),
        default_ranks(span, dimensions),
        span,
        select_all=False,
        wrap=True,
        help="The rank is the number of directions to remove. Methods that use a formula, such as "
        "LEACE, cannot remove more directions than the concept spans, which is usually one fewer "
        "than its number of classes.",
    )
    if any(METHODS[name].nonlinear for name in methods):
        text.caption(
            "Non-linear methods use higher ranks, unless you change that under More settings. "
            "With one of them in the comparison, every probe is run."
        )
    return methods


def _choose_concept(tab: Tab, comparison: Comparison) -> int:
    """Return the index of the concept to show, and ask for it if there are several."""
    names, label = comparison.question.concepts, "Show the probes for"
    if len(names) == 1:
        return 0
    return names.index(remember.one_of("shown", st.selectbox, label, names, width=260))


def show_comparison(tab: Tab, request: Request, comparison: Comparison) -> None:
    """Show the charts, the warnings and the table of a comparison, which may be incomplete."""
    concept = _choose_concept(tab, comparison)

    def chart(
        name: str, figures: Callable[[], list[go.Figure]], height: int, min_width: int
    ) -> None:
        def spec() -> str:
            legend = method_legend(comparison)
            return layout.describe(figures(), height=height, min_width=min_width, legend=legend)

        plots.show(name, tab.memo(name, (comparison, concept), spec))

    for note in comparison_notes(comparison):
        text.caption(note)
    by = _show_gains(tab, comparison, concept)
    show_trade_offs = partial(
        chart, "trade-offs", lambda: trade_off_figures(comparison, concept), 270, 340
    )
    # The order of the charts depends on the requested methods and not on the finished runs, so
    # that the charts keep their places while the runs come in.
    has_nonlinear_method = any(METHODS[name].nonlinear for name in request.own["methods"])
    if has_nonlinear_method:
        show_trade_offs()
    chart("leaks", lambda: leak_figures(comparison, concept), 230, 340)
    chart("costs", lambda: cost_figures(comparison, concept), 190, 240)
    if not has_nonlinear_method:
        show_trade_offs()
        text.caption(
            "To hide the concept from non-linear probes too, add Kernel game, Transport or "
            "Quadratic under Methods."
        )
    with st.container():
        show_warnings(
            tab, [*comparison_warnings(comparison), *failure_reasons(comparison)], request.study
        )
    _show_table(tab, request, comparison, by)
    nearest = _show_plots(tab, request, comparison, concept)
    angles, learning = st.columns(2)
    with angles:
        spec = tab.memo(
            "angles",
            nearest,
            lambda: layout.describe([angles_figure(nearest)], height=300, min_width=200),
        )
        plots.show("angles", spec)
    if comparison.leaks:
        with learning:
            chart("learning", lambda: [learning_figure(comparison, concept)], 280, 200)


def _show_gains(tab: Tab, comparison: Comparison, concept: int) -> str | None:
    """Chart the gain that the user chooses, and return its name if it can sort the table."""
    names = comparison.gains(concept)
    if not names:
        return None
    titles = {name: kind.title for name, kind in GAINS.items()}
    main = comparison.results[0].scores.concepts[concept].main_gains
    default = main[0].name if main else None
    options: dict[str, Any] = {"format_func": titles.get, "width": 300}
    by = remember.one_of("by", st.selectbox, "Sort by", names, default, default, **options)
    height = 50 + 28 * len({run.title for run in comparison.runs})
    plots.draw("gains", gain_figure(comparison, concept, by), height=height)
    return by if by in comparison.gains() else None


def _show_plots(tab: Tab, request: Request, comparison: Comparison, concept: int) -> list[Result]:
    """Plot the vectors after each method at the chosen rank, and return the plotted results."""
    st.subheader("The vectors after each method", anchor=False)
    ranks = sorted(
        {*request.own["ranks"], comparison.span, *(r.rank or 0 for r in comparison.results)}
    )
    with st.container(horizontal=True):
        help = "A method that was not run at this rank is plotted at its closest rank."
        span = comparison.span
        rank = remember.one_of(
            "at_rank", st.selectbox, "At rank", ranks, span, span, width=230, help=help
        )
        with st.container(width=420):
            axes = picture.choose_axes(tab)
    results = comparison.nearest(rank)

    def spec() -> str:
        data, name = results[0].data, comparison.question.concepts[concept]
        along = comparison.question.read(data)[0][concept]
        labelled = along.labelled
        vectors, along = data.vectors[labelled], along.take(labelled)
        views = {
            f"{result.title} (rank {result.fit.eraser.rank})": view(
                vectors,
                result.fit.eraser,
                axes,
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

    plots.show("multiples", tab.memo("multiples", (results, axes, concept), spec))
    return results


def _is_a_share(column: str, comparison: Comparison) -> bool:
    """Return True if a column of the table is shown as a percentage."""
    scores = comparison.results[0].scores
    if column in ("linear", "kernel", "strongest"):
        measures = [concept.measure for concept in scores.concepts]
    elif column == "plain":
        measures = [concept.plain.measure for concept in scores.concepts if concept.plain]
    elif column == "task_score":
        measures = [scores.task.row.measure] if scores.task else []
    elif column in ("edit_size", "neighbours_kept", "fit_seconds", *GAINS):
        return column not in ("fit_seconds", "task_clusters")
    else:
        measures = [concept.metric for concept in scores.audit.concepts]
    return all(measure == "accuracy" for measure in measures)


def _show_table(tab: Tab, request: Request, comparison: Comparison, by: str | None) -> None:
    """Show the table of all runs, sorted `by` a gain, with buttons to open a run on its own."""
    st.subheader("Every run", anchor=False)
    table = comparison_table(comparison, by)
    runs = [None if index == ORIGINAL else comparison.runs[index] for index in table.index]
    shown = table.assign(
        use=["Use" if run and run.fitted else None for run in runs],
        method=[run.title if run else NOTHING_ERASED for run in runs],
    )
    shares = [name for name in _SCORES if name in table and _is_a_share(name, comparison)]
    shown[shares] = 100 * shown[shares].astype(float)
    group = remember.one_of(
        "columns", st.segmented_control, "Columns", list(_GROUPS), label_visibility="collapsed"
    )
    column = st.column_config
    columns: dict[str, Any] = {
        "use": column.ButtonColumn(
            "",
            key="use-row",
            help="Run this method at this rank on the Erase page, with a full audit.",
            width=56,
            pinned=True,
        ),
        "method": column.TextColumn("Method"),
        "rank": column.NumberColumn("Rank"),
        **(
            {"concept": column.TextColumn("Concept")}
            if len(comparison.question.concepts) > 1
            else {}
        ),
    }
    for name in (str(by) if name == "by" else name for name in _GROUPS[group]):
        if name == "status" and name in table:
            columns[name] = column.TextColumn("Status")
        elif name in table:
            label, help = _SCORES[name]
            columns[name] = column.NumberColumn(
                label, help=help, format="%.1f%%" if name in shares else "%.3f"
            )
    st.dataframe(
        shown[list(columns)],
        column_config=columns,
        hide_index=True,
        height=38 + 33 * len(table),
        row_height=33,
        placeholder="",
        key="comparison-table",
        alt="Scores and fit times for each method and rank",
    )
    click = st.session_state.get("use-row")
    result = runs[click["row"]] if click else None
    if result and result.fitted:
        tab.set_controls(replace(request, source=MethodChoice(result.source.method, result.rank)))
        tab.pending_study = ERASE.name
        st.switch_page("pages/erase.py")
    with st.container(horizontal=True, vertical_alignment="center"):
        offer("Download as CSV", partial(csv_bytes, table), "comparison.csv", None)
        text.caption(
            "Click a heading to sort the table. Press “Use” in a row to run that method on the "
            "Erase page."
        )
    for reason in skipped_ranks(comparison):
        text.caption(reason)
