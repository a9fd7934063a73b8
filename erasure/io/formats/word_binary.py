"""word2vec's binary format: a line of counts, then each word, a space and its float32 values."""

import re
from dataclasses import replace
from typing import IO

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.contents import Contents, Format, ReadState
from erasure.io.formats.word_text import (
    BLOCK_BYTES,
    COUNTS,
    FEWER_WORDS,
    word_contents,
    words_to_write,
)
from erasure.io.source import Source
from erasure.utils.limits import check_values
from erasure.utils.progress import with_time_left

_COUNTS = re.compile(COUNTS.encode())
_LONGEST_WORD = 10_000
_NOT_IN_BINARY = re.compile(r"\A\Z|[ \n]")


def _matches(source: Source) -> bool:
    counts = _COUNTS.match(source.head)
    if counts is None:
        return False
    values = source.head[counts.end() : counts.end() + 4096].partition(b" ")[2]
    is_text = re.match(rb"[-+.\deE ]+(?:[\r\n]|\Z)", values) is not None
    has_raw_bytes = re.search(rb"[^\t\r\n -~]", values[: 4 * int(counts[2])]) is not None
    return not is_text and (has_raw_bytes or source.suffix == "bin")


def _read(source: Source, reading: ReadState) -> Contents:
    counts = _COUNTS.match(source.head)
    assert counts is not None
    declared, size = int(counts[1]), 4 * int(counts[2])
    wanted = min(declared, reading.options.first or declared)
    check_values(wanted, size // 4, FEWER_WORDS)
    progress = with_time_left(reading.progress)
    words: list[str] = []
    values, block, position = bytearray(), b"", 0
    source.file.seek(counts.end())
    while len(words) < wanted:
        space = block.find(b" ", position, position + _LONGEST_WORD)
        if space >= 0 and space + size < len(block):
            words.append(block[position:space].lstrip(b"\n").decode(errors="replace"))
            position = space + 1 + size
            values += block[space + 1 : position]
        elif len(block) - position <= _LONGEST_WORD + size and (
            more := source.file.read(BLOCK_BYTES)
        ):
            block, position = block[position:] + more, 0
            progress(f"Read {len(words):,} words", len(words) / wanted)
        else:
            break
    if len(words) == declared and (block[position:] + source.file.read(16)).strip():
        raise InputError(
            f"{source.name} goes on after the {declared:,} words that its first line promises. "
            "Save it again with save_word2vec_format(path, binary=True)."
        )
    if broken := sum("\ufffd" in word for word in words):
        reading.notes.append(f"Put \ufffd for bytes that are not UTF-8 in {broken:,} of the words.")
    return replace(word_contents(words, values, declared, source.name, reading), suffix=".bin")


WORD_BINARY = Format(("bin",), _matches, _read, streams=True)


def write_word2vec_binary(data: Dataset, file: IO[bytes]) -> None:
    file.write(b"%d %d\n" % data.vectors.shape)
    for word, vector in zip(words_to_write(data, _NOT_IN_BINARY), data.vectors, strict=True):
        file.write(word.encode() + b" " + vector.astype("<f4").tobytes() + b"\n")
