import zipfile

import numpy as np
import pytest
from PIL import Image

from erasure import InputError, load
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import MethodChoice, Question, first_question
from erasure.experiment.run import Experiment
from erasure.experiment.studies.attributes import cross_erase
from erasure.experiment.studies.images import ImageStudy
from erasure.io.demos import london
from erasure.io.demos.faces import ATTRIBUTES
from erasure.io.encoders import images
from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.utils.files import CACHE_VARIABLE
from tests.conftest import unavailable
from tests.stand_in import stand_in


@pytest.fixture(scope="module")
def faces():
    return load("demo:faces")


def test_every_drawn_attribute_is_found_and_then_erased(faces):
    for name in ATTRIBUTES:
        experiment = Experiment(faces, Question((name,)))
        eraser = experiment.refit(MethodChoice(), experiment.split.open_rows(), Callbacks())
        before, after = (
            experiment.auditor.probe(experiment.concepts[0], "same-rows", [e])
            for e in (None, eraser)
        )
        assert before.value > 0.9, name
        assert after.value == pytest.approx(after.chance, abs=0.02), name


def test_erasing_one_attribute_damages_only_one_that_goes_with_it():
    data, names = load("demo:faces", together="smile,glasses,0.95"), ["smile", "glasses", "hat"]
    cross = cross_erase(
        data, names, Question(("smile",)), MethodChoice("mean-projection"), Callbacks()
    )
    untouched, (smile, glasses, hat) = cross.accuracy[:2]
    assert untouched.min() > 0.9
    assert smile == pytest.approx(cross.chance[0], abs=0.02)
    assert (glasses < cross.chance[1] + 0.05, hat > 0.95) == (True, True)


def test_real_smiles_are_erased_and_their_direction_lies_on_the_mouth(real_folder):
    result = Experiment(load(real_folder / "genki-smiles.zip"), Question(("smile",))).run(
        MethodChoice()
    )
    found = result.summary()["concept"]
    assert found["before"] >= 0.86
    assert found["after_same_rows"] == pytest.approx(found["chance"], abs=0.02)
    assert found["after_fresh_rows"] <= 0.65
    strongest_line = np.square(result.fit.eraser.left.reshape(50, 50)).sum(axis=1).argmax()
    assert 30 < strongest_line < 45

    study = ImageStudy(result)
    before, after = (
        np.ptp([np.asarray(image, int) for image in means.values()], axis=0).max()
        for means in study.class_means()
    )
    assert (before > 15, after <= 1) == (True, True)
    for row in study.test_rows(6):
        assert result.roles[row] == "test"
        opposite, exaggerated = (step.probability for step in study.slide(row, [-3, 3]))
        assert opposite < 0.5 < exaggerated


def test_a_model_encodes_images_as_its_makers_pipeline_does(real_folder, monkeypatch):
    import torch
    from transformers import AutoModel

    path = real_folder / "london-aligned.zip"
    try:
        data = load(path, features="model", first=2)
    except InputError as error:
        unavailable(str(error))
    # The steps in the model's preprocessor_config.json.
    with zipfile.ZipFile(path) as archive:
        image = Image.open(archive.open(data.columns["file"][1])).convert("RGB")
    pixels = np.asarray(image.resize((256, 256), Image.Resampling.BICUBIC))[16:240, 16:240] / 255
    pixels = (pixels - [0.485, 0.456, 0.406]) / [0.229, 0.224, 0.225]
    batch = torch.tensor(pixels, dtype=torch.float32).permute(2, 0, 1)[None]
    expected = AutoModel.from_pretrained(DEFAULT_IMAGE_MODEL)(batch).pooler_output[0].detach()
    np.testing.assert_allclose(data.vectors[1], expected, atol=0.01)

    monkeypatch.setattr(images, "model_features", None)  # so that only the cache can answer
    np.testing.assert_array_equal(load(path, features="model", first=2).vectors, data.vectors)


@pytest.fixture
def london_site(real_folder, tmp_path, monkeypatch):
    table, folder = london.photographs(), real_folder / "london"
    table = table[[(folder / path).exists() for path in table["path"]]].reset_index(drop=True)
    with stand_in({f"/{path}": (folder / path).read_bytes() for path in table["path"]}) as server:
        monkeypatch.setattr(london, "SITE", server.url)
        monkeypatch.setattr(london, "photographs", lambda: table)
        monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
        yield server


def test_london_is_checked_fetched_once_and_aligned(london_site):
    london_site.faults.append("portal")
    with pytest.raises(InputError, match="does not match the known hash"):
        load("demo:london")
    data = load("demo:london", size=100)
    load("demo:london")
    assert len(london_site.asked) == 1 + 6
    assert data.columns.groupby("person")["smile"].agg(set).tolist() == [{"yes", "no"}] * 3
    assert (first_question(data).group, "DeBruine" in data.notes[0]) == ("person", True)
    for face in data.vectors.reshape(6, 100, 100):
        for across in (33, 67):
            eye, cheek = (face[y - 1 : y + 1, across - 1 : across + 1].mean() for y in (40, 54))
            assert eye < 0.6 * cheek
