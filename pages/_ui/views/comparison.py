"""A comparison, shown as it fills in."""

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
_SCORES = {
    "linear": ("Linear probe", "The linear probe that does best, as on the Erase page."),
    "kernel": ("Kernel probe", "A kernel machine, in the same measure as the linear probe."),
    "plain": ("Plain probe", "A linear probe that does not set the task aside."),
    "same_rows": ("Same rows", "A linear probe trained on the fit rows."),
    "fresh_rows": ("Fresh rows", "A linear probe trained on other rows."),
    "fresh_low": ("95% from", "The low end of the fresh-rows score's 95% interval."),
    "fresh_high": ("to", "The high end of its 95% interval."),
    "nonlinear": ("Kernel", "A kernel machine, trained on fresh rows."),
    "mlp_probe": ("MLP", "A network with one hidden layer."),
    "neighbours_probe": ("Nearest", "The labels of the 15 nearest neighbours."),
    "trees_probe": ("Trees", "An ensemble of decision trees."),
    "strongest": ("Strongest", "The best score of any probe."),
    "chance": ("Chance", "The score of a constant guess."),
    "task_score": ("Task", "A linear model for the task, refitted."),
    "edit_size": ("Edit", "The squared change over the total variance."),
    "neighbours_kept": ("Neighbours", "The share of nearest neighbours within a class that stay."),
    **{name: (kind.title, kind.explained()) for name, kind in GAINS.items()},
    "fit_seconds": ("Seconds", "The time that the fit took."),
}
_GROUPS = {
    "In short": ("status", "linear", "kernel", "plain", "task_score", "neighbours_kept", "by"),
    "Linear probes": ("same_rows", "fresh_rows", "fresh_low", "fresh_high", "chance"),
    "Other probes": ("nonlinear", "mlp_probe", "neighbours_probe", "trees_probe", "strongest"),
    "Cost": ("task_score", "edit_size", "neighbours_kept", "fit_seconds"),
    "Gains": tuple(GAINS),
}


def _span(tab: Tab) -> int:
    """A fault in another role must not reset the ranks."""
    for question in (tab.question, Question(tab.question.concepts, kinds=tab.question.kinds)):
        with suppress(InputError):
            return max(1, question.span(tab.data))
    return 1


def choose_runs(tab: Tab) -> tuple[str, ...]:
    """The methods, which it gives, and their ranks."""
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
        help="How many directions to remove. A closed form stops at the concept's span.",
    )
    if any(METHODS[name].nonlinear for name in methods):
        text.caption("Non-linear methods take higher ranks, and every probe is run. See Tuning.")
    return methods


def _choose_concept(tab: Tab, comparison: Comparison) -> int:
    names, label = comparison.question.concepts, "Show the probes for"
    if len(names) == 1:
        return 0
    return names.index(remember.one_of("shown", st.selectbox, label, names, width=260))


def show_comparison(tab: Tab, made: Request, comparison: Comparison) -> None:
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
    deciding = partial(
        chart, "trade-offs", lambda: trade_off_figures(comparison, concept), 270, 340
    )
    # By what was asked, so that the charts keep their places while the runs come in.
    if goes_beyond_lines := any(METHODS[name].nonlinear for name in made.own["methods"]):
        deciding()
    chart("leaks", lambda: leak_figures(comparison, concept), 230, 340)
    chart("costs", lambda: cost_figures(comparison, concept), 190, 240)
    if not goes_beyond_lines:
        deciding()
        text.caption("To bring the strongest probe down, add Kernel game, Transport or Quadratic.")
    with st.container():
        show_warnings(
            tab, [*comparison_warnings(comparison), *failure_reasons(comparison)], made.study
        )
    _show_table(tab, made, comparison, by)
    nearest = _show_pictures(tab, made, comparison, concept)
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
    """Gives the one that ranks the runs."""
    if not (names := comparison.gains(concept)):
        return None
    titles = {name: kind.title for name, kind in GAINS.items()}
    main = comparison.results[0].scores.concepts[concept].main_gains
    first = main[0].name if main else None
    look: dict[str, Any] = {"format_func": titles.get, "width": 300}
    by = remember.one_of("by", st.selectbox, "Rank by", names, first, first, **look)
    height = 50 + 28 * len({run.title for run in comparison.runs})
    plots.draw("gains", gain_figure(comparison, concept, by), height=height)
    return by if by in comparison.gains() else None


def _show_pictures(tab: Tab, made: Request, comparison: Comparison, concept: int) -> list[Result]:
    """Gives the runs that are drawn."""
    st.subheader("What each method leaves", anchor=False)
    ranks = sorted(
        {*made.own["ranks"], comparison.span, *(r.rank or 0 for r in comparison.results)}
    )
    with st.container(horizontal=True):
        help, span = "A method without that rank is drawn at its nearest.", comparison.span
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
            f"{result.title} ({result.fit.eraser.rank})": view(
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
    """Say whether a column of the table is shown as a percentage."""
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


def _show_table(tab: Tab, made: Request, comparison: Comparison, by: str | None) -> None:
    st.subheader("Every run", anchor=False)
    table = comparison_table(comparison, by)
    runs = [None if place == ORIGINAL else comparison.runs[place] for place in table.index]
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
            help="Fit and audit this one on the Erase page.",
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
        tab.set_controls(replace(made, source=MethodChoice(result.source.method, result.rank)))
        tab.pending_study = ERASE.name
        st.switch_page("pages/erase.py")
    with st.container(horizontal=True, vertical_alignment="center"):
        offer("Download as CSV", partial(csv_bytes, table), "comparison.csv", None)
        text.caption("Click a heading to sort. Use runs that method on the Erase page.")
    for reason in skipped_ranks(comparison):
        text.caption(reason)
