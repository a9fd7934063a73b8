"""A folder that holds one whole run at a time, beside whatever else is in it."""

import hashlib
import json
import re
import shutil
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from erasure.errors import InputError, listed

# It ends with a comment that holds the other files' checksums.
LIST_NAME = "report.html"
_LIST = re.compile(rb"<!-- SHA-256 of this run's files: (\{[^{}]*\}) -->\s*\Z")
_LEAST_SIGNS = 3


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def list_of_files(folder: Path) -> bytes:
    sums = {path.name: _checksum(path) for path in sorted(folder.iterdir())}
    return f"\n<!-- SHA-256 of this run's files: {json.dumps(sums)} -->\n".encode()


def earlier_run(folder: Path, known: Collection[str], wanted: Collection[str]) -> list[str]:
    """The files that a new run replaces, among the `known` names. One that the user has changed
    since is theirs, unless its name is `wanted` again."""
    present = [name for name in known if (folder / name).is_file()]
    sums = None
    with suppress(OSError, ValueError):
        found = _LIST.search((folder / LIST_NAME).read_bytes()[-10_000:])
        sums = json.loads(found[1]) if found else None
    if sums:
        ours = [
            name
            for name in present
            if name == LIST_NAME
            or (name in sums and (name in wanted or sums[name] == _checksum(folder / name)))
        ]
    else:  # runs of earlier releases have no list
        ours = present if len(present) >= _LEAST_SIGNS else []
    if taken := [name for name in wanted if name not in ours and (folder / name).exists()]:
        raise InputError(
            f"{folder} holds {listed(taken)}, which no run wrote there, and this one would "
            "replace. Move that away, or choose another folder."
        )
    return ours


def _exchange(folder: Path, old: list[str], new: Path, aside: Path) -> None:
    """The old files all leave before a new one comes, and come back after any failure."""
    moves = [(folder / name, aside / name) for name in old]
    moves += [(path, folder / path.name) for path in sorted(new.iterdir())]
    done = []
    try:
        for source, target in moves:
            source.replace(target)
            done.append((source, target))
    except BaseException:
        for source, target in reversed(done):
            target.replace(source)
        raise


@contextmanager
def replacing_run(folder: Path, old: list[str]) -> Iterator[Path]:
    """A place to write the new run. It takes the place of the `old` files once it is whole."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        hidden = Path(tempfile.mkdtemp(".partial", ".", folder))
        new, aside = hidden / "new", hidden / "old"
        try:
            new.mkdir()
            aside.mkdir()
            yield new
            _exchange(folder, old, new, aside)
            shutil.rmtree(aside)
        finally:
            shutil.rmtree(new, ignore_errors=True)
            for emptied in (aside, hidden):  # old files that could not come back are kept
                with suppress(OSError):
                    emptied.rmdir()
    except OSError as error:
        raise InputError(
            f"Cannot write {folder}: {error.strerror}. Choose another place."
        ) from error
