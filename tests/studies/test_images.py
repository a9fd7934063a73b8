import numpy as np
import pandas as pd
import pytest

from erasure import Dataset, load
from erasure.demos.faces import ATTRIBUTES
from erasure.display.export.summary import summary
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.run import Experiment
from erasure.experiment.source import MethodChoice
from erasure.studies.attributes import cross_erase
from erasure.studies.images import ImageStudy


@pytest.fixture(scope="module")
def faces():
    return load("demo:faces")


@pytest.mark.slow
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
    every_other_pixel = data.vectors.reshape(-1, 64, 64, 3)[:, ::2, ::2].reshape(-1, 32 * 32 * 3)
    data = Dataset(every_other_pixel, data.columns)
    cross = cross_erase(
        data, names, Question(("smile",)), MethodChoice("mean-projection"), Callbacks()
    )
    untouched, (smile, glasses, hat) = cross.auc[:2]
    assert untouched.min() > 0.9
    assert (smile < 0.8, glasses < untouched[1] - 0.1, hat > 0.95) == (True, True, True)


def test_each_attribute_moves_to_a_class_of_its_own():
    rng = np.random.default_rng(0)
    smile, gender = rng.random(400) < 0.5, rng.random(400) < 0.7
    columns = {"smile": np.where(smile, "smiling", "neutral"), "gender": np.where(gender, "m", "f")}
    vectors = rng.normal(size=(400, 8))
    vectors[:, :2] += 4 * np.c_[smile, gender]
    data, move = Dataset(vectors, pd.DataFrame(columns)), {"target": "neutral"}
    cross = cross_erase(
        data, list(columns), Question(), MethodChoice("transport", settings=move), Callbacks()
    )
    assert list(map(cross.done_to, columns)) == ["smile moved to neutral", "gender moved to m"]
    assert cross.erasers["gender"](vectors)[~gender, 1].mean() == pytest.approx(4, abs=0.5)


def test_real_smiles_are_erased_and_their_direction_lies_on_the_mouth(real_folder):
    result = Experiment(load(real_folder / "genki-smiles.zip"), Question(("smile",))).run(
        MethodChoice()
    )
    found = summary(result)["concept"]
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
