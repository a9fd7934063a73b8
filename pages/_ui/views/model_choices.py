"""Which model to look inside, how it reads the texts, and what to scrub."""

from dataclasses import dataclass
from functools import partial
from typing import Any

import streamlit as st

from erasure.errors import InputError
from erasure.io.demos import DEFAULT_DEMO, DEMOS
from erasure.io.demos.shipped import PEOPLE
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.model_files import fetch_model, missing_files
from erasure.methods.registry import METHODS
from pages._ui.session import access, text
from pages._ui.session.address import items, whole_number
from pages._ui.session.jobs import Job
from pages._ui.session.scrubbing import MODELS, PROBE, SCRUB, SCRUBBING_METHODS, check_allowed
from pages._ui.session.state import Session, current_session
from pages._ui.session.study import Study
from pages._ui.session.workspace import Workspace
from pages._ui.widgets import live, remember
from pages._ui.widgets.encoders import POOLING_HELP, POOLINGS, PROMPT_HELP

_MOST_LAYERS = 999


def open_first_demo(session: Session) -> None:
    """Unless the visitor has chosen or done something already."""
    only, *others = session.workspaces
    is_untouched = only.asked == only.holding.first_request and not only.answers
    is_opening = only.holding.is_plain_demo and only.asked.data == DEFAULT_DEMO
    if is_opening and is_untouched and not (others or session.address.is_following_link):
        session.open_demo(PEOPLE.name)


def _usual_encoder(workspace: Workspace) -> TextEncoder:
    data = workspace.holding.data
    if (demo := DEMOS.get(data.name)) and demo.inside:
        return demo.inside
    own = TextEncoder.named(data.encoder) if "text" in data.origin.options else None
    return own if own and (access.is_local() or own.model in MODELS) else TextEncoder(MODELS[0])


def choose_model(workspace: Workspace) -> str:
    def parse(typed: list[str]) -> str:
        check_allowed(model := TextEncoder(typed[-1]).model)
        return model

    def draw(start: str, key: str) -> str:
        models = list(dict.fromkeys([*MODELS, start]))
        typed = " Or type any model's Hugging Face name, or its folder." * access.is_local()
        model = st.selectbox(
            "Model",
            models,
            models.index(start),
            format_func=lambda name: name.rpartition("/")[2] if name in MODELS else name,
            accept_new_options=access.is_local(),
            key=key,
            help=f"One that writes text, a sentiment classifier, or a sentence encoder.{typed}",
        )
        return TextEncoder((model or "").strip() or start).model

    return remember.control(workspace, "encoder", _usual_encoder(workspace).model, parse, draw)


def choose_reading(workspace: Workspace, columns: list[str]) -> None:
    usual = _usual_encoder(workspace)
    remember.one_of(workspace, "text", st.selectbox if columns[1:] else None, "Texts", columns)
    more = {"format_func": POOLINGS.get, "help": POOLING_HELP}
    model = current_session().address.values["encoder"]
    first = (usual.pooling or "") if model == usual.model else ""
    options = list(POOLINGS)
    remember.one_of(workspace, "pooling", st.selectbox, "Pooling", options, first, model, **more)
    box = {"help": PROMPT_HELP, "max_chars": 500}
    remember.typed(workspace, "prompt", st.text_input, "Prompt", usual.prompt or "", **box)


def choose_layers(workspace: Workspace, model: str, last_layer: int | None) -> tuple[int, ...]:
    """Until the model is probed, its layers are not known."""

    def parse(typed: list[str]) -> tuple[int, ...]:
        return tuple(sorted({whole_number(0, _MOST_LAYERS)([item]) for item in items(typed)}))

    def draw(start: tuple[int, ...], key: str) -> tuple[int, ...]:
        options = sorted({*start, *(range(last_layer + 1) if last_layer else ())})
        chosen = st.multiselect(
            "Layers to scrub",
            options,
            start,
            key=key,
            placeholder="Every block",
            select_all=False,
            disabled=not options,
            help="Each gets an eraser on its output. Layer 0 is the embeddings.",
        )
        return tuple(sorted(chosen))

    return remember.control(workspace, "layers", (), parse, draw, scope=model)


def choose_scrubbing_method(workspace: Workspace) -> None:
    remember.one_of(
        workspace,
        "scrub_with",
        st.selectbox,
        "Method",
        SCRUBBING_METHODS,
        format_func=lambda name: METHODS[name].title,
        help="LEACE makes the smallest edit. Mean projection removes the direction between the "
        "classes' means outright, which can do more, and cost more.",
    )


def shown_study(workspace: Workspace, probe: bool, scrub: bool) -> Study[Any]:
    """The one that was last asked for, by a button or a link."""
    linked = current_session().address.unread or {}
    for study, pressed in ((PROBE, probe), (SCRUB, scrub)):
        if pressed or study.name in linked or study.name in workspace.wanted:
            workspace.kept["model study"] = study
    if probe:
        workspace.drop_job(SCRUB.name)
    shown: Study[Any] = workspace.kept.get("model study", PROBE)
    return shown


@dataclass
class _Download:
    model: str
    size: int | None = None


def _look_up(download: _Download) -> None:
    from erasure.io.encoders.network import plan

    size = sum(missing_files(download.model).values())
    plan(download.model)  # which refuses one that is too large, or of another kind
    if not size:
        raise InputError(f"{download.model} has no weights for PyTorch. Choose another model.")
    download.size = size


def _start_look_up(workspace: Workspace, model: str) -> None:
    job = Job()
    workspace.kept["download"] = download = _Download(model)
    job.status = f"Looking up {model}"
    workspace.start("download", job, partial(_look_up, download))


def _start_download(workspace: Workspace, model: str) -> None:
    job = Job()
    job.status = f"Downloading {model}"

    def work() -> None:
        fetch_model(model, job.advance)
        workspace.wanted.add(PROBE.name)

    workspace.start("download", job, work)


def drop_other_download(workspace: Workspace, model: str) -> None:
    if (known := workspace.kept.get("download")) and known.model != model:
        workspace.drop_job("download")


def offer_model(workspace: Workspace, model: str) -> None:
    """For one that is not on this machine: its size first, and then a button."""
    known = workspace.kept.get("download")
    if (
        not known
        or known.model != model
        or (known.size is None and "download" not in workspace.jobs)
    ):
        _start_look_up(workspace, model)
    size = workspace.kept["download"].size
    if job := workspace.running("download"):
        live.follow(job, partial(live.show_progress if size else live.show_status, job))
        return
    workspace.show_error("download")
    if size := workspace.kept["download"].size:
        text.headline(f"This page needs the model {model}, a download of {size / 1e6:,.0f} MB.")
        text.caption("It comes from the Hugging Face Hub once, and is kept. No code in it is run.")
        label, icon = "Download it and probe the layers", ":material/cloud_download:"
        arguments = workspace, model
        st.button(label, type="primary", icon=icon, on_click=_start_download, args=arguments)
    elif workspace.jobs["download"].may_retry:
        st.button("Try again", on_click=_start_look_up, args=(workspace, model))
