"""Show what was guessed about a file, and let the user change it."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.errors import counted, quoted
from erasure.io.contents import ReadState
from erasure.io.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.io.encoders.image_features import ImageFeatures
from pages._ui.session import access, text
from pages._ui.session.user_files import ReadJob, UserFiles
from pages._ui.views import layout_choices as layout
from pages._ui.views.image_choices import choose_features
from pages._ui.views.layout_choices import on_change
from pages._ui.widgets.encoders import POOLING_HELP, POOLINGS, PROMPT_HELP

_NUMBERS = ("numbers", "")


def _choose_source(user_files: UserFiles, reading: ReadState) -> tuple[str, str] | None:
    numbers = reading.number_columns
    sources = {("set", name): f"The vectors in {quoted(name)}" for name in reading.vector_sets}
    sources |= {_NUMBERS: "Columns of numbers"} if len(numbers) > 1 else {}
    sources |= {("text", name): f"The text in {quoted(name)}" for name in reading.text_columns}
    current = ("set", next(iter(reading.vector_columns), ""))
    if reading.text is not None:
        current = ("text", reading.text)
    elif current not in sources:
        current = _NUMBERS

    def changes(source: tuple[str, str]) -> dict[str, Any]:
        kind, name = source
        columns = (f"{numbers[0]}..{numbers[-1]}",) if source == _NUMBERS else (name,)
        if kind == "text":
            return {"vector_columns": (), "text": name}
        return {"vector_columns": columns, "text": None}

    if not sources:
        return None
    chosen: tuple[str, str] | None = layout.select(
        user_files, "Vectors come from", list(sources), current, changes, format_func=sources.get
    )
    return chosen


def _choose_columns(user_files: UserFiles, reading: ReadState) -> None:
    names, taken = reading.number_columns, set(reading.vector_columns)
    used = [i for i, name in enumerate(names) if name in taken] or [0, len(names) - 1]
    first, last = names[used[0]], names[used[-1]]
    skipped = {*user_files.options.label_columns, *names[used[0] : used[-1]]} - taken
    left_out = [name for name in names if name in skipped]

    def span(first: str, last: str) -> dict[str, Any]:
        ends = sorted((first, last), key=names.index)
        kept_out = tuple(name for name in left_out if name not in ends)
        return {"vector_columns": ("..".join(ends),), "label_columns": kept_out}

    def without(chosen: list[str]) -> dict[str, Any]:
        back = [name for name in left_out if name not in chosen]
        ends = sorted((first, last, *back), key=names.index)
        return span(ends[0], ends[-1]) | {"label_columns": tuple(chosen)}

    st.selectbox(
        "From", names, used[0], **on_change(user_files, "from", first, lambda n: span(n, last))
    )
    st.selectbox(
        "To", names, used[-1], **on_change(user_files, "to", last, lambda n: span(first, n))
    )
    st.multiselect(
        "Except these labels",
        names,
        left_out,
        select_all=False,
        placeholder="None",
        help="Where a column of numbers, such as an age, was taken for part of the vectors.",
        **on_change(user_files, "except", left_out, without),
    )


def _choose_encoder(user_files: UserFiles) -> None:
    models = list(dict.fromkeys([*SHORT_LIST, user_files.encoder.model]))
    typed = " Or type any model's Hugging Face name, or its folder." if access.is_local() else ""
    model = st.selectbox(
        "Model",
        models,
        models.index(user_files.encoder.model),
        format_func=lambda name: name.removeprefix("sentence-transformers/"),
        accept_new_options=access.is_local(),
        key=f"model-{user_files.attempt}",
        help=" ".join(f"**{Path(name).name}**: {use}." for name, use in SHORT_LIST.items()) + typed,
    )
    pooling = st.selectbox(
        "Pooling",
        list(POOLINGS),
        list(POOLINGS).index(user_files.encoder.pooling or ""),
        format_func=POOLINGS.__getitem__,
        key=f"pooling-{user_files.attempt}",
        help=POOLING_HELP,
    )
    with st.popover("Layer and prompt", type="tertiary"):
        layer = st.number_input(
            "The model's layer",
            value=user_files.encoder.layer,
            step=1,
            placeholder="Its output",
            key=f"model-layer-{user_files.attempt}",
            help="0 is the embeddings, and -1 the last. The Model page compares them all.",
        )
        key = f"prompt-{user_files.attempt}"
        prompt = st.text_input("Prompt", user_files.encoder.prompt or "", key=key, help=PROMPT_HELP)
    user_files.encoder = TextEncoder(
        (model or "").strip() or user_files.encoder.model, pooling or None, layer, prompt
    )


def _choose_rest(user_files: UserFiles, shows_pattern: bool) -> None:
    def option(widget: Callable[..., Any], name: str, label: str, **more: Any) -> None:
        value = getattr(user_files.options, name)
        rereads = on_change(user_files, name, value, lambda new: {name: new})
        widget(label, value=value, **more, **rereads)

    count = {"min_value": 1, "step": 1000, "placeholder": "All"}
    with st.popover("More", type="tertiary"):
        option(st.number_input, "first", "Only the first rows or words", **count)
        option(st.number_input, "sample", "Only a random sample of", **count)
        option(st.checkbox, "keep_case", "Keep classes like Male and male apart")
        if not shows_pattern:
            layout.choose_name_pattern(user_files)


def _mark_other_features(job: ReadJob, is_same: bool, button: str) -> None:
    if job.encoder and not is_same:
        with st.container(key="stale-features"):
            text.mark(
                "This is out of date.",
                f"The vectors below are still from {job.encoder}. Press {button} to change them.",
            )


def show_choices(user_files: UserFiles, job: ReadJob) -> None:
    assert user_files.data is not None
    reading, name = job.reading, Path(user_files.data.name).name
    if job.texts is not None:
        text.headline(f"{name} has {counted(job.text_count, 'text')} to turn into vectors")
        text.caption(" · ".join(quoted(sample, 70) for sample in job.texts))
    elif job.was_cancelled:
        text.headline(f"Stopped reading {name}")
    else:
        text.caption(f"How {name} is read")
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(reading.parts) > 1:
            fresh = {"vector_columns": (), "label_columns": (), "text": None, "layer": None}
            parts, label = reading.parts, "File or sheet"
            layout.select(user_files, label, parts, reading.part, lambda p: {"part": p, **fresh})
        if reading.layers:
            layout.choose_layer(user_files, reading)
        if not user_files.options.all_columns and _choose_source(user_files, reading) == _NUMBERS:
            _choose_columns(user_files, reading)
        if reading.text is not None:
            _choose_encoder(user_files)
        if shows_pattern := bool(job.has_images or user_files.options.name_pattern):
            layout.choose_name_pattern(user_files)
    if reading.join:
        layout.choose_join(user_files, reading.join)
    features, applied = None, user_files.features or ImageFeatures()
    if job.has_images:
        features = choose_features(applied, user_files.attempt)
        _mark_other_features(job, features.name == applied.name, "Apply")
    elif reading.text is not None:
        _mark_other_features(job, user_files.encoder.name == job.encoder, "Encode")
    with st.container(horizontal=True, vertical_alignment="center"):
        if features and st.button("Apply"):
            user_files.features = features
            user_files.start()
            st.rerun()
        if reading.text is not None:
            waits = job.texts is not None or job.was_cancelled
            if st.button("Encode", type="primary" if waits else "secondary"):
                user_files.start(encode=True)
                st.rerun()
        elif job.was_cancelled:
            st.button("Read again", on_click=user_files.start)
        if user_files.options.all_columns or reading.is_table:
            layout.choose_all_columns(user_files)
        _choose_rest(user_files, shows_pattern)
