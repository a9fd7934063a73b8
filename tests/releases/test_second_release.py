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
from tests.releases.test_releases import SECOND, assert_holds, unpickled

NUMBERS = dict(np.load(SECOND / "second-numbers.npz"))


@pytest.mark.parametrize("name", METHODS)
def test_a_method_and_its_file_give_the_same_numbers(name):
    method, eraser = unpickled(SECOND, name), Eraser.load(SECOND / f"{name}.safetensors")
    assert isinstance(eraser, TransportMap) == name.startswith("Transport")
    assert eraser.metadata == method.eraser_.metadata
    assert_allclose(method.transform(FRAME), NUMBERS[name])
    assert_allclose(eraser(FRAME), NUMBERS[name])
    refitted = clone(method).fit(FRAME, PEOPLE["sex"])
    assert_allclose(refitted.transform(FRAME), NUMBERS[name], rtol=1e-3)


def test_a_transport_map_opens_from_a_pickle_and_as_a_module():
    module = torch.load(SECOND / "transport.pt", weights_only=False)
    assert_allclose(module(torch.tensor(FRAME.to_numpy())), NUMBERS["Transport"])
    assert_allclose(unpickled(SECOND, "TransportMap")(FRAME), NUMBERS["Transport"])


def test_a_scrubber_changes_its_model_as_it_did():
    weights = torch.load(SECOND / "scrubbed-model.pt")
    for scrubber in (Scrubber.load(SECOND / "scrubber.safetensors"), unpickled(SECOND, "Scrubber")):
        assert list(scrubber.erasers) == ["transformer.h.0", "transformer.h.1"]
        assert scrubber.positions == "after-first"
        assert_allclose(scrubbed_logits(scrubber, weights), NUMBERS["scrubber"], atol=1e-5)


def test_an_eraser_for_texts_still_says_how_to_encode_them(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    eraser = Eraser.load(SECOND / "text.safetensors")
    assert_allclose(eraser(np.eye(16)), NUMBERS["text"])
    assert eraser.metadata["audit"]["rows"] == 60
    tiny.saved("bert", "tiny-bert")
    tiny.table().to_csv("texts.csv", index=False)
    command("apply", SECOND / "text.safetensors", "texts.csv", "-o", "erased.npy")
    encoded = load("texts.csv", encoder="tiny-bert", layer=2, pooling="cls", prompt="band ")
    assert_allclose(np.load("erased.npy"), eraser(encoded.vectors), atol=1e-6)


def test_a_run_opens_whole_and_its_eraser_encodes_a_table_as_it_did(tmp_path, monkeypatch):
    monkeypatch.chdir(shutil.copytree(SECOND / "run", tmp_path / "run"))
    erased, features = load("erased.npz"), unpickled(SECOND, "Dataset-table")
    assert erased.columns["sex"].tolist() == PEOPLE["sex"].tolist()
    assert_allclose(load("erased.csv").vectors, erased.vectors, atol=1e-6)

    PEOPLE.iloc[:, ::-1].to_csv("table.csv", index=False)
    for name in ("eraser.safetensors", "eraser-all-rows-not-audited.safetensors"):
        assert_allclose(load("table.csv", like=name).vectors, features.vectors)
    snippets = re.findall(
        r"(?s)```python\n(.*?)```", (SECOND / "run/using-the-eraser.md").read_text()
    )
    assert len(snippets) == 4
    for code in snippets:
        exec(code, names := {"X": features.vectors.copy()})
        assert_allclose(names["erased"], erased.vectors, atol=1e-5)


def test_a_pickled_report_says_what_it_said(tmp_path):
    report = unpickled(SECOND, "report")
    said = json.loads((SECOND / "report.json").read_text("utf-8"))
    assert_allclose(report.eraser(FRAME), NUMBERS["report"])
    assert (report.status, len(report.roles)) == (said["status"], len(FRAME))
    assert "sex" in report.verdict
    assert_holds(report.to_dict(), said, "report")
    table = pd.read_csv(SECOND / "report.csv")
    pd.testing.assert_frame_equal(report.table[table.columns], table, check_dtype=False)
    report.save(tmp_path / "report.html")


@pytest.mark.parametrize("part", ["library", "scrubbing", "command_line"])
def test_a_program_written_from_the_manual_gives_what_it_gave(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = json.loads((SECOND / "manual.json").read_text("utf-8"))
    assert_holds(getattr(second_manual, part)(), printed[part], part)
