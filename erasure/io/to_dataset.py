"""Turn a file's contents into a Dataset that records how it was read."""

from collections.abc import Mapping
from dataclasses import replace
from pathlib import Path

import numpy as np

from erasure.dataset import Dataset, Origin
from erasure.dataset.mending import without_rows
from erasure.dataset.pictures import Pictures
from erasure.errors import listed
from erasure.io.contents import Contents
from erasure.io.files import InputFile
from erasure.io.options import ENCODER_OPTIONS
from erasure.io.reading import Reading

APPLIED_LATER = ("leave_out", "missing")


def data_name(file: InputFile, reading: Reading) -> str:
    """Return the names of the data's files, joined with plus signs."""
    return " + ".join(Path(each.name).name or each.name for each in (file, *reading.options.also))


def _recorded_options(reading: Reading) -> dict[str, object]:
    """Return the options with which `load` reads the same data again, except for the encoder's."""
    options = replace(reading.options, label_columns=tuple(reading.chosen.label_columns))
    unrecorded = {*ENCODER_OPTIONS, *APPLIED_LATER}
    if not reading.chosen.follows_eraser:
        unrecorded.add("like")
    return {name: value for name, value in options.given().items() if name not in unrecorded}


def to_dataset(
    contents: Contents,
    reading: Reading,
    file: InputFile,
    pictures: Pictures | None = None,
    encoder_options: Mapping[str, object] | None = None,
) -> Dataset:
    """Build a Dataset from contents that have vectors, and leave out any row that lacks one."""
    recorded = {**_recorded_options(reading), **(encoder_options or {})}
    assert contents.vectors is not None
    recorded = {
        key: value for key, value in recorded.items() if value is not None and value is not False
    }
    origin = Origin(
        file.name, recorded, contents.suffix, {}, contents.layout, contents.spec, contents.original
    )
    data = Dataset(
        contents.vectors,
        contents.columns,
        reading.notes,
        data_name(file, reading),
        contents.encoder,
        contents.dimension_names,
        origin,
        pictures,
    )
    if contents.has_vector is None or contents.has_vector.all():
        return data
    empty_rows = np.flatnonzero(~contents.has_vector).tolist()
    return without_rows(data, empty_rows, f"with no vector: {listed(empty_rows)} (counting from 0)")
