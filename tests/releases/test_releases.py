"""What a release stored still opens, and what was written against it still runs."""

import json
import pickle
import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import torch
from numpy.testing import assert_allclose, assert_array_equal

import erasure
from erasure import LEACE, Eraser, Moments, load
from tests.releases import manual
from tests.releases.second_manual import _keys
from tests.releases.store import COLUMNS, FORMATS, METHODS, PIXELS, TASK, X, Y, fitted

FIRST, SECOND, THIRD = map(Path(__file__).with_name, ("b059c86", "d31a6e3", "60a8c16"))
# Wording and timing may change.
FREE_KEYS = {"verdict", "notes", "fit_seconds"}
# Where the first manual's program puts notes without a key. Only their number is promised.
NOTE_PLACES = re.compile(r"library\.(data|ended\[\d+\])\[2\]")
# Still the kernel probe's, which no longer trains on the eraser's own rows.
KERNEL_KEYS = {"nonlinear", "nonlinear_before", "nonlinear_after"}


@pytest.fixture(params=[FIRST, SECOND, THIRD], ids=lambda folder: folder.name)
def stored(request):
    return request.param


@pytest.fixture
def numbers(stored):
    return dict(np.load(stored / "numbers.npz"))


def unpickled(folder, name):
    return pickle.loads((folder / f"{name}.pkl").read_bytes())


def test_the_eraser_opens_from_its_file_and_its_pickle(stored, numbers):
    for eraser in (Eraser.load(stored / "eraser.safetensors"), unpickled(stored, "Eraser")):
        assert_allclose(eraser(X), numbers["LEACE"], atol=1e-6)
        assert (eraser.metadata["method"], eraser.metadata["settings"]["rank"]) == ("leace", 2)


@pytest.mark.parametrize("suffix", FORMATS.split())
def test_an_export_opens_whole(suffix, stored, numbers):
    data = load(stored / f"erased.{suffix}")
    assert_array_equal(data.vectors.astype(np.float32), numbers["LEACE"])
    kept = [] if suffix == "npy" else ["word"] if suffix in ("txt", "vec", "bin") else list(COLUMNS)
    assert data.columns.to_dict("list") == COLUMNS[kept].to_dict("list")


def test_exported_images_open(stored):
    expected = PIXELS.reshape(3, 64) * (np.arange(64) > 0)
    assert_allclose(load(stored / "erased.images.zip", size=8).vectors, expected, atol=0.5 / 255)


@pytest.mark.parametrize("name", METHODS.split())
def test_a_pickled_method_transforms_and_refits_as_it_did(name, stored, numbers):
    old, new = unpickled(stored, name), fitted(name)
    assert type(old) is getattr(erasure, name)
    assert old.get_params() == new.get_params()
    for method in (old, new):
        assert_allclose(method.transform(X), numbers[name], atol=1e-4)
    assert (old.stop_reason_, len(old.notes_), old.n_rounds_) == (
        new.stop_reason_,
        len(new.notes_),
        new.n_rounds_,
    )
    assert old.gap_left_ == pytest.approx(new.gap_left_, abs=1e-6)


def test_pickled_sums_take_more_rows(stored, numbers):
    rest = Moments.of(X[12:], Y[12:], task=TASK[12:] == 0)
    summed = LEACE().fit_moments(unpickled(stored, "Moments") + rest)
    for method in (summed, unpickled(stored, "LEACE-partial").partial_fit(X[12:], Y[12:])):
        assert_allclose(method.transform(X), numbers["LEACE"], atol=1e-4)
    assert summed.moments_.task.rows == 24


def test_pickled_data_keeps_its_columns_origin_and_pictures(stored):
    data, images = unpickled(stored, "Dataset"), unpickled(stored, "Dataset-images")
    assert isinstance(data, erasure.Dataset)
    assert_array_equal(data.vectors, X)
    pd.testing.assert_frame_equal(data.columns, COLUMNS)
    assert (data.name, data.origin.suffix) == ("input.parquet", ".parquet")
    assert data.notes[0] == "Took the lists in 'embedding' as the vectors."
    assert_array_equal(images.pictures.of(1, images.vectors), np.round(255 * PIXELS[1]))


def test_pickled_steps_and_solutions_open(stored, numbers):
    assert_allclose(unpickled(stored, "step").eraser(X), numbers["LEACE"], atol=1e-6)
    assert_allclose(unpickled(stored, "rayleigh").projection, np.diag([0, 1, 1]))


def test_a_saved_torch_model_gives_the_same_numbers(stored, numbers):
    model = torch.load(stored / "model.pt", weights_only=False)
    assert_allclose(model(torch.tensor(X)).detach(), numbers["model"], atol=1e-6)


def assert_holds(new, old, place):
    """Keys may be added. A score may move by a few test rows on another processor."""
    if old == {}:  # as `_keys` leaves any value
        return
    if NOTE_PLACES.fullmatch(place):
        assert len(new) == len(old), place
    elif isinstance(old, dict):
        assert old.keys() <= new.keys(), place
        if old.get("nonlinear_after"):
            kernel = new["probes"]["kernel"]
            assert [new[f"nonlinear_{when}"] for when in ("before", "after")] == [
                kernel["before"],
                kernel["after"],
            ]
            assert new["nonlinear_before"] == pytest.approx(old["nonlinear_before"], abs=0.05)
        for key in old.keys() - FREE_KEYS - KERNEL_KEYS:
            assert_holds(new[key], old[key], f"{place}.{key}")
    elif isinstance(old, list):
        for position, pair in enumerate(zip(new, old, strict=True)):
            assert_holds(*pair, f"{place}[{position}]")
    elif isinstance(old, float):
        is_score = place.startswith("command_line") and "applied" not in place
        assert new == pytest.approx(old, abs=0.01 if is_score else 1e-5), place
    else:
        assert new == old, place


def assert_says(report, path):
    """A pickle holds no fairness gaps. They are worked out on request, as the release does."""
    said = json.loads(path.read_text("utf-8"))
    if said["fairness"]:
        said["fairness"] = _keys(said["fairness"])
    assert_holds(report.to_dict(), said, path.stem)


@pytest.mark.parametrize("part", ["library", "command_line"])
def test_a_program_written_from_the_manual_gives_what_it_gave(part, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    printed = json.loads((FIRST / "manual.json").read_text("utf-8"))
    assert_holds(getattr(manual, part)(), printed[part], part)
