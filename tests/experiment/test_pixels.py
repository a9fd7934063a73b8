"""Edits of pixels treat dark faces evenly, and are audited as they are saved."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

from erasure import LEACE, RLACE, Dataset, Repaint, WhitenedRLACE, audit, load
from erasure.dataset.pictures import Canvas, Pictures
from erasure.display.text.answers import answers
from erasure.experiment.source import default_choice
from erasure.metrics.evenness import darkness_ratio
from erasure.studies.images import ImageStudy
from erasure.studies.next_steps import next_steps
from tests import oracles
from tests.experiment.test_traps import warning
from tests.methods.test_repaint import X as SPOTTED
from tests.methods.test_repaint import as_data


def as_pixels(pixels, labels):
    pictures = Pictures(Canvas(pixels.shape[1:]))
    return Dataset(pixels.reshape(len(pixels), -1), pd.DataFrame({"y": labels}), pictures=pictures)


@pytest.mark.parametrize(("rows", "dimensions"), [(600, 8), (100, 60), (80, 1200)])
@pytest.mark.parametrize("is_within_task", [False, True])
def test_the_whitened_game_ends_at_leaces_eraser(rows, dimensions, is_within_task):
    X, y = oracles.blobs(rows, dimensions)
    X, within = X * np.linspace(1, 5, dimensions), np.arange(rows) // 7 % 2
    given = {"within": within} if is_within_task else {}
    game, closed = (method.fit(X, y, **given) for method in (WhitenedRLACE(), LEACE()))
    assert game.stop_reason_ == "converged"
    np.testing.assert_allclose(game.transform(X), closed.transform(X), atol=1e-3)


def test_a_leak_that_clipping_brings_back_decides_the_status():
    rng = np.random.default_rng(1)
    y, pixels = rng.integers(2, size=8000), np.ones((8000, 4, 4), np.float32)
    pixels[:, :2] = rng.random((8000, 2, 4))
    pixels[y == 1, 3] = 0.8 * rng.random((y.sum(), 4))
    data = as_pixels(pixels, y)
    assert audit(data.vectors, y, LEACE()).status == "linearly-erased"
    report = audit(data, "y", LEACE())
    saved = np.array([data.canvas.pixels(v).ravel() for v in report.eraser(data.vectors)]) / 255
    probe, test = (report.roles == role for role in ("probe", "test"))
    model = LogisticRegression(C=100, max_iter=1000).fit(saved[probe], y[probe])
    linear = report.scores.concepts[0].linear
    assert (report.status in ("reduced", "not-erased"), linear.name) == (True, "as-saved")
    truth = roc_auc_score(y[test], model.decision_function(saved[test]))
    assert linear.after.auc == pytest.approx(truth, abs=0.03)
    assert "clipped and rounded" in warning(report, "saved-leak")


def test_images_that_nothing_clips_can_be_confirmed_erased():
    X, y = oracles.blobs(8000, 9)
    assert audit(as_pixels((0.5 + X / 40).reshape(-1, 3, 3), y), "y", LEACE()).status == "erased"


@pytest.mark.parametrize("name", ["london-aligned.zip", "genki-smiles.zip"])
def test_the_default_treats_dark_faces_evenly_and_the_plain_projection_warns(name, real_folder):
    data = load(real_folder / name, size=32)
    smiles, method = data.columns["smile"], default_choice(data).info.load()
    for seed in range(3):
        fit = (
            np.random.default_rng(seed).random(len(smiles) // 2 + 1)[np.arange(len(smiles)) // 2]
            < 0.5
        )
        after = method().fit(data.vectors[fit], smiles[fit]).transform(data.vectors[~fit])
        assert darkness_ratio(data.canvas, data.vectors[~fit], after) <= 1.25
    if name.startswith("genki"):
        plain = audit(data, "smile", RLACE())
        assert (warning(plain, "uneven-edit").is_serious, next_steps(plain)) == (True, [])


def test_a_move_is_answered_by_what_a_judge_sees_and_is_shown_beside_leace():
    report = audit(as_data(SPOTTED), "spot", Repaint(target="no"))
    moved, changed, hidden = answers(report)
    assert (moved.word, moved.bars[0].was) == ("Yes, for 100% of the images", "100%")
    assert (0.03 < changed.bars[0].after < 0.1, changed.bars[1].after) == (True, 0)
    assert hidden.question == "Is the old class hidden from a new probe?"
    assert ImageStudy(report).projection.metadata["method"] == "leace"
