"""Widgets that give the columns their roles."""

from dataclasses import replace

import streamlit as st

from erasure.dataset.concept import column_kind
from erasure.experiment.question import label_candidates
from erasure.io.demos import DEFAULT_DEMO, DEMOS
from erasure.metrics.words.vocabulary import word_column
from pages._ui.session import text
from pages._ui.session.state import Bench, current_lab

_KINDS = {"continuous": "A quantity", "classes": "Classes"}


def candidates(bench: Bench) -> list[str]:
    return bench.memo("candidates", None, lambda: label_candidates(bench.data))


def data_title(bench: Bench) -> str:
    demo = DEMOS.get(bench.data.name)
    return demo.title if demo else bench.data.name


def show_data_name(bench: Bench) -> None:
    text.caption(f"{data_title(bench)}: {bench.size}")


def offer_demo(name: str = DEFAULT_DEMO) -> None:
    st.button(f"Open the demo: {DEMOS[name].title}", on_click=current_lab().open_demo, args=(name,))


def describe_demo(name: str) -> None:
    text.headline(DEMOS[name].title)
    text.caption(DEMOS[name].about)
    offer_demo(name)


def require_labels(bench: Bench) -> None:
    """End the page here, saying why, if there is nothing to erase."""
    if not candidates(bench):
        text.headline(
            f"{bench.data.name} has no column of labels, so there is no concept to erase."
        )
        if word_column(bench.data):
            label = "Define a concept on the Words page"
            st.page_link("pages/words.py", label=label, icon=":material/match_case:")
        st.page_link(
            "pages/data.py", label="Add a labels file on the Data page", icon=":material/database:"
        )
        offer_demo()
        st.stop()


def _kind(bench: Bench, name: str, role: str, current: str) -> str:
    """Asked only where whole numbers could be either."""
    if column_kind(bench.data.columns[name]) != "ambiguous":
        return "auto"
    text.caption(f"“{name}” holds many whole numbers. They are:")
    kind = st.segmented_control(
        f"Kind of {role}",
        list(_KINDS),
        default=current if current in _KINDS else None,
        format_func=_KINDS.__getitem__,
        key=bench.key(f"{role}-kind-{name}"),
        label_visibility="collapsed",
    )
    return kind or "auto"


def choose_concepts(bench: Bench) -> None:
    question = bench.question
    concepts = st.multiselect(
        "Concept to erase",
        candidates(bench),
        default=question.concepts,
        key=bench.key("concepts"),
        select_all=False,
        help="The column that no linear model should predict. Several are erased together.",
    )
    known = dict(zip(question.concepts, question.kinds, strict=False))
    kinds = tuple(_kind(bench, name, "concept", known.get(name, "auto")) for name in concepts)
    if tuple(concepts[:1]) != question.concepts[:1]:
        bench.colour = None
    bench.question = replace(question, concepts=tuple(concepts), kinds=kinds)


def _choose_column(bench: Bench, role: str, label: str, options: list[str], help: str) -> None:
    current = getattr(bench.question, role)
    # The empty string stands for no column; None would make the widget think it is unset.
    name = st.selectbox(
        label,
        ["", *options],
        index=0 if current is None else 1 + options.index(current),
        format_func=lambda name: name or "(none)",
        key=bench.key(role),
        help=help,
    )
    bench.question = replace(bench.question, **{role: name or None})  # type: ignore[arg-type]


def choose_task(bench: Bench) -> None:
    help = "A column that should stay predictable. Its score shows what erasure costs."
    _choose_column(bench, "task", "Task to keep", candidates(bench), help)
    task = bench.question.task
    kind = _kind(bench, task, "task", bench.question.task_kind) if task else "auto"
    bench.question = replace(bench.question, task_kind=kind)


def choose_group(bench: Bench) -> None:
    help = "Rows that share a value, such as one person's photos, stay on one side of the split."
    _choose_column(bench, "group", "Group", list(bench.data.columns), help)


def choose_pairs(bench: Bench) -> None:
    help = "For Pair PCA: two rows that share a value, such as he and she, form a pair."
    _choose_column(bench, "pairs", "Pairs", list(bench.data.columns), help)


def choose_seed(bench: Bench) -> None:
    help = "Decides the split, and any chance in the method."
    seed = st.number_input(
        "Seed", 0, 2**32 - 1, bench.question.seed, key=bench.key("seed"), help=help
    )
    bench.question = replace(bench.question, seed=seed)
