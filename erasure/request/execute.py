"""Run a request. The command line, the app and the static site all use these functions."""

from collections.abc import Iterator
from dataclasses import replace
from typing import TYPE_CHECKING

from erasure.dataset import Dataset
from erasure.dataset.derived import with_derived
from erasure.errors import InputError
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.outside import from_file
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice, SavedEraser, Source
from erasure.io.files import InputFile, files_among
from erasure.io.options import LoadOptions
from erasure.io.reading import Reading
from erasure.io.stream import LargeData
from erasure.loading import load_with
from erasure.metrics.words.space import Vocabulary
from erasure.request.opening import check_target, sides_of
from erasure.request.request import Request
from erasure.studies.comparison import Comparison, default_ranks
from erasure.utils.limits import check_runs

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment


def _with_derived_quantities(question: Question, derived: tuple[str, ...]) -> Question:
    """Read derived columns as quantities, although a length is a whole number."""
    if question.task in derived and question.task_kind == "auto":
        question = replace(question, task_kind="continuous")
    if set(derived) & set(question.concepts) and set(question.kinds) == {"auto"}:
        kinds = tuple("continuous" if name in derived else "auto" for name in question.concepts)
        question = replace(question, kinds=kinds)
    return question


def open_experiment(
    data: Dataset | LargeData, request: Request, callbacks: Callbacks
) -> "Experiment":
    """Set up the experiment for a request, after adding any concept that is defined by words."""
    question = request.question
    if isinstance(data, LargeData):
        from erasure.experiment.streamed import StreamedExperiment

        return StreamedExperiment(data, question, callbacks)
    if request.words and not data.origin.defined:
        sides = sides_of(request.words, Vocabulary(data))
        data = sides.added_to(data)
        question = replace(question, concepts=(sides.column, *question.concepts))
    data = with_derived(data, question.columns)
    question = _with_derived_quantities(question, data.origin.derived)
    question.read(data)  # a wrong column is refused before the slow imports
    check_target(request, data.columns)
    from erasure.experiment.run import Experiment

    return Experiment(data, question)


def _source_for(
    experiment: "Experiment", source: MethodChoice | SavedEraser | InputFile, callbacks: Callbacks
) -> Source:
    """Read a file of vectors that were erased elsewhere. Any other source is ready as it is."""
    if not isinstance(source, InputFile):
        return source
    encodes = source.contents is None  # an upload must hold vectors already
    reading = Reading(
        LoadOptions(optional_labels=tuple(experiment.data.columns)), callbacks.advance
    )
    erased, has_images = load_with(source, reading, encodes_texts=encodes), reading.menus.has_images
    if not encodes and (reading.chosen.text is not None or (has_images and erased.encoder)):
        holds = "images" if has_images else "texts"
        raise InputError(f"{source.name} holds {holds}. Give the erased vectors instead.")
    return from_file(experiment.data, erased, experiment.question.columns)


def execute(request: Request, callbacks: Callbacks, data: Dataset | LargeData) -> Result:
    """Erase and audit the request's `data`, which `open_data` has opened, as the request says."""
    experiment = open_experiment(data, request, callbacks)
    source = _source_for(experiment, request.source, callbacks)
    if not (
        callbacks.curve_detail() and isinstance(source, MethodChoice) and source.info.iterative
    ):
        return replace(experiment.run(source, callbacks), request=request)
    from erasure.experiment.watching import run_with_curves

    result = run_with_curves(experiment, source, callbacks)
    assert isinstance(result.source, MethodChoice)
    return replace(result, request=replace(request, source=result.source))


def execute_comparison(
    request: Request,
    callbacks: Callbacks,
    data: Dataset | LargeData,
    *,
    learning_curve: bool = True,
    earlier: Comparison | None = None,
) -> Iterator[Comparison]:
    """Compare the request's methods and ranks, and yield the comparison as it grows."""
    experiment, options = open_experiment(data, request, callbacks), request.own
    outside = [_source_for(experiment, file, callbacks) for file in files_among([options["after"]])]
    ranks = options["ranks"]
    if ranks is None:
        ranks = default_ranks(experiment.span, experiment.data.vectors.shape[1])
    check_runs(len(options["methods"]) * len(ranks))
    from erasure.studies.compare import compare

    return compare(
        experiment,
        options["methods"],
        ranks,
        callbacks,
        learning_curve=learning_curve,
        panel=options["panel"],
        same_ranks=options["same_ranks"],
        outside=outside,
        earlier=earlier,
    )
