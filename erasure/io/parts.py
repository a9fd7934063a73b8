"""Find the data among the files of a folder or an archive, with any labels that came with it."""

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
_PROJECTORS_OWN = re.compile(r"(?i)(?:^|/)(?:projector_config\.\w+|sprites?\.\w+|events\.out\..*)$")
_NUMBERED_FILE = re.compile(r"(?s)(.*?)(\d{1,12})(-of-\d+)?(\D*(?:\.(?:h5|hdf5|h5ad|bz2))*)")

Opener = Callable[[], Source]


@dataclass(frozen=True)
class Parts:
    """The files that hold the rows, in order.

    `labels` has no file, one for all the rows, or one for each file of `data`.
    """

    data: list[Opener]
    labels: list[Opener]


def without_sprite(names: list[str]) -> list[str]:
    """The Embedding Projector keeps its settings, and one sheet of thumbnails, beside the data."""
    is_projector = any(name.endswith(".tsv") for name in names)
    return [name for name in names if not (is_projector and _PROJECTORS_OWN.search(name))]


def numbered_files(paths: list[str]) -> dict[int, str]:
    """Return the paths by their numbers, if they differ in nothing else and hold different rows."""
    families: dict[tuple[str, ...], dict[int, str]] = defaultdict(dict)
    for path in paths:
        if match := _NUMBERED_FILE.fullmatch(path):
            families[match[1], match[3], match[4]][int(match[2])] = path
    for (before, _, after), files in families.items():
        # GloVe's 50d and 100d are the same words again.
        is_same_rows = SAME_ROWS_NAME.search(before + after) or re.match(r"(?i)d(?:im)?s?\b", after)
        if len(files) == len(paths) > 1 and not is_same_rows:
            return dict(sorted(files.items()))
    return {}


def _check_complete(name: str, files: dict[int, str]) -> None:
    """Refuse numbers with a gap, since the rows after it would meet the wrong labels."""
    numbers = list(files)
    steps = [later - earlier for earlier, later in pairwise(numbers)]
    promised = re.search(r"-of-(\d+)", files[numbers[0]])
    if len(set(steps)) > 1 or (promised and int(promised[1]) != len(files)):
        raise InputError(
            f"{name} holds numbered files, but some numbers are missing among "
            f"{listed(list(files.values()))}. Add the missing files, or choose one file to read.",
            part=None,
        )


def parts_among(
    name: str, paths: list[str], opened: Callable[[str], Source], reading: Reading
) -> Parts:
    def openers(chosen: list[str]) -> list[Opener]:
        return [partial(opened, path) for path in chosen]

    wanted = reading.options.part
    if holds_shards(paths):
        return Parts([partial(joined_shards, name, paths, opened, reading)], [])
    if (shards := parquet_shards(paths)) and wanted not in paths:
        return Parts([partial(joined_parquet, name, shards, opened, reading.notes)], [])
    paths = without_sprite(paths)
    labels = [path for path in paths if _LABELS_NAME.search(path)]
    others = [path for path in paths if path not in labels]
    if len(others) == len(labels) == 1 and wanted is None:
        return Parts(openers(others), openers(labels))
    files, label_files = numbered_files(others), numbered_files(labels)
    if files and wanted is None and (len(labels) < 2 or list(label_files) == list(files)):
        reading.menus.parts = paths
        _check_complete(name, files)
        ordered = list(files.values())
        reading.notes.append(
            f"Joined {counted(len(files), 'file')} end to end: {listed(ordered, 3)}."
        )
        return Parts(openers(ordered), openers(list(label_files.values()) or labels))
    return Parts(
        openers([reading.choose_part(name, paths, paths[0] if len(paths) == 1 else None)]), []
    )
