"""What users could first store, and write programs for, with 60a8c16."""

import json

import numpy as np
import pytest
import torch
from numpy.testing import assert_allclose

from erasure import Eraser, Scrubber
from tests.releases import third_manual
from tests.releases.second_store import scrubbed_logits
from tests.releases.test_releases import THIRD, assert_holds, assert_says, unpickled
from tests.releases.third_store import METHODS, PIXELS, REPORTS, X

NUMBERS = dict(np.load(THIRD / "third-numbers.npz"))


@pytest.mark.parametrize("name", METHODS)
def test_a_pickled_method_gives_the_same_numbers(name):
    rows = PIXELS if name == "Repaint" else X[:20]
    assert_allclose(unpickled(THIRD, name).transform(rows), NUMBERS[name], atol=1e-5)


def test_an_eraser_that_was_fitted_within_a_task_still_says_so():
    eraser = Eraser.load(THIRD / "within.safetensors")
    assert_allclose(eraser(X[:20]), NUMBERS["LEACE-within"], atol=1e-6)
    assert "within" in eraser.metadata


def test_a_steering_scrubber_changes_its_model_as_it_did():
    weights, from_file = torch.load(THIRD / "steered-model.pt"), THIRD / "steering.safetensors"
    for scrubber in (Scrubber.load(from_file), unpickled(THIRD, "Scrubber-steering")):
        assert (scrubber.steering.target, scrubber.steering.strength) == ("woman", 2.0)
        assert_allclose(scrubbed_logits(scrubber, weights), NUMBERS["steering"], atol=1e-5)


@pytest.mark.parametrize("name", REPORTS)
def test_a_pickled_report_says_what_it_said(name, tmp_path):
    report = unpickled(THIRD, name)
    assert_says(report, THIRD / f"{name}.json")
    report.save(tmp_path / "report.html")


@pytest.mark.parametrize("part", ["within_a_task", "steering", "comparing"])
def test_a_program_written_from_the_manual_gives_what_it_gave(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = json.loads((THIRD / "manual.json").read_text("utf-8"))
    assert_holds(getattr(third_manual, part)(), printed[part], part)
