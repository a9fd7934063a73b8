"""Show what the reader guessed about a file, and read it again when the user changes a guess."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, fields
from functools import partial
from pathlib import Path
from typing import Any

import streamlit as st

from erasure.encoders.catalogue import SHORT_LIST, TEXT_OPTIONS, TextEncoder
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL, LEAST_CROP, SIZES, ImageFeatures
from erasure.errors import counted, quoted, remedy_of
from erasure.io.labels.keys import as_option
from erasure.io.numbers import NUMBER_TYPES
from erasure.io.reading import BY_ORDER, JoinChoice, Reading
from erasure.request.options import READING
from erasure.request.request import Request
from pages._ui import text
from pages._ui.reading import model_of
from pages._ui.tab import Tab
from pages._ui.widgets.files import POOLINGS, choose_model

_NUMBERS, _PIXELS = ("numbers", ""), "Pixels"
_AXES = {0: "First (layers, then rows)", 1: "Second (rows, then layers)"}
Changes = Callable[[Any], dict[str, Any]]


@dataclass(frozen=True)
class Choices:
    """Draws the controls for how a file is read. `state` is what reading `request` found."""

    tab: Tab
    request: Request
    state: Reading

    def key(self, name: str) -> str:
        return self.tab.key(f"read-{name}-{hash(self.request)}")

    def change(self, **options: Any) -> None:
        """Read the file again with these options changed.

        Texts are not encoded again until the user presses Encode, because that can take minutes.
        """
        unencoded = dict.fromkeys(TEXT_OPTIONS) if self.state.chosen.text is not None else {}
        self.tab.read(self.request.reread(**unencoded | options))

    def on_change(self, name: str, shown: Any, changes: Changes) -> dict[str, Any]:
        """Return the `key` and `on_change` arguments for a widget that rereads the file.

        `shown` is the widget's current value, and `changes` turns a new value into reading options.
        """
        key = self.key(name)

        def changed() -> None:
            # Streamlit also calls this for an untouched widget, after an interrupted run.
            value = st.session_state[key]
            if value != shown:
                self.change(**changes(value))

        return {"key": key, "on_change": changed}

    def select(
        self, label: str, options: list[Any], shown: Any, changes: Changes, **widget_options: Any
    ) -> Any:
        """Draw a select box that reads the file again when its value changes."""
        index = options.index(shown) if shown in options else None
        shown = None if index is None else shown
        return st.selectbox(
            label, options, index, **widget_options, **self.on_change(label, shown, changes)
        )

    def option(
        self, widget: Callable[..., Any], name: str, label: str, **widget_options: Any
    ) -> None:
        """Draw a widget for the reading option `name`, which rereads the file when it changes.

        The keyword `also` gives other reading options to set at the same time.
        """
        option, also = READING[name], widget_options.pop("also", {})
        value = self.request.reading.get(name, {bool: False, str: ""}.get(option.type))
        rereads = self.on_change(name, value, lambda new: {name: new, **also})
        widget(label, value=value, **{"help": option.help} | widget_options, **rereads)


def _choose_source(choices: Choices) -> tuple[str, str] | None:
    """Ask where the vectors come from. Return the kind of source and its column, or None."""
    state, numbers = choices.state, choices.state.menus.number_columns
    sources = {("set", name): f"The vectors in {quoted(name)}" for name in state.menus.vector_sets}
    sources |= {_NUMBERS: "Columns of numbers"} if len(numbers) > 1 else {}
    sources |= {("text", name): f"The text in {quoted(name)}" for name in state.menus.text_columns}
    current = ("set", next(iter(state.chosen.vector_columns), ""))
    if state.chosen.text is not None:
        current = ("text", next(iter(state.options.text), state.chosen.text))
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
    return choices.select(
        "Vectors come from", [*sources], current, changes, format_func=sources.get
    )


def _choose_columns(choices: Choices) -> None:
    """Ask which range of number columns forms the vectors, and which of them are labels."""
    names, taken = choices.state.menus.number_columns, set(choices.state.chosen.vector_columns)
    used = [i for i, name in enumerate(names) if name in taken] or [0, len(names) - 1]
    first, last = names[used[0]], names[used[-1]]
    skipped = {*choices.state.chosen.label_columns, *names[used[0] : used[-1]]} - taken
    left_out = [name for name in names if name in skipped]

    def span(first: str, last: str) -> dict[str, Any]:
        ends = sorted((first, last), key=names.index)
        kept_out = tuple(name for name in left_out if name not in ends)
        return {"vector_columns": ("..".join(ends),), "label_columns": kept_out}

    def without(chosen: list[str]) -> dict[str, Any]:
        back = [name for name in left_out if name not in chosen]
        ends = sorted((first, last, *back), key=names.index)
        return span(ends[0], ends[-1]) | {"label_columns": tuple(chosen)}

    choices.select("From", names, first, partial(span, last))
    choices.select("To", names, last, partial(span, first))
    st.multiselect(
        "Except these labels",
        names,
        left_out,
        select_all=False,
        placeholder="None",
        help=(
            "If a column of numbers, such as an age, was mistaken for part of the vectors, "
            "choose it here. It is then read as a label."
        ),
        **choices.on_change("except", left_out, without),
    )


def _choose_paired_texts(choices: Choices, first: str) -> None:
    """Ask which other text columns hold texts that are paired with those in `first`."""
    others = [name for name in choices.state.menus.text_columns if name != first]
    paired = [name for name in choices.state.options.text if name in others]
    if others:
        st.multiselect(
            "Paired with the text in",
            others,
            paired,
            select_all=False,
            placeholder="No other column",
            help="Each column's texts become rows of their own. The new column 'source' says which "
            "column a text came from, and 'row' which texts belong together.",
            **choices.on_change("paired", paired, lambda columns: {"text": (first, *columns)}),
        )


def _choose_feature_columns(choices: Choices) -> None:
    """Show which columns are features, and let the user move one in or out."""
    tab, options, table = choices.tab, choices.state.options, choices.state.menus.whole_table
    if table is None or tab.loading_job:
        return
    encoding = tab.data.origin.encoding
    if encoding is None:
        return
    offered = [name for name in table if name not in (*tab.question.columns, *encoding.dropped)]
    features = [name for name in offered if name in encoding.columns]

    def changes(chosen: list[str]) -> dict[str, Any]:
        moved_in, moved_out = set(chosen) - set(features), set(features) - set(chosen)
        labels = {*choices.state.chosen.label_columns, *moved_out} - moved_in
        forced = {*options.feature_columns, *moved_in} - moved_out
        return {"label_columns": tuple(sorted(labels)), "feature_columns": tuple(sorted(forced))}

    st.multiselect(
        "Columns that are features",
        offered,
        features,
        select_all=False,
        help="Erasure changes these columns. All others, such as ids, pass through as they are.",
        **choices.on_change(f"features-{features}", features, changes),
    )


def _choose_number_type(choices: Choices, candidates: Sequence[str]) -> None:
    """Ask for the type of the stored numbers. `candidates` lists the likely types, if known."""
    choices.select(
        "What the stored numbers are",
        list(candidates or NUMBER_TYPES),
        choices.state.options.number_type,
        lambda number_type: {"number_type": number_type},
        placeholder="Choose one",
        help=(
            "The file does not record which type of number it stores. Look this up in the "
            "program that saved the file."
        ),
    )


def _choose_layer(choices: Choices) -> None:
    """Ask which layer to read from a file that holds the vectors of several layers."""
    state, look = choices.state, {"placeholder": "Choose one", "width": 150}
    choices.select("Layer", state.menus.layers, state.options.layer, lambda n: {"layer": n}, **look)
    if state.chosen.layer_axis is not None:
        choices.select(
            "The layers' axis",
            list(_AXES),
            state.chosen.layer_axis,
            lambda axis: {"layer_axis": axis, "layer": None},
            format_func=_AXES.get,
        )


def _choose_join(choices: Choices, join: JoinChoice) -> None:
    """Ask which columns match the data's rows to the labels' rows."""
    sides = list(zip(*join.made, strict=True)) if join.made else [(), ()]
    with st.container(horizontal=True, vertical_alignment="bottom"):
        data_columns, label_columns = (
            st.multiselect(
                label,
                list(dict.fromkeys([*names, *made])),
                made,
                key=choices.key(label),
                select_all=False,
                placeholder="(row by row)" if join.made == () else "Choose a column",
                help=(
                    "Rows are matched where these columns have the same values in both files. If "
                    "you choose several columns, choose them in the same order on both sides."
                ),
            )
            for label, names, made in zip(
                ("Join the data's", "to the labels'"), (join.own, join.theirs), sides, strict=True
            )
        )
        pairs = tuple(zip(data_columns, label_columns, strict=False))
        join_option = as_option(pairs)
        is_ready = bool(pairs) and len(data_columns) == len(label_columns) and pairs != join.made
        st.button(
            "Join", disabled=not is_ready, on_click=choices.change, kwargs={"join": join_option}
        )
        if join.may_go_by_order and join.made != ():
            st.button("Join row by row", on_click=choices.change, kwargs={"join": (BY_ORDER,)})
    if join.made is not None and (tuple(data_columns), tuple(label_columns)) != tuple(sides):
        with st.container(key="stale-join"):
            text.mark("This is out of date.", "The rows below are still joined as before.")


def _choose_encoder(choices: Choices) -> TextEncoder:
    """Draw the controls for the text encoder, and return the encoder that they describe."""
    saved_controls, reading = choices.tab.controls.setdefault("", {}), dict(choices.request.reading)
    previous = (
        TextEncoder.chosen(reading)
        if "encoder" in reading
        else saved_controls.get("encoder", TextEncoder())
    )
    about = " ".join(f"**{Path(name).name}**: {use}." for name, use in SHORT_LIST.items())
    model = choose_model("Model", list(SHORT_LIST), previous.model, choices.key("model"), about)
    index, help = list(POOLINGS).index(previous.pooling or ""), READING["pooling"].help
    pooling = st.selectbox(
        "Pooling", POOLINGS, index, POOLINGS.__getitem__, choices.key("pooling"), help
    )
    with st.popover("Layer and prompt", type="tertiary"):
        layer = st.number_input(
            "The model's layer",
            value=previous.layer,
            step=1,
            placeholder="Its output",
            key=choices.key("model-layer"),
            help=(
                "The layer to take the vectors from. Layer 0 is the token embeddings, and -1 is "
                "the last layer. The Model page compares all the layers."
            ),
        )
        key, help = choices.key("prompt"), READING["prompt"].help
        prompt = st.text_input("Prompt", previous.prompt or "", key=key, help=help)
    saved_controls["encoder"] = encoder = TextEncoder(model, pooling or None, layer, prompt)
    return encoder


def features_of(request: Request) -> ImageFeatures:
    """Return the settings with which the request turns images into vectors."""
    names = ("features", "encoder", *(field.name for field in fields(ImageFeatures)))
    options = {name: value for name, value in request.reading.items() if name in names}
    if model_of(request):  # options for pixels may be left over, and a model has no use for them
        options = {name: options[name] for name in options.keys() - {"size", "colour", "normalise"}}
    return ImageFeatures().changed(**options)


def choose_features(key: Callable[[str], str], was: ImageFeatures) -> ImageFeatures:
    """Draw the controls for turning images into vectors, starting from the settings in `was`."""
    about = (
        "Choose what each image's vector is made of. With pixels, you can look at the erased "
        "images. A pretrained model captures more of what an image shows, but it is slower."
    )
    with st.container(horizontal=True, vertical_alignment="bottom"):
        models = [_PIXELS, DEFAULT_IMAGE_MODEL]
        chosen = choose_model("Features", models, was.model or _PIXELS, key("features"), about)
        help = READING["crop"].help
        crop = st.slider("Crop", LEAST_CROP, 1.0, was.crop, 0.05, key=key("crop"), help=help)
        if chosen != _PIXELS:
            return ImageFeatures(chosen, crop=crop)
        size = st.number_input("Size", SIZES[0], SIZES[-1], was.side, key=key("size"), width=130)
        with st.container(gap=None, width="content"):
            colour = st.checkbox("Colour", was.colour, key=key("colour"))
            normalise = st.checkbox("Even out the light", was.normalise, key=key("light"))
    return ImageFeatures(None, size, colour, crop, normalise)


def show_choices(choices: Choices, is_stopped: bool) -> None:
    """Draw every control that applies to this file. `is_stopped` means that reading was stopped."""
    tab, request, state = choices.tab, choices.request, choices.state
    name, data = Path(request.data.name).name, tab.loaded.data
    remedy = remedy_of(tab.loading_job.error) if tab.loading_job else {}
    awaits_encoding = not tab.loading_job and tab.loaded.awaits_encoding
    if awaits_encoding:
        text.headline(f"{name} has {counted(len(data.columns), 'text')} to turn into vectors")
        text.caption(
            " · ".join(quoted(sample, 70) for sample in data.columns[state.chosen.text][:3])
        )
    elif is_stopped:
        text.headline(f"Stopped reading {name}")
    else:
        text.caption(f"How {name} is read")
    help = (
        "Describe the files' names with a pattern. Each name in braces becomes a column of "
        "labels, and a star matches any text."
    )
    draw_pattern_box = partial(
        choices.option, st.text_input, "name_pattern", "Labels in the files' names"
    )
    draw_pattern_box = partial(draw_pattern_box, placeholder="{age}_{gender}_*", help=help)
    encoder: TextEncoder | ImageFeatures | None = None
    with st.container(horizontal=True, vertical_alignment="bottom"):
        if len(state.menus.parts) > 1:
            cleared = dict.fromkeys(
                ("vector_columns", "label_columns", "text", "layer", "leave_out")
            )
            choices.select(
                "File or sheet",
                state.menus.parts,
                state.chosen.part,
                lambda p: {"part": p, **cleared},
            )
        if state.menus.layers:
            _choose_layer(choices)
        source = None if state.options.all_columns else _choose_source(choices)
        if source == _NUMBERS:
            _choose_columns(choices)
        elif source and source[0] == "text":
            _choose_paired_texts(choices, source[1])
        if remedy.get("number_type") or state.options.number_type:
            _choose_number_type(choices, remedy.get("number_type") or ())
        if state.chosen.text is not None:
            encoder = _choose_encoder(choices)
        shows_pattern = bool(state.menus.has_images or state.options.name_pattern)
        if shows_pattern:
            draw_pattern_box()
    if state.options.all_columns:
        _choose_feature_columns(choices)
    if state.menus.join:
        _choose_join(choices, state.menus.join)
    button, applied = "Encode", data.encoder
    if state.menus.has_images:
        current = features_of(request)
        encoder, button, applied = choose_features(choices.key, current), "Apply", current.name
    if encoder and data.encoder and encoder.name != applied and not tab.loading_job:
        with st.container(key="stale-features"):
            still = f"The vectors below are still from {data.encoder}."
            text.mark("This is out of date.", f"{still} Press {button} to change them.")
    with st.container(horizontal=True, vertical_alignment="center"):
        if encoder and st.button(
            button, type="primary" if awaits_encoding or is_stopped else "secondary"
        ):
            tab.read(request.reread(features=None, **encoder.options))
            st.rerun()
        if is_stopped and not encoder:
            st.button("Read again", on_click=tab.read, args=(request,))
        if state.options.all_columns or state.menus.is_table:
            help = (
                "Use this for an ordinary table, such as one about people. Columns of categories "
                "become features too, and columns of numbers are put on a common scale. The "
                "concept, the task, the group, ids and free text are left out of the features."
            )
            also = {"vector_columns": (), "text": None, "feature_columns": ()}
            choices.option(st.toggle, "all_columns", "Use all columns", help=help, also=also)
        with st.popover("More", type="tertiary"):
            count = {"min_value": 1, "step": 1000, "placeholder": "All", "also": {"leave_out": ()}}
            choices.option(st.number_input, "first", "Only the first rows or words", **count)
            choices.option(st.number_input, "sample", "Only a random sample of", **count)
            choices.option(st.checkbox, "keep_case", "Keep classes like Male and male apart")
            names = {"placeholder": "id,...,label"}
            choices.option(
                st.text_input, "column_names", "Names for a table with no header", **names
            )
            choices.option(st.text_input, "encoding", "Text encoding", placeholder="UTF-8")
            if not shows_pattern:
                draw_pattern_box()
