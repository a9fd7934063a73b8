"""Repaint, on pictures whose truth is known and on real photographs."""

import pickle

import numpy as np
import pandas as pd
import pytest
from PIL import Image
from scipy import ndimage
from sklearn.linear_model import LogisticRegression

from benchmarks.repainting import jittered
from erasure import Dataset, InputError, Repaint, audit, load
from erasure.dataset.pictures import Canvas, Pictures
from erasure.studies.images import ImageStudy
from erasure.studies.own_photograph import PlacedFace, clicked_eyes, every_edit

SIDE = 24


def backgrounds(count):
    rng = np.random.default_rng(0)
    pattern = 0.5 + 0.1 * np.random.default_rng(1).normal(size=(SIDE, SIDE))
    light = rng.uniform(0.6, 1.2, (count, 1, 1))
    return (pattern * light + 0.02 * rng.normal(size=(count, SIDE, SIDE))).clip(0, 1)


def spotted(count=200):
    """Every second picture has a dark spot."""
    pictures = backgrounds(count)
    pictures[1::2, 14:19, 5:10] *= 0.1
    return {
        "images": (255 * pictures).round().astype("uint8"),
        "spot": ["no", "yes"] * (count // 2),
    }


X, Y = spotted()["images"].reshape(200, -1) / 255, np.array(spotted()["spot"])


def fitted(X=X, y=Y, groups=None, **settings):
    return Repaint(**{"shape": (SIDE, SIDE), **settings}).fit(X, y, groups=groups)


def test_the_spot_goes_or_comes_and_nothing_else_changes():
    clean, fit, new = backgrounds(200).reshape(200, -1), slice(100), slice(101, None, 2)
    method = fitted(X[fit], Y[fit], target="no")
    after = pickle.loads(pickle.dumps(method)).transform(X)
    assert np.square(after - clean)[new].sum() < 0.05 * np.square(X - clean)[new].sum()
    far = np.s_[:, :10]
    np.testing.assert_array_equal(*(v.reshape(-1, SIDE, SIDE)[far] for v in (after, X)))
    np.testing.assert_array_equal(after[100::2], X[100::2])
    added = fitted(X[fit], Y[fit], target="yes").transform(X[100::2]).reshape(-1, SIDE, SIDE)
    assert added[:, 15:18, 6:9].max() < 0.15


@pytest.mark.parametrize("shape", [(SIDE, SIDE, 3), (3, SIDE, SIDE), (SIDE, SIDE // 2)])
def test_any_layout_of_pixels_is_kept(shape):
    grey = X.reshape(-1, SIDE, SIDE)
    pictures = (
        grey[..., : shape[1]] if len(shape) == 2 else np.stack([grey] * 3, 1 + shape.index(3))
    )
    after = fitted(pictures.reshape(200, -1), shape=shape).transform(pictures.reshape(200, -1))
    planes = Canvas(shape).planes(after)
    assert planes[1::2, :, 14:19, 5:10].mean() > 0.35


def as_data(vectors):
    columns = pd.DataFrame({"spot": Y, "person": np.arange(200) // 2})
    return Dataset(vectors, columns, pictures=Pictures(Canvas((SIDE, SIDE))))


def test_it_borrows_from_no_held_out_row_and_not_from_its_own_group():
    twins = X.copy()
    twins[1::2] = twins[::2] * np.where(X[1::2].mean(0) < 0.5 * X[::2].mean(0), 0.1, 1)
    report = audit(as_data(twins), "spot", Repaint(target="no"), groups="person")
    eraser = report.eraser
    lenders = [np.abs(twins - d.ravel()).sum(axis=1).argmin() for d in eraser.donors]
    assert set(report.roles[lenders]) == {"fit"}
    own, moved = twins[[lenders[0] + 1]], []
    for _ in range(2):
        moved.append([eraser(own), eraser(own + 0.01)])  # and a stranger who looks the same
        eraser.donors[0, 0, 15:18, 6:9] = 1  # what the person's other picture would lend
        eraser.agreement[0] = eraser.agreement[:, 0] = 2
    np.testing.assert_array_equal(moved[0][0], moved[1][0])
    assert (moved[1][1] - moved[0][1]).max() > 0.05


def test_there_is_no_eraser_file(tmp_path):
    with pytest.raises(InputError, match="other people's photographs"):
        fitted().eraser_.save(tmp_path / "e.safetensors")
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    ("changes", "message"),
    [
        ({"y": np.random.default_rng(0).permutation(Y)}, "do not differ in one particular part"),
        ({"X": np.random.default_rng(0).permuted(X, axis=1)}, "cannot be lined up"),
        ({"X": X[:12], "y": Y[:12]}, "needs 10 training images"),
        ({"X": 255 * X}, "from 0 to 1"),
        ({"shape": None}, "needs images as pixels"),
        ({"target": "maybe"}, "Choose from 'no', 'yes'"),
        ({"rank": 1}, "Leave the rank out"),
        ({"groups": np.zeros(200)}, "all in one group"),
        ({"y": np.linspace(0, 1, 200)}, "which has classes"),
    ],
)
def test_what_cannot_be_repainted_is_refused(changes, message):
    with pytest.raises(InputError, match=message):
        fitted(**changes)


def test_a_real_smile_goes_also_from_loosely_cropped_photographs(real_folder):
    data = load(real_folder / "london-aligned.zip", size=64)
    faces, smiles = data.vectors, data.columns["smile"].to_numpy(int)
    judge = LogisticRegression(max_iter=500).fit(faces[:102], smiles[:102])
    new = faces[102:][smiles[102:] == 1]
    after = fitted(faces[:102], smiles[:102], shape=(64, 64), target=0).transform(new)
    assert (judge.predict(new).mean() > 0.75, judge.predict(after).mean() < 0.15) == (True, True)
    loose = jittered(data).vectors
    method = fitted(loose[:102], smiles[:102], shape=(64, 64), target=0)
    new = loose[102:][smiles[102:] == 1]
    change = np.abs(method.transform(new) - new).reshape(-1, 64, 64)
    assert (change[:, :21].max(), np.mean(change[:, 40:].max(axis=(1, 2)) > 0.1) > 0.9) == (0, True)


def test_poses_are_recovered_and_the_edit_lands_where_the_spot_is():
    rng = np.random.default_rng(0)
    base = ndimage.gaussian_filter(rng.normal(size=(48, 48)), 3.5)
    own = ndimage.gaussian_filter(rng.normal(size=(120, 48, 48)), (0, 1.5, 1.5))
    clean = 0.55 + 0.12 * base / base.std() + 0.05 * own / own.std()
    marked = clean.copy()
    marked[1::2, 30:36, 20:28] *= 0.4
    pictures = Pictures(Canvas((48, 48)))
    truth, loose = (
        jittered(Dataset(v.reshape(120, -1), pictures=pictures)).vectors for v in (clean, marked)
    )
    method = fitted(loose[:80], Y[:80], shape=(48, 48), target="no")
    assert "lined up" in method.notes_[-1]
    left = np.square(method.transform(loose) - truth)[81::2].sum()
    assert left < 0.2 * np.square(loose - truth)[81::2].sum()


def test_an_image_stays_if_its_label_is_the_target_or_nothing_matches_it():
    method = fitted(X[:100], Y[:100], target="no")
    np.testing.assert_array_equal(method.transform(X[101:102], ["no"]), X[101:102])
    assert (method.transform(X[100:101], ["yes"]) != X[100:101]).any()
    strange = X.copy()
    strange[[101, 103]] = np.random.default_rng(0).random((2, SIDE * SIDE))
    report = audit(as_data(strange), "spot", Repaint(target="no"))
    after = report.eraser(strange)
    assert np.flatnonzero((after == strange).all(axis=1) & (Y == "yes")).tolist() == [101, 103]
    np.testing.assert_array_equal(after[::2], strange[::2])
    assert report.to_dict()["concept"]["move"]["unmatched"] == 2


def test_a_turned_photograph_comes_back_edited_in_colour_and_at_its_own_size():
    study = ImageStudy(audit(as_data(X), "spot", Repaint()))
    grey = np.asarray(Image.fromarray(spotted()["images"][1]).resize((240, 240)))
    tinted = np.pad(grey[..., None] * [1.15, 0.97, 0.8], [(0, 60), (0, 0), (0, 0)])
    photograph = Image.fromarray(tinted.astype("uint8")).transpose(Image.Transpose.ROTATE_90)
    eyes = clicked_eyes([[0.32, 0.56], [0.3201, 0.24]])
    face = PlacedFace(study, photograph, eyes, (0.3 + 0.4j, 0.7 + 0.4j))
    assert np.corrcoef(face.vector, X[1])[0, 1] > 0.95
    large = photograph.resize((600, 480))
    edits = {
        title: np.asarray(edit(large).transpose(Image.Transpose.ROTATE_270))
        for title, edit in every_edit(study, face).items()
    }
    spots = {title: image[300:360, 120:180].mean(axis=(0, 1)) for title, image in edits.items()}
    assert spots["Moved to spot: yes"][1] < 30 < spots["Erased"][1] < spots["Moved to spot: no"][1]
    assert spots["Moved to spot: no"][0] > 1.3 * spots["Moved to spot: no"][2]
    original = np.asarray(large.transpose(Image.Transpose.ROTATE_270))
    np.testing.assert_array_equal(edits["Moved to spot: no"][:200], original[:200])
    with pytest.raises(InputError, match="one spot"):
        clicked_eyes([[0.5, 0.5], [0.505, 0.5]])
