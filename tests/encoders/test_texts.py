import json
import shutil

import numpy as np
import pandas as pd
import pytest
import torch

from erasure import Eraser, InputError, load
from erasure.cli import main
from erasure.dataset.encoder import EncoderSpec
from erasure.encoders import cache, text, text_model
from erasure.encoders.catalogue import DEFAULT_MODEL, TextEncoder
from erasure.encoders.text_model import TextModel
from erasure.utils import progress
from erasure.utils.files import CACHE_VARIABLE

TEXTS = ["A cat.", "She is a nurse, and he is not.", "null", "A cat.", "Café <b>au</b> lait " * 9]


@pytest.fixture(autouse=True)
def _empty_cache(tmp_path, monkeypatch, model_folder):
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))


@pytest.fixture
def texts(file):
    def write(texts=TEXTS):
        table = pd.DataFrame({"id": range(len(texts)), "bio": texts, "stars": 4.5, "label": "a"})
        return file(table.to_csv(index=False))

    return write


@pytest.fixture
def encoded(monkeypatch):
    """Every text that reaches the model."""
    seen, encode = [], TextModel.encode
    monkeypatch.setattr(
        TextModel, "encode", lambda m, batch: seen.extend(batch) or encode(m, batch)
    )
    return seen


@pytest.fixture
def plain_model(model_folder, tmp_path):
    """The same weights as a plain transformers model."""
    folder = tmp_path / "plain"
    return shutil.copytree(
        model_folder, folder, ignore=shutil.ignore_patterns("*sentence*", "modu*")
    )


def test_the_default_model_gives_the_shipped_vectors(reviews, texts):
    data = load(texts(reviews.columns["text"][:40]))
    np.testing.assert_allclose(data.vectors, reviews.vectors[:40], atol=1e-3)
    assert (data.encoder, list(data.columns)) == (DEFAULT_MODEL, ["id", "bio", "stars", "label"])
    assert f"'bio' with {DEFAULT_MODEL}" in data.notes[-1]


@pytest.mark.parametrize("pooling", [None, "mean", "cls"])
def test_pooling_matches_one_text_at_a_time_in_transformers(plain_model, texts, pooling):
    from transformers import AutoModel, AutoTokenizer

    model, tokenize = (kind.from_pretrained(plain_model) for kind in (AutoModel, AutoTokenizer))
    with torch.no_grad():
        states = [model(**tokenize(t, return_tensors="pt")).last_hidden_state[0] for t in TEXTS]
    expected = [state[0] if pooling == "cls" else state.mean(0) for state in states]
    data = load(texts(), encoder=plain_model, pooling=pooling)
    np.testing.assert_allclose(data.vectors, np.stack(expected), atol=1e-4)
    assert TextEncoder.named(data.encoder) == TextEncoder(str(plain_model), pooling)


def test_each_text_is_encoded_once_and_then_cached_for_its_own_encoder(texts, encoded):
    path = texts([*TEXTS, "", "word " * 400])
    first, again = load(path), load(path, encoder="all-MiniLM-L6-v2", pooling="mean")
    assert len(encoded) == len(set(encoded)) == 5
    assert encoded == sorted(encoded, key=len, reverse=True)
    np.testing.assert_array_equal(first.vectors, again.vectors)
    assert first.notes == again.notes
    assert ("Skipped 1 row" in first.notes[0], "start of 1 long text" in first.notes[2]) == (1, 1)
    assert not np.allclose(load(path, pooling="cls").vectors, first.vectors, atol=1e-2)


def test_a_stopped_run_goes_on_where_it_was(texts, encoded, monkeypatch):
    monkeypatch.setattr(text_model, "_BATCH_CHARACTERS", 1)
    monkeypatch.setattr(progress, "_STEADY_SECONDS", 0)

    def stop_at_two(line, done):
        if line.startswith("Encoded 2 of 4 texts, about "):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load(texts(), progress=stop_at_two)
    assert len(encoded) == 2
    load(texts())
    assert len(encoded) == 4


def test_a_damaged_cache_is_noted_and_costs_only_time(texts):
    good = load(texts())
    (cache.cache_folder() / "vectors.sqlite").write_bytes(b"not a database" * 99)
    data = load(texts())
    np.testing.assert_array_equal(data.vectors, good.vectors)
    assert "safe to delete" in data.notes[-1]


def test_a_full_cache_drops_its_oldest(monkeypatch):
    monkeypatch.setattr(cache, "MOST_BYTES", 100_000)
    monkeypatch.setattr(cache.hub, "version", lambda model: "1")
    store, encoded = cache.VectorCache("model", "name", [], lambda: EncoderSpec("model")), []

    def encode(missing):
        encoded.extend(missing)
        return ({text: cache.Encoded(np.ones(1000), False)} for text in missing)

    store.vectors([str(i) for i in range(60)], encode)
    assert (cache.cache_folder() / "vectors.sqlite").stat().st_size < 120_000
    store.vectors(["0", "59"], encode)
    assert encoded[60:] == ["0"]


def test_nothing_reaches_the_disk_when_asked():
    text.encode_texts(TEXTS, TextEncoder(), [], on_disk=False)
    assert not cache.cache_folder().exists()


@pytest.mark.parametrize("through", ["config.json", "modules.json"])
def test_a_models_own_code_is_never_run(plain_model, texts, tmp_path, through):
    (plain_model / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...")
    asking = {
        "config.json": {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}},
        "modules.json": [{"idx": 0, "name": "0", "path": "", "type": "own.Own"}],
    }
    (plain_model / through).write_text(json.dumps(asking[through]))
    with pytest.raises(InputError, match="code of its own, which Erasure Lab never runs"):
        load(texts(), encoder=plain_model)
    assert not (tmp_path / "ran").exists()


def test_a_copy_that_only_transformers_fetched_is_completed_first(
    model_folder, tmp_path, monkeypatch, reviews
):
    """Without its list of modules it would load, and give vectors that are not rescaled."""
    repository = model_folder.parents[1]
    partial = shutil.ignore_patterns("modules.json", "1_Pooling")
    shutil.copytree(repository, tmp_path / repository.name, symlinks=True, ignore=partial)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path))
    vectors, _ = text.encode_texts([reviews.columns["text"][0]], TextEncoder(), [])
    np.testing.assert_allclose(vectors[0], reviews.vectors[0], atol=1e-3)


def test_a_folder_without_a_model_is_named(texts, tmp_path):
    with pytest.raises(InputError, match="Cannot load the model"):
        load(texts(), encoder=tmp_path)


def test_apply_encodes_texts_as_the_eraser_was_fitted(texts, tmp_path):
    data = load(texts(), pooling="cls")
    eraser = Eraser(np.eye(384, 1), np.eye(1, 384), np.zeros(384), {"encoder": data.encoder})
    eraser.save(tmp_path / "e")
    with pytest.raises(SystemExit, match=r"^0$"):
        main(["apply", str(tmp_path / "e"), str(texts()), "-o", str(tmp_path / "out.npy")])
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), eraser(data.vectors))
