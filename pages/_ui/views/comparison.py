"""The Compare page's controls, charts and table, which fill in as the runs finish."""

from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

import streamlit as st

from erasure.display.export.comparison import NOTHING_ERASED, ORIGINAL, comparison_table
from erasure.display.figures import layout
from erasure.display.figures.comparison import (
    angles_figure,
    gain_figure,
    leak_figure,
    learning_figure,
    method_legend,
    task_figure,
    trade_off_figure,
    training_rows_figure,
)
from erasure.display.figures.multiples import ROW_AXES, describe_multiples, multiples_script
from erasure.display.text.comparison import (
    COLUMNS,
    comparison_notes,
    comparison_warnings,
    failure_reasons,
    skipped_ranks,
)
from erasure.errors import InputError
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice
from erasure.io.tables.writing import csv_bytes
from erasure.methods.registry import IN_ORDER, METHODS
from erasure.metrics.gains import GAINS
from erasure.request.request import Request
from erasure.studies.comparison import DEFAULT_METHODS, Comparison, default_ranks
from pages._ui import text
from pages._ui.studies import ERASE
from pages._ui.tab import Tab
from pages._ui.widgets import plots, remember
from pages._ui.widgets.files import offer
from pages._ui.widgets.verdict import show_warnings

_AXES_HELP = (
    "A plot can show only two directions of the vectors. The first choice puts the direction in "
    "which the concept varies on the horizontal axis. PCA finds the two directions in which the "
    "vectors vary most. With the last two choices, each method's plot gets its own PCA, which "
    "shows the structure that remains."
)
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


def show_comparison(
    tab: Tab, request: Request, comparison: Comparison, *, is_running: bool
) -> None:
    """Show the plots, the charts and the table of a comparison, which may be incomplete."""
    with st.container(gap=None):
        row = st.container()
        caption, controls = st.columns([8, 5], vertical_alignment="bottom")
    with controls, st.container(horizontal=True, gap="xsmall"):
        rank = _choose_rank(request, comparison)
        options: dict[str, Any] = {"format_func": ROW_AXES.get, "width": 235, "help": _AXES_HELP}
        axes = remember.one_of("axes", st.selectbox, "Axes", list(ROW_AXES), None, "row", **options)
        concept = _choose_concept(tab, comparison)
    methods = request.own["methods"]
    inputs = (comparison, methods, concept, rank, axes)
    describe = partial(describe_multiples, *inputs, is_running=is_running)
    multiples = tab.memo("multiples", (*inputs, is_running), describe)
    with row:
        _show_multiples(multiples.spec)
    with caption:
        text.caption(multiples.caption)

    def main_charts() -> str:
        figures = [leak_figure(comparison, concept), trade_off_figure(comparison, concept)]
        return layout.describe(figures, height=180, min_width=340, legend=method_legend(comparison))

    plots.show("charts", tab.memo("charts", (comparison, concept), main_charts))
    with st.container():
        for note in comparison_notes(comparison):
            text.caption(note)
        if not any(METHODS[name].nonlinear for name in methods):
            text.caption(
                "To hide the concept from non-linear probes too, add Kernel game, Transport or "
                "Quadratic under Methods."
            )
        show_warnings(
            tab, [*comparison_warnings(comparison), *failure_reasons(comparison)], request.study
        )
    fold = st.expander("More charts", key="more-charts", on_change="rerun")
    st.subheader("Every run", anchor=False)
    gain = _choose_gain(comparison, concept)
    _show_table(tab, request, comparison, gain if gain in comparison.gains() else None)
    if fold.open:
        with fold:
            _show_more_charts(tab, comparison, concept, rank, gain)


def _choose_rank(request: Request, comparison: Comparison) -> int:
    """Ask for the rank at which to plot the methods, and return it."""
    span = comparison.span
    ranks = sorted({*request.own["ranks"], span, *(r.rank or 0 for r in comparison.results)})
    help = "A method that was not run at this rank is plotted at its closest rank."
    return remember.one_of(
        "at_rank", st.selectbox, "At rank", ranks, span, span, width=95, help=help
    )


def _choose_gain(comparison: Comparison, concept: int) -> str | None:
    """Ask for the gain to sort by and to chart, and return its name. Return None without gains."""
    names = comparison.gains(concept)
    if not names:
        return None
    titles = {name: kind.title for name, kind in GAINS.items()}
    main = comparison.results[0].scores.concepts[concept].main_gains
    default = main[0].name if main else None
    options: dict[str, Any] = {"format_func": titles.get, "width": 300}
    return remember.one_of("by", st.selectbox, "Sort by", names, default, default, **options)


def _show_multiples(spec: str) -> None:
    """Draw the row of small scatterplots that `spec` describes."""
    component = st.components.v2.component(
        "multiples", js=multiples_script(), css=layout.styles("multiples"), isolate_styles=False
    )
    component(key="multiples", data={"spec": spec})


def _show_more_charts(
    tab: Tab, comparison: Comparison, concept: int, rank: int, gain: str | None
) -> None:
    """Draw the charts that stay folded until the user asks for them."""
    if gain:
        height = 50 + 28 * len({run.title for run in comparison.runs})
        plots.draw("gains", gain_figure(comparison, concept, gain), height=height)

    def spec() -> str:
        figures = [training_rows_figure(comparison, concept)]
        if comparison.results[0].scores.task:
            figures.append(task_figure(comparison))
        if comparison.leaks:
            figures.append(learning_figure(comparison, concept))
        figures.append(angles_figure(comparison.nearest(rank)))
        return layout.describe(figures, height=280, min_width=340, legend=method_legend(comparison))

    plots.show("more", tab.memo("more", (comparison, concept, rank), spec))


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
    table = comparison_table(comparison, by)
    runs = [None if index == ORIGINAL else comparison.runs[index] for index in table.index]
    shown = table.assign(
        use=["Use" if run and run.fitted else None for run in runs],
        method=[run.title if run else NOTHING_ERASED for run in runs],
    )
    shares = [name for name in COLUMNS if name in table and _is_a_share(name, comparison)]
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
            label, help = COLUMNS[name]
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
