"""`erasure apply`."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from erasure.cli.options import Data, refuse_to_overwrite
from erasure.cli.output import tell


def apply(
    eraser: Annotated[Path, Argument(metavar="ERASER", help="A saved .safetensors eraser.")],
    data: Data,
    output: Annotated[
        Path, Option("--output", "-o", metavar="OUTPUT", help="An .npy, .npz or .csv file.")
    ],
) -> None:
    """Erase a file's vectors with a saved eraser."""
    from erasure.eraser import Eraser
    from erasure.export.vectors import write_dataset
    from erasure.loading import load

    refuse_to_overwrite([output], [eraser, data])
    loaded = Eraser.load(eraser)
    dataset = load(data, label_columns=loaded.metadata.get("label_columns", ()))
    names = tuple(loaded.metadata.get("dimension_names", ()))
    if names != dataset.dimension_names and names and set(names) == set(dataset.dimension_names):
        position = {name: i for i, name in enumerate(dataset.dimension_names)}
        vectors = dataset.vectors[:, [position[name] for name in names]]
        dataset = replace(dataset, vectors=vectors, dimension_names=names)
        tell("Put the columns in the order that the eraser was fitted on.")
    erased = loaded(dataset.vectors)
    encoder = loaded.metadata["encoder"]
    if encoder and dataset.encoder and encoder != dataset.encoder:
        tell(f"Warning: the eraser is for {encoder}, but the vectors are from {dataset.encoder}.")
    for note in dataset.notes:
        tell(note)
    write_dataset(replace(dataset, vectors=erased), output)
    tell(f"Wrote {len(erased):,} erased vectors to {output}.")
