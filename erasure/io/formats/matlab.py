"""Read MATLAB's .mat files, up to version 7, with SciPy."""

import io
import subprocess
import sys
import zlib
from dataclasses import replace
from pathlib import Path
from typing import Literal

from erasure.errors import InputError
from erasure.io.arrays.arrays import Arrays
from erasure.io.formats.format import Format
from erasure.io.formats.numpy import read_npz
from erasure.io.source import Source, wrap_parse_errors
from erasure.utils.limits import MAX_ARRAY_BYTES, check_bytes, check_unpacked, most_values

_HEADER_BYTES, _COMPRESSED, _STEP = 128, 15, 1 << 12


def _check_growth(raw: memoryview, source: Source) -> None:
    """Raise if the file's compressed variables would be too large when they are unpacked.

    A compressed variable does not declare its size, so it is unpacked once just to measure it.
    """
    at, unpacked = _HEADER_BYTES, 0
    while at + 8 <= len(raw):
        order: Literal["little", "big"] = "little" if bytes(raw[126:128]) == b"IM" else "big"
        kind, size = (int.from_bytes(raw[i : i + 4], order) for i in (at, at + 4))
        packed = raw[at + 8 : at + 8 + size]
        at += 8 + size
        if kind != _COMPRESSED:
            continue
        stream = zlib.decompressobj()
        for start in range(0, len(packed), _STEP):
            unpacked += len(stream.decompress(packed[start : start + _STEP]))
            check_unpacked(source.name, source.stored.size, unpacked)


def _read(source: Source) -> Arrays:
    check_bytes(source.name, source.size, MAX_ARRAY_BYTES)
    source.file.seek(0)
    raw = source.file.read()
    with wrap_parse_errors(source.name, zlib.error):
        _check_growth(memoryview(raw), source)
    # SciPy's reader can crash on a damaged file, so it runs in a separate process.
    script = Path(__file__).with_name("matlab_to_npz.py")
    command = [sys.executable, "-P", str(script), str(most_values.get())]
    process = subprocess.run(command, input=raw, capture_output=True, check=False)
    if process.returncode:
        cause = process.stderr.decode(errors="replace").strip().rpartition("\n")[2][:120]
        raise InputError(
            f"{source.name} is damaged or cut short ({cause or 'SciPy crashed on it'}). Save it "
            "again with save(..., '-v7')."
        )
    arrays = read_npz(Source(source.name, io.BytesIO(process.stdout)))
    return replace(arrays, suffixes=(), rewrite=None, may_be_turned=True)


def _matches(source: Source) -> bool:
    return source.head[124:128] in (b"\0\1IM", b"\1\0MI")


MATLAB = Format(("mat",), _matches, _read)
