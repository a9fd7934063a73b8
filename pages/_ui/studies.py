"""The kinds of result that the pages can ask for. Each imports its methods only when it runs."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING, Any

from erasure.dataset import Dataset
from erasure.display.text.comparison import failure_reasons
from erasure.encoders.catalogue import TEXT_OPTIONS, TextEncoder
from erasure.encoders.texts import NOT_FOR_TEXTS, Texts
from erasure.errors import InputError
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.io.files import InputFile
from erasure.methods.registry import METHODS
from erasure.request.execute import execute, execute_comparison
from erasure.request.request import Request
from erasure.studies.attributes import CrossErasure, cross_erase
from erasure.studies.comparison import Comparison
from erasure.studies.fairness import study_fairness
from pages._ui import reading
from pages._ui.jobs import Job
from pages._ui.store import Study

if TYPE_CHECKING:
    from erasure.studies.layers import LayerSweep
    from erasure.studies.scrub_report import ScrubReport
    from erasure.studies.steering import SteerReport


def _erase(data: Dataset, request: Request, job: Job[Any]) -> Iterator[Result]:
    job.stage("Splitting the rows")
    yield execute(request, job, data)


def _audit(data: Dataset, request: Request, job: Job[Any]) -> Iterator[Result]:
    if not isinstance(request.source, InputFile) or request.source.contents is None:  # never a path
        raise InputError("There is nothing to audit. Add the file of erased vectors.")
    return _erase(data, request, job)


def _with_erased_file(request: Request) -> Request:
    """Make the uploaded file of erased vectors the source of the erasure."""
    return replace(request, source=request.own["after"] or MethodChoice(), own={})


ERASE = Study("erased", _erase, waits=True, is_common=True)
AUDIT = Study("audited", _audit, own=("after",), narrowed=_with_erased_file)
MEASURE = Study("measured", lambda result, *_: [study_fairness(result)], upon=ERASE)


def _without_method(request: Request) -> Request:
    """Reset the method and the number of seeds, for a study that uses neither control."""
    return replace(request.asking(seeds=1), source=MethodChoice())


def _compare(data: Dataset, request: Request, job: Job[Any]) -> Iterator[Comparison]:
    job.stage("Splitting the rows")
    for comparison in execute_comparison(request, job, data, earlier=job.earlier_value):
        job.progress = comparison.progress
        if comparison.results:
            yield comparison
    if not comparison.results:
        raise InputError(" ".join(failure_reasons(comparison)))


COMPARE = Study(
    "compared",
    _compare,
    lambda request: ", ".join(METHODS[name].title for name in request.own["methods"]),
    ("methods", "ranks", "panel", "same_ranks", "after"),
    _without_method,
    is_common=True,
    can_continue=True,
)


def _cross(data: Dataset, request: Request, job: Job[Any]) -> Iterator[CrossErasure]:
    """Erase each attribute in turn, and measure the effect on the others."""
    choice = request.source
    if not isinstance(choice, MethodChoice):
        raise InputError(
            "This view fits an eraser for each attribute, so it cannot use a saved eraser. "
            "Choose a method in the Method box."
        )
    yield cross_erase(data, list(request.own["attributes"]), request.question, choice, job)


def _for_any_concept(request: Request) -> Request:
    """Reset the concept, the rank and the number of seeds, for a study of every attribute."""
    if isinstance(request.source, MethodChoice):
        request = replace(request, source=replace(request.source, rank=None))
    return request.asking(concepts=(), kinds=("auto",), seeds=1, within_clusters=False)


CROSS = Study("crossed", _cross, own=("attributes",), narrowed=_for_any_concept)

_READER = ("text", "encoder", "pooling", "prompt")


def _probe(data: Dataset, request: Request, job: Job[Any]) -> Iterator["LayerSweep"]:
    """Probe for the concept in every layer of a model."""
    from erasure.studies.layers import sweep_layers

    column, model, pooling, prompt = (request.own[name] for name in _READER)
    reading.check_model(model)
    reading.keep_off_disk(request, prompt)
    encoder = TextEncoder(model, pooling or None, prompt=prompt)
    yield sweep_layers(Texts.of(data, column), encoder, request.question, job)


def _scrub(sweep: "LayerSweep", request: Request, job: Job[Any]) -> Iterator["ScrubReport"]:
    from erasure.studies.scrubbing import scrub

    return scrub(sweep, request.own["layers"] or None, MethodChoice(request.own["scrub_with"]), job)


def _for_the_texts(request: Request) -> Request:
    """Reset the options that only say how the texts became vectors.

    The results then depend on the texts alone, and stay the same whichever layer's vectors are
    open.
    """
    ignored = ("text", *TEXT_OPTIONS, *NOT_FOR_TEXTS)
    rest = {name: value for name, value in request.reading.items() if name not in ignored}
    if len(request.reading.get("text", ())) > 1:  # several columns also decide the rows
        rest["text"] = request.reading["text"]
    return replace(
        _without_method(request).asking(within_task=None, within_clusters=False), reading=rest
    )


def _scrub_title(request: Request) -> str:
    layers = ", ".join(map(str, request.own["layers"]))
    if not layers:
        where = "every block"
    elif "," in layers:
        where = f"layers {layers}"
    else:
        where = f"layer {layers}"
    return f"{METHODS[request.own['scrub_with']].title} in {where} of {request.own['encoder']}"


PROBE = Study(
    "probed", _probe, lambda r: f"The layers of {r.own['encoder']}", _READER, _for_the_texts
)
SCRUB = Study(
    "scrubbed",
    _scrub,
    _scrub_title,
    (*_READER, "layers", "scrub_with"),
    _for_the_texts,
    upon=PROBE,
    is_useful_in_part=False,
)


def _steer(sweep: "LayerSweep", request: Request, job: Job[Any]) -> Iterator["SteerReport"]:
    from erasure.studies.steering import steer

    return steer(sweep, request.own["layers"] or None, request.own["towards"], 1.0, job)


STEER = Study(
    "steered",
    _steer,
    lambda request: f"Steering {request.own['encoder']} to “{request.own['towards']}”",
    (*_READER, "layers", "towards"),
    _for_the_texts,
    upon=PROBE,
)
