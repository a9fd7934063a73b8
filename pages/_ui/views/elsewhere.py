"""Vectors that were erased elsewhere, and their audit."""

from collections.abc import Iterator
from dataclasses import replace

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.experiment.outside import from_file
from erasure.experiment.question import MethodChoice
from erasure.experiment.request import Request
from erasure.io.load import InputFile
from pages._ui.session import text
from pages._ui.session.erasing import Outcome
from pages._ui.session.jobs import Job
from pages._ui.session.state import Session
from pages._ui.session.study import Study
from pages._ui.session.user_files import read_vectors
from pages._ui.widgets import remember, uploads

_HELP = (
    "The same rows after erasure, in any format and of any width. They are matched on an id column "
    "that both files have, or else row by row."
)


def _audit(data: Dataset, request: Request, job: Job) -> Iterator[Outcome]:
    from erasure.experiment.run import Experiment

    if (file := request.own["after"]) is None:
        raise InputError("There is nothing to audit. Add the file of erased vectors.")
    job.stage(f"Reading {file.name}")
    erased = read_vectors(file, list(data.columns), job)
    choice = MethodChoice(outside=from_file(data, erased, request.question.columns))
    yield Outcome(Experiment(data, request.question).run(choice, job))


AUDIT = Study(
    "audited",
    _audit,
    title=lambda request: f"The erasure in {getattr(request.own['after'], 'name', 'a file')}",
    own=("after",),
    narrowed=lambda request: replace(request, choice=MethodChoice()),
)


def choose_erased_file(session: Session) -> InputFile | None:
    workspace = session.workspace

    def take(files: list[InputFile]) -> None:
        session.keep(session.erased_files, files[0].tag, files[0])
        workspace.kept[remember.slot_of("after")] = files[0]

    def parse(given: list[str]) -> InputFile:
        if given[-1] not in session.erased_files:
            raise InputError("This tab does not have that file. Add it as the erased vectors.")
        return session.erased_files[given[-1]]

    uploads.box("erased", "Vectors erased elsewhere", take, help=_HELP)
    file: InputFile | None = remember.control(workspace, "after", None, parse)
    text.caption(f"In use: {file.name}" if file else "No file yet.")
    return file
