"""The Model page's controls, and its layers."""

from collections.abc import Collection
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING, Any

import streamlit as st

from erasure.demos import DEMOS
from erasure.display.figures.layers import scores_by_layer
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.model_files import missing_files
from erasure.encoders.texts import text_columns
from erasure.errors import InputError
from erasure.experiment.question import Question
from erasure.methods.registry import METHODS
from erasure.request import codec
from erasure.request.opening import Loaded
from erasure.request.options import READING
from erasure.request.request import Request
from pages._ui import host, text
from pages._ui.jobs import Job
from pages._ui.reading import MODELS, check_model
from pages._ui.studies import PROBE
from pages._ui.tab import Tab
from pages._ui.widgets import files, plots, question, remember, results

if TYPE_CHECKING:
    from erasure.studies.layers import LayerSweep
    from erasure.studies.scrub_report import ScrubReport

_MOST_LAYERS = 999


def columns_of_texts(tab: Tab) -> list[str]:
    state = tab.loaded.state
    own = [state.chosen.text] if state and state.chosen.text else []
    return tab.memo("texts", None, lambda: [*dict.fromkeys(own + text_columns(tab.loaded.data))])


def _usual_encoder(tab: Tab) -> TextEncoder:
    data = tab.loaded.data
    if (demo := DEMOS.get(data.name)) and demo.inside:
        return demo.inside
    own = (
        TextEncoder.named(data.encoder) if data.encoder and "text" in data.origin.options else None
    )
    return own if own and (host.is_local() or own.model in MODELS) else TextEncoder(MODELS[0])


def choose_model(tab: Tab) -> str:
    def parse(typed: list[str]) -> str:
        check_model(model := TextEncoder(typed[-1]).model)
        return model

    def draw(start: str, key: str) -> str:
        help = "One that writes text, a sentiment classifier, or a sentence encoder."
        return TextEncoder(files.choose_model("Model", list(MODELS), start, key, help)).model

    return remember.control("encoder", _usual_encoder(tab).model, parse, draw)


def choose_tuning(tab: Tab, model: str, columns: list[str]) -> None:
    usual, poolings = _usual_encoder(tab), files.POOLINGS
    remember.one_of("text", st.selectbox if columns[1:] else None, "Texts", columns)
    more = {"format_func": poolings.get, "help": READING["pooling"].help}
    first = (usual.pooling or "") if model == usual.model else ""
    remember.one_of("pooling", st.selectbox, "Pooling", list(poolings), first, model, **more)
    box = {"help": READING["prompt"].help, "max_chars": 500}
    remember.typed("prompt", st.text_input, "Prompt", usual.prompt or "", **box)
    remember.one_of(
        "scrub_with",
        st.selectbox,
        "Method",
        ("leace", "mean-projection"),
        format_func=lambda name: METHODS[name].title,
        help="LEACE makes the smallest edit. Mean projection removes the direction between the "
        "classes' means outright, which can do more, and cost more.",
    )


def choose_edit(tab: Tab) -> bool:
    """Ask for the kind of edit and its concept, and return True for steering."""
    look: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch"}
    edit = remember.one_of("edit", st.segmented_control, "Edit", ("Erase", "Steer"), **look)
    question.choose_concepts(tab, "Concept to steer" if edit == "Steer" else None)
    if edit == "Erase":
        return False
    names = tab.question.concepts[:1]
    classes = tab.memo("targets", names, lambda: _classes(tab, names))
    remember.one_of("towards", st.selectbox, "Steer towards", classes, classes[-1], names)
    return True


def _classes(tab: Tab, names: tuple[str, ...]) -> tuple[str, ...]:
    """Without any, running it will say why."""
    with suppress(InputError):
        return Question(names, kinds=tab.question.kinds[:1]).read_columns(tab.columns)[0][
            0
        ].classes or ("",)
    return ("",)


def choose_layers(model: str, probes: list[Job[Any]], steers: bool) -> tuple[int, ...]:
    """Until the model is probed, its layers are not known."""
    sweeps = (job.value for job in probes if job.value and job.request.own["encoder"] == model)
    known = next((range(sweep.last_layer + 1) for sweep in sweeps), ())

    def parse(typed: list[str]) -> tuple[int, ...]:
        return tuple(sorted({codec.number(int, 0, _MOST_LAYERS)([n]) for n in codec.items(typed)}))

    def draw(start: tuple[int, ...], key: str) -> tuple[int, ...]:
        chosen = st.multiselect(
            "Layers to steer" if steers else "Layers to scrub",
            sorted({*start, *known}),
            start,
            key=key,
            placeholder="One late block" if steers else "Every block",
            select_all=False,
            disabled=not (start or known),
            help="Each one's output is edited. Layer 0 is the embeddings.",
        )
        return tuple(sorted(chosen))

    return remember.control("layers", (), parse, draw, scope=model)


def _download_size(model: str, job: Job[int]) -> int:
    from erasure.encoders.network import plan

    job.stage(f"Looking up {model}")
    size = sum(missing_files(model).values())
    plan(model)  # which refuses one that is too large, or of another kind
    if not size:
        raise InputError(f"{model} has no weights for PyTorch. Choose another model.")
    return size


def offer_model(tab: Tab, model: str) -> None:
    """For one that is not on this machine: its size first, and then a button."""
    work = partial(_download_size, model)
    if size := results.extra(tab, tab.request.read, "size", work, model=model):
        text.headline(f"This page needs the model {model}, a download of {size / 1e6:,.0f} MB.")
        text.caption("It comes from the Hugging Face Hub once, and is kept. No code in it is run.")
        label, icon = "Download it and probe the layers", ":material/cloud_download:"
        st.button(label, f"again-{PROBE.name}", type="primary", icon=icon)


def _open_on_erase_page(tab: Tab, made: Request, sweep: "LayerSweep", layer: int) -> None:
    """As another reading of the same texts, which is there already."""
    encoder = replace(sweep.encoder, layer=layer)
    read = made.read.reread(text=sweep.texts.column, **encoder.options)
    job = tab.store.find(read)
    tab.open(
        job if job and job.is_complete else Job[Loaded](read).take([Loaded(sweep.at(layer))]),
        carry_over=True,
    )
    st.switch_page("pages/erase.py")


def show_layers(
    tab: Tab,
    made: Request,
    sweep: "LayerSweep",
    report: "ScrubReport | None",
    chosen: Collection[int],
    key: str = "layers",
) -> None:
    curves = report.curves if report else {"original": dict(enumerate(sweep.scores))}
    curves = {v: {n: sweep.shown(s) for n, s in curve.items()} for v, curve in curves.items()}
    strongest = report.strongest("scrubbed") if report and report.audits else None
    figure = scores_by_layer(curves, sweep.concept.name, sweep.measure, chosen, strongest)
    clicked = plots.draw_clickable(key, figure, height=230)
    with st.container(horizontal=True, vertical_alignment="center"):
        with st.container(width="content"):
            text.caption("Click a layer to open its original vectors on the Erase page:")
        picked = st.pills(
            "Open a layer",
            range(sweep.last_layer + 1),
            key=tab.key(f"open-{key}"),
            label_visibility="collapsed",
        )
    layer = picked if clicked is None else clicked
    if layer is not None and layer in range(sweep.last_layer + 1):
        _open_on_erase_page(tab, made, sweep, int(layer))
