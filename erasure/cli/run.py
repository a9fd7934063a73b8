"""`erasure run`."""

from pathlib import Path
from typing import Annotated, Any

from typer import Option

from erasure.cli import options
from erasure.cli.output import say, say_notes, say_table, tell
from erasure.errors import InputError, quoted
from erasure.methods.registry import METHODS, MethodInfo, method_info

_METHOD_HELP = "\n\n".join(f"{info.name}: {info.when}" for info in METHODS.values())


def _settings(info: MethodInfo, assignments: list[str]) -> dict[str, Any]:
    settings = {}
    for assignment in assignments:
        name, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set got {quoted(assignment)}. Write NAME=VALUE.")
        setting = info.setting(name.strip().replace("-", "_"))
        settings[setting.name] = setting.parse(text)
    return settings


def run(
    data: options.Data,
    concepts: options.Concepts,
    labels: options.Labels = None,
    task: options.Task = None,
    group: options.Group = None,
    pairs: options.Pairs = None,
    kinds: options.Kinds = None,
    task_kind: options.TaskKind = "auto",
    method: Annotated[str, Option(metavar="NAME", help=_METHOD_HELP)] = "rlace",
    rank: Annotated[
        int | None,
        Option(metavar="K", help="Directions to remove. Default: the least that can erase it."),
    ] = None,
    assignments: Annotated[
        list[str] | None,
        Option("--set", metavar="NAME=VALUE", help="A setting of the method. May repeat."),
    ] = None,
    seed: options.Seed = 0,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the eraser, the audit and the erased rows.")
    ] = None,
    refit_all: Annotated[
        bool, Option("--refit-all", help="With --out, also save a refit on all rows (not audited).")
    ] = False,
    as_json: options.Json = False,
) -> None:
    """Erase a concept and audit the result."""
    from erasure.cli.progress import Progress, open_experiment
    from erasure.experiment.question import Choice, Question
    from erasure.export.run_files import RUN_FILES, UNAUDITED_NAME, json_text, write_run
    from erasure.export.tables import score_table

    choice = Choice(method, rank, _settings(method_info(method), assignments or []))
    if refit_all and out is None:
        raise InputError("--refit-all has nowhere to save its eraser. Add --out DIR.")
    if out:
        options.refuse_to_overwrite([out / name for name in RUN_FILES], [data, labels])
    question = Question(
        tuple(concepts), task, group, pairs, tuple(kinds or ["auto"]), task_kind, seed
    )
    experiment = open_experiment(data, labels, question)
    result = experiment.run(choice, Progress())

    if out:
        write_run(result, out)
        if refit_all:
            experiment.refit_on_all_rows(choice).save(out / UNAUDITED_NAME)
        tell(f"Saved to {out}.")
    if as_json:
        print(json_text(result.summary()))
        return
    for verdict in result.verdicts:
        say(verdict)
    say_table(score_table(result))
    say(result.account)
    say(
        f"The edit is {result.audit.edit_size:.1%} of the variance; rows keep "
        f"{result.audit.neighbour_overlap:.0%} of their nearest neighbours."
    )
    say_notes(result.summary()["notes"])
