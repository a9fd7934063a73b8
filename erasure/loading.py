"""Open a file or a demo by name."""

from collections.abc import Collection
from contextlib import ExitStack
from pathlib import Path

from erasure.dataset import Dataset
from erasure.demos import PREFIX, load_demo
from erasure.errors import InputError
from erasure.files import PathLike, open_for_reading
from erasure.readers import read
from erasure.readers.source import Source


def load(
    data: PathLike, labels: PathLike | None = None, *, label_columns: Collection[str] = ()
) -> Dataset:
    """Read a CSV, NPZ or NPY file, or a demo such as "demo:reviews".

    `labels` is a CSV file with a row for each vector. `label_columns` names columns of a CSV
    `data` file that are not part of the vectors, where the guess would take them.
    """
    if str(data).startswith(PREFIX):
        if labels is not None:
            raise InputError(f"{data} has labels of its own. Leave the labels file out.")
        return load_demo(str(data))
    with ExitStack() as files:

        def source(path: PathLike) -> Source:
            return Source(Path(path).name, files.enter_context(open_for_reading(path)))

        names = [label_columns] if isinstance(label_columns, str) else label_columns
        return read(source(data), None if labels is None else source(labels), names)
