"""`erasure apply`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from erasure.cli.options import HowToRead
from erasure.cli.output import ProgressPrinter, tell
from erasure.errors import with_flags


def apply(
    eraser: Annotated[Path, Argument(metavar="ERASER", help="A saved .safetensors eraser.")],
    data: str,
    output: Annotated[
        Path,
        Option(
            "--output",
            "-o",
            metavar="OUTPUT",
            help="The file to write. Its suffix, such as .npz, sets the format.",
        ),
    ],
    *,
    how: HowToRead,
) -> None:
    """Erase a file's vectors with a saved eraser."""
    from erasure.eraser import Eraser
    from erasure.experiment.saved import SavedEraser
    from erasure.io.files import InputFile
    from erasure.io.save import format_of, output_notes, write_erased
    from erasure.io.stream import LargeData
    from erasure.request.opening import open_data
    from erasure.request.request import Request
    from erasure.utils.outputs import OutputFile

    suffix, target = format_of(output), OutputFile(output, [eraser, data, *how.values()])
    saved = SavedEraser(str(eraser), Eraser.load(eraser))
    request = Request(InputFile(data), how, source=saved)
    with open_data(request, ProgressPrinter(), [output.suffix.lower()]) as opened:
        dataset = (
            opened.holding(*next(opened.batches())) if isinstance(opened, LargeData) else opened
        )
        matched, warnings = saved.matched_to(dataset)
        for line in [
            *map(with_flags, dataset.notes),
            *(f"Warning: {with_flags(w)}" for w in warnings),
        ]:
            tell(line)
        with target.writing() as path:
            write_erased(opened, matched, path)
    tell(f"Wrote {len(opened.columns):,} erased vectors to {output}.")
    for note in output_notes(
        opened.without_vectors() if isinstance(opened, LargeData) else opened, suffix
    ):
        tell(note)
