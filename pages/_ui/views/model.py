"""The Model page's controls, and its chart of the probe's score at each layer."""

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
    """Return the names of the columns that hold texts, starting with the one that was encoded."""
    state = tab.loaded.state
    encoded = [state.chosen.text] if state and state.chosen.text else []
    return tab.memo(
        "texts", None, lambda: [*dict.fromkeys(encoded + text_columns(tab.loaded.data))]
    )


def _usual_encoder(tab: Tab) -> TextEncoder:
    """Return the default model: the demo's, the one that encoded the data, or the first listed."""
    data = tab.loaded.data
    demo = DEMOS.get(data.name)
    if demo and demo.inside:
        return demo.inside
    encoder = (
        TextEncoder.named(data.encoder) if data.encoder and "text" in data.origin.options else None
    )
    if encoder and (host.is_local() or encoder.model in MODELS):
        return encoder
    return TextEncoder(MODELS[0])


def choose_model(tab: Tab) -> str:
    """Draw the control for the model, and return the chosen model's name."""

    def parse(typed: list[str]) -> str:
        model = TextEncoder(typed[-1]).model
        check_model(model)
        return model

    def draw(start: str, key: str) -> str:
        help = "Choose a model that writes text, a sentiment classifier, or a sentence encoder."
        return TextEncoder(files.choose_model("Model", list(MODELS), start, key, help)).model

    return remember.control("encoder", _usual_encoder(tab).model, parse, draw)


def choose_tuning(tab: Tab, model: str, columns: list[str]) -> None:
    """Draw the controls for the text column, the pooling, the prompt and the method."""
    default_encoder, poolings = _usual_encoder(tab), files.POOLINGS
    remember.one_of("text", st.selectbox if columns[1:] else None, "Texts", columns)
    options = {"format_func": poolings.get, "help": READING["pooling"].help}
    default_pooling = (default_encoder.pooling or "") if model == default_encoder.model else ""
    remember.one_of(
        "pooling", st.selectbox, "Pooling", list(poolings), default_pooling, model, **options
    )
    box = {"help": READING["prompt"].help, "max_chars": 500}
    remember.typed("prompt", st.text_input, "Prompt", default_encoder.prompt or "", **box)
    remember.one_of(
        "scrub_with",
        st.selectbox,
        "Method",
        ("leace", "mean-projection"),
        format_func=lambda name: METHODS[name].title,
        help="LEACE makes the smallest edit. Mean projection removes the direction between the "
        "class means completely. That can have a stronger effect on the concept, but it can also "
        "harm the model more.",
    )


def choose_edit(tab: Tab) -> bool:
    """Ask for the kind of edit and its concept, and return True for steering."""
    options: dict[str, Any] = {"label_visibility": "collapsed", "width": "stretch"}
    edit = remember.one_of("edit", st.segmented_control, "Edit", ("Erase", "Steer"), **options)
    question.choose_concepts(tab, "Concept to steer" if edit == "Steer" else None)
    if edit == "Erase":
        return False
    names = tab.question.concepts[:1]
    classes = tab.memo("targets", names, lambda: _classes(tab, names))
    remember.one_of("towards", st.selectbox, "Steer towards", classes, classes[-1], names)
    return True


def _classes(tab: Tab, names: tuple[str, ...]) -> tuple[str, ...]:
    """Return the concept's classes, or one empty name if it has none or cannot be read.

    No error is shown here, because pressing Steer explains the problem.
    """
    with suppress(InputError):
        concepts, _ = Question(names, kinds=tab.question.kinds[:1]).read_columns(tab.columns)
        return concepts[0].classes or ("",)
    return ("",)


def choose_layers(model: str, probes: list[Job[Any]], steers: bool) -> tuple[int, ...]:
    """Draw the control for the layers to edit, and return them. None chosen means the default.

    The model's layers are known only after one of the `probes` jobs has probed that model.
    """
    sweeps = (job.value for job in probes if job.value and job.request.own["encoder"] == model)
    known_layers = next((range(sweep.last_layer + 1) for sweep in sweeps), ())

    def parse(typed: list[str]) -> tuple[int, ...]:
        return tuple(sorted({codec.number(int, 0, _MOST_LAYERS)([n]) for n in codec.items(typed)}))

    def draw(start: tuple[int, ...], key: str) -> tuple[int, ...]:
        chosen = st.multiselect(
            "Layers to steer" if steers else "Layers to scrub",
            sorted({*start, *known_layers}),
            start,
            key=key,
            placeholder="One late layer" if steers else "All but the token embeddings",
            select_all=False,
            disabled=not (start or known_layers),
            help="The output of each chosen layer is edited. Layer 0 is the token embeddings. "
            "The layers are listed once they have been probed.",
        )
        return tuple(sorted(chosen))

    return remember.control("layers", (), parse, draw, scope=model)


def _download_size(model: str, job: Job[int]) -> int:
    """Return the number of bytes to download for a model, or raise InputError if it is unusable."""
    from erasure.encoders.network import plan

    job.stage(f"Looking up {model}")
    size = sum(missing_files(model).values())
    plan(model)  # raises if the model is too large, or of an unsupported kind
    if not size:
        raise InputError(f"{model} has no weights for PyTorch. Choose another model.")
    return size


def offer_model(tab: Tab, model: str) -> None:
    """Show the download size of a model that is not on this machine, and a button to get it."""
    work = partial(_download_size, model)
    if size := results.extra(tab, tab.request.read, "size", work, model=model):
        text.headline(f"This page needs the model {model}, a download of {size / 1e6:,.0f} MB.")
        text.caption(
            "The model is downloaded once from the Hugging Face Hub, and kept for next time. Any "
            "code that comes with it is never run."
        )
        label, icon = "Download it and probe the layers", ":material/cloud_download:"
        st.button(label, f"again-{PROBE.name}", type="primary", icon=icon)


def _open_on_erase_page(tab: Tab, request: Request, sweep: "LayerSweep", layer: int) -> None:
    """Open one layer's vectors on the Erase page.

    They are stored as if the texts had been read with that layer, so nothing is encoded again.
    """
    encoder = replace(sweep.encoder, layer=layer)
    read = request.read.reread(text=sweep.texts.column, **encoder.options)
    job = tab.store.find(read)
    tab.open(
        job if job and job.is_complete else Job[Loaded](read).take([Loaded(sweep.at(layer))]),
        carry_over=True,
    )
    st.switch_page("pages/erase.py")


def show_layers(
    tab: Tab,
    request: Request,
    sweep: "LayerSweep",
    report: "ScrubReport | None",
    chosen: Collection[int],
    key: str = "layers",
) -> None:
    """Chart the probe's score at each layer, and let the user open a layer on the Erase page.

    The `chosen` layers are shaded. With a `report`, the scrubbed and control curves are added.
    """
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
        _open_on_erase_page(tab, request, sweep, int(layer))
