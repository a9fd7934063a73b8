"""What users could first store, and write programs for, with d31a6e3."""

import json
import re
import shutil

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose
from sklearn.base import clone

from erasure import Eraser, Scrubber, TransportMap, load
from tests.models import tiny
from tests.releases import second_manual
from tests.releases.manual import command
from tests.releases.second_store import FRAME, METHODS, PEOPLE, scrubbed_logits
from tests.releases.test_releases import SECOND, THIRD, assert_holds, assert_says, unpickled


@pytest.fixture(params=[SECOND, THIRD], ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def numbers(stored):
    return dict(np.load(stored / "second-numbers.npz"))


@pytest.mark.parametrize("name", METHODS)
def test_a_method_and_its_file_give_the_same_numbers(name, stored, numbers):
    method, eraser = unpickled(stored, name), Eraser.load(stored / f"{name}.safetensors")
    assert isinstance(eraser, TransportMap) == name.startswith("Transport")
    assert eraser.metadata == method.eraser_.metadata
    assert_allclose(method.transform(FRAME), numbers[name])
    assert_allclose(eraser(FRAME), numbers[name])
    refitted = clone(method).fit(FRAME, PEOPLE["sex"])
    assert_allclose(refitted.transform(FRAME), numbers[name], rtol=1e-3)


def test_a_transport_map_opens_from_a_pickle_and_as_a_module(stored, numbers):
    module = torch.load(stored / "transport.pt", weights_only=False)
    assert_allclose(module(torch.tensor(FRAME.to_numpy())), numbers["Transport"])
    assert_allclose(unpickled(stored, "TransportMap")(FRAME), numbers["Transport"])


def test_a_scrubber_changes_its_model_as_it_did(stored, numbers):
    weights = torch.load(stored / "scrubbed-model.pt")
    for scrubber in (Scrubber.load(stored / "scrubber.safetensors"), unpickled(stored, "Scrubber")):
        assert list(scrubber.erasers) == ["transformer.h.0", "transformer.h.1"]
        assert scrubber.positions == "after-first"
        assert_allclose(scrubbed_logits(scrubber, weights), numbers["scrubber"], atol=1e-5)


def test_an_eraser_for_texts_still_says_how_to_encode_them(tmp_path, monkeypatch, stored, numbers):
    monkeypatch.chdir(tmp_path)
    eraser = Eraser.load(stored / "text.safetensors")
    assert_allclose(eraser(np.eye(16)), numbers["text"])
    assert eraser.metadata["audit"]["rows"] == 60
    tiny.saved("bert", "tiny-bert")
    tiny.table().to_csv("texts.csv", index=False)
    command("apply", stored / "text.safetensors", "texts.csv", "-o", "erased.npy")
    encoded = load("texts.csv", encoder="tiny-bert", layer=2, pooling="cls", prompt="band ")
    assert_allclose(np.load("erased.npy"), eraser(encoded.vectors), atol=1e-6)


def test_a_run_opens_whole_and_its_eraser_encodes_a_table_as_it_did(tmp_path, monkeypatch, stored):
    monkeypatch.chdir(shutil.copytree(stored / "run", tmp_path / "run"))
    erased, features = load("erased.npz"), unpickled(stored, "Dataset-table")
    assert erased.columns["sex"].tolist() == PEOPLE["sex"].tolist()
    assert_allclose(load("erased.csv").vectors, erased.vectors, atol=1e-6)

    PEOPLE.iloc[:, ::-1].to_csv("table.csv", index=False)
    for name in ("eraser.safetensors", "eraser-all-rows-not-audited.safetensors"):
        assert_allclose(load("table.csv", like=name).vectors, features.vectors)
    snippets = re.findall(
        r"(?s)```python\n(.*?)```", (stored / "run/using-the-eraser.md").read_text()
    )
    assert len(snippets) == 4
    for code in snippets:
        exec(code, names := {"X": features.vectors.copy()})
        assert_allclose(names["erased"], erased.vectors, atol=1e-5)


def test_a_pickled_report_says_what_it_said(tmp_path, stored, numbers):
    report = unpickled(stored, "report")
    said = json.loads((stored / "report.json").read_text("utf-8"))
    assert_allclose(report.eraser(FRAME), numbers["report"])
    assert (report.status, len(report.roles)) == (said["status"], len(FRAME))
    assert "sex" in report.verdict
    assert_says(report, stored / "report.json")
    table = pd.read_csv(stored / "report.csv")
    pd.testing.assert_frame_equal(report.table[table.columns], table, check_dtype=False)
    report.save(tmp_path / "report.html")


@pytest.mark.parametrize("part", ["library", "scrubbing", "command_line"])
def test_a_program_written_from_the_manual_gives_what_it_gave(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = json.loads((SECOND / "manual.json").read_text("utf-8"))
    assert_holds(getattr(second_manual, part)(), printed[part], part)
