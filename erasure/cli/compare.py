"""`erasure compare`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from erasure.cli import options
from erasure.cli.output import ProgressPrinter, say_notes, say_table, tell
from erasure.errors import InputError, quoted, with_flags
from erasure.methods.registry import METHODS, method_info

if TYPE_CHECKING:
    from erasure.request.request import Request


def _rank(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise InputError(f"The rank is {quoted(text)}; it must be a whole number from 1 up.")
    return int(text)


def compare(
    request: "Request",
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help=f"May repeat, or be a list with commas: {', '.join(METHODS)}.",
        ),
    ] = None,
    ranks: Annotated[
        list[str] | None,
        Option("--rank", metavar="K", help="May repeat, or be a list with commas."),
    ] = None,
    panel: Annotated[
        bool, Option("--panel", help="Run all four non-linear probes, and give each run's status.")
    ] = False,
    csv: Annotated[Path | None, Option(metavar="FILE", help="Save the table.")] = None,
    as_json: options.Json = False,
) -> None:
    """Compare methods and ranks on one split."""
    from erasure.display.export.run_files import json_text
    from erasure.display.export.tables import comparison_table
    from erasure.experiment.comparison import DEFAULT_METHODS, concept_span, default_ranks
    from erasure.io.tables.writing import csv_bytes
    from erasure.request.run import open_data, open_experiment
    from erasure.utils.outputs import OutputFile

    names = [method_info(name).name for name in options.items(methods) or DEFAULT_METHODS]
    chosen_ranks = [_rank(text) for text in options.items(ranks)]
    target = OutputFile(csv, [request.data.name, *request.reading.values()]) if csv else None
    with open_data(request, ProgressPrinter()) as data:
        experiment = open_experiment(data, request, ProgressPrinter())
    span, dimensions = concept_span(experiment.concepts), experiment.data.vectors.shape[1]

    from erasure.experiment.compare import compare as run_comparison

    *_, comparison = run_comparison(
        experiment,
        names,
        chosen_ranks or default_ranks(span, dimensions),
        ProgressPrinter(),
        learning_curve=False,
        panel=panel,
        same_ranks=bool(chosen_ranks),
    )
    failures = comparison.reasons(beyond_reach=False)
    if not comparison.results:
        raise InputError(" ".join(map(with_flags, failures)))
    table = comparison_table(comparison)
    notes = [
        *experiment.data.notes,
        *comparison.doubts,
        *failures,
        *comparison.reasons(beyond_reach=True),
    ]
    if target:
        target.write(csv_bytes(table))
        tell(f"Saved to {csv}.")
    if as_json:
        print(
            json_text({"results": table.to_dict("records"), "notes": list(map(with_flags, notes))})
        )
        return
    gaps = table["gap_left"].map("{:.0e}".format)
    say_table(table.map(lambda v: f"{v:.3f}" if isinstance(v, float) else v).assign(gap_left=gaps))
    say_notes(notes)
