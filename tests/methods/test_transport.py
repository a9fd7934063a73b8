"""Transport, against Gaussians whose barycentre is known, and faces whose truth is."""

import pickle
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from safetensors import safe_open
from scipy.linalg import sqrtm
from sklearn.neighbors import KNeighborsClassifier

import erasure
from erasure import Eraser, InputError, Transport, TransportMap
from erasure.display.export.snippets import ERASER_NAME, snippets_for
from erasure.eraser.base import reordered
from erasure.methods.distributions.moves import maps_to_barycentre
from erasure.metrics.words.space import Space
from tests import oracles

FIXTURE = Path(__file__).parents[1] / "files" / "format-2-transport.safetensors"
DEVIATIONS = np.array([[1, 0.5, 2, 1], [1, 1.5, 1, 3], [1, 1, 0.3, 2]])
TURN = np.linalg.qr(np.random.default_rng(0).normal(size=(4, 4)))[0]


def gaussians(sizes, seed=0):
    """Their covariances commute, so the barycentre's deviations are the mean deviations."""
    labels = np.repeat(np.arange(len(sizes)), sizes)
    plain = np.random.default_rng(seed).normal(size=(len(labels), 4)) * DEVIATIONS[labels]
    plain[:, 0] += 14 * labels
    return plain @ TURN + 5, labels


@pytest.mark.parametrize("sizes", [(4000, 4000), (6000, 2000)])
def test_new_rows_of_each_class_land_on_the_known_barycentre(sizes):
    method, (fresh, labels) = Transport().fit(*gaussians(sizes)), gaussians(sizes, seed=1)
    expected = np.average(DEVIATIONS[:2], axis=0, weights=sizes) * [0, 1, 1, 1]
    after = (method.transform(fresh) - 5) @ TURN.T
    for code in (0, 1):
        np.testing.assert_allclose(after[labels == code].std(axis=0), expected, atol=0.09)
    assert method.gap_left_ < 1e-9
    assert method.notes_ == []


def test_the_barycentre_solves_its_own_equation():
    factors = np.random.default_rng(0).normal(size=(3, 5, 9))
    covariances, shares = factors @ factors.transpose(0, 2, 1), np.array([0.5, 0.3, 0.2])
    maps = maps_to_barycentre(list(covariances), shares)
    centre, *others = maps @ covariances @ maps
    np.testing.assert_allclose(others, [centre] * 2, atol=1e-8)
    roots = [sqrtm(sqrtm(centre) @ own @ sqrtm(centre)) for own in covariances]
    np.testing.assert_allclose(np.tensordot(shares, roots, 1), centre, atol=0.02)


@pytest.mark.parametrize("target", [1, "1", 1.0])
def test_a_target_class_stays_and_the_others_become_it(target):
    method = Transport(target=target).fit(*gaussians([4000] * 3))
    fresh, labels = gaussians([4000] * 3, seed=1)
    after = method.transform(fresh)
    np.testing.assert_allclose(after[labels == 1], fresh[labels == 1], atol=1e-3)
    for code in (0, 2):
        plain = (after[labels == code] - 5) @ TURN.T
        np.testing.assert_allclose(plain.mean(axis=0), [14, 0, 0, 0], atol=0.15)
        np.testing.assert_allclose(plain.std(axis=0), DEVIATIONS[1], rtol=0.06)
    assert method.eraser_.rank == 0


def test_the_audit_passes_the_target_by_its_name():
    X, y = gaussians([300] * 3)
    names = np.array(["10", "9", "none"])[y]
    eraser = erasure.audit(X, names, Transport(target="9")).eraser
    np.testing.assert_allclose(eraser(X[y == 1]), X[y == 1], atol=0.01)


def test_it_refuses_what_it_cannot_do():
    X, y = gaussians([50, 50])
    with pytest.raises(InputError, match=r"target is 'c'.* Choose from '0', '1'"):
        Transport(target="c").fit(X, y)
    with pytest.raises(InputError, match=r"is a quantity.* Quadratic"):
        Transport().fit(X, X[:, 1])
    with pytest.raises(InputError, match=r"one concept"):
        Transport(target=0).fit(X, pd.DataFrame({"a": y, "b": np.arange(100) % 2}))
    wide = np.random.default_rng(0).normal(size=(900, 800))
    with pytest.raises(InputError, match=r"takes up to .* classes. The concept has 60"):
        Transport(kind="classes").fit(wide, np.arange(900) % 60)


def test_a_weak_probe_is_owned_up_to():
    X, y = np.random.default_rng(0).normal(size=(2000, 10)), np.arange(2000) % 2
    X[:, 0] += 0.8 * y  # at best 66%
    (note,) = Transport().fit(X, y).notes_
    assert "too weak" in note
    assert 61 <= int(note.split("%")[0][-2:]) <= 69


def test_refining_mixes_the_neighbours():
    rng, y = np.random.default_rng(0), np.arange(900) % 2
    X = rng.normal(size=(900, 4))
    X[:, 0] += 8 * y
    X[:, 1] = np.where(y, 0.98 * np.sign(X[:, 1]) + 0.2 * rng.normal(size=900), X[:, 1])
    scores = []
    for method in (Transport(), Transport(refine=True, keep_neighbours=0)):
        after = method.fit(X[:450], y[:450]).transform(X) - X.mean(axis=0)
        probe = KNeighborsClassifier(15, metric="cosine").fit(after[:450], y[:450])
        scores.append(probe.score(after[450:], y[450:]))
        assert method.gap_left_ < 1e-9
    assert scores[1] < scores[0] - 0.03


def test_a_drawn_face_loses_its_smile_and_stays_the_same_person():
    data = erasure.load("demo:faces")
    X, y = data.vectors, data.columns["smile"].to_numpy()
    eraser = Transport(target="no").fit(X[:1200], y[:1200]).eraser_
    smiling, plain = (1200 + np.flatnonzero(y[1200:] == name)[:80] for name in ("yes", "no"))
    truth = np.array([data.pictures.without(row, "smile") for row in smiling])
    left, at_first = (np.square(rows - truth).sum() for rows in (eraser(X[smiling]), X[smiling]))
    assert left < 0.12 * at_first
    assert np.square(eraser(X[plain]) - X[plain]).sum() < 0.01 * at_first


@pytest.fixture(scope="module", params=[{"rank": 3}, {"target": 2}])
def fitted(request):
    X, y = oracles.blobs(120, 8, classes=3)
    return Transport(**request.param).fit(X, y).eraser_, X


def test_it_is_saved_as_format_2(fitted, tmp_path):
    eraser, X = fitted
    eraser.save(path := tmp_path / "e.safetensors")
    with safe_open(path, "numpy") as file:
        assert (file.metadata()["format_version"], file.metadata()["kind"]) == ("2", "transport")
    for again in (Eraser.load(path), pickle.loads(pickle.dumps(eraser))):
        assert isinstance(again, TransportMap)
        assert again.metadata == eraser.metadata
        np.testing.assert_array_equal(again(X), eraser(X))
    path.write_bytes(path.read_bytes()[:-3] + b"bad")
    with pytest.raises(InputError, match=r"checksum"):
        Eraser.load(path)


def test_the_stored_file_gives_its_stored_numbers():
    moved = Eraser.load(FIXTURE)(np.array([[5.0, 4, 3, 2], [-3, 9, 1, 7]]))
    stored = [[3.441243, 6.263986, 1.110718, 12.215821], [-6.66763, 9.196923, -1.375388, 9.939573]]
    np.testing.assert_allclose(moved, stored, atol=1e-6)


def test_the_module_and_every_snippet_give_the_same_rows(fitted, tmp_path, monkeypatch):
    eraser, X = fitted
    monkeypatch.chdir(tmp_path)
    eraser.save(ERASER_NAME)
    for code in snippets_for(eraser).values():
        exec(code, names := {"X": X})
        np.testing.assert_allclose(names["erased"], eraser(X), atol=1e-9)
    batches = torch.tensor(X[:4].reshape(2, 2, 8), requires_grad=True)
    assert torch.autograd.gradcheck(eraser.as_module(), batches)


def test_columns_can_be_put_in_another_order(fitted):
    eraser, X = fitted
    order = [3, 1, 7, 0, 2, 6, 5, 4]
    np.testing.assert_allclose(reordered(eraser, order)(X[:, order]), eraser(X)[:, order])


def test_neighbours_after_it_are_those_of_the_moved_rows(fitted):
    eraser, X = fitted
    unit = eraser(X) / np.linalg.norm(eraser(X), axis=1, keepdims=True)
    found = Space(X, eraser).neighbours(7, 5).after
    assert [row for row, _ in found] == np.argsort(-unit @ unit[7])[1:6].tolist()
