"""`erasure bake`."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from erasure.cli.output import tell
from erasure.errors import with_flags


def bake(
    eraser: Annotated[Path, Argument(metavar="ERASER", help="A saved .safetensors eraser.")],
    output: Annotated[
        Path, Option("--output", "-o", metavar="FOLDER", help="A folder for the model alone.")
    ],
    encoder: Annotated[
        str | None,
        Option(metavar="MODEL", help="A Hub name or a folder. Default: the eraser's own encoder."),
    ] = None,
    audit: Annotated[
        Path | None,
        Option(metavar="FILE", help="An audit.json for the model card. Default: the eraser's own."),
    ] = None,
) -> None:
    """Write a sentence-transformers model with an eraser as its last layer."""
    from erasure.display.export.baked import Recipe, read_audit, write_baked
    from erasure.eraser import Eraser
    from erasure.utils.outputs import OutputFolder

    recipe = Recipe.of(Eraser.load(eraser), encoder, read_audit(audit) if audit else None)
    folder = OutputFolder(output, "bake", [eraser, audit, recipe.encoder.model])
    folder.check_all()  # a stray file could become part of the model
    tell(f"Loading {recipe.encoder.model}...")
    for line in write_baked(recipe, folder):
        tell(with_flags(line))
    tell(f"Wrote the model to {output}.")
