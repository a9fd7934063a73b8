import json

import numpy as np
import pytest
from PIL import Image

from erasure.encoders import image_contents as images
from tests.methods.test_repaint import spotted


@pytest.fixture(autouse=True)
def files(erasure, one_split):
    np.savez("spots.npz", **spotted(60))


@pytest.mark.parametrize(("flag", "method"), [("", "whitened-rlace"), ("--method rlace", "rlace")])
def test_pixels_are_whitened_unless_the_plain_game_is_named(erasure, flag, method):
    found = json.loads(erasure(f"run spots.npz --concept spot {flag} --out out --json"))
    assert found["method"] == method
    sheet = np.asarray(Image.open("out/before-and-after.png").convert("L"))
    before, after = (sheet[top + 80 : top + 96, 108:124].mean() for top in (24, 156))
    assert before + 25 < after  # the first image has a spot, which is now fainter


def test_a_wrong_target_is_refused_before_the_images_are_encoded(erasure, monkeypatch):
    monkeypatch.setattr(images, "encode_images", None)
    command = "run spots.npz --concept spot --size 16 --method repaint --set target=maybe"
    assert "Choose from 'no', 'yes'" in erasure(command, 2)
