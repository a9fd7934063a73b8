"""Reading a model's layers, and the commands that work inside one."""

import io
import json
import re
import runpy
import subprocess
import sys
from contextlib import redirect_stdout
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
import pytest
import torch
import transformers as hf
from hypothesis import given
from hypothesis import strategies as st

from erasure import Dataset, Eraser, InputError, Scrubber, audit, load
from erasure.display.export.scrub_files import scrubber_snippet
from erasure.display.text.layers import sweep_sentence
from erasure.display.text.model_answers import model_summary
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.network import held_network
from erasure.encoders.texts import Texts
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice
from erasure.studies import scrubbing
from erasure.studies.layers import sweep_layers
from tests.models.tiny import saved, table

ROWS = table(160)


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    root = tmp_path_factory.mktemp("models")
    ROWS.to_csv(root / "t.csv", index=False)
    for kind in ("gpt2", "bert", "bert-head", "gpt2-head", "bert-number"):
        saved(kind, root / kind)
    return root


def hidden(model, texts, layer):
    tokenizer, model = (kind.from_pretrained(model) for kind in (hf.AutoTokenizer, hf.AutoModel))
    with torch.no_grad():
        runs = (
            model(**tokenizer(t, return_tensors="pt"), output_hidden_states=True) for t in texts
        )
        return [run.hidden_states[layer][0] for run in runs]


@pytest.mark.parametrize(
    ("kind", "layer", "pooling", "prompt", "read"),
    [
        ("gpt2", 0, None, None, "{}"),
        ("gpt2", 2, "last", "best {text} bill", "best {} bill"),
        ("gpt2", None, "last", "dill ", "dill {}"),
        ("gpt2", None, "mean", "{text} bill", "{} bill"),
        ("bert-head", -1, "cls", None, "{}"),
        ("bert", 1, "mean", "dill ", "dill {}"),
    ],
)
def test_vectors_match_transformers_one_text_at_a_time(folder, kind, layer, pooling, prompt, read):
    options = {"encoder": folder / kind, "layer": layer, "pooling": pooling, "prompt": prompt}
    data = load(folder / "t.csv", first=12, **options)
    states = hidden(
        folder / kind, map(read.format, ROWS["text"][:12]), -1 if layer is None else layer
    )
    expected = [
        {"last": s[-1], "cls": s[0]}.get(pooling, s[int(kind == "gpt2") :].mean(0)) for s in states
    ]
    np.testing.assert_allclose(data.vectors, np.stack(expected), atol=1e-5)
    assert TextEncoder.named(data.encoder).layer == (3 if layer == -1 else layer)


@given(
    st.sampled_from(["gpt2", "my (old) model", "a (cls pooling)/b"]),
    st.sampled_from([None, "mean", "cls", "last"]),
    st.none() | st.integers(0, 99),
    st.none() | st.text() | st.just('") (layer 3, prompt "\n'),
)
def test_an_encoder_is_known_again_by_its_name(model, pooling, layer, prompt):
    encoder = TextEncoder(model, pooling, layer, prompt)
    assert TextEncoder.named(encoder.name) == encoder


def test_the_eraser_apply_and_the_repeat_command_carry_the_reading(erasure, folder):
    reading = ["--encoder", str(folder / "gpt2"), "--layer", "2", "--pooling", "last"]
    reading += ["--prompt", "best {text} bill"]
    erasure(["run", str(folder / "t.csv"), *reading, "--concept", "gender", "--out", "out"])
    erasure(f"apply out/eraser.safetensors {folder}/t.csv -o again.npy")
    np.testing.assert_allclose(np.load("again.npy"), load("out/erased.npz").vectors, atol=1e-6)
    page = Path("out/report.html").read_text("utf-8")
    assert all(word in page for word in ("--layer 2", "--pooling last", "--prompt"))
    other = erasure(f"apply out/eraser.safetensors {folder}/t.csv --layer 1 -o o.npy", notes=True)
    assert "but the vectors are from" in other
    assert not np.allclose(np.load("o.npy"), np.load("again.npy"), atol=0.1)


def test_a_demo_is_read_again_for_an_erasers_layer(erasure, folder):
    data = load("demo:people", sample=40, encoder=folder / "bert", layer=1)
    Eraser(np.eye(16, 1), np.eye(1, 16), np.zeros(16), {"encoder": data.encoder}).save("e")
    erasure("apply e demo:people --sample 40 -o out.npy")
    np.testing.assert_allclose(np.load("out.npy")[:, 1:], data.vectors[:, 1:])


def test_each_layers_score_is_the_audits_own_and_takes_one_pass(erasure, folder):
    runs, model = [], held_network(str(folder / "bert")).model
    with model.encoder.layer[0].register_forward_hook(lambda m, a, out: runs.append(len(a[0]))):
        command = f"layers {folder}/t.csv --concept gender --encoder {folder}/bert --pooling cls"
        found = json.loads(erasure(f"{command} --json"))["layers"]
        assert "At layer 0 it gets" in erasure(command)
    assert sum(runs) == ROWS["text"].nunique()
    assert [row["layer"] for row in found] == [0, 1, 2, 3]
    assert found[0]["low"] < found[0]["chance"] == 0.5 < max(row["low"] for row in found)
    data = load(folder / "t.csv", encoder=folder / "bert", layer=1, pooling="cls")
    report = audit(data, "gender", after=data.vectors)
    assert report.to_dict()["concept"]["before_fresh_rows"] == found[1]["score"]


def scrubbed(erasure, folder, kind, more=""):
    """The JSON, and the model with its scrubber, on the held-out texts of a given split."""
    ROWS.assign(part=["train"] * 80 + ["test"] * 80).to_csv("t.csv", index=False)
    command = f"scrub t.csv --concept gender --split part --encoder {folder / kind} --out . --json"
    found = json.loads(erasure(f"{command} {more}"))
    return (
        found,
        Scrubber.load("scrubber.safetensors"),
        hf.AutoTokenizer.from_pretrained(folder / kind),
    )


@pytest.mark.slow
def test_a_decoder_is_fitted_on_the_fit_rows_and_judged_on_the_others(erasure, folder, capsys):
    found, scrubber, tokenizer = scrubbed(erasure, folder, "gpt2", "--layers 1,3")
    model = hf.AutoModelForCausalLM.from_pretrained(folder / "gpt2")
    own = Scrubber.fit(model, tokenizer, *ROWS[:80].to_numpy().T, [1, 3])
    for name, eraser in own.erasers.items():
        np.testing.assert_allclose(scrubber.erasers[name].matrix, eraser.matrix, atol=1e-4)

    def perplexity():
        texts = [tokenizer(text, return_tensors="pt")["input_ids"] for text in ROWS["text"][80:]]
        losses = [model(ids, labels=ids).loss.item() for ids in texts]
        return np.exp(np.average(losses, weights=[ids.numel() - 1 for ids in texts]))

    assert found["model"]["perplexity"]["before"] == pytest.approx(perplexity(), 1e-4)
    for version, entry in ((scrubber, found), (scrubber.control(), found["control"])):
        with version.applied(model):
            assert entry["model"]["perplexity"]["after"] == pytest.approx(perplexity(), 1e-4)
            states = [
                model.transformer(**tokenizer(text, return_tensors="pt"))[0][0, 1:].mean(0).detach()
                for text in ROWS["text"]
            ]
        data = load("t.csv", encoder=folder / "gpt2", layer=3)
        alone = audit(data, "gender", after=torch.stack(states), split="part")
        assert entry["verdict"] == alone.verdict
        assert entry["layers"][-1]["score"] == entry["concept"]["after_fresh_rows"]
    assert found["concept"]["after_fresh_rows"] < found["control"]["concept"]["after_fresh_rows"]
    runpy.run_path("use_the_scrubber.py")
    before, after = capsys.readouterr().out.splitlines()
    assert (before.count("%"), before != after) == (6, True)


@pytest.mark.parametrize("kind", ["bert-head", "gpt2-head"])
def test_a_classifier_is_judged_by_its_labels_names(erasure, folder, kind):
    found, scrubber, tokenizer = scrubbed(erasure, folder, kind)
    model = hf.AutoModelForSequenceClassification.from_pretrained(folder / kind)

    def labels():
        label = hf.pipeline("text-classification", model, tokenizer=tokenizer)
        return np.array([row["label"].lower() for row in label(ROWS["text"][80:].tolist())])

    before = labels()
    with scrubber.applied(model):
        after = labels()
    assert found["model"]["same"]["after"] == (before == after).mean() < 1
    right = [(own == ROWS["gender"][80:]).mean() for own in (before, after)]
    assert [found["model"]["concept_accuracy"][when] for when in ("before", "after")] == right


@pytest.mark.parametrize(
    ("kind", "cost"), [("bert", "nearest neighbours"), ("bert-number", "model's outputs")]
)
def test_any_other_model_still_gets_a_cost_and_a_control(erasure, folder, kind, cost):
    said = erasure(f"scrub {folder}/t.csv --concept gender --encoder {folder / kind} --layers 3")
    assert (cost in said, "removing random directions instead gives" in said) == (True, True)


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["gemma3", "gemma4", "mistral3", "qwen3.5"])
def test_a_model_that_wraps_a_text_part_is_scrubbed_and_its_snippet_runs(
    erasure, kind, monkeypatch
):
    ROWS.to_csv("t.csv", index=False)
    erasure(
        f"scrub t.csv --concept gender --encoder {saved(kind, Path(kind).absolute())} --out out"
    )
    found = json.loads(Path("out/scrub.json").read_text())
    assert (found["kind"], found["positions"], len(found["ranks"])) == ("decoder", "after-first", 3)
    monkeypatch.chdir("out")
    with redirect_stdout(io.StringIO()) as printed:
        runpy.run_path("use_the_scrubber.py")
    assert len(set(printed.getvalue().splitlines())) == 2


def swept_and_scrubbed(rows, concept, encoder):
    sweep = sweep_layers(Texts(rows, "text"), encoder, Question((concept,)), Callbacks())
    *_, report = scrubbing.scrub(sweep, [1], MethodChoice("leace"), Callbacks())
    return sweep, report


@pytest.mark.parametrize("every", [2, 6])
@pytest.mark.usefixtures("complete_audit")
def test_the_summary_quotes_the_tables_strongest_probe_and_larger_cost(folder, every):
    rows = table(480)
    rows = rows[(rows["gender"] == "man") | (rows.index % every == 1)]
    _, report = swept_and_scrubbed(rows, "gender", TextEncoder(str(folder / "gpt2"), "last"))
    probes = model_summary(report).table[
        model_summary(report).table["Measure"].str.startswith("Probe")
    ]
    cells = ([cell.split()[0] for cell in probes[version]] for version in ("Original", "Scrubbed"))
    before, after = (max(column, key=lambda cell: float(cell.rstrip("%"))) for column in cells)
    assert f"from {before} to {after}," in model_summary(report).sentence
    assert ("AUC" in model_summary(report).sentence, "AUC" in probes.iloc[0, 0]) == (
        every == 6,
    ) * 2
    rise = max(cost.values["scrubbed"] / cost.values["original"] - 1 for cost in report.costs)
    assert f"by {rise:+z,.1%}," in model_summary(report).sentence


def test_too_few_rows_are_not_taken_for_an_absent_concept(folder):
    rows = table(24).assign(coin=np.random.default_rng(0).permutation(24) % 2)
    sweep, report = swept_and_scrubbed(rows, "coin", TextEncoder(str(folder / "gpt2")))
    assert "too few texts" in sweep_sentence(sweep)
    assert "too few texts" in model_summary(report).sentence


def test_a_wrecked_model_does_not_pass_for_a_success(erasure, language_model, monkeypatch):
    monkeypatch.setattr(scrubbing, "_OTHER_TEXTS", 4)
    ROWS[:24].to_csv("t.csv", index=False)
    command = f"scrub t.csv --concept gender --encoder {language_model} --layers 2 --json"
    found = json.loads(erasure(f"{command} --method random --rank 700"))
    cost = found["model"]["other_perplexity"]
    assert cost["after"] > 3 * cost["before"]
    assert found["warnings"][0]["code"] == "model-damaged"


@pytest.mark.slow
@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("layers {t} --concept nothing --encoder {gpt2}", "no column 'nothing'"),
        ("layers {t} --concept gender --encoder {gpt2} --layer 1", "Leave --layer out"),
        ("layers {t} --concept gender --encoder {gpt2} --pooling cls", "no class token"),
        ("layers demo:reviews --concept site --concept sentiment", "one concept at a time"),
        ("layers demo:faces --concept smile", "no column of texts"),
        ("inspect {t} --encoder {gpt2} --layer 4", "no layer 4. Choose from 0 to 3"),
        ("scrub {t} --concept gender --encoder {gpt2} --layers 9", "no layer 9"),
        ("scrub {t} --concept gender --encoder {gpt2} --layers lm_head", "after the last layer"),
        ("scrub {t} --concept gender --encoder {gpt2} --method splince", "cannot be fitted"),
    ],
)
def test_bad_requests_are_refused(erasure, folder, command, message):
    assert message in erasure(command.format(t=folder / "t.csv", gpt2=folder / "gpt2"), 2)


def test_a_model_that_is_unfit_is_refused_before_its_weights_are_read(tmp_path):
    wide = int((psutil.virtual_memory().total / 20) ** 0.5) // 64 * 64
    configs = {
        "GB of memory": hf.GPT2Config(n_embd=wide, n_head=64),
        "t5 model, which is not supported.* one stack of layers": hf.T5Config(),
        "vit model, which is not supported.* one stack of layers": hf.ViTConfig(),
    }
    for place, (message, config) in enumerate(configs.items()):
        config.save_pretrained(tmp_path / str(place))
        with pytest.raises(InputError, match=message):
            held_network(str(tmp_path / str(place)))


@pytest.mark.parametrize("fault", ["own code", "no tokenizer", "no head"])
def test_a_folder_that_is_not_a_whole_stock_model_is_refused(tmp_path, fault):
    config = saved("bert", tmp_path) / "config.json"
    (tmp_path / "own.py").write_text(f"open({str(tmp_path / 'ran')!r}, 'w')\nclass Own: ...")
    changes, message = {
        "own code": ({"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}}, "never run"),
        "no tokenizer": ({}, "tokenizer"),
        "no head": ({"architectures": ["BertForSequenceClassification"]}, "'classifier.bias'"),
    }[fault]
    config.write_text(json.dumps(json.loads(config.read_text()) | changes))
    for path in tmp_path.glob("tokenizer*") if fault == "no tokenizer" else ():
        path.unlink()
    with pytest.raises(InputError, match=message):
        held_network(str(tmp_path))
    assert not (tmp_path / "ran").exists()


WITHOUT_US = """
import sys
sys.modules["erasure"] = None
import numpy, pandas
from sentence_transformers import SentenceTransformer
for name in sys.argv[1:]:
    texts = pandas.read_csv("t.csv")["text"].tolist()
    numpy.save(name, SentenceTransformer(name).encode(texts))
"""


def test_a_baked_model_loads_without_us_and_matches(erasure, folder, model_folder, reviews):
    rows = reviews.columns[::25].rename(columns={"site": "<b>*site*"})
    pd.concat([rows, ROWS[:9]]).to_csv("t.csv", index=False)
    readings = {
        "mini": [],
        "inner": ["--layer", "2", "--pooling", "cls", "--prompt", "query: "],
        "tiny": ["--encoder", str(folder / "gpt2"), "--pooling", "last"],
    }
    for name, reading in readings.items():
        run = ["run", "t.csv", "--concept", "<b>*site*", "--method", "leace", "--out", f"r{name}"]
        erasure([*run, *reading])
        assert "not rescaled" in erasure(f"bake r{name}/eraser.safetensors -o {name}", notes=True)
    subprocess.run([sys.executable, "-c", WITHOUT_US, *readings], check=True, capture_output=True)
    for name in readings:
        expected = load(f"r{name}/erased.npz").vectors
        np.testing.assert_allclose(np.load(f"{name}.npy"), expected, atol=1e-4)
    assert json.loads(Path("mini/modules.json").read_text())[-1]["type"].endswith(".Dense")
    card, scores = Path("mini/README.md").read_text("utf-8"), Path("rmini/audit.json").read_text()
    assert json.loads(scores)["verdict"].partition("”")[2] in card
    assert ("though the encoder's own had that length" in card, "<b>" in card) == (True, False)
    assert str(folder) not in Path("tiny/README.md").read_text("utf-8")


def test_baking_says_what_it_cannot_know_and_refuses_what_it_cannot_do(
    erasure, folder, monkeypatch
):
    def eraser(encoder, width=16):
        Eraser(np.eye(width, 1), np.eye(1, width), np.ones(width), {"encoder": encoder}).save("e")

    bert = str(folder / "bert")
    for encoder, width, message in (
        ("", 16, "does not name its encoder"),
        (bert, 8, "8 dimensions, but"),
        (TextEncoder(bert, prompt="a {text} b").name, 16, "not around it"),
    ):
        eraser(encoder, width)
        assert message in erasure("bake e -o out", 2)
    eraser("other/model")
    assert "is not an audit" in erasure("bake e -o out --audit e", 2)
    with monkeypatch.context() as patch:
        patch.setattr(Eraser, "matrix", np.eye(16))
        assert "nothing was written" in erasure(f"bake e -o out --encoder {bert}", 2)
    assert list(Path("out").iterdir()) == []
    erasure(f"bake e -o out --encoder {bert}")
    card = Path("out/README.md").read_text("utf-8")
    assert ("No audit came" in card, "The eraser is for other/model" in card) == (True, True)
    erasure(f"bake e -o out --encoder {bert}")
    Path("out/adapter_config.json").write_text("{}")
    assert "'adapter_config.json'" in erasure(f"bake e -o out --encoder {bert}", 2)


def test_an_eraser_for_a_saved_layer_does_not_pass_for_the_models_output(erasure, folder):
    metadata = {"encoder": str(folder / "bert"), "layer": 2}
    Eraser(np.eye(16, 1), np.eye(1, 16), np.zeros(16), metadata).save("e")
    assert "is for layer 2" in erasure(f"apply e {folder}/t.csv -o out.npy", notes=True)
    assert "fitted on layer 2" in erasure("bake e -o out", notes=True)


@pytest.mark.parametrize("kind", ["gpt2", "bert-head"])
def test_steering_is_measured_at_each_strength_and_saved(erasure, folder, kind):
    command = f"scrub {folder}/t.csv --concept gender --encoder {folder}/{kind}"
    found = json.loads(erasure(f"{command} --target woman --strength 3 --out o --json"))
    assert [point["strength"] for point in found["steered"]] == [0, 0.5, 1, 2, 3, 4, 8]
    assert found["steered"][0] == found["control"][0]
    assert Scrubber.load("o/scrubber.safetensors").steering.strength == 3
    assert "Name a class with --target" in erasure(f"{command} --strength 2", 2)
    assert "Choose from 'man', 'woman'" in erasure(f"{command} --target x", 2)


def test_the_lines_of_python_print_the_chances_of_the_typical_pair(
    folder, tmp_path, monkeypatch, capsys
):
    starts = [" ".join(text.split()[2:]) for text in ROWS["text"][:80]]
    texts = [
        f"{start} {name} {word}"
        for start in starts
        for name, word in (("bill", "he"), ("band", "she"))
    ]
    # Each name goes with either pronoun half of the time, so only the pronouns are telling.
    texts[::4], texts[1::4] = (
        [text.replace(f"{old} {word}", f"{new} {word}") for text in texts[first::4]]
        for first, old, new, word in ((0, "bill", "band", "he"), (1, "band", "bill", "she"))
    )
    rows = pd.DataFrame({"text": texts, "gender": ["m", "w"] * 80, "pair": np.arange(160) // 2})
    data = Texts.of(Dataset(np.zeros((160, 2)), rows), "text")
    question = Question(("gender",), group="pair")
    sweep = sweep_layers(data, TextEncoder(str(folder / "gpt2")), question, Callbacks())
    *_, report = scrubbing.scrub(sweep, [2], MethodChoice("leace"), Callbacks())
    monkeypatch.chdir(tmp_path)
    report.scrubber.save("scrubber.safetensors")
    exec(scrubber_snippet(report), {})
    chances = report.contrast.chances
    shown = np.stack([chances["original"], chances["scrubbed"]], axis=1).ravel()
    assert report.contrast.words == ["he", "she"]
    assert re.findall(r"[\d.]+%", capsys.readouterr().out) == [f"{p:.1%}" for p in shown]
