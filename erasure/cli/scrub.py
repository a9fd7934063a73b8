"""`erasure scrub`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from erasure.cli import options
from erasure.cli.layers import open_sweep
from erasure.cli.output import ProgressPrinter, say, say_notes, say_table, tell

if TYPE_CHECKING:
    from erasure.request.request import Request


def scrub(
    request: "Request",
    layers: Annotated[
        list[str] | None,
        Option(
            metavar="LAYERS",
            help="Numbers as `erasure layers` gives them, or module names, with commas. "
            "Default: every block, which is 1 to the last.",
        ),
    ] = None,
    method: Annotated[str, Option(metavar="NAME", help="For each layer's eraser.")] = "leace",
    rank: options.Rank = None,
    assignments: options.Assignments = None,
    out: Annotated[
        Path | None, Option(metavar="DIR", help="Save the scrubber, its use and its scores.")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Erase a concept inside a model (--encoder), and measure what that costs."""
    from erasure.display.export import scrub_files
    from erasure.utils.outputs import OutputFolder

    choice = options.method_choice(method, rank, assignments)
    chosen = [
        int(item) if item.removeprefix("-").isdecimal() else item for item in options.items(layers)
    ]
    if (
        folder := OutputFolder(out, "scrub", [request.data.name, *request.reading.values()])
        if out
        else None
    ):
        folder.check(scrub_files.FILES)
    sweep = open_sweep(request)

    from erasure.display.export.run_files import json_text
    from erasure.experiment.studies.scrubbing import scrub as run_scrubbing

    *_, report = run_scrubbing(sweep, chosen or None, choice, ProgressPrinter())
    if folder:
        scrub_files.write_scrub(report, folder)
        tell(f"Saved to {out}.")
    if as_json:
        print(json_text(report.to_dict()))
        return
    say(report.sentence)
    say(report.verdict)
    say_table(report.table)
    say_notes([*report.warnings, *report.notes])
