"""`erasure run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from erasure.cli import options
from erasure.cli.output import say, say_notes, say_table, tell
from erasure.cli.reading import HowToRead
from erasure.errors import InputError, quoted
from erasure.methods.registry import METHODS, MethodInfo, method_info

_METHOD_HELP = "\n\n".join(["Default: rlace.", *(f"{m.name}: {m.when}" for m in METHODS.values())])


def _settings(info: MethodInfo, assignments: list[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set got {quoted(assignment)}. Write NAME=VALUE.")
        setting = info.setting(name.strip().replace("-", "_"))
        settings[setting.name] = setting.parse(text)
    return settings


def _suffix(name: str) -> str:
    from erasure.export.vectors import ALL_WRITERS

    known = {"projector" if s == ".zip" else s.split(".")[1]: s for s in ALL_WRITERS}
    if (suffix := known.get(name.lower().lstrip("."))) is None:
        raise InputError(f"There is no format {quoted(name)}. Choose from {', '.join(known)}.")
    return suffix


def run(
    data: options.Data,
    concepts: options.Concepts = None,
    word_pairs: options.WordPairs = None,
    per_side: options.PerSide = None,
    word_lists: options.WordLists = None,
    task: options.Task = None,
    group: options.Group = None,
    pairs: options.Pairs = None,
    kinds: options.Kinds = None,
    task_kind: options.TaskKind = "auto",
    method: Annotated[str | None, Option(metavar="NAME", help=_METHOD_HELP)] = None,
    rank: Annotated[
        int | None,
        Option(metavar="K", help="Directions to remove. Default: the least that can erase it."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A setting of the method. May repeat."),
    ] = None,
    eraser: Annotated[
        Path | None, Option(metavar="FILE", help="Audit this saved eraser, instead of fitting one.")
    ] = None,
    seed: options.Seed = 0,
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
    from erasure.cli.progress import Progress, WordOptions, open_experiment
    from erasure.demos import first_axes
    from erasure.eraser import Eraser
    from erasure.experiment.question import Choice, Question
    from erasure.experiment.saved import SavedEraser
    from erasure.export.run_files import (
        RUN_FILES,
        UNAUDITED_NAME,
        erased_name,
        json_text,
        write_run,
    )
    from erasure.export.showing import Showing
    from erasure.export.tables import score_table
    from erasure.export.text_tables import weat_table, word_findings
    from erasure.export.vectors import own_suffix

    if (refit_all or formats) and out is None:
        raise InputError(
            f"{'--refit-all' if refit_all else '--format'} has nowhere to save. Add --out DIR."
        )
    if eraser and (method or rank is not None or assignments or refit_all):
        raise InputError(
            "--eraser fits nothing. Leave out --method, --rank, --set and --refit-all."
        )
    info = method_info(method or Choice.method)
    saved = SavedEraser(str(eraser), Eraser.load(eraser)) if eraser else None
    choice = Choice(info.name, rank, _settings(info, assignments or []), saved)
    suffixes = [_suffix(name) for name in formats or []]
    question = Question(
        tuple(concepts or ()), task, group, pairs, tuple(kinds or ["auto"]), task_kind, seed
    )
    experiment = open_experiment(
        data, how, question, WordOptions(word_pairs, per_side, word_lists), saved
    )
    suffixes = list(dict.fromkeys([".npz", *(suffixes or [own_suffix(experiment.data)])]))
    if out:
        outputs = [out / name for name in (*RUN_FILES, *map(erased_name, suffixes))]
        options.refuse_to_overwrite(outputs, [data, how.get("labels"), eraser])
    result = experiment.run(choice, Progress())

    showing = Showing(result, first_axes(result.data))
    if out:
        write_run(showing, out, suffixes)
        if refit_all:
            experiment.refit_on_all_rows(choice).save(out / UNAUDITED_NAME)
        tell(f"Saved to {out}.")
    if as_json:
        print(json_text(showing.summary()))
        return
    for verdict in result.verdicts:
        say(verdict)
    say_table(score_table(result))
    say(result.account)
    say(
        f"The edit is {result.audit.edit_size:.1%} of the variance; rows keep "
        f"{result.audit.neighbour_overlap:.0%} of their nearest neighbours."
    )
    if study := showing.words:
        if any(test.before for test in study.weats):
            say_table(weat_table(study.weats))
        for finding in word_findings(study):
            say(finding)
    say_notes(result.summary()["notes"])
