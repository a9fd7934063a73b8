"""A file to read, whether on disk or uploaded."""

import io
from dataclasses import dataclass
from typing import BinaryIO


@dataclass(frozen=True)
class Source:
    name: str
    file: BinaryIO

    def size(self) -> int:
        size = self.file.seek(0, io.SEEK_END)
        self.file.seek(0)
        return size

    def head(self, count: int) -> bytes:
        self.file.seek(0)
        start = self.file.read(count)
        self.file.seek(0)
        return start
