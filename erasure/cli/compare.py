"""`erasure compare`."""

from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

from typer import Option

from erasure.cli import options
from erasure.cli.output import (
    LINES,
    ProgressPrinter,
    print_json,
    say,
    say_briefly,
    say_notes,
    say_table,
    tell,
    wrapped,
)
from erasure.errors import InputError, quoted, with_flags
from erasure.methods.registry import METHODS, method_info
from erasure.metrics.gains import GAINS

if TYPE_CHECKING:
    from erasure.request.request import Request
    from erasure.studies.comparison import Comparison


def _rank(text: str) -> int:
    if not (text.isdecimal() and int(text) > 0):
        raise InputError(f"The rank is {quoted(text)}; it must be a whole number from 1 up.")
    return int(text)


def _show_briefly(
    comparison: "Comparison", by: str | None, warnings: list[str], notes: list[str]
) -> None:
    from erasure.display.export.comparison import ORIGINAL, brief_comparison
    from erasure.display.text.comparison import (
        comparison_notes,
        comparison_verdict,
    )

    lines = wrapped(comparison_verdict(comparison))
    last = [
        "The rank is the number of directions removed. Scores without % are AUCs or R² values.",
        "Add --verbose to see every run, score and note.",
    ]
    room_for_rows = LINES - len(lines) - len(last) - 1  # one line is the table's header
    table = brief_comparison(comparison, by)
    warnings = [*warnings, *comparison_notes(comparison)]
    if len(table) + 2 * len(warnings) > room_for_rows:
        if by:
            table = table[~table["Method"].duplicated()]
        else:
            runs = (*comparison.nearest(comparison.span), *comparison.outside)
            table = table[[i == ORIGINAL or comparison.runs[i] in runs for i in table.index]]
        table = table[~table.index.duplicated()].head(room_for_rows)
    say_briefly([*lines, *table.to_string(index=False).splitlines()], warnings, last, notes)


def compare(
    request: "Request",
    methods: Annotated[
        list[str] | None,
        Option(
            "--method",
            metavar="NAME",
            help=f"The methods to compare, separated by commas. Choose from {', '.join(METHODS)}.",
        ),
    ] = None,
    ranks: Annotated[
        list[str] | None,
        Option(
            "--rank", metavar="K", help="The numbers of directions to remove, separated by commas."
        ),
    ] = None,
    panel: Annotated[
        bool,
        Option(
            "--panel",
            help="Run all four non-linear probes, and not only the kernel probe. This is slower.",
        ),
    ] = False,
    after: Annotated[
        list[Path] | None,
        Option(
            metavar="FILE",
            help="Also compare these vectors, which another tool has erased. "
            "You can repeat this option.",
        ),
    ] = None,
    by: Annotated[
        str | None,
        Option(
            metavar="GAIN", help=f"Sort the runs by this gain, the best first: {', '.join(GAINS)}."
        ),
    ] = None,
    csv: Annotated[
        Path | None, Option(metavar="FILE", help="Save the table of scores as a CSV file.")
    ] = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Compare several methods and ranks on the same training and test rows."""
    from erasure.display.export.comparison import ORIGINAL, comparison_table, verbose_comparison
    from erasure.display.export.run_files import json_text
    from erasure.display.text.comparison import (
        comparison_notes,
        comparison_verdict,
        comparison_warnings,
        failure_reasons,
        skipped_ranks,
    )
    from erasure.io.files import InputFile
    from erasure.io.tables.writing import csv_bytes
    from erasure.request.execute import execute_comparison
    from erasure.request.opening import open_data
    from erasure.studies.comparison import DEFAULT_METHODS
    from erasure.utils.outputs import OutputFile

    names = [method_info(name).name for name in options.items(methods) or DEFAULT_METHODS]
    chosen_ranks = [_rank(text) for text in options.items(ranks)]
    by = by.replace("-", "_") if by else None
    if by and by not in GAINS:
        raise InputError(f"There is no gain {quoted(by)}. Choose from {', '.join(GAINS)}.")
    inputs = [request.data.name, *(after or ()), *request.reading.values()]
    target = OutputFile(csv, inputs) if csv else None
    runs = {
        "methods": names,
        "ranks": chosen_ranks or None,
        "panel": panel,
        "same_ranks": bool(chosen_ranks),
        "after": tuple(InputFile(str(path)) for path in after or ()),
    }
    request, printer = replace(request, own=runs), ProgressPrinter()
    with open_data(request, printer) as data:
        *_, comparison = execute_comparison(request, printer, data, learning_curve=False)
    failures = failure_reasons(comparison)
    if not comparison.results:
        raise InputError(" ".join(map(with_flags, failures)))
    table = comparison_table(comparison, by)
    warnings = [*comparison_warnings(comparison), *failures]
    reading_notes = comparison.results[0].data.notes
    notes = [*comparison_notes(comparison), *reading_notes, *warnings, *skipped_ranks(comparison)]
    if target:
        target.write(csv_bytes(table))
        tell(f"Saved to {csv}.")
    if as_json:
        cells = table.astype(object).where(table.notna(), None)
        document = {
            "results": cells[cells.index != ORIGINAL].to_dict("records"),
            "nothing_erased": cells[cells.index == ORIGINAL].to_dict("records"),
            "notes": list(map(with_flags, notes)),
            "erased_within_task": comparison.results[0].is_within_task,
            "erased_within_clusters": comparison.question.within_clusters,
        }
        print_json(json_text(document))
        return
    if not verbose:
        _show_briefly(comparison, by, warnings, reading_notes)
        return
    say(comparison_verdict(comparison))
    for title, scores in verbose_comparison(comparison, by).items():
        say(f"\n{title}")
        say_table(scores)
    say_notes(notes)
