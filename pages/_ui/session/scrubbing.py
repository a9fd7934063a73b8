"""The Model page's two studies: probe every layer, and scrub some."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.question import MethodChoice
from erasure.experiment.request import Request
from erasure.io.demos import is_ready_demo
from erasure.io.demos.shipped import PEOPLE, SENTIMENT
from erasure.io.encoders.catalogue import DEFAULT_MODEL, TEXT_OPTIONS, TextEncoder
from erasure.io.texts import Texts
from erasure.methods.registry import METHODS
from pages._ui.session import access
from pages._ui.session.jobs import Job
from pages._ui.session.study import Study
from pages._ui.session.user_files import upload_limits

if TYPE_CHECKING:
    from erasure.experiment.studies.layers import LayerSweep
    from erasure.experiment.studies.scrub_report import ScrubReport
    from erasure.models.behaviour import Reply

MODEL_DEMOS = (PEOPLE, SENTIMENT)
# All that a shared app looks inside.
MODELS = (*(demo.inside.model for demo in MODEL_DEMOS if demo.inside), DEFAULT_MODEL)
SCRUBBING_METHODS = ("leace", "mean-projection")
_READING = ("text", "encoder", "pooling", "prompt")


@dataclass(eq=False)
class Trial:
    """`replies` are for the last text and seed that were `tried`."""

    tried: tuple[str, int] | None = None
    replies: "dict[str, Reply]" = field(default_factory=dict)


@dataclass(frozen=True, eq=False)
class Scrubbed:
    report: "ScrubReport"
    trial: Trial


def check_allowed(model: str) -> None:
    if model not in MODELS and not access.is_local():
        raise InputError(
            "Other models need the app on your own computer. Choose a listed model, or start it "
            "with `erasure app`."
        )


def _probe(data: Dataset, request: Request, job: Job) -> Iterator["LayerSweep"]:
    from erasure.experiment.studies.layers import sweep_layers

    column, model, pooling, prompt = (request.own[name] for name in _READING)
    check_allowed(model)
    texts, encoder = Texts.of(data, column), TextEncoder(model, pooling or None, prompt=prompt)
    on_disk = not access.is_shared() or (is_ready_demo(request.data) and not prompt)
    with upload_limits():
        sweep = sweep_layers(texts, encoder, request.question, job, on_disk=on_disk)
    yield sweep


def _scrub(sweep: "LayerSweep", request: Request, job: Job) -> Iterator[Scrubbed]:
    from erasure.experiment.studies.scrubbing import scrub

    choice, trial = MethodChoice(request.own["scrub_with"]), Trial()
    with upload_limits():
        for report in scrub(sweep, request.own["layers"] or None, choice, job):
            yield Scrubbed(report, trial)


def _narrowed(request: Request) -> Request:
    """Neither the other pages' method nor the loaded vectors' encoder plays a part."""
    reading = {k: v for k, v in request.reading.items() if k not in ("text", *TEXT_OPTIONS)}
    question = replace(request.question, seeds=1)
    return replace(request, reading=reading, question=question, choice=MethodChoice())


def _scrub_title(request: Request) -> str:
    layers = ", ".join(map(str, request.own["layers"]))
    where = f"layer{'s' * (',' in layers)} {layers}" if layers else "every block"
    return f"{METHODS[request.own['scrub_with']].title} in {where} of {request.own['encoder']}"


PROBE = Study(
    "probed", _probe, lambda request: f"The layers of {request.own['encoder']}", _READING, _narrowed
)
SCRUB = Study(
    "scrubbed", _scrub, _scrub_title, (*_READING, "layers", "scrub_with"), _narrowed, upon=PROBE
)
