"""`erasure inspect`."""

from erasure.cli.options import HowToRead, Json, read_data
from erasure.cli.output import print_json, say, say_notes, say_table


def inspect(data: str, as_json: Json = False, *, how: HowToRead) -> None:
    """Show how a file is read: its size, its columns, and what was guessed."""
    from erasure.dataset import describe
    from erasure.display.export.run_files import json_text
    from erasure.display.export.tables import columns_table

    dataset = read_data(data, how)
    if as_json:
        print_json(json_text(describe(dataset)))
        return
    rows, dimensions = dataset.vectors.shape
    say(f"{dataset.name}: {rows:,} rows, {dimensions:,} dimensions")
    if dataset.columns.shape[1]:
        say_table(columns_table(dataset))
    else:
        say("It has no labels. Add them with --labels.")
    say_notes(dataset.notes)
