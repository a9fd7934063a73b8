"""`erasure scan`."""

from typing import Annotated

from typer import Option

from erasure.cli.options import HowToRead, Json, read_data
from erasure.cli.output import ProgressPrinter, print_json, say, say_notes, say_table

_GROUP_HELP = "Keep the rows that share a value in this column on the same side of the split."


def scan(
    data: str,
    group: Annotated[str | None, Option(metavar="COLUMN", help=_GROUP_HELP)] = None,
    seed: Annotated[int, Option(metavar="N", min=0, help="The seed of the split.")] = 0,
    as_json: Json = False,
    *,
    how: HowToRead,
) -> None:
    """Show how well a linear probe reads each column from the vectors."""
    import pandas as pd

    from erasure.display.export.run_files import json_text
    from erasure.display.text import scan as words
    from erasure.errors import with_flags
    from erasure.io.options import LoadOptions
    from erasure.io.stream import open_large
    from erasure.studies.scan import sample_of, scan_data, scan_question

    how = {**how, "optional_labels": (group,) if group else ()}
    with open_large(data, LoadOptions.of(how)) as large:
        dataset = sample_of(large) if large else read_data(data, how)
    scanned = scan_data(dataset, scan_question(dataset, group, seed), ProgressPrinter())
    if as_json:
        document = {
            "columns": scanned.records(),
            "skipped": [{"name": name, "reason": why} for name, why in scanned.skipped.items()],
            "train_rows": scanned.train_rows,
            "test_rows": scanned.test_rows,
            "notes": list(map(with_flags, dataset.notes)),
        }
        print_json(json_text(document))
        return
    rows = [
        {
            "Column": column.name,
            "Measure": words.measure_name(column),
            "Score": words.shown_score(column, column.before),
            "Chance": f"{column.chance:.2f}",
            "Finding": words.finding(column),
        }
        for column in scanned.columns
    ]
    if rows:
        say(words.TITLE)
        say_table(pd.DataFrame(rows))
    else:
        say(words.NOTHING_TO_SCAN)
    say_notes([*words.method_notes(scanned), *words.skipped_notes(scanned), *dataset.notes])
