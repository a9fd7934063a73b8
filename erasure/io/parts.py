"""Find the data files in a folder or an archive, and any labels files that came with them."""

import re
from collections import defaultdict
from collections.abc import Callable
from dataclasses import dataclass
from functools import partial
from itertools import pairwise

from erasure.errors import InputError, counted, listed
from erasure.io.arrays.parts import SAME_ROWS_NAME
from erasure.io.formats.arrow import holds_shards, joined_shards
from erasure.io.formats.parquet import joined_parquet, parquet_shards
from erasure.io.reading import Reading
from erasure.io.source import Source

_LABELS_NAME = re.compile(r"(?i)(?:^|[^a-z])(?:meta(?:data)?|labels?)(?:[^a-z/][^/]*)?$")
_PROJECTOR_EXTRAS = re.compile(
    r"(?i)(?:^|/)(?:projector_config\.\w+|sprites?\.\w+|events\.out\..*)$"
)
_NUMBERED_FILE = re.compile(r"(?s)(.*?)(\d{1,12})(-of-\d+)?(\D*(?:\.(?:h5|hdf5|h5ad|bz2))*)")

Opener = Callable[[], Source]


@dataclass(frozen=True)
class Parts:
    """Functions that open the data files, in row order, and their labels files.

    `labels` is empty, or has one file for all the rows, or has one file for each file in `data`.
    """

    data: list[Opener]
    labels: list[Opener]


def without_sprite(names: list[str]) -> list[str]:
    """Drop the Embedding Projector's settings, logs and sheet of thumbnails from a list of files.

    Nothing is dropped unless the list has a .tsv file, which marks an export for the Projector.
    """
    is_projector = any(name.endswith(".tsv") for name in names)
    return [name for name in names if not (is_projector and _PROJECTOR_EXTRAS.search(name))]


def labels_file_among(paths: list[str]) -> str | None:
    """Return the file to read from an archive that is given as labels, if there is no doubt."""
    candidates = paths if len(paths) == 1 else [p for p in paths if _LABELS_NAME.search(p)]
    return candidates[0] if len(candidates) == 1 else None


def numbered_files(paths: list[str]) -> dict[int, str]:
    """Map each file's number to its path, if the files are numbered parts of one data set.

    Return an empty dictionary if the paths differ in more than a number, or if their names suggest
    several versions of the same rows, such as one file for each layer.
    """
    families: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for path in paths:
        if match := _NUMBERED_FILE.fullmatch(path):
            families[match[1], match[3], match[4]][int(match[2])] = path
    for (before, _, after), files in families.items():
        # GloVe's files ending in 50d and 100d hold the same words, with vectors of other lengths.
        is_same_rows = SAME_ROWS_NAME.search(before + after) or re.match(r"(?i)d(?:im)?s?\b", after)
        if len(files) == len(paths) > 1 and not is_same_rows:
            return dict(sorted(files.items()))
    return {}


def _check_complete(name: str, files: dict[int, str]) -> None:
    """Raise if a numbered file is missing, because later rows would get the wrong labels."""
    numbers = list(files)
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    declared_total = re.search(r"-of-(\d+)", files[numbers[0]])
    if len(set(steps)) > 1 or (declared_total and int(declared_total[1]) != len(files)):
        raise InputError(
            f"{name} holds numbered files, but some numbers are missing among "
            f"{listed(list(files.values()))}. Add the missing files, or choose one file to read.",
            part=None,
        )


def parts_among(
    name: str, paths: list[str], opened: Callable[[str], Source], reading: Reading
) -> Parts:
    """Choose the data files and the labels files among the paths in a folder or an archive.

    name: the name of the folder or the archive, for messages.
    opened: a function that opens one of the `paths`.
    """

    def openers(chosen: list[str]) -> list[Opener]:
        return [partial(opened, path) for path in chosen]

    requested_part = reading.options.part
    if holds_shards(paths):
        return Parts([partial(joined_shards, name, paths, opened, reading)], [])
    shards = parquet_shards(paths)
    if shards and requested_part not in paths:
        return Parts([partial(joined_parquet, name, shards, opened, reading.notes)], [])
    paths = without_sprite(paths)
    labels = [path for path in paths if _LABELS_NAME.search(path)]
    data_paths = [path for path in paths if path not in labels]
    if len(data_paths) == len(labels) == 1 and requested_part is None:
        return Parts(openers(data_paths), openers(labels))
    files, label_files = numbered_files(data_paths), numbered_files(labels)
    if files and requested_part is None and (len(labels) < 2 or list(label_files) == list(files)):
        reading.menus.parts = paths
        _check_complete(name, files)
        ordered = list(files.values())
        reading.notes.append(
            f"Joined {counted(len(files), 'file')} end to end: {listed(ordered, 3)}."
        )
        return Parts(openers(ordered), openers(list(label_files.values()) or labels))
    only_path = paths[0] if len(paths) == 1 else None
    return Parts(openers([reading.choose_part(name, paths, only_path)]), [])
