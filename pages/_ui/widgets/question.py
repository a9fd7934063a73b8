"""Widgets that give the columns their roles."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import streamlit as st
from streamlit.delta_generator import DeltaGenerator

from erasure.dataset.concept import column_kind
from erasure.experiment.opening import WordOptions
from erasure.io.demos import DEFAULT_DEMO, DEMOS
from erasure.metrics.words.vocabulary import word_column
from pages._ui.session import text
from pages._ui.session.links import MOST_APP_SEEDS
from pages._ui.session.state import current_session
from pages._ui.session.workspace import Workspace
from pages._ui.widgets.navigation import PageEnd

_KINDS = {"continuous": "A quantity", "classes": "Classes"}
_DOUBTS = {
    "ambiguous": "many whole numbers. They are:",
    "tags": "several tags in a cell. A column for each tag is better, or take the combinations as:",
}


@contextmanager
def controls(
    workspace: Workspace, stage_width: float = 3.2, size: str = ""
) -> Iterator[DeltaGenerator]:
    """Draws into a column under the data's name, and gives the stage beside it."""
    side, stage = st.columns([1, stage_width], gap="medium")
    with side:
        name = st.container(key="data-name")
        yield stage
        with name:  # last, as the roles can change the size
            text.caption(f"{workspace.title}: {size or workspace.size}")


def offer_demo(name: str = DEFAULT_DEMO) -> None:
    st.button(
        f"Open the demo: {DEMOS[name].title}", on_click=current_session().open_demo, args=(name,)
    )


def describe_demo(name: str) -> None:
    text.headline(DEMOS[name].title)
    text.caption(DEMOS[name].about)
    offer_demo(name)


def missing_labels(workspace: Workspace) -> str | None:
    """Why there is nothing to erase, and what would help."""
    columns, names = workspace.columns, workspace.candidates
    if workspace.memo("varies", workspace.data, lambda: (columns[names].nunique() > 1).any()):
        return None
    lack = "only one class, and a concept needs two" if names else "no column of labels"
    remedy = "Add a labels file."
    if workspace.data.pictures:
        lack = "images of only one class, and a concept needs two"
        remedy = (
            "Put each class's images in a folder of its own, add a labels file, or take labels "
            "from the files' names."
        )
    return f"{workspace.title} has {lack}, so there is nothing to erase yet. {remedy}"


def require_labels(workspace: Workspace) -> None:
    """End the page here, saying why, if there is nothing to erase."""
    if reason := missing_labels(workspace):
        text.headline(reason)
        if word_column(workspace.data):
            label = "Define a concept on the Words page"
            st.page_link("pages/words.py", label=label, icon=":material/match_case:")
        st.page_link(
            "pages/data.py", label="Add a labels file on the Data page", icon=":material/database:"
        )
        offer_demo()
        raise PageEnd


def _kind(workspace: Workspace, name: str, role: str, current: str) -> str:
    """Asked only where a column could be read in two ways."""
    if (found := column_kind(workspace.columns[name])) not in _DOUBTS:
        return "auto"
    text.caption(f"“{name}” holds {_DOUBTS[found]}")
    kind = st.segmented_control(
        f"Kind of {role}",
        ["classes"] if found == "tags" else list(_KINDS),
        default=current if current in _KINDS else None,
        format_func=_KINDS.__getitem__,
        key=workspace.key(f"{role}-kind-{name}"),
        label_visibility="collapsed",
    )
    return kind or "auto"


def choose_concepts(workspace: Workspace) -> None:
    question = workspace.question
    concepts = st.multiselect(
        "Concept to erase",
        list(dict.fromkeys([*workspace.candidates, *question.concepts])),
        default=question.concepts,
        key=workspace.key("concepts"),
        select_all=False,
        help="The column that no linear model should predict. Several are erased together.",
    )
    known = dict(zip(question.concepts, question.kinds, strict=False))
    kinds = tuple(_kind(workspace, name, "concept", known.get(name, "auto")) for name in concepts)
    workspace.question = replace(question.about(tuple(concepts)), kinds=kinds)
    if workspace.asked.words and workspace.data.origin.defined.keys().isdisjoint(concepts):
        drop_words(workspace)


def drop_words(workspace: Workspace) -> None:
    """The columns that they made go with them, from every role."""
    asked, first = workspace.question, workspace.holding.first_request.question
    own = workspace.holding.with_every_label.columns
    roles: dict[str, Any] = {
        role: getattr(first, role)
        for role in ("task", "group", "pairs", "split")
        if (name := getattr(asked, role)) and name not in own
    }
    question = replace(asked, **roles).about(tuple(n for n in asked.concepts if n in own))
    workspace.asked = replace(workspace.asked, question=question, words=WordOptions())


def _choose_column(
    workspace: Workspace, role: str, label: str, options: list[str], help: str
) -> None:
    current = getattr(workspace.question, role)
    options = list(dict.fromkeys([*options, *filter(None, [current])]))
    # The empty string stands for no column; None would make the widget think it is unset.
    name = st.selectbox(
        label,
        ["", *options],
        index=0 if current is None else 1 + options.index(current),
        format_func=lambda name: name or "(none)",
        key=workspace.key(f"{role}-{workspace.asked.words}"),  # words bring columns of their own
        help=help,
    )
    workspace.question = replace(workspace.question, **{role: name or None})  # type: ignore[arg-type]


def choose_task(workspace: Workspace) -> None:
    help = "A column that should stay predictable. Its score shows what erasure costs."
    others = [name for name in workspace.candidates if name not in workspace.question.concepts]
    _choose_column(workspace, "task", "Task to keep", others, help)
    task = workspace.question.task
    kind = _kind(workspace, task, "task", workspace.question.task_kind) if task else "auto"
    workspace.question = replace(workspace.question, task_kind=kind)


def choose_group(workspace: Workspace) -> None:
    help = "Rows that share a value, such as one person's photos, stay on one side of the split."
    _choose_column(workspace, "group", "Group", list(workspace.columns), help)


def choose_pairs(workspace: Workspace) -> None:
    help = "For Pair PCA: two rows that share a value, such as he and she, form a pair."
    _choose_column(workspace, "pairs", "Pairs", list(workspace.columns), help)


def choose_split(workspace: Workspace) -> None:
    help = (
        "A column with each row's role: train, dev and test, or fit, probe and test. Without one, "
        "the rows are split at random."
    )
    _choose_column(workspace, "split", "Split", workspace.candidates, help)


def choose_seeds(workspace: Workspace) -> None:
    help = "Split, fit and audit this many times, for the mean and spread of every score."
    seeds = st.number_input(
        "Number of seeds",
        1,
        MOST_APP_SEEDS,
        workspace.question.seeds,
        key=workspace.key("seeds"),
        help=help,
    )
    workspace.question = replace(workspace.question, seeds=seeds)


def choose_seed(workspace: Workspace) -> None:
    help = "Decides the split, and any chance in the method."
    seed = st.number_input(
        "Seed", 0, 2**32 - 1, workspace.question.seed, key=workspace.key("seed"), help=help
    )
    workspace.question = replace(workspace.question, seed=seed)
