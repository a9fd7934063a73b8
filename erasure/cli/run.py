"""`erasure run`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from erasure.cli import options
from erasure.cli.options import HowToRead
from erasure.cli.output import ProgressPrinter, say, say_notes, say_table, tell
from erasure.errors import InputError, quoted
from erasure.methods.registry import METHODS, method_info
from erasure.utils.limits import MOST_SEEDS

if TYPE_CHECKING:
    from erasure.display.export.presentation import Presentation

_METHOD_HELP = "\n\n".join(["Default: rlace.", *(f"{m.name}: {m.when}" for m in METHODS.values())])


def _suffix(name: str) -> str:
    from erasure.io.save import ALL_WRITERS

    known = {"projector" if s == ".zip" else s.split(".")[1]: s for s in ALL_WRITERS}
    if (suffix := known.get(name.lower().lstrip("."))) is None:
        raise InputError(f"There is no format {quoted(name)}. Choose from {', '.join(known)}.")
    return suffix


def _show(presentation: "Presentation") -> None:
    from erasure.display.export.scores import score_table
    from erasure.display.export.tables import measures
    from erasure.display.export.text_tables import weat_table, word_findings

    result = presentation.result
    for verdict in result.verdicts:
        say(verdict)
    say_table(score_table(result))
    say(result.account)
    say("; ".join(f"{label}: {value}" for label, value, _ in measures(result)) + ".")
    if study := presentation.words:
        if any(test.before for test in study.weats):
            say_table(weat_table(study.weats))
        for finding in word_findings(study):
            say(finding)
    say_notes(result.all_notes)


def run(
    data: options.Data,
    asked: options.Asked,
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
    seed: options.Seed = 0,
    seeds: Annotated[
        int,
        Option(metavar="N", min=1, max=MOST_SEEDS, help="Split, fit and audit this many times."),
    ] = 1,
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
    as_json: options.Json = False,
    *,
    how: HowToRead,
) -> None:
    """Erase a concept and audit the result."""
    from erasure.display.export import run_files
    from erasure.display.export.presentation import Presentation
    from erasure.eraser import Eraser
    from erasure.experiment.opening import open_experiment, read_question
    from erasure.experiment.outside import from_file
    from erasure.experiment.question import MethodChoice
    from erasure.experiment.saved import SavedEraser
    from erasure.io.demos import first_axes
    from erasure.io.save import own_suffix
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
    info = method_info(method or MethodChoice.method)
    saved = SavedEraser(str(eraser), Eraser.load(eraser)) if eraser else None
    choice = MethodChoice(info.name, rank, options.settings(info, assignments or []), saved)
    suffixes = [_suffix(name) for name in formats or []]
    if folder := OutputFolder(out, "run", [data, eraser, after, *how.values()]) if out else None:
        known = [] if after else [".npz", *suffixes]
        folder.check(run_files.run_names(known, has_eraser=not after, has_refit=refit_all))
    question, words = read_question(asked, seed, seeds)
    on_moments = info.streams and not (saved or after or choice.settings.get("use_unlabelled"))
    needs_rows = bool(words) or not on_moments
    how = options.completed(how, question.columns, saved)
    with options.open_data(data, how, suffixes, needs_rows=needs_rows) as opened:
        experiment = open_experiment(opened, question, words, ProgressPrinter())
        suffixes = list(dict.fromkeys([".npz", *(suffixes or [own_suffix(experiment.data)])]))
        if after:
            erased = options.read_data(
                str(after), {"optional_labels": list(experiment.data.columns)}
            )
            matched = from_file(experiment.data, erased, experiment.question.columns)
            choice, suffixes = MethodChoice(outside=matched), []
        if folder:  # again, now that the input's format is known
            folder.check(run_files.run_names(suffixes, has_eraser=not after, has_refit=refit_all))
        result = experiment.run(choice, ProgressPrinter())
        presentation = Presentation(result, first_axes(result.data))
        if folder:
            refit = experiment.refit_on_all_rows(choice) if refit_all else None
            tell("Writing the files...")
            rows = experiment.source, experiment.all_roles()
            run_files.write_run(presentation, folder, suffixes, *rows, refit)
            tell(f"Saved to {out}.")
    if as_json:
        print(run_files.json_text(result.to_dict()))
    else:
        _show(presentation)
