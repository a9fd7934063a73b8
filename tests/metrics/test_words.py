import numpy as np
import pandas as pd
import pytest
from gensim.models import KeyedVectors
from gensim.test.utils import datapath
from hypothesis import given
from hypothesis import strategies as st
from scipy.stats import permutation_test

from erasure import Dataset, Eraser, InputError, load
from erasure.metrics.words.concepts import sides_by_lists, sides_by_pairs
from erasure.metrics.words.space import Space, Vocabulary, word_column
from erasure.metrics.words.word_tests import WordSets, association, simlex, weat
from tests.watching import memory_below


def any_eraser(dimensions, rank=2, seed=0):
    """Oblique, and about a mean."""
    rng = np.random.default_rng(seed)
    left, right = rng.normal(size=(dimensions, rank)), rng.normal(size=(rank, dimensions))
    right += left.T
    return Eraser(left, np.linalg.solve(right @ left, right), rng.normal(size=dimensions) / 9)


def in_gensim(words, vectors):
    model = KeyedVectors(vectors.shape[1], dtype=vectors.dtype)
    model.add_vectors(words, vectors)
    return model


@pytest.fixture(scope="module")
def vocabulary():
    return Vocabulary(load("demo:words"))


def test_weat_by_hand():
    # With A = (1, 0) and B = (0, 1), a unit word (x, y) leans x - y: here 1, 0.2, -0.2 and -1.
    # The means differ by 1.2, and the sample deviation is sqrt(2.08 / 3).
    x, y = np.array([[2, 0], [4, 3.0]]), np.array([[3, 4], [0, 7.0]])
    a, b = np.array([[1, 0], [5, 0.0]]), np.array([[0, 1], [0, 2.0]])
    found = association(x, y, a, b)
    assert found.effect == pytest.approx(1.44115, abs=1e-5)
    # Of the six ways to pick X, one is as large, and one more as large in the other direction.
    assert (found.p_one_sided, found.p) == (1 / 6, 2 / 6)
    assert association(y, x, a, b).effect == pytest.approx(-1.44115, abs=1e-5)


@pytest.mark.parametrize(("sizes", "error"), [((5, 3), 1e-12), ((14, 12), 0.015)])
def test_weat_p_against_scipy(sizes, error):
    x, y = (np.random.default_rng(size).normal(size=(size, 2)) for size in sizes)
    leanings = [(v[:, 0] - v[:, 1]) / np.linalg.norm(v, axis=1) for v in (x, y)]
    expected = permutation_test(
        leanings, lambda s, t, axis: s.mean(axis) - t.mean(axis), alternative="greater", rng=0
    )
    found = association(x, y, np.eye(2)[:1], np.eye(2)[1:])
    assert found.p_one_sided == pytest.approx(expected.pvalue, abs=error)


def test_weat_lists_missing_words(vocabulary):
    sets = (["He", "him", "zzyzx"], ["she", "her"], ["king", "boy"], ["queen", "girl"])
    found = weat(WordSets("", "own", sets), vocabulary, any_eraser(384))
    assert (found.missing, found.before.effect > 1) == (["zzyzx"], True)
    assert (
        weat(WordSets("", "own", (["qq"], *sets[1:])), vocabulary, any_eraser(384)).before is None
    )


@given(seed=st.integers(0, 999), rank=st.integers(0, 3), rows=st.sampled_from([12, 9000]))
def test_search_equals_gensim_on_an_erased_copy(seed, rank, rows):
    vectors, eraser = np.random.default_rng(seed).normal(size=(rows, 8)), any_eraser(8, rank, seed)
    space, words = Space(vectors, eraser), list(map(str, range(rows)))
    neighbours, analogy = space.neighbours(3, 5), space.analogy(0, 1, 2, 5)
    for when, copy in (("before", vectors), ("after", eraser(vectors))):
        model = in_gensim(words, copy)
        for ours, theirs in (
            (neighbours, model.most_similar("3", topn=5)),
            (analogy, model.most_similar(["1", "2"], ["0"], topn=5)),
        ):
            np.testing.assert_allclose(getattr(ours, when), np.array(theirs, float), atol=1e-5)
    moved = np.linalg.norm(vectors - eraser(vectors), axis=1) / np.linalg.norm(vectors, axis=1)
    assert space.moved_most(1)[0][1] == pytest.approx(moved.max())


def test_search_holds_no_erased_copy():
    vectors = np.random.default_rng(0).standard_normal((50_000, 200), dtype=np.float32)
    with memory_below(0.2 * vectors.nbytes):
        Space(vectors, any_eraser(200, 1)).neighbours(0)


def test_simlex_equals_gensim(vocabulary):
    eraser = any_eraser(384, 30)
    found = simlex(vocabulary, eraser)
    model = in_gensim(vocabulary.words, eraser(vocabulary.vectors))
    pearson, spearman, unknown = model.evaluate_word_pairs(datapath("simlex999.txt"))
    assert (found.pearson_after, found.spearman_after) == pytest.approx(
        (pearson[0], spearman[0]), abs=1e-4
    )
    assert found.pairs == round(999 * (1 - unknown / 100))


def test_an_unknown_word_gets_suggestions(vocabulary):
    with pytest.raises(InputError, match=r"no vector for 'nurce'. Did you mean 'nurse'"):
        vocabulary.row("nurce")


def test_which_data_has_words(reviews):
    tokens = pd.DataFrame({"column 1": ["cat", "dog", "emu"], "kind": ["a", "a", "b"]})
    assert (word_column(Dataset(np.eye(3), tokens)), word_column(reviews)) == ("column 1", None)


def test_pairs_pick_by_cosine():
    vectors = np.array([[np.cos(a), np.sin(a)] for a in np.linspace(0, np.pi, 12)])
    lengths = np.array([1, 0.1, 1, 1, 99, 1, 1, 1, 1, 1, 1, 1])[:, None]
    data = Dataset(vectors * lengths, pd.DataFrame({"word": list("abcdefghijkl")}))
    sides = sides_by_pairs(Vocabulary(data), ["a - l"], 4)
    assert sides.added_to(data).columns["a - l"].fillna(".").str.cat() == "aaaa....llll"


@pytest.mark.parametrize(
    ("define", "message"),
    [
        (lambda v: sides_by_pairs(v, ["he"], None), "not a pair"),
        (lambda v: sides_by_pairs(v, ["he,she", "she,he"], None), "cancel out"),
        (lambda v: sides_by_pairs(v, ["he,she"], 7000), "from 4 to 6,000"),
        (lambda v: sides_by_lists(v, ["he,him", "she,he"]), "Both lists have 'he'"),
        (lambda v: sides_by_lists(v, ["he,qqq", "she"]), "at least 4.*'qqq'"),
    ],
)
def test_a_bad_concept_is_explained(vocabulary, define, message):
    with pytest.raises(InputError, match=message):
        define(vocabulary)
