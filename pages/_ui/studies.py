"""The kinds of result that the pages can ask for. Each imports its solvers only when it runs."""

import math
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import TYPE_CHECKING, Any

from erasure.dataset import Dataset
from erasure.eraser.base import Erasure
from erasure.errors import InputError
from erasure.experiment.callbacks import Quiet
from erasure.experiment.comparison import Comparison
from erasure.experiment.curves import Curves
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.experiment.studies.attributes import CrossErasure, cross_erase
from erasure.experiment.studies.fairness import study_fairness
from erasure.io.encoders.catalogue import TEXT_OPTIONS, TextEncoder
from erasure.io.texts import NOT_FOR_TEXTS, Texts
from erasure.methods.problem import Step
from erasure.methods.registry import METHODS
from erasure.request.request import Request
from erasure.request.run import open_experiment, source_for
from erasure.utils.limits import check_runs
from erasure.utils.machine import cores
from pages._ui import common, host, reading
from pages._ui.jobs import FULL_SPEED, Job
from pages._ui.store import Study

if TYPE_CHECKING:
    from erasure.experiment.live import LiveProbe
    from erasure.experiment.studies.layers import LayerSweep
    from erasure.experiment.studies.scrub_report import ScrubReport
    from erasure.experiment.studies.steering import SteerReport


@dataclass(frozen=True, eq=False)
class Outcome:
    result: Result
    curves: Curves | None


@dataclass(frozen=True, eq=False)
class Preview:
    """What can be shown of an erasure while its fit, and then its slower probes, go on."""

    curves: Curves | None = None
    erasure: Erasure | None = None
    sentences: tuple[str, ...] = ()


class _Watcher(Quiet):
    def __init__(self, job: Job[Any], request: Request, probe: "LiveProbe | None") -> None:
        super().__init__(job)
        self._job, self._request, self._probe = job, request, probe
        job.update(preview=Preview(probe.curves if probe else None), is_fitting=bool(probe))

    def stage(self, text: str) -> None:
        self._job.stage(text)

    def step(self, step: Step) -> bool:
        if not (probe := self._probe):
            return super().step(step)
        job = self._job
        job.preview = Preview(probe.add(step, thorough=job.is_paused))
        job.stage(f"Round {step.round:,}: gap_left is {step.gap_left:.1e}")
        if probe.curves.kernel and math.isfinite(step.loss):
            job.stage(f"Round {step.round:,}: the squared MMD is {step.loss:.1e}")
        job.is_fitting &= not step.stop_reason
        if step.stop_reason:
            common.end_if_known(self._request)
        return not step.stop_reason and job.after_round(step.round, self._request.stopped)

    def early(self, erasure: Erasure, sentences: list[str]) -> None:
        self._job.update(preview=Preview(self._job.preview.curves, erasure, tuple(sentences)))


def _erase(data: Dataset, request: Request, job: Job[Any]) -> Iterator[Outcome]:
    from erasure.experiment.live import LiveProbe

    job.stage("Splitting the rows")
    experiment, probe = open_experiment(data, request, job), None
    source = source_for(experiment, request, job, encodes=False)
    if isinstance(source, MethodChoice) and (info := source.info).iterative:
        # The kernel game's curve is its probe's, so that one is never put off.
        hurried = job.pace == FULL_SPEED and not info.nonlinear
        probe = LiveProbe(experiment, relaxed=info.relaxed, hurried=hurried, kernel=info.nonlinear)
    result = experiment.run(source, _Watcher(job, request, probe))
    if probe:
        job.stage("Finishing the curves")
    yield Outcome(result, probe.catch_up() if probe else None)


def _audit(data: Dataset, request: Request, job: Job[Any]) -> Iterator[Outcome]:
    if getattr(request.source, "contents", None) is None:  # an upload, and never a path
        raise InputError("There is nothing to audit. Add the file of erased vectors.")
    return _erase(data, request, job)


def _with_erased_file(request: Request) -> Request:
    return replace(request, source=request.own["after"] or MethodChoice(), own={})


ERASE = Study("erased", _erase, waits=True, is_common=True)
AUDIT = Study("audited", _audit, own=("after",), narrowed=_with_erased_file)
MEASURE = Study("measured", lambda done, *_: [study_fairness(done.result)], upon=ERASE)


def _without_method(request: Request) -> Request:
    return replace(request.asking(seeds=1), source=MethodChoice())


def _compare(data: Dataset, request: Request, job: Job[Any]) -> Iterator[Comparison]:
    from erasure.experiment.compare import compare

    job.stage("Splitting the rows")
    experiment, own = open_experiment(data, request, job), dict(request.own)
    peers = [replace(request, source=file)] if (file := own.pop("after")) else []
    outside = [source_for(experiment, peer, job, encodes=False) for peer in peers]
    check_runs(len(own["methods"]) * len(own["ranks"]))
    workers = 1 if host.is_shared() else cores()
    for so_far in compare(experiment, callbacks=job, outside=outside, workers=workers, **own):
        job.progress = so_far.progress
        if so_far.results:
            yield so_far
    if not so_far.results:
        raise InputError(" ".join(so_far.reasons(beyond_reach=False)))


COMPARE = Study(
    "compared",
    _compare,
    lambda request: ", ".join(METHODS[name].title for name in request.own["methods"]),
    ("methods", "ranks", "panel", "same_ranks", "after"),
    _without_method,
    is_common=True,
)


def _cross(data: Dataset, request: Request, job: Job[Any]) -> Iterator[CrossErasure]:
    if not isinstance(choice := request.source, MethodChoice):
        raise InputError("This view fits an eraser for each attribute. Choose a method for it.")
    yield cross_erase(data, list(request.own["attributes"]), request.question, choice, job)


def _for_any_concept(request: Request) -> Request:
    if isinstance(request.source, MethodChoice):
        request = replace(request, source=replace(request.source, rank=None))
    return request.asking(concepts=(), kinds=("auto",), seeds=1)


CROSS = Study("crossed", _cross, own=("attributes",), narrowed=_for_any_concept)

_READER = ("text", "encoder", "pooling", "prompt")


def _probe(data: Dataset, request: Request, job: Job[Any]) -> Iterator["LayerSweep"]:
    from erasure.experiment.studies.layers import sweep_layers

    column, model, pooling, prompt = (request.own[name] for name in _READER)
    reading.check_model(model)
    reading.keep_off_disk(request, prompt)
    encoder = TextEncoder(model, pooling or None, prompt=prompt)
    yield sweep_layers(Texts.of(data, column), encoder, request.question, job)


def _scrub(sweep: "LayerSweep", request: Request, job: Job[Any]) -> Iterator["ScrubReport"]:
    from erasure.experiment.studies.scrubbing import scrub

    return scrub(sweep, request.own["layers"] or None, MethodChoice(request.own["scrub_with"]), job)


def _for_the_texts(request: Request) -> Request:
    """Whichever vectors were made of them, so that every layer's page has the same results."""
    ignored = ("text", *TEXT_OPTIONS, *NOT_FOR_TEXTS)
    rest = {name: value for name, value in request.reading.items() if name not in ignored}
    if len(request.reading.get("text", ())) > 1:  # several columns also decide the rows
        rest["text"] = request.reading["text"]
    return replace(_without_method(request).asking(within_task=None), reading=rest)


def _scrub_title(request: Request) -> str:
    layers = ", ".join(map(str, request.own["layers"]))
    where = f"layer{'s' * (',' in layers)} {layers}" if layers else "every block"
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
    from erasure.experiment.studies.steering import steer

    return steer(sweep, request.own["layers"] or None, request.own["towards"], 1.0, job)


STEER = Study(
    "steered",
    _steer,
    lambda request: f"Steering {request.own['encoder']} to “{request.own['towards']}”",
    (*_READER, "layers", "towards"),
    _for_the_texts,
    upon=PROBE,
)
