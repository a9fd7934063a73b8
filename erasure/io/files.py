"""Refer to a local file or an upload, and open it."""

import io
import os
import re
import zlib
from collections.abc import Iterable, Iterator
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import Path

from erasure.eraser import read_eraser
from erasure.eraser.base import BaseEraser
from erasure.io.source import Source
from erasure.utils.files import PathLike, open_for_reading

_MAX_FILES_IN_TAG = 200_000


@dataclass(frozen=True)
class InputFile:
    """A local file, whose path is `name`, or an upload, whose bytes are `contents`."""

    name: str
    contents: bytes | None = None

    def __str__(self) -> str:
        return self.tag

    @cached_property
    def tag(self) -> str:
        """The file's name followed by a checksum, which changes when the file changes.

        The checksum covers an upload's bytes, or a local file's path, size and modification time.
        """
        fingerprint = self.contents
        if fingerprint is None:
            path = Path(os.path.expanduser(self.name))  # noqa: PTH111
            with suppress(OSError, ValueError):  # the error is reported when the file is read
                files = (path, *islice(path.rglob("*"), _MAX_FILES_IN_TAG))
                stats = (file.stat() for file in files if file.exists())
                fingerprint = str([(s.st_size, s.st_mtime_ns) for s in stats]).encode()
            fingerprint = os.fsencode(self.name) + (fingerprint or b"")
        return f"{Path(self.name).name}~{zlib.crc32(fingerprint):08x}"

    @contextmanager
    def opened(self) -> Iterator[Source]:
        if self.contents is not None:
            yield Source(self.name, io.BytesIO(self.contents))
            return
        with open_for_reading(self.name) as file:
            yield Source(Path(self.name).name, file)

    def opened_or_folder(self) -> AbstractContextManager[Source | Path]:
        """Return a context manager that yields the open file, or the path if this is a folder."""
        folder = os.path.expanduser(self.name)  # noqa: PTH111 - Path.expanduser can raise
        is_folder = self.contents is None and os.path.isdir(folder)  # noqa: PTH112
        return nullcontext(Path(folder)) if is_folder else self.opened()

    def eraser(self) -> BaseEraser:
        """Load the eraser that is saved in this file."""
        with self.opened() as source:
            return read_eraser(source.file, self.name)


def as_file(file: PathLike | InputFile) -> InputFile:
    return file if isinstance(file, InputFile) else InputFile(str(file))


def untagged(tag: str) -> str:
    """Remove the checksum from an `InputFile.tag`, and return the file's name."""
    return re.sub(r"~[0-9a-f]{8}$", "", tag)


def files_among(values: Iterable[object]) -> list[InputFile]:
    """Return the files among some options' values, including those in a tuple of files."""
    flat = (item for value in values for item in (value if isinstance(value, tuple) else [value]))
    return [item for item in flat if isinstance(item, InputFile)]
