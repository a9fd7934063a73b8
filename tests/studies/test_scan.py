"""The scan of every column, against scikit-learn, the audit and columns of pure noise."""

import json
import pickle

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.metrics import roc_auc_score

import erasure
from benchmarks.scanning import CASES, flags_any
from erasure import LEACE, Dataset
from erasure.cli import main
from erasure.dataset.concept import Concept
from erasure.dataset.derived import derived_columns
from erasure.dataset.pictures import Canvas, Pictures
from erasure.probes import ridge
from erasure.studies.column_scores import Scanner


@pytest.fixture(scope="module")
def data():
    rng, rows = np.random.default_rng(0), 1200
    vectors = rng.normal(size=(rows, 12))
    columns = {
        "side": np.where(vectors[:, 0] > 0, "left", "right"),
        "linked": vectors[:, 0] + 0.3 * rng.normal(size=rows) > 0,
        "<b>size</b>": np.where(rng.random(rows) < 0.5, np.nan, np.exp(3 * vectors[:, 1])),
        "topic": vectors[:, 2:5].argmax(axis=1),
        "noise": rng.integers(3, size=rows),
        "number": rng.permutation(rows),
        "constant": 1,
    }
    return Dataset(vectors, pd.DataFrame(columns))


def test_planted_columns_are_readable_and_ids_are_skipped(data):
    table = erasure.scan(data)
    assert table["readable"].tolist() == [True] * 4 + [False]
    assert (table["name"].iloc[-1], table["score"][:4].min() > 0.9) == ("noise", True)
    assert table.attrs["skipped"] == {"number": "ids", "constant": "only one value"}


@pytest.mark.parametrize("dimensions", [10, 300])
def test_the_score_is_that_of_scikit_learns_ridge(dimensions, monkeypatch):
    monkeypatch.setattr(ridge, "_PENALTIES", np.array([0.5]))
    rng = np.random.default_rng(0)
    X = rng.normal(size=(300, dimensions))
    y, train, test = X[:, :3].argmax(axis=1), np.arange(150), np.arange(150, 300)
    scanner = Scanner(X, train, test, np.arange(300))
    (score,) = scanner.scores([Concept("y", y, ("a", "b", "c"))], None)
    scaled, one_hot = X / X[train].std(axis=0), np.eye(3)[y]
    predictions = Ridge(0.5 * 150).fit(scaled[train], one_hot[train]).predict(scaled[test])
    assert score.value == pytest.approx(roc_auc_score(one_hot[test], predictions), abs=1e-3)


def test_noise_is_rarely_flagged():
    flagged = {case: sum(flags_any(case, seed) for seed in range(4)) for case in CASES}
    assert sum(flagged.values()) <= 2, flagged


def test_an_erasure_shows_side_effects_and_keeps_the_audits_scores(data):
    report = erasure.audit(data, "side", LEACE(), task="topic")
    columns = {column["name"]: column for column in report.to_dict()["columns"]}
    assert columns["linked"]["after"] < columns["linked"]["before"] - 0.1
    assert columns["<b>size</b>"]["after"] > 0.9
    assert columns["side"]["after"] == pytest.approx(report.scores.concepts[0].linear.after.auc)
    assert columns["topic"]["after"] == pytest.approx(report.audit.task.score.after.auc)
    assert pickle.loads(pickle.dumps(report)).to_dict()["columns"] == list(columns.values())


def test_a_direction_that_was_only_shrunk_is_still_read(data, tmp_path):
    after = data.vectors[:, :6] * [1, 1e-3, 0, 0, 0, 1]
    report = erasure.audit(data, "side", after=after)
    columns = {column["name"]: column for column in report.to_dict()["columns"]}
    assert (columns["<b>size</b>"]["after"] > 0.9, columns["topic"]["after"] < 0.6) == (True, True)
    report.save(tmp_path / "report.html")
    html = (tmp_path / "report.html").read_text("utf-8")
    assert "<span>&lt;b&gt;size&lt;/b&gt;</span>" in html


def test_data_without_labels_has_its_length_its_brightness_or_nothing():
    vectors = np.random.default_rng(0).random((200, 4))
    images = Dataset(vectors, pictures=Pictures(Canvas((2, 2))))
    np.testing.assert_allclose(derived_columns(images)["brightness"], vectors.mean(axis=1))
    texts = pd.DataFrame({"text": ["a" * int(1 + 999 * value) for value in vectors[:, 0]]})
    for unlabelled, name in ((images, "brightness"), (Dataset(vectors, texts), "length")):
        assert erasure.scan(unlabelled)[["name", "readable"]].values.tolist() == [[name, True]]
    assert erasure.scan(Dataset(vectors)).empty
    assert erasure.scan(Dataset(vectors[:2], pd.DataFrame({"y": [0, 1]}))).empty


def test_the_command_prints_the_librarys_table(data, tmp_path, capsys):
    path = tmp_path / "data.npz"
    np.savez(path, vectors=data.vectors, topic=data.columns["topic"])
    with pytest.raises(SystemExit, match="0"):
        main(["scan", str(path), "--json"])
    printed = json.loads(capsys.readouterr().out)["columns"]
    assert printed == erasure.scan(erasure.load(path)).to_dict("records")
    assert list(printed[0]) == ["name", "metric", "score", "chance", "readable"]


def test_brightness_from_a_sprite_sheet_is_that_of_each_image():
    emoji, rows = erasure.load("demo:emoji"), [0, 77, 1500, 3023]
    expected = [np.asarray(emoji.pictures.of(row, emoji.vectors)).mean() / 255 for row in rows]
    np.testing.assert_allclose(derived_columns(emoji)["brightness"][rows], expected, atol=0.005)
