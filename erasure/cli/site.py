"""`erasure site`."""

from pathlib import Path
from typing import Annotated

from typer import Argument

from erasure.cli.output import ProgressPrinter, tell


def site(
    folder: Annotated[Path, Argument(metavar="FOLDER", help="The folder to write the site into.")],
) -> None:
    """Write a static website with a tutorial on erasure and the demos. It needs no Python."""
    from erasure.display.export.site import site_files, site_names
    from erasure.utils.outputs import OutputFolder

    (target := OutputFolder(folder, "site")).check(site_names())
    with target.writing() as new:
        for name, text in site_files(ProgressPrinter()):
            (new / name).write_text(text, "utf-8")
    tell(f"Open {folder / 'index.html'}, or copy the folder to any static host.")
