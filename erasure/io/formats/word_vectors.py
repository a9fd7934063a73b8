"""Read and write word vectors as text, and in word2vec's binary format.

Each word is followed by a space and its numbers. In word2vec's formats, a first line gives the
number of words and the number of dimensions.
"""

import codecs
import io
import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from erasure.dataset import Dataset, row_captions
from erasure.errors import Advice, InputError, counted, quoted
from erasure.io.arrays.arrays import ONLY_ARRAY, Arrays, Entry
from erasure.io.carrying import as_text, stored_columns
from erasure.io.formats.format import Format
from erasure.io.source import Source, opening_text
from erasure.io.tables.cells import NUMBER, matches, text_column
from erasure.utils.arrays import Array, row_chunks
from erasure.utils.limits import MAX_ARRAY_BYTES, MAX_LINE_BYTES, check_bytes, check_values
from erasure.utils.progress import with_time_left

COUNTS = r" *(\d{1,18}) +(\d{1,18})[ \r]*\n"
FEWER_WORDS = Advice("Read only the first words.", first=None)
BLOCK_BYTES = 1 << 22
_VALUE = re.compile(rf"(?i){NUMBER}|[-+]?(?:nan|inf)")
_SNIFFED_LINES = 20
# Words that a text file cannot hold, because they would be trimmed or be mistaken for numbers.
_NOT_IN_TEXT = re.compile(r"\A\Z|[\n\r]|\A[ \t\ufeff]|[ \t]\Z|[ \t][-+.\deE]*[.eE][-+.\deE]*\d\Z")


@dataclass(frozen=True)
class _Layout:
    dimensions: int
    declared: int | None = None  # the number of words, if the first line gives it


def _tokens(line: str) -> list[str]:
    return re.split("[ \t]+", line.rstrip(" \t"))


def _numbers_at_end(tokens: list[str]) -> int:
    """Count the numbers at the end of a line. The first token is the word, so it never counts."""
    count = 0
    while count < len(tokens) - 1 and len(tokens[-1 - count]) < 64:
        if not _VALUE.fullmatch(tokens[-1 - count]):
            break
        count += 1
    return count


def _layout(source: Source) -> _Layout | None:
    """Guess the layout from the first lines, or return None if they are not word vectors."""
    text = opening_text(source)[0].lstrip("\ufeff\n")
    counts = re.match(COUNTS, text)
    lines = text[counts.end() if counts else 0 :].split("\n", _SNIFFED_LINES)
    if len(lines) > _SNIFFED_LINES or (len(lines) > 1 and not source.head_is_all):
        lines.pop()
    lines = [line for line in lines if line.strip()]
    rows = [_tokens(line) for line in lines]
    number_counts = Counter(map(_numbers_at_end, rows))
    usual = min(number_counts, key=lambda count: (-number_counts[count], count), default=0)
    if counts and usual and usual >= int(counts[2]) > 1:
        return _Layout(int(counts[2]), int(counts[1]))
    is_table = (
        all(line.count("\t") > 1 for line in lines)
        or all(_VALUE.fullmatch(row[0][:64] or row[1][:64]) for row in rows)
        or all(re.search(r"[,;][-+.\d]+$", row[-1 - usual][-64:]) for row in rows if row[usual:])
    )
    if usual < 2 or is_table or _numbers_at_end(rows[0]) < 2:
        return None
    return _Layout(int(counts[2]), int(counts[1])) if counts else _Layout(usual)


def _blocks(source: Source, notes: list[str]) -> Iterator[pa.Array]:
    """Yield the file's lines in blocks of a few megabytes, without splitting any line."""
    encoding = opening_text(source, notes)[1]
    encoding = "utf_8_sig" if codecs.lookup(encoding).name == "utf-8" else encoding
    source.file.seek(0)
    text = io.TextIOWrapper(source.file, encoding, errors="replace")
    garbled = (
        f"Some words in {source.name} have bytes that are not text. Those bytes are shown as "
        "\ufffd."
    )
    try:
        while block := text.read(BLOCK_BYTES):
            block += text.readline(MAX_LINE_BYTES + 1)
            if len(block[block.rfind("\n", 0, -1) + 1 :].encode()) > MAX_LINE_BYTES:
                raise InputError(
                    f"{source.name} has a line of over {MAX_LINE_BYTES // 10**6} MB, which is "
                    "the limit. Put each word on a line of its own."
                )
            block = block.removesuffix("\n")
            if "\ufffd" in block and garbled not in notes:
                notes.append(garbled)
            yield pc.utf8_rtrim(pc.split_pattern(pa.array([block]), "\n").flatten(), " \t\x1a")
    finally:
        text.detach()  # or it would close the file


def _fault(line: str, dimensions: int) -> str | None:
    """Return the rest of a sentence that says what is wrong with a line, or None if nothing is."""
    tokens = _tokens(line)
    if len(tokens) <= dimensions:
        return f"has {counted(len(tokens) - 1, 'number')} where the others have {dimensions}"
    for token in tokens[-dimensions:]:
        if not re.fullmatch(NUMBER, token[:400]) or not abs(float(token[:400])) < 3.4e38:
            return f"has {quoted(token)} where its {dimensions} finite numbers should be"
    # In "route 66 0.1 0.2", 66 is part of the word. In "route 66 1 2", it could be an extra number.
    spare = tokens[1:-dimensions]
    is_name = spare and spare[-1].isdigit() and "." in tokens[-dimensions]
    if spare and _VALUE.fullmatch(spare[-1][:64]) and not is_name:
        return f"has {_numbers_at_end(tokens)} numbers where the others have {dimensions}"
    return None


def _split(lines: pa.Array, dimensions: int) -> tuple[pa.Array, Array] | None:
    """Split the lines into words and vectors, or return None if any line is irregular."""
    # Split from the right, because a word may contain spaces.
    tokens = pc.split_pattern(lines, " ", max_splits=dimensions, reverse=True)
    if len(tokens.values) != len(lines) * (dimensions + 1):
        return None
    try:
        numbers = pc.list_slice(tokens, 1).flatten().cast(pa.float32())
    except pa.ArrowInvalid:
        return None
    vectors = np.asarray(numbers).reshape(-1, dimensions)
    return (pc.list_element(tokens, 0), vectors) if np.isfinite(vectors).all() else None


def _parse(
    lines: pa.Array, line_numbers: Array, dimensions: int, name: str
) -> tuple[list[str], Array]:
    """Return the words and the vectors in these lines, and raise if a line is invalid.

    `line_numbers` are the lines' positions in the file, for the error message.
    """
    parsed = _split(lines, dimensions)
    parsed = parsed or _split(pc.replace_substring_regex(lines, "[ \t]+", " "), dimensions)
    suspects = np.flatnonzero(matches(parsed[0], ".+[ \t].+")) if parsed else range(len(lines))
    for row in suspects:
        if fault := _fault(lines[row].as_py(), dimensions):
            raise InputError(
                f"Line {line_numbers[row]} of {name} {fault}. Correct or delete that line."
            )
    if parsed is None:
        raise InputError(
            f"{name} has unreadable numbers after line {line_numbers[0]}. Save it again."
        )
    return [word.strip(" \t") or word for word in parsed[0].to_pylist()], parsed[1]


def _as_arrays(
    words: list[str], values: bytearray, declared: int | None, source: Source, notes: list[str]
) -> Arrays:
    """Check the number of words against the `declared` one, and return the words and vectors.

    `values` holds the bytes of all the vectors, as float32.
    """
    name, first = source.name, source.max_rows
    if len(words) == first and declared != first:
        notes.append(f"Read only the first {counted(first, 'word')} of {name}.")
    elif not words or (declared is not None and declared != len(words)):
        raise InputError(
            f"The first line of {name} promises {declared or 0:,} words, but it has "
            f"{len(words):,}. Copy it again if it was cut short, or correct that line."
        )
    column = text_column([*words])
    if repeats := int(column.duplicated().sum()):
        example = quoted(column[column.duplicated()].iloc[0])
        notes.append(f"Kept {counted(repeats, 'repeated word')}, such as {example}.")
    vectors = np.frombuffer(values, "<f4").reshape(len(words), -1)
    entries = {"word": Entry.of_array(np.array(words, object)), ONLY_ARRAY: Entry.of_array(vectors)}
    return Arrays(name, entries, (".vec" if declared else ".txt",), notes=notes, usual=ONLY_ARRAY)


def _read(source: Source) -> Arrays:
    notes: list[str] = []
    layout, first = _layout(source), source.max_rows
    assert layout is not None
    check_values(min(layout.declared or 0, first or 2**63), layout.dimensions, FEWER_WORDS)
    if first is None:
        check_bytes(source.name, source.stored.size, MAX_ARRAY_BYTES)
    progress = with_time_left(source.progress)
    words: list[str] = []
    values = bytearray()  # grows in place, where joining blocks would need twice the memory
    line, header_is_next = 1, layout.declared is not None
    for lines in _blocks(source, notes):
        row_indices = np.flatnonzero(np.asarray(pc.binary_length(lines)))
        if header_is_next and len(row_indices):
            row_indices, header_is_next = row_indices[1:], False
        row_indices = row_indices[: first - len(words)] if first else row_indices
        if len(row_indices):
            check_values(len(words) + len(row_indices), layout.dimensions, FEWER_WORDS)
            new_words, vectors = _parse(
                lines.take(row_indices), line + row_indices, layout.dimensions, source.name
            )
            words += new_words
            values += vectors.tobytes()
        line += len(lines)
        if len(words) == first:
            break
        done = max(source.share_read(), len(words) / first if first else 0)
        progress(f"Read {len(words):,} words", done)
    return _as_arrays(words, values, layout.declared, source, notes)


WORD_TEXT = Format(("txt", "vec"), lambda source: _layout(source) is not None, _read, streams=True)


def words_to_write(data: Dataset, unfit: re.Pattern[str]) -> list[str]:
    """Return each row's word, and raise if one matches `unfit`, the pattern of invalid words."""
    column = data.columns["word"] if "word" in data.columns else row_captions(data)
    if column is None:
        raise InputError("The data has no column of words to write. Choose NPZ, CSV or Parquet.")
    words = as_text(stored_columns(data)[str(column.name)]).fill_null("").to_pylist()
    for word in filter(unfit.search, words):
        raise InputError(
            f"This format cannot hold {quoted(word)} as a word. Choose NPZ, CSV or Parquet."
        )
    return list(words)


def write_glove(data: Dataset, file: IO[bytes]) -> None:
    words, width = words_to_write(data, _NOT_IN_TEXT), data.vectors.shape[1]
    for rows in row_chunks(*data.vectors.shape):
        numbers = pa.array(data.vectors[rows].astype(np.float32).ravel()).cast(pa.string())
        ends = np.arange(0, len(numbers) + 1, width, dtype=np.int32)
        lines = pc.binary_join(pa.ListArray.from_arrays(ends, numbers), " ").to_pylist()
        file.write("".join(f"{w} {n}\n" for w, n in zip(words[rows], lines, strict=True)).encode())


def write_word2vec_text(data: Dataset, file: IO[bytes]) -> None:
    file.write(b"%d %d\n" % data.vectors.shape)
    write_glove(data, file)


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


def _read_binary(source: Source) -> Arrays:
    notes: list[str] = []
    counts = _COUNTS.match(source.head)
    assert counts is not None
    declared, size = int(counts[1]), 4 * int(counts[2])
    words_to_read = min(declared, source.max_rows or declared)
    check_values(words_to_read, size // 4, FEWER_WORDS)
    progress = with_time_left(source.progress)
    words: list[str] = []
    values, block, position = bytearray(), b"", 0
    source.file.seek(counts.end())
    while len(words) < words_to_read:
        space = block.find(b" ", position, position + _LONGEST_WORD)
        if space >= 0 and space + size < len(block):
            words.append(block[position:space].lstrip(b"\n").decode(errors="replace"))
            position = space + 1 + size
            values += block[space + 1 : position]
        elif len(block) - position <= _LONGEST_WORD + size:
            next_block = source.file.read(BLOCK_BYTES)
            if not next_block:
                break
            block, position = block[position:] + next_block, 0
            progress(f"Read {len(words):,} words", len(words) / words_to_read)
        else:
            break
    if len(words) == declared and (block[position:] + source.file.read(16)).strip():
        raise InputError(
            f"{source.name} has more data after the {declared:,} words that its first line "
            "promises. Save it again with save_word2vec_format(path, binary=True)."
        )
    if broken := sum("\ufffd" in word for word in words):
        notes.append(
            f"Found bytes that are not UTF-8 in {broken:,} of the words. Those bytes are shown as "
            "\ufffd."
        )
    return replace(_as_arrays(words, values, declared, source, notes), suffixes=(".bin",))


WORD_BINARY = Format(("bin",), _matches, _read_binary, streams=True)


def write_word2vec_binary(data: Dataset, file: IO[bytes]) -> None:
    file.write(b"%d %d\n" % data.vectors.shape)
    for word, vector in zip(words_to_write(data, _NOT_IN_BINARY), data.vectors, strict=True):
        file.write(word.encode() + b" " + vector.astype("<f4").tobytes() + b"\n")
