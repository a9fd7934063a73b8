"""A baked model gives the audited vectors on every path that people call."""

import json
import os
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest
import torch
from sentence_transformers import SentenceTransformer

from erasure import Eraser, load
from tests.encoders.test_one_way import CHAT, TABLE, saved, with_modules
from tests.models import tiny

OLDEST = Path(sys.prefix) / "oldest"
IN_VERSION_3 = """
import json, sys, numpy, sentence_transformers as st
assert st.__version__.startswith("3.")
for name in sys.argv[2:]:
    numpy.save(name, st.SentenceTransformer(name).encode(json.loads(sys.argv[1])))
"""
TEXTS = TABLE["text"].tolist()
CASES = {
    "minilm": "--prompt query:",
    "layer": "--encoder bert --layer 1 --pooling cls",
    "no-pooler": "--encoder distilbert --layer 2",
    "chat": "--encoder chat",
    "inner": "--encoder chat --layer 2 --pooling last",
    "half": "--encoder half",
    "cut": "--encoder short",
    "prompts": "--encoder asymmetric",
    "end-token": "--encoder ends --pooling last",
    "modernbert": "--encoder modernbert",
}


def baked(erasure, name):
    """The vectors that it should give."""
    if not Path("texts.csv").exists():
        TABLE.to_csv("texts.csv", index=False)
        saved("bert", "bert")
        saved("distilbert", "distilbert")
        bases = {"full_attention": {"rope_theta": 9.0}, "sliding_attention": {"rope_theta": 3.0}}
        saved("modernbert", "modernbert", rope_parameters=bases)
        tiny.saved_with_end_token("llama", "ends", is_in_tokenizer_json=True)
        saved("bert", "half", torch.bfloat16)
        saved("llama", "chat", template=CHAT, rope_parameters={"rope_theta": 9.0})
        with_modules("bert", "short", truncate_dim=10)
        prompts = {"query": "band ", "document": "dill ", "other": "fill "}
        with_modules("bert", "asymmetric", prompts=prompts, default_prompt_name="other")
    erasure(f"run texts.csv --concept gender --method leace {CASES[name]} --out {name}-run")
    erasure(f"bake {name}-run/eraser.safetensors -o {name}-model")
    return load(f"{name}-run/erased.npz").vectors


@pytest.mark.parametrize("name", CASES)
def test_every_call_gives_the_audited_vectors(erasure, model_folder, name):
    right, model = baked(erasure, name), SentenceTransformer(f"{name}-model")
    for call in (model.encode, model.encode_query, model.encode_document):
        np.testing.assert_allclose(call(TEXTS), right, atol=1e-4)
    assert model.similarity_fn_name != "cosine"
    card = Path(f"{name}-model/README.md").read_text()
    assert ("cosine search compares, a linear probe" in card, "fails to start" in card) == (
        True,
        True,
    )
    assert not Path(f"{name}-model/config.json").exists()  # which servers would run without it


def test_version_3_gives_them_too(erasure, model_folder):
    if not OLDEST.is_dir():
        pytest.skip("`make test` installs sentence-transformers 3")
    right = {f"{name}-model": baked(erasure, name) for name in CASES}
    command = [sys.executable, "-c", IN_VERSION_3, json.dumps(TEXTS), *right]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(OLDEST)})
    for name, vectors in right.items():
        np.testing.assert_allclose(np.load(f"{name}.npy"), vectors, atol=1e-4, err_msg=name)


@pytest.mark.usefixtures("one_split")
def test_what_no_stock_layer_can_do_and_other_weights_are_refused(erasure):
    TABLE.to_csv("texts.csv", index=False)
    for kind, said in (("gpt2", "--pooling last"), ("bert", "other weights")):
        saved(kind, kind)
        erasure(f"run texts.csv --concept gender --method leace --encoder {kind} --out run")
        assert Eraser.load("run/eraser.safetensors").metadata["encoder_spec"]["weights"]
        saved(kind, kind, seed=1)
        assert said in erasure("bake run/eraser.safetensors -o model", 2)


@pytest.mark.usefixtures("one_split")
def test_the_card_says_when_an_inner_layer_needs_a_later_version(erasure):
    TABLE.to_csv("texts.csv", index=False)
    saved("modernbert", "modernbert")
    erasure(
        "run texts.csv --concept gender --method leace --encoder modernbert --layer 1 --out run"
    )
    erasure("bake run/eraser.safetensors -o model")
    assert "from version 5" in Path("model/README.md").read_text()
