"""Controls for how a file's parts fit together: the join, the layer, and a table's columns."""

from collections.abc import Callable
from typing import Any

import streamlit as st

from erasure.io.contents import BY_ORDER, JoinChoice, ReadState
from pages._ui.session import text
from pages._ui.session.user_files import UserFiles

_BY_ORDER = "(row by row)"
_AXES = {0: "First: layers, rows", 1: "Second: rows, layers"}


def on_change(
    user_files: UserFiles, name: str, shown: Any, changes: Callable[[Any], dict[str, Any]]
) -> dict[str, Any]:
    """A widget's arguments, so that a new value reads the file again with `changes(value)`."""
    key = f"read-{name}-{user_files.attempt}"

    def changed() -> None:
        # Streamlit also calls this for an untouched widget, after an interrupted run.
        if (value := st.session_state[key]) != shown:
            user_files.change(**changes(value))

    return {"key": key, "on_change": changed}


def select(
    user_files: UserFiles,
    label: str,
    options: list[Any],
    shown: Any,
    changes: Callable[[Any], dict[str, Any]],
    **more: Any,
) -> Any:
    shown = shown if shown in options else None
    index = None if shown is None else options.index(shown)
    return st.selectbox(
        label, options, index, **more, **on_change(user_files, label, shown, changes)
    )


def choose_join(user_files: UserFiles, join: JoinChoice) -> None:
    sides = list(zip(*join.made, strict=True)) if join.made else [(), ()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        own, theirs = (
            st.multiselect(
                label,
                list(dict.fromkeys([*names, *made])),
                made,
                key=f"read-{label}-{user_files.attempt}",
                select_all=False,
                placeholder=_BY_ORDER if join.made == () else "Choose a column",
                help="Several columns make one key, in the order chosen.",
            )
            for label, names, made in zip(
                ("Join the data's", "to the labels'"), (join.own, join.theirs), sides, strict=True
            )
        )
        pairs = tuple(zip(own, theirs, strict=False))
        wish = tuple(mine if mine == other else f"{mine}={other}" for mine, other in pairs)
        is_ready = bool(pairs) and len(own) == len(theirs) and pairs != join.made
        st.button("Join", disabled=not is_ready, on_click=user_files.change, kwargs={"join": wish})
        if join.may_go_by_order and join.made != ():
            st.button("Join row by row", on_click=user_files.change, kwargs={"join": (BY_ORDER,)})
    if join.made is not None and (tuple(own), tuple(theirs)) != tuple(sides):
        with st.container(key="stale-join"):
            text.mark("This is out of date.", "The rows below are still joined as before.")


def choose_layer(user_files: UserFiles, reading: ReadState) -> None:
    select(
        user_files,
        "Layer",
        reading.layers,
        user_files.options.layer,
        lambda layer: {"layer": layer},
        placeholder="Choose one",
        width=150,
    )
    if reading.layer_axis is not None:
        select(
            user_files,
            "The layers' axis",
            list(_AXES),
            reading.layer_axis,
            lambda axis: {"layer_axis": axis, "layer": None},
            format_func=_AXES.__getitem__,
        )


def choose_all_columns(user_files: UserFiles) -> None:
    def changes(is_on: bool) -> dict[str, Any]:
        return {"all_columns": is_on, "vector_columns": (), "text": None}

    is_on = user_files.options.all_columns
    st.toggle(
        "Use all columns",
        is_on,
        help="For tables about people. Categories become features too, and numbers get a common "
        "scale. The concept, task, group, ids and free text stay out.",
        **on_change(user_files, "all", is_on, changes),
    )


def choose_name_pattern(user_files: UserFiles) -> None:
    shown = user_files.options.name_pattern or ""
    st.text_input(
        "Labels in the files' names",
        shown,
        placeholder="{age}_{gender}_*",
        help="Each name in braces becomes a column, and a star stands for anything.",
        **on_change(
            user_files, "pattern", shown, lambda new: {"name_pattern": new.strip() or None}
        ),
    )
