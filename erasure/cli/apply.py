"""`erasure apply`."""

from contextlib import nullcontext
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from erasure.cli.options import Data, refuse_to_overwrite
from erasure.cli.output import tell
from erasure.cli.reading import HowToRead, completed, read_data


def apply(
    eraser: Annotated[Path, Argument(metavar="ERASER", help="A saved .safetensors eraser.")],
    data: Data,
    output: Annotated[
        Path,
        Option(
            "--output", "-o", metavar="OUTPUT", help="Its suffix, such as .npz, sets the format."
        ),
    ],
    *,
    how: HowToRead,
) -> None:
    """Erase a file's vectors with a saved eraser."""
    from erasure.eraser import Eraser
    from erasure.experiment.saved import SavedEraser
    from erasure.io.save import write_dataset, writer_for
    from erasure.io.save_stream import STREAM_WRITERS, write_erased
    from erasure.io.stream import open_large

    refuse_to_overwrite([output], [eraser, data, how.get("labels")])
    writer = writer_for(output)
    saved = SavedEraser(str(eraser), Eraser.load(eraser))
    how = completed(how, saved=saved)
    streams = output.suffix.lower() in STREAM_WRITERS
    with open_large(data, how) if streams else nullcontext() as large:
        dataset = large.holding(*next(large.batches())) if large else read_data(data, how)
        matched, warnings = saved.matched_to(dataset)
        for line in [*dataset.notes, *(f"Warning: {warning}" for warning in warnings)]:
            tell(line)
        if large:
            write_erased(large, matched, output)
        else:
            write_dataset(replace(dataset, vectors=matched(dataset.vectors)), output)
    tell(f"Wrote {large.rows if large else len(dataset.vectors):,} erased vectors to {output}.")
    if not writer.has_labels and set(dataset.columns) - {"word"}:
        tell(f"{writer.title} holds no labels. NPZ, CSV and Parquet would keep them.")
