"""What eraser and scrubber files share: safetensors with a format, a version and a checksum."""

import hashlib
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from typing import IO

import safetensors.numpy
from safetensors import SafetensorError

from erasure.errors import InputError, quoted
from erasure.utils.arrays import Array
from erasure.utils.files import safetensors_header

FORMAT, SCRUBBER_FORMAT = "erasure-lab-eraser", "erasure-lab-scrubber"
_OPENED_BY = {
    FORMAT: "a single eraser. Open it with Eraser.load.",
    SCRUBBER_FORMAT: "a scrubber, which works inside its model. Open it with Scrubber.load.",
}


def checksum(tensors: Iterable[Array], text: str) -> str:
    return hashlib.sha256(b"".join([*(t.tobytes() for t in tensors), text.encode()])).hexdigest()


def verify(header: Mapping[str, str], expected: str) -> None:
    """Raise a ValueError unless the header's checksum equals the `expected` one."""
    if header["sha256"] != expected:
        raise ValueError("its numbers do not match their checksum")


@dataclass(frozen=True)
class Envelope:
    """A file format, either the eraser's or the scrubber's.

    Messages call such a file by its `article` and `noun`, as in "an eraser".
    """

    format: str
    article: str
    noun: str
    versions: tuple[str, ...]

    def pack(self, tensors: dict[str, Array], version: str, header: Mapping[str, str]) -> bytes:
        """Return a safetensors file whose metadata holds the header, format and version."""
        marks = {"format": self.format, "format_version": version}
        return safetensors.numpy.save(tensors, metadata={**marks, **header})

    def _check_header(self, header: Mapping[str, str], name: str) -> None:
        if header.get("format") != self.format:
            raise InputError(
                f"{name} is {_OPENED_BY[header['format']]}"
                if header.get("format") in _OPENED_BY
                else f"{name} is a safetensors file, but not {self.article} {self.noun} file. "
                "Choose one that Erasure Lab saved."
            )
        if header["format_version"] not in self.versions:
            raise InputError(
                f"{name} has {self.noun} format version {quoted(header['format_version'])}; this "
                f"release reads versions {' and '.join(self.versions)}. Upgrade Erasure Lab."
            )

    @contextmanager
    def opened(
        self, file: IO[bytes], name: str
    ) -> Iterator[tuple[dict[str, str], dict[str, Array]]]:
        """Yield the header and the tensors, and report any parsing error as a damaged file."""
        try:
            header: dict[str, str] = safetensors_header(file).get("__metadata__") or {}
            self._check_header(header, name)  # first, so that a model's weights are refused at once
            file.seek(0)
            yield header, safetensors.numpy.load(file.read())
        except InputError:
            raise
        except (SafetensorError, ValueError, KeyError, TypeError, AttributeError) as error:
            cause = f"it lacks {error}" if isinstance(error, KeyError) else error
            raise InputError(
                f"{name} is damaged or not {self.article} {self.noun} file ({cause}). Download or "
                f"save the {self.noun} again."
            ) from error
