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
    print_json,
    say,
    say_briefly,
    say_notes,
    say_table,
    tell,
    wrapped,
)
from erasure.errors import InputError, flag_words, quoted
from erasure.methods.registry import METHODS

if TYPE_CHECKING:
    from erasure.experiment.result import Result
    from erasure.request.request import Request

_METHOD_HELP = "\n\n".join(
    [
        "The method that finds what to erase. The default is rlace, or whitened-rlace for pixels.",
        *(f"{m.name}: {m.when}" for m in METHODS.values()),
    ]
)


def _suffix(name: str) -> str:
    """Return the file suffix of the format that --format names."""
    from erasure.io.save import ALL_WRITERS

    known = {"projector" if s == ".zip" else s.split(".")[1]: s for s in ALL_WRITERS}
    if (suffix := known.get(name.lower().lstrip("."))) is None:
        raise InputError(f"There is no format {quoted(name)}. Choose from {', '.join(known)}.")
    return suffix


def _show_briefly(result: "Result") -> None:
    """Print the conclusion, the three answers, the serious warnings and a next step."""
    from erasure.display.export.tables import folded
    from erasure.display.text.account import action_summary, within_note
    from erasure.display.text.answers import answers
    from erasure.display.text.next_steps import step_effect, step_label
    from erasure.display.text.verdict import conclusion
    from erasure.studies.next_steps import recommended_step

    serious = [warning for warning in result.warnings if warning.is_serious]
    action = action_summary(result) if result.fitted else f"The audit is of {result.title}"
    first = wrapped(f"{conclusion(result.scores.worst_concept)}. {action}.")[:2]
    last = ["", *wrapped(within_note(result))]
    if step := recommended_step(result):
        flags = " ".join(word for option in step.remedy.items() for word in flag_words(*option))
        label = step_label(step)
        last += wrapped(f"Next: {label[0].lower()}{label[1:]} ({flags}).")
        last += wrapped(step_effect(step), "  ")
    rest = folded(len(result.warnings) - len(serious), len(result.notes))
    last.append(f"Add --verbose to see all scores, with {rest}.")
    say_briefly([*first, *answer_lines(answers(result))], serious, last, result.data.notes)


def _show(result: "Result") -> None:
    """Print the verdict, followed by every score, warning and note."""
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
        Path | None,
        Option(metavar="FILE", help="Audit this saved eraser, and do not train a new one."),
    ] = None,
    after: Annotated[
        Path | None,
        Option(metavar="FILE", help="Audit these vectors, which another tool has already erased."),
    ] = None,
    out: Annotated[
        Path | None,
        Option(
            metavar="DIR", help="Save the eraser, the erased vectors and a report in this folder."
        ),
    ] = None,
    formats: Annotated[
        list[str] | None,
        Option(
            "--format",
            metavar="NAME",
            help="With --out, save the erased vectors in this format as well as in NPZ. Give a "
            "file suffix, such as csv or parquet. Or give projector for TensorBoard's Embedding "
            "Projector, or images for image files. You can repeat this option. "
            "The default is the input's format.",
        ),
    ] = None,
    refit_all: Annotated[
        bool,
        Option(
            "--refit-all",
            help="With --out, also save an eraser that is trained on all rows. This second eraser "
            "is not audited, because no held-out rows remain to test it.",
        ),
    ] = False,
    bare_report: Annotated[
        bool, Option("--bare-report", help="Leave the rows' texts and images out of report.html.")
    ] = False,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Erase a concept, and check whether it is gone, what was kept and what was gained."""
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
            "--eraser uses a saved eraser, so nothing is trained. Leave out --method, --rank, "
            "--set and --refit-all."
        )
    if after and (eraser or method or rank is not None or assignments or refit_all or formats):
        raise InputError(
            "--after erases nothing. Leave out --method, --rank, --set, --eraser, --format and "
            "--refit-all."
        )
    choice = options.method_choice(method or MethodChoice.method, rank, assignments)
    repaints = choice.info.needs == "pictures"
    if repaints and refit_all:
        raise InputError("Repaint gives images, and no eraser to save. Leave out --refit-all.")
    saved = SavedEraser(str(eraser), InputFile(str(eraser)).eraser()) if eraser else None
    request = replace(request, source=InputFile(str(after)) if after else saved or choice)
    suffixes, printer = [_suffix(name) for name in formats or []], ProgressPrinter()
    inputs = [request.data.name, eraser, after, *request.reading.values()]
    names = partial(run_files.run_names, has_eraser=not (after or repaints), has_refit=refit_all)
    folder = OutputFolder(out, "run", inputs) if out else None
    if folder:
        folder.check(names([] if after else [".npz", *suffixes]), is_complete=bool(after))
    on_moments = choice.info.streams and not {"use_unlabelled", "drop_quiet"} & {*choice.changed}
    streams = on_moments and request.source is choice and not (request.words or request.added)
    with open_data(request, printer, suffixes if streams else None) as data:
        if isinstance(data, Dataset) and request.source is choice and not method:
            choice = replace(choice, method=default_choice(data).method)
            request = replace(request, source=choice)
        layout = data if isinstance(data, Dataset) else data.without_vectors()
        formats_to_write = [".npz", *(suffixes or [own_suffix(layout)])]
        suffixes = [] if after else list(dict.fromkeys(formats_to_write))
        if folder:  # again, now that the input's format is known
            folder.check(names(suffixes, has_sheet=bool(layout.canvas and not after)))
        result = execute(request, printer, data)
        if folder:
            refit = result.experiment.refit_on_all_rows(choice) if refit_all else None
            printer.stage("Writing the files")
            export = ExportOptions(is_bare=bare_report)
            file_notes = run_files.write_run(result, export, folder, suffixes, refit)
    if as_json:
        print_json(run_files.json_text(summary(result)))
    elif verbose:
        _show(result)
    else:
        _show_briefly(result)
    if folder:
        for note in file_notes:
            tell(note)
        tell(f"Saved to {out}.")
        if not bare_report and disclosure(result):
            tell(f"{disclosure(result)} Add --bare-report to leave this data out.")
