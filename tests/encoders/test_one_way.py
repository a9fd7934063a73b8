"""A text gets the same vector on every route, and an eraser knows when it does not."""

import json
import shutil
from dataclasses import replace
from unittest.mock import Mock

import numpy as np
import pandas as pd
import pytest
import torch
from sentence_transformers import SentenceTransformer

from erasure import LEACE, InputError, audit, load
from erasure.dataset.encoder import mismatch
from erasure.encoders import hub
from erasure.encoders.catalogue import DEFAULT_MODEL
from erasure.encoders.model_files import fetch_model
from erasure.eraser.base import described
from erasure.errors import ConnectionTrouble
from erasure.experiment.saved import SavedEraser
from erasure.utils.files import CACHE_VARIABLE
from erasure.utils.progress import silent
from tests.models import tiny

TABLE = tiny.table()
CHAT = "band best {% for m in messages %}{{ m['content'] }}{% endfor %} mump"


@pytest.fixture(autouse=True)
def _in_a_folder_of_its_own(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path / "cache"))
    TABLE.to_csv("texts.csv", index=False)


def saved(kind, folder="m", dtype=torch.float32, template=None, **changes):
    model, tokenizer = tiny.tiny(kind, **changes)
    tokenizer.chat_template = template
    for part in (model.to(dtype), tokenizer):
        part.save_pretrained(folder)
    return model.float(), tokenizer


def states(model, tokenizer, text, layer=-1):
    with torch.no_grad():
        ids = tokenizer(text, return_tensors="pt")["input_ids"]
        return model.base_model(ids, output_hidden_states=True).hidden_states[layer][0].numpy()


def with_modules(source, folder, **options):
    SentenceTransformer(source, **options).save(folder, create_model_card=False)


def cautions(eraser, data):
    return " ".join(SavedEraser("e", eraser).matched_to(data)[1])


@pytest.mark.parametrize("kind", ["llama", "gemma3", "gemma4", "mistral3", "qwen3.5"])
def test_a_chat_model_reads_the_plain_text_on_both_routes(kind):
    parts = saved(kind, template=CHAT)
    right = [states(*parts, text)[-1] for text in TABLE["text"]]
    for options in ({}, {"pooling": "last"}, {"pooling": "last", "layer": -1}):
        np.testing.assert_allclose(
            load("texts.csv", encoder="m", **options).vectors, right, atol=1e-4
        )


def test_a_template_that_a_models_own_configuration_requires_is_used_and_recorded():
    parts = saved("llama", template=CHAT)
    with_modules("m", "own")
    data = load("texts.csv", encoder="own")
    right = [states(*parts, f"band best {text} mump")[-1] for text in TABLE["text"]]
    np.testing.assert_allclose(data.vectors, right, atol=1e-4)
    assert data.origin.spec.template


@pytest.mark.parametrize(("kind", "first"), [("gpt2", 1), ("llama", 1), ("gemma3-both-ways", 0)])
@pytest.mark.parametrize("route", ["plain", "layer", "modules"])
def test_only_a_decoders_mean_leaves_out_the_first_token(kind, first, route):
    parts = saved(kind)
    with_modules("m", "own")
    options = {"plain": {}, "layer": {"layer": -1}, "modules": {"encoder": "own"}}[route]
    data = load("texts.csv", **{"encoder": "m", "pooling": "mean"} | options)
    right = [states(*parts, text)[first:].mean(0) for text in TABLE["text"]]
    np.testing.assert_allclose(data.vectors, right, atol=1e-4)


@pytest.mark.parametrize("encoder", ["m", "own"])
def test_a_long_text_is_cut_and_its_prompt_kept(encoder):
    parts = saved("llama")
    with_modules("m", "own")
    pd.DataFrame({"text": ["band " * 30 + "dill " * 30]}).to_csv("long.csv", index=False)
    data = load("long.csv", encoder=encoder, prompt="he {text} she mump")
    right = states(*parts, f"he {'band ' * 30}{'dill ' * 7}she mump")[-1]
    np.testing.assert_allclose(data.vectors[0], right, atol=1e-4)
    with pytest.raises(InputError, match="no room for a text"):
        load("long.csv", encoder=encoder, prompt="he " * 40 + "{text}")


@pytest.mark.parametrize("encoder", ["m", "own"])
def test_half_precision_is_computed_in_float32_and_positions_may_start_late(encoder):
    model, tokenizer = saved("xlm-r", dtype=torch.bfloat16, max_position_embeddings=20)
    with_modules("m", "own")
    pd.DataFrame({"text": ["band " * 50]}).to_csv("long.csv", index=False)
    right = states(model, tokenizer, "band " * 19).mean(0)
    np.testing.assert_allclose(load("long.csv", encoder=encoder).vectors[0], right, atol=1e-5)


def test_an_eraser_knows_its_encoder_by_weights_and_not_by_name():
    saved("bert")
    eraser = audit(load("texts.csv", encoder="m"), "gender", LEACE()).eraser
    shutil.copytree("m", "moved")
    assert cautions(eraser, load("texts.csv", encoder="moved", layer=-1)) == ""
    assert "pooling ('mean' against 'cls')" in cautions(
        eraser, load("texts.csv", encoder="m", pooling="cls")
    )
    model, _ = tiny.tiny("bert")
    model.encoder.layer[1].output.dense.weight.data[3, 9] += 1e-4
    model.save_pretrained("m")
    with pytest.raises(InputError, match="other weights"):
        cautions(eraser, load("texts.csv", encoder="m"))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("kind", "how", "said"),
    [
        ("gpt2", {}, "first token"),
        ("llama", {"template": CHAT}, "chat template"),
        ("bert", {"dtype": torch.float16}, "half precision"),
        ("bert", {}, None),
    ],
)
def test_an_older_eraser_is_told_only_if_its_vectors_have_changed(kind, how, said):
    saved(kind, **how)
    data = load("texts.csv", encoder="m")
    older = described(LEACE().fit(data.vectors, TABLE["gender"]).eraser_, {"encoder": "m"})
    assert said in cautions(older, data) if said else not cautions(older, data)
    assert not cautions(audit(data, "gender", LEACE()).eraser, data)


def test_offline_a_model_pools_in_its_own_way_or_is_refused(model_folder, tmp_path, monkeypatch):
    repository = model_folder.parents[1]
    partial = shutil.ignore_patterns("modules.json", "1_Pooling")
    shutil.copytree(repository, tmp_path / "hub" / repository.name, symlinks=True, ignore=partial)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_CACHE", str(tmp_path / "hub"))
    with monkeypatch.context() as offline:
        offline.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
        with pytest.raises(ConnectionTrouble, match="how it pools"):
            load("texts.csv")
    next((tmp_path / "hub").glob("*/snapshots/*/model.safetensors")).unlink()
    fetch_model(DEFAULT_MODEL, silent)  # as the Model page does
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    np.testing.assert_allclose(np.linalg.norm(load("texts.csv").vectors, axis=1), 1, atol=1e-5)


@pytest.mark.parametrize("layer", [None, 1])
def test_each_fault_of_a_folder_has_its_own_remedy(tmp_path, layer):
    for name in ("cut", "unknown"):
        saved("bert", name)
    (tmp_path / "empty").mkdir()
    (weights := tmp_path / "cut/model.safetensors").write_bytes(weights.read_bytes()[:9000])
    (tmp_path / "unknown/config.json").write_text(json.dumps({"model_type": "novel"}))
    faults = {"./nowhere": "no such folder", "empty": "holds no model", "cut": "cut short"}
    for name, said in (faults | {"unknown": "cannot be read here"}).items():
        with pytest.raises(InputError, match=said) as raised:
            load("texts.csv", encoder=name, layer=layer)
        assert not isinstance(raised.value, ConnectionTrouble)


@pytest.mark.parametrize(
    ("code", "mark", "said"),
    [(401, "GatedRepo", "gated"), (404, "RepoNotFound", "no such model"), (503, "", "try again")],
)
def test_each_answer_of_the_hub_has_its_own_remedy(code, mark, said):
    import httpx2 as httpx
    from huggingface_hub.utils import hf_raise_for_status

    request = httpx.Request("GET", "http://127.0.0.1/api/models/some/model")
    with pytest.raises(OSError) as raised:  # noqa: PT011
        hf_raise_for_status(httpx.Response(code, headers={"X-Error-Code": mark}, request=request))
    error = hub.failure("some/model", raised.value)
    assert (said in str(error), isinstance(error, ConnectionTrouble)) == (True, code == 503)


@pytest.mark.parametrize("is_ours", [False, True])
def test_only_our_own_front_ends_silence_other_libraries(is_ours, tmp_path, monkeypatch):
    monkeypatch.setattr(hub, "OWNS_PROCESS", Mock(is_set=lambda: is_ours))
    monkeypatch.setattr("transformers.logging.set_verbosity_error", silence := Mock())
    (tmp_path / "config.json").touch()
    hub.open_model(Mock(), str(tmp_path))
    assert silence.called == is_ours


@pytest.mark.parametrize("options", [{}, {"layer": -1}, {"encoder": "own"}])
def test_the_end_token_that_the_configuration_asks_for_is_added(options):
    model, tokenizer = tiny.saved_with_end_token("llama", "m", is_in_tokenizer_json=False)
    with_modules("m", "own")
    shutil.copy("m/tokenizer_config.json", "own")
    pd.DataFrame({"text": ["band he"]}).to_csv("one.csv", index=False)
    data = load("one.csv", **{"encoder": "m", "pooling": "last"} | options)
    ids = [*tokenizer("band he")["input_ids"], tokenizer.eos_token_id]
    assert ids.count(tokenizer.eos_token_id) == 1
    right = model(torch.tensor([ids])).last_hidden_state[0, -1].detach()
    np.testing.assert_allclose(data.vectors[0], right, atol=1e-4)
    earlier = replace(data.origin.spec, added_end_token=False).as_metadata()
    assert "added end token" in mismatch(earlier, data.encoder, data.origin.spec)


def test_swapped_tensors_are_other_weights():
    model, _ = saved("bert")
    spec = load("texts.csv", encoder="m").origin.spec
    attention = model.encoder.layer[0].attention.self
    attention.query.weight, attention.key.weight = attention.key.weight, attention.query.weight
    model.save_pretrained("m")
    swapped = load("texts.csv", encoder="m").origin.spec
    with pytest.raises(InputError, match="other weights"):
        mismatch(spec.as_metadata(), "m", swapped)
    assert mismatch(replace(spec, weights_sha256="").as_metadata(), "m", spec) is None
