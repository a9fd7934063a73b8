"""Carry out `erasure run`, in memory or on a stream, and print its result."""

from contextlib import nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from erasure.cli.options import refuse_to_overwrite
from erasure.cli.output import say, say_notes, say_table, tell
from erasure.cli.progress import ProgressPrinter, WordOptions, open_experiment
from erasure.cli.reading import HowToRead, completed
from erasure.display.export import run_files
from erasure.display.export.presentation import Presentation
from erasure.display.export.tables import score_table
from erasure.display.export.text_tables import weat_table, word_findings
from erasure.experiment.question import MethodChoice, Question
from erasure.io.demos import first_axes
from erasure.io.save import own_suffix
from erasure.io.save_stream import STREAM_WRITERS
from erasure.io.stream import open_large
from erasure.methods.registry import method_info

if TYPE_CHECKING:
    from erasure.experiment.run import Experiment


class Output(NamedTuple):
    folder: Path | None
    suffixes: list[str]
    refit_all: bool


def _can_stream(choice: MethodChoice, words: WordOptions, output: Output) -> bool:
    needs_rows = choice.saved or choice.settings.get("use_unlabelled") or words.pairs or words.lists
    writable = set(output.suffixes) <= STREAM_WRITERS.keys()
    return method_info(choice.method).streams and writable and not needs_rows


def carry_out(
    data: str,
    how: HowToRead,
    question: Question,
    words: WordOptions,
    choice: MethodChoice,
    out: Output,
) -> Presentation:
    words.check(question)
    streams = _can_stream(choice, words, out)
    with open_large(data, completed(how, question.columns)) if streams else nullcontext() as large:
        experiment: Experiment
        if large:
            from erasure.experiment.streamed import StreamedExperiment

            experiment = streamed = StreamedExperiment(large, question, ProgressPrinter())
        else:
            experiment = open_experiment(data, how, question, words, choice.saved)
        suffixes = list(dict.fromkeys([".npz", *(out.suffixes or [own_suffix(experiment.data)])]))
        if folder := out.folder:
            names = (*run_files.RUN_FILES, *map(run_files.erased_name, suffixes))
            inputs = [data, how.get("labels"), choice.saved.name if choice.saved else None]
            refuse_to_overwrite([folder / name for name in names], inputs)
        result = experiment.run(choice, ProgressPrinter())
        presentation = Presentation(result, first_axes(result.data))
        if folder:
            tell("Writing the files...")
            if large:
                run_files.write_streamed_run(
                    presentation, folder, suffixes, large, streamed.all_roles
                )
            else:
                run_files.write_run(presentation, folder, suffixes)
            if out.refit_all:
                experiment.refit_on_all_rows(choice).save(folder / run_files.UNAUDITED_NAME)
            tell(f"Saved to {folder}.")
    return presentation


def show(presentation: Presentation, as_json: bool) -> None:
    result = presentation.result
    if as_json:
        print(run_files.json_text(presentation.summary()))
        return
    for verdict in result.verdicts:
        say(verdict)
    say_table(score_table(result))
    say(result.account)
    say(
        f"The edit is {result.audit.edit_size:.1%} of the variance; rows keep "
        f"{result.audit.neighbour_overlap:.0%} of their nearest neighbours."
    )
    if study := presentation.words:
        if any(test.before for test in study.weats):
            say_table(weat_table(study.weats))
        for finding in word_findings(study):
            say(finding)
    say_notes(result.summary()["notes"])
