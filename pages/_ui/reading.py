"""Read the data that a request names, after checking that this visitor is allowed to."""

import json
import os
from collections.abc import Iterator
from functools import cache, partial
from pathlib import Path

from erasure.demos import DEFAULT_DEMO, DEMOS, held_demo, is_ready_demo
from erasure.encoders.catalogue import DEFAULT_MODEL, SHORT_LIST, TEXT_OPTIONS, TextEncoder
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.encoders.model_files import is_here
from erasure.errors import ConnectionTrouble, InputError
from erasure.io.files import InputFile, files_among
from erasure.io.options import LoadOptions
from erasure.io.read import may_need_torch
from erasure.io.reading import Reading
from erasure.loading import load_with
from erasure.request.opening import Loaded
from erasure.request.options import READING
from erasure.request.request import Request
from erasure.utils.files import DATA_VARIABLE, OPTIONS_VARIABLE
from erasure.utils.limits import may_cache
from erasure.utils.machine import free_memory
from pages._ui import host
from pages._ui.jobs import Job, load_solvers
from pages._ui.server_cache import server_cached

MODEL_DEMOS = [demo for demo in DEMOS.values() if demo.inside]
MODELS = (*(demo.inside.model for demo in MODEL_DEMOS if demo.inside), DEFAULT_MODEL)
_LEAST_FREE_BYTES = 500_000_000
_CHOOSE_ROWS = ("first", "sample", "part", "labels", "join", "images", "also")


@cache
def _started_on(name: str, options: str) -> Request:
    """Build the request for the app's start-up data from its name and its options as JSON."""
    reading = json.loads(options)
    for key in (key for key in reading if READING[key].type is Path):
        paths = reading[key]
        reading[key] = tuple(map(InputFile, paths)) if READING[key].many else InputFile(paths)
    return Request(InputFile(name), reading)


def opening() -> Request:
    """Return the request for the data that the app was started on."""
    name, options = os.environ.get(DATA_VARIABLE), os.environ.get(OPTIONS_VARIABLE)
    return _started_on(name or DEFAULT_DEMO, options or "{}")


def is_plain_demo(request: Request) -> bool:
    """Return True if the request names a demo that is ready, and has no reading options."""
    return is_ready_demo(request.demo or "") and not request.reading


def is_held(request: Request) -> bool:
    """Return True if the server reads this data once and shares it among all visitors."""
    return request == opening() or is_plain_demo(request)


def _read_held(request: Request) -> Loaded:
    if is_plain_demo(request):
        return Loaded(held_demo(request.data.name))
    state = Reading(LoadOptions.of(request.reading))
    data = load_with(request.data, state)
    return Loaded(data, None if request.demo else state)


def held(request: Request) -> Loaded:
    """Return the server's shared copy of the data, and read it first if necessary."""
    return server_cached("data", request, partial(_read_held, request), len(DEMOS) + 1)


def model_of(request: Request) -> str | None:
    """Return the name of the model that reading this data would run, or None."""
    reading = request.reading
    if "encoder" in reading:
        return TextEncoder.named(reading["encoder"]).model
    if reading.get("features") == "model":
        return DEFAULT_IMAGE_MODEL
    return DEFAULT_MODEL if request.demo and reading.keys() & {"text", *TEXT_OPTIONS} else None


def needs_download(request: Request) -> bool:
    """Return True if reading this data would download a demo or a model."""
    model = model_of(request)
    return bool(
        (request.demo and not is_ready_demo(request.demo)) or (model and not is_here(model))
    )


def may_load(model: str | None) -> bool:
    """Return True if this visitor may load the model. Only a local app loads unlisted models."""
    return host.is_local() or not model or model in (DEFAULT_IMAGE_MODEL, *SHORT_LIST, *MODELS)


def check_model(model: str | None) -> None:
    """Raise an InputError if this visitor may not load the model."""
    if not may_load(model):
        raise InputError(
            "Other models need the app on your own computer. Choose a listed model, or start it "
            "with `erasure app`."
        )


def check_allowed(request: Request) -> None:
    """Raise an InputError if this visitor may not read what the request names.

    Visitors other than the server's owner can read only the server files that the app was started
    on.
    """
    check_model(model_of(request))
    startup, files = opening(), files_among([request.data, *request.reading.values()])
    if request.demo:
        is_copy = not is_ready_demo(request.demo) or "together" in request.reading
        if is_copy and host.is_shared():
            raise InputError(
                "A shared app keeps one set of data for all its visitors, so it cannot download "
                "or redraw a demo. Run the app on your own computer to do that."
            )
    elif any(file.contents is None for file in files):
        is_same = all(request.reading.get(n) == startup.reading.get(n) for n in _CHOOSE_ROWS)
        if not (host.is_local() or (request.data == startup.data and is_same)):
            raise InputError(
                "Paths on the server need the app on your own computer. Upload the file, or start "
                "it with `erasure app`."
            )


def keep_off_disk(request: Request, prompt: str | None) -> None:
    """Turn off the disk cache on a shared app, except for the vectors of the demos' own texts."""
    may_cache.set(not host.is_shared() or bool(request.demo and not prompt))


def read(job: Job[Loaded]) -> Iterator[Loaded]:
    """Read the data that the job's request names, and yield it.

    Texts are not encoded until the user has chosen a model. The reader's choices are stored in
    `job.reading`, so that the page can still offer them if reading fails.
    """
    request = job.request
    job.stage(f"Reading {Path(request.data.name).name}")
    check_allowed(request)
    if host.is_shared() and free_memory() < _LEAST_FREE_BYTES:
        raise ConnectionTrouble("The server is short of memory. Use a demo, or try again later.")
    keep_off_disk(request, request.reading.get("prompt"))
    job.reading = state = Reading(LoadOptions.of(request.reading), job.advance)
    encodes = bool(model_of(request)) or request.data == opening().data
    if encodes:
        load_solvers()
    for file in () if request.demo else files_among([request.data, *request.reading.values()]):
        with file.opened_or_folder() as source:
            if may_need_torch(source):
                load_solvers()
    data = load_with(request.data, state, encodes_texts=encodes)
    yield Loaded(data, None if request.demo else state)
