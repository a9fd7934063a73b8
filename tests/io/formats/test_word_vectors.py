import gzip

import numpy as np
import pytest
from gensim.models import KeyedVectors

from erasure import InputError, load
from erasure.io.formats import word_vectors
from erasure.io.save import write_dataset
from tests.io.saving import zipped

WORDS = ["the", "null", "nan", "NA", "None", '"', "1999", ",", "naïve", "a\u00a0b", "#", "The", "{"]


@pytest.fixture(scope="module")
def model():
    model = KeyedVectors(7)
    words = WORDS + [f"w{i}" for i in range(200)]
    model.add_vectors(words, np.random.default_rng(0).normal(size=(len(words), 7)))
    return model


@pytest.mark.parametrize("pack", [bytes, gzip.compress, lambda raw: zipped({"w": raw})])
@pytest.mark.parametrize("options", [{}, {"binary": True}, {"write_header": False}])
def test_what_gensim_writes(model, tmp_path, file, monkeypatch, options, pack):
    monkeypatch.setattr(word_vectors, "BLOCK_BYTES", 50)  # shorter than a line
    model.save_word2vec_format(tmp_path / "w", **options)
    path = file(pack((tmp_path / "w").read_bytes()), "words")
    for first in (None, 5, 10_000):
        data = load(path, first=first)
        assert data.columns["word"].tolist() == model.index_to_key[:first]
        np.testing.assert_array_equal(data.vectors, model.vectors[:first])


@pytest.mark.parametrize("suffix", [".vec", ".bin"])
def test_gensim_reads_what_is_exported(model, tmp_path, suffix):
    model.save_word2vec_format(tmp_path / "in.vec")
    write_dataset(load(tmp_path / "in.vec"), tmp_path / f"out{suffix}")
    back = KeyedVectors.load_word2vec_format(tmp_path / f"out{suffix}", binary=suffix == ".bin")
    assert back.index_to_key == model.index_to_key
    np.testing.assert_array_equal(back.vectors, model.vectors)


CLEAN = "a 1 2\n. . . 3 4\ncafé 5 6\n"


@pytest.mark.parametrize(
    "contents",
    [
        CLEAN,
        CLEAN.strip(),
        "3 2\n" + CLEAN.replace("\n", " \n"),
        CLEAN.replace("\n", "\r\n\r\n").encode("utf-8-sig"),
        CLEAN.replace("\n", "\r"),
        CLEAN.encode("utf-16"),
        CLEAN.encode("cp1252"),
        CLEAN.replace("a 1 2", "a\t1  2"),
    ],
)
def test_a_word_may_hold_spaces_however_the_file_was_saved(file, contents):
    data = load(file(contents, "glove.txt"))
    assert data.columns["word"].tolist() == ["a", ". . .", "café"]
    assert data.vectors.tolist() == [[1, 2], [3, 4], [5, 6]]


def test_two_lines_are_enough_to_tell_the_dimension(file):
    assert load(file("a 1 2\n. . . 3 4\n", "g.txt")).columns["word"].tolist() == ["a", ". . ."]


@pytest.mark.parametrize(
    ("contents", "message"),
    [
        (CLEAN + "b 7\n", "Line 4 .* 1 number where the others have 2"),
        (CLEAN + "b 7 8 9\n", "Line 4 .* 3 numbers where the others have 2"),
        (CLEAN + "\nb 7 nan\n", "Line 5 .* 'nan'"),
        (CLEAN + "b 7 1e99\n", "Line 4 .* '1e99'"),
        ("5 2\n" + CLEAN, "promises 5 words, but it has 3"),
        ("2 2\n" + CLEAN, "promises 2 words, but it has 3"),
        (b"2 2\na \0\0\x80?\0\0\0@\nb \0\0", "promises 2 words, but it has 1"),
        (b"\xba\x16\x4f\x2f\x0c\0\0\0", "complete fastText model"),
    ],
)
def test_a_bad_line_is_named(file, contents, message):
    with pytest.raises(InputError, match=message):
        load(file(contents, "w.txt"))
