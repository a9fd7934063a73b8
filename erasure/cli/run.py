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
    from erasure.display.export.tables import folded
    from erasure.display.text.account import action_summary, within_note
    from erasure.display.text.answers import answers
    from erasure.display.text.next_steps import step_effect, step_label
    from erasure.display.text.verdict import conclusion
    from erasure.studies.next_steps import recommended_step

    for note in result.data.notes:  # how the file was read is never folded away
        tell(with_flags(note))
    grave = [warning for warning in result.warnings if warning.is_serious]
    last = wrapped(within_note(result))
    if step := recommended_step(result):
        flags = " ".join(word for option in step.remedy.items() for word in flag_words(*option))
        label = step_label(step)
        last += wrapped(f"Next: {label[0].lower()}{label[1:]} ({flags}).")
        last += wrapped(step_effect(step), "  ")
    rest = folded(len(result.warnings) - len(grave), len(result.notes))
    last.append(f"--verbose prints every figure, with {rest}.")
    ran = action_summary(result) if result.fitted else f"The audit is of {result.title}"
    first = wrapped(f"{conclusion(result.scores.worst_concept)}. {ran[0].upper()}{ran[1:]}.")[:2]
    say_briefly([*first, *answer_lines(answers(result))], grave, last)


def _show(result: "Result") -> None:
    from erasure.display.export.tables import (
        gain_table,
        measures,
        score_table,
        weat_table,
        word_findings,
    )
    from erasure.display.text.account import all_notes, fit_summary
    from erasure.display.text.answers import answers
    from erasure.display.text.verdict import verdicts
    from erasure.studies.words import word_study

    for line in (*verdicts(result), *answer_lines(answers(result))):
        say(line)
    say_table(score_table(result))
    if len(gains := gain_table(result)):
        say_table(gains)
    say(fit_summary(result))
    say("; ".join(f"{label}: {value}" for label, value, _ in measures(result)) + ".")
    if study := word_study(result):
        if any(test.before for test in study.weats):
            say_table(weat_table(study.weats))
        for finding in word_findings(study):
            say(finding)
    say_notes(all_notes(result))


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
    from erasure.display.export.plot import ExportOptions, disclosure
    from erasure.display.export.summary import summary
    from erasure.experiment.source import MethodChoice, SavedEraser, default_choice
    from erasure.io.files import InputFile
    from erasure.io.save import own_suffix
    from erasure.request.execute import execute
    from erasure.request.opening import open_data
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
    with open_data(request, printer, suffixes if streams else None) as data:
        if isinstance(data, Dataset) and request.source is choice and not method:
            choice = replace(choice, method=default_choice(data).method)
            request = replace(request, source=choice)
        layout = data if isinstance(data, Dataset) else data.without_vectors()
        wanted = [] if after else [".npz", *(suffixes or [own_suffix(layout)])]
        suffixes = list(dict.fromkeys(wanted))
        if folder:  # again, now that the input's format is known
            folder.check(names(suffixes, has_sheet=bool(layout.canvas and not after)))
        result = execute(request, printer, data)
        if folder:
            refit = result.experiment.refit_on_all_rows(choice) if refit_all else None
            tell("Writing the files...")
            export = ExportOptions(is_bare=bare_report)
            for note in run_files.write_run(result, export, folder, suffixes, refit):
                tell(note)
            advice = ""
            if not bare_report and disclosure(result):
                advice = f" {disclosure(result)} --bare-report leaves that out."
            tell(f"Saved to {out}.{advice}")
    if as_json:
        print(run_files.json_text(summary(result)))
    elif verbose:
        _show(result)
    else:
        _show_briefly(result)
