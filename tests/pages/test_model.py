import html
import io
import json
import re
import threading
import zipfile
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import transformers as hf
from huggingface_hub import constants

from erasure import load
from erasure.display.text.layers import sweep_sentence
from erasure.display.text.model_answers import model_summary
from erasure.display.text.verdict import verdict_text
from erasure.encoders import network
from erasure.experiment.callbacks import Callbacks
from erasure.models import hooks
from erasure.models.fitting import LayerFitter
from erasure.studies.versions import replies
from pages._ui import reading
from pages._ui.jobs import Job
from pages._ui.views import export
from tests.models.tiny import saved
from tests.pages.conftest import TEXTS
from tests.pages.test_jobs import eventually
from tests.pages.test_network import model_hub

__all__ = ["model_hub"]
PROMPT = "Start a text for the three models to continue"


def curves(tab):
    (figure,) = tab.charts()["layers"]["figures"]
    return {trace["hovertext"][0].partition(":")[0]: trace["y"] for trace in figure["data"]}


def shown(tab, kind):
    return [n.proto.body for n in tab.app.get("html") if n.proto.body.count(f'class="lab-{kind}"')]


def report_of(tab):
    return tab.job("scrubbed").value


def test_it_opens_on_its_demo_unless_the_visitor_has_begun(new_tab, language_model):
    tab = new_tab("model")
    assert (tab.widget("Model").value, "Men and women: 1,200 texts" in tab.text) == (
        language_model,
        True,
    )
    assert "which Emoji lacks" in new_tab("erase").set("Method", "leace").go("model").text
    assert "needs a column of texts" in new_tab("model", "demo=faces").text


@pytest.mark.slow
def test_the_four_steps_and_a_change_of_mind(opened, models):
    tab = opened().press("Probe the layers")
    assert "A linear probe reads “gender” best at layer" in tab.said("headline")[0]
    assert [len(curve) for curve in curves(tab).values()] == [4]

    tab.set("Layers to scrub", [2]).press("Scrub")
    found, link = curves(tab), tab.query
    assert found["scrubbed"][0] == found["original"][1]
    assert found["scrubbed"][1] < min(found["original"][2], found["random control"][1])
    assert list(report_of(tab).scrubber.erasers) == ["transformer.h.1"]
    assert re.search("scrubbing takes.*perplexity.*random directions", tab.said("headline")[0])
    assert repr(models["gpt2"]) in tab.app.code[0].value

    tab.widget(PROMPT).set_value("band <b>*x*</b>")
    first = shown(tab.run(), "passage")
    assert [html.escape("band <b>*x*</b>") in text for text in first] == [True] * 3
    assert not any("<b>*" in text for text in first + shown(tab, "ranking"))
    assert shown(tab.run(), "passage") == first != shown(tab.press("Write again"), "passage")

    assert "layers from 2 to 1, 3" in tab.set("Layers to scrub", [1, 3]).said("mark")[0]
    report = report_of(tab)
    tab.set("Pooling", "last").press("Probe the layers")
    assert tab.said("headline")[:2] == [
        sweep_sentence(tab.job("probed").value),
        model_summary(report).sentence,
    ]
    assert (len(tab.said("mark")), tab.downloads[0]) == (1, "Download the scrubber")
    assert (report_of(tab.go("model", link)), tab.said("mark")) == (report, [])


@pytest.mark.slow
def test_a_layer_opens_on_the_erase_page_as_the_command_would_read_it(opened, models, file):
    tab = opened().set("Prompt", "bill ").press("Probe the layers")
    score = curves(tab)["original"][2]
    tab.set("Open a layer", 2)
    result = tab.go("erase").set("Method", "leace").press("Erase").result()
    assert result.audit.concepts[0].fresh_rows.before.value == score
    reading = result.data.origin.options
    assert (reading["layer"], reading["prompt"]) == (2, "bill ")
    np.testing.assert_allclose(
        load(file(TEXTS["t.csv"]), **reading).vectors, result.data.vectors, atol=1e-6
    )
    assert (curves(tab.go("model"))["original"][2], tab.said("mark")) == (score, [])


def test_steering_follows_its_slider_and_its_link(opened):
    tab = opened().set("Edit", "Steer").set("Steer towards", "man").press("Steer")
    tab.set(PROMPT, "band he bill")
    report, weak = tab.job("steered").value, shown(tab, "ranking")
    assert tab.said("headline") == [model_summary(report).sentence]
    strong = shown(tab.set("Strength", 8.0), "ranking")
    assert tab.said("headline") == [model_summary(report.at(8)).sentence]
    assert (weak[0] == strong[0], weak[1] == strong[1]) == (True, False)
    link = tab.query
    assert tab.go("data").go("model", link).said("headline") == [
        model_summary(report.at(8)).sentence
    ]


def test_a_classifier_shows_its_three_predictions(opened, models):
    tab = opened("bert-head").press("Scrub")
    tab.widget("A text to label").set_value("band he bill")
    original, scrubbed, _ = shown(tab.run(), "ranking")
    (best,) = hf.pipeline("text-classification", models["bert-head"])("band he bill")
    assert re.search(f"<ol>[^/]*>{best['label']}<.*?{best['score']:.1%}", original)
    assert original.partition("<ol>")[2] != scrubbed.partition("<ol>")[2]


def test_scrubbing_can_be_stopped_and_keeps_the_curve_so_far(opened, monkeypatch):
    tab, reached, go_on, fit_at = opened(), threading.Event(), threading.Event(), LayerFitter.fit_at

    def held_up(self, relay, name, on_batch):
        if name.endswith("ln_f"):
            reached.set()
            go_on.wait(60)
        return fit_at(self, relay, name, on_batch)

    monkeypatch.setattr(LayerFitter, "fit_at", held_up)
    job = tab.press("Scrub", wait=False).job("scrubbed")
    assert reached.wait(60)
    assert len(curves(tab.run(wait=False))["scrubbed"]) == 2
    tab.press("Stop")
    go_on.set()
    eventually(lambda: not job.is_alive)
    assert "Stopped early" in tab.run().said("mark")[0]
    assert (len(curves(tab)["scrubbed"]), tab.widget(PROMPT), len(tab.app.code)) == (2, None, 0)


@pytest.mark.slow
def test_two_visitors_share_the_weights_and_never_each_others_hooks(opened, models, monkeypatch):
    tabs = [opened().press("Probe the layers") for _ in range(2)]
    reports = [
        report_of(tab.set("Layers to scrub", layers).press("Scrub"))
        for tab, layers in zip(tabs, ([1], [2]), strict=True)
    ]

    def ask(report):
        return replies(report.sweep, report.scrubber, "band she", 0, Callbacks())

    alone, weights = list(map(ask, reports)), set()
    assert alone[0]["original"] == alone[1]["original"]
    assert alone[0]["scrubbed"] != alone[1]["scrubbed"]
    together, edit, met = threading.Barrier(2, timeout=60), hooks._Editor.edit, threading.local()

    def edit_once_both_are_inside(self, module, *rest):
        if not vars(met):
            met.place = together.wait()
        weights.add(module.mlp.c_fc.weight.data_ptr())
        return edit(self, module, *rest)

    monkeypatch.setattr(hooks._Editor, "edit", edit_once_both_are_inside)
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(ask, reports)) == alone
    blocks = network.held_network(models["gpt2"]).model.transformer.h
    assert weights == {blocks[place].mlp.c_fc.weight.data_ptr() for place in (0, 1)}


def test_a_shared_app_takes_only_its_listed_models(new_tab, models, language_model):
    tab = new_tab("model", f"demo=people&encoder={models['gpt2']}")
    assert "Other models need the app on your own computer" in tab.said("warning")[0]
    assert tab.widget("Model").value == language_model == reading.MODELS[0]


@pytest.mark.parametrize("edit", ["Erase", "Steer"])
def test_a_download_says_its_size_first_and_a_lost_network_what_is_missing(
    opened, model_hub, tmp_path, monkeypatch, edit
):
    monkeypatch.setattr(constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    tab, button = opened().set("Edit", edit), "Steer" if edit == "Steer" else "Scrub"
    query = tab.query
    tab.go("model", f"{query}&encoder=no/such")
    assert "offers no such model" in tab.said("error")[0]
    assert not tab.buttons("Try again")
    model_hub.refusal = 503
    model = f"some/{edit.lower()}"  # a model stays loaded under its name
    tab.go("model", f"{query}&encoder={model}")
    assert f"Cannot load the model '{model}'" in tab.said("error")[0]
    model_hub.refusal = 404
    assert not tab.buttons(button)

    files = {
        p.name: p.read_bytes() for p in saved("gpt2", tmp_path / "m", n_inner=20_000).iterdir()
    }
    listing = [{"type": "file", "path": name, "size": 1, "oid": "0"} for name in files]
    model_hub.files |= {f"/{model}/resolve/main/{name}": body for name, body in files.items()}
    model_hub.files |= {f"/{model}/resolve/{'a' * 40}/{n}": body for n, body in files.items()}
    tree = f"/api/models/{model}/tree/main?recursive=true&expand=false"
    model_hub.files[tree] = json.dumps(listing).encode()
    assert "a download of 8 MB" in tab.press("Try again").said("headline")[0]
    assert not list((tmp_path / "hub").rglob("*.safetensors"))

    told = []
    monkeypatch.setattr(Job, "advance", lambda job, text, done: told.append(text))
    assert tab.press("Download it and probe the layers").job("probed").is_complete
    assert "Downloaded 8 of 8 MB" in told
    assert tab.buttons(button)


@pytest.mark.slow
def test_the_export_pages_model_holds_the_audit(opened):
    tab = opened().go("erase").set("Method", "leace").press("Erase").go("export")
    assert "leaves the first token out of the mean" in tab.text
    tab.go("data").set("Pooling", "last").press("Encode").go("erase").press("Erase").go("export")
    assert "with the eraser as its last layer" in tab.text
    result = tab.result()
    with zipfile.ZipFile(io.BytesIO(export._bake(result))) as packed:
        assert verdict_text(result) in packed.read("README.md").decode()
        assert "2_Dense/model.safetensors" in packed.namelist()
    tab.go("erase").set("Method", "transport").press("Erase")
    assert "no standard sentence-transformers layer can hold it" in tab.go("export").text
