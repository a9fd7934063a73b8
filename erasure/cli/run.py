"""`erasure run`."""

from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from erasure.cli import options
from erasure.cli.output import (
    ProgressPrinter,
    answer_lines,
    say,
    say_briefly,
    say_notes,
    say_table,
    tell,
    wrapped,
)
from erasure.errors import InputError, flag_words, quoted, with_flags
from erasure.methods.registry import METHODS

if TYPE_CHECKING:
    from erasure.display.export.presentation import Presentation
    from erasure.experiment.result import Result
    from erasure.request.request import Request

_METHOD_HELP = "\n\n".join(
    [
        "Default: rlace, or whitened-rlace for pixels.",
        *(f"{m.name}: {m.when}" for m in METHODS.values()),
    ]
)


def _suffix(name: str) -> str:
    from erasure.io.save import ALL_WRITERS

    known = {"projector" if s == ".zip" else s.split(".")[1]: s for s in ALL_WRITERS}
    if (suffix := known.get(name.lower().lstrip("."))) is None:
        raise InputError(f"There is no format {quoted(name)}. Choose from {', '.join(known)}.")
    return suffix


def _show_briefly(result: "Result") -> None:
    from erasure.display.answers import answers
    from erasure.display.export.tables import folded
    from erasure.experiment.next_steps import recommended_step
    from erasure.metrics.verdict import conclusion

    for note in result.data.notes:  # how the file was read is never folded away
        tell(with_flags(note))
    grave = [warning for warning in result.warnings if warning.is_grave]
    last = wrapped(result.within_note)
    if step := recommended_step(result):
        flags = " ".join(word for option in step.remedy.items() for word in flag_words(*option))
        last += wrapped(f"Next: {step.label[0].lower()}{step.label[1:]} ({flags}).")
        last += wrapped(step.effect, "  ")
    rest = folded(len(result.warnings) - len(grave), len(result.notes))
    last.append(f"--verbose prints every figure, with {rest}.")
    ran = result.deed if result.fitted else f"The audit is of {result.title}"
    first = wrapped(f"{conclusion(result.scores.worst_concept)}. {ran[0].upper()}{ran[1:]}.")[:2]
    say_briefly([*first, *answer_lines(answers(result))], grave, last)


def _show(presentation: "Presentation") -> None:
    from erasure.display.answers import answers
    from erasure.display.export.tables import (
        gain_table,
        measures,
        score_table,
        weat_table,
        word_findings,
    )

    result = presentation.result
    for line in (*result.verdicts, *answer_lines(answers(result))):
        say(line)
    say_table(score_table(result))
    if len(gains := gain_table(result)):
        say_table(gains)
    say(result.account)
    say("; ".join(f"{label}: {value}" for label, value, _ in measures(result)) + ".")
    if study := presentation.words:
        if any(test.before for test in study.weats):
            say_table(weat_table(study.weats))
        for finding in word_findings(study):
            say(finding)
    say_notes(result.all_notes)


def run(
    request: "Request",
    method: Annotated[str | None, Option(metavar="NAME", help=_METHOD_HELP)] = None,
    rank: options.Rank = None,
    assignments: options.Assignments = None,
    eraser: Annotated[
        Path | None, Option(metavar="FILE", help="Audit this saved eraser, instead of fitting one.")
    ] = None,
    after: Annotated[
        Path | None,
        Option(metavar="FILE", help="Audit these vectors, which were erased elsewhere."),
    ] = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the eraser, the erased rows and a report.")
    ] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            metavar="NAME",
            help="Of the erased rows, beside NPZ: csv, parquet, projector, images or another "
            "suffix. May repeat. Default: the input's.",
        ),
    ] = None,
    refit_all: Annotated[
        bool, Option("--refit-all", help="With --out, also save a refit on all rows (not audited).")
    ] = False,
    bare_report: Annotated[
        bool, Option("--bare-report", help="Leave the rows' texts and pictures out of report.html.")
    ] = False,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Erase a concept and audit the result."""
    from erasure.dataset import Dataset
    from erasure.display.export import run_files
    from erasure.display.export.presentation import Presentation
    from erasure.experiment.source import MethodChoice, SavedEraser, default_choice
    from erasure.experiment.summary import summary
    from erasure.io.files import InputFile
    from erasure.io.save import own_suffix
    from erasure.request.run import open_data, open_experiment, source_for
    from erasure.utils.outputs import OutputFolder

    if (refit_all or formats) and out is None:
        raise InputError(
            f"{'--refit-all' if refit_all else '--format'} has nowhere to save. Add --out DIR."
        )
    if eraser and (method or rank is not None or assignments or refit_all):
        raise InputError(
            "--eraser fits nothing. Leave out --method, --rank, --set and --refit-all."
        )
    if after and (eraser or method or rank is not None or assignments or refit_all or formats):
        raise InputError(
            "--after erases nothing. Leave out --method, --rank, --set, --eraser, --format and "
            "--refit-all."
        )
    choice = options.method_choice(method or MethodChoice.method, rank, assignments)
    if (repaints := choice.info.needs == "pictures") and refit_all:
        raise InputError("Repainting gives pictures, and no eraser. Leave out --refit-all.")
    saved = SavedEraser(str(eraser), InputFile(str(eraser)).eraser()) if eraser else None
    request = replace(request, source=InputFile(str(after)) if after else saved or choice)
    suffixes, printer = [_suffix(name) for name in formats or []], ProgressPrinter()
    inputs = [request.data.name, eraser, after, *request.reading.values()]
    names = partial(run_files.run_names, has_eraser=not (after or repaints), has_refit=refit_all)
    if folder := OutputFolder(out, "run", inputs) if out else None:
        folder.check(names([] if after else [".npz", *suffixes]), is_complete=bool(after))
    on_moments = choice.info.streams and not {"use_unlabelled", "drop_quiet"} & {*choice.changed}
    streams = on_moments and request.source is choice and not request.words
    with open_data(request, printer, suffixes if streams else None) as opened:
        if isinstance(opened, Dataset) and request.source is choice and not method:
            choice = replace(choice, method=default_choice(opened).method)
            request = replace(request, source=choice)
        experiment = open_experiment(opened, request, printer)
        source = source_for(experiment, request, printer)
        wanted = [] if after else [".npz", *(suffixes or [own_suffix(experiment.data)])]
        suffixes = list(dict.fromkeys(wanted))
        if folder:  # again, now that the input's format is known
            folder.check(names(suffixes, has_sheet=bool(experiment.data.canvas and not after)))
        result = experiment.run(source, printer)
        presentation = Presentation(result, is_bare=bare_report)
        if folder:
            refit = experiment.refit_on_all_rows(choice) if refit_all else None
            tell("Writing the files...")
            rows = experiment.rows, experiment.all_roles()
            for note in run_files.write_run(presentation, folder, suffixes, *rows, refit):
                tell(note)
            advice = presentation.holds and f" {presentation.holds} --bare-report leaves that out."
            tell(f"Saved to {out}.{advice}")
    if as_json:
        print(run_files.json_text(summary(result)))
    elif verbose:
        _show(presentation)
    else:
        _show_briefly(result)
