"""The pages against stand-ins for the sites that models and data come from."""

import re
import time
from types import SimpleNamespace

import numpy as np
import pytest
from huggingface_hub import constants
from PIL import Image

from erasure.encoders.catalogue import DEFAULT_MODEL
from pages._ui import host
from tests.demos.test_london import london_site
from tests.encoders.test_images import PIXELS, tiny_model
from tests.io.saving import saved, zipped
from tests.io.stand_in import stand_in
from tests.io.test_downloads import hub
from tests.pages.test_jobs import eventually

__all__ = ["hub", "london_site"]
TEXTS = {
    "t.csv": b"text,label\n" + b"".join(b"Page %d of a diary.,%d\n" % (n, n % 2) for n in range(20))
}


@pytest.fixture
def model_hub(model_folder, monkeypatch):
    with stand_in({}) as server:
        monkeypatch.setattr(constants, "ENDPOINT", server.url)
        monkeypatch.setattr("huggingface_hub.hf_api.api.endpoint", server.url)
        template = server.url + "/{repo_id}/resolve/{revision}/{filename}"
        monkeypatch.setattr(constants, "HUGGINGFACE_CO_URL_TEMPLATE", template)
        monkeypatch.setattr(host, "is_local", lambda: True)
        monkeypatch.setattr(
            "huggingface_hub.utils._http.time",
            SimpleNamespace(sleep=lambda s: None, time=time.time),
        )
        yield server


def with_model(tab, model):
    return tab.upload(TEXTS).type_model(model)


@pytest.mark.parametrize("status", [404, 503])
def test_a_hub_that_fails_is_named_and_another_model_then_works(tab, model_hub, status):
    model_hub.refusal = status
    with_model(tab, "nobody/nothing").press("Encode")
    assert "Cannot load the model 'nobody/nothing'" in tab.said("error")[0]
    assert "t.csv: 20 rows, 384 dimensions" in tab.set("Model", DEFAULT_MODEL).press("Encode").text


def test_a_hub_that_hangs_can_be_stopped_and_holds_no_other_model_up(tab, model_hub):
    model_hub.hangs = True
    with_model(tab, "nobody/nothing").press("Encode", wait=False)
    assert model_hub.is_hanging.wait(60)
    hanging = tab.state.loading_job
    assert "Loading nobody/nothing" in tab.run(wait=False).text
    assert "Stopped reading t.csv" in tab.press("Stop").text
    assert "t.csv: 20 rows" in tab.set("Model", DEFAULT_MODEL).press("Encode").text
    assert hanging.is_alive
    model_hub.let_go.set()
    eventually(lambda: not hanging.is_alive)


@pytest.mark.parametrize(
    ("page", "button", "site", "loaded"),
    [
        ("words", "Get GloVe", "hub", "GloVe: 3 rows"),
        ("fairness", "Get Bias in Bios", "hub", "Bias in Bios: 4 rows"),
        ("images", "Get real faces (95 MB)", "london_site", "London portraits: 6 rows"),
    ],
)
def test_a_download_that_is_cut_or_garbled_says_so_and_can_be_tried_again(
    new_tab, request, page, button, site, loaded
):
    server, tab = request.getfixturevalue(site), new_tab(page)
    title = tab.state.title
    for faults, cause in (
        (["cut"] * 6, "closed connection|incomplete"),
        (["garbled"], "does not match"),
    ):
        server.faults[:] = faults
        assert re.search(f"Could not download.*({cause})", tab.press(button).said("error")[0], re.I)
        assert tab.state.title == title
    assert tab.press(button).state.loading_job is None
    assert f"{tab.state.title}: {tab.state.size}".startswith(loaded)


@pytest.mark.usefixtures("one_split")
def test_images_get_their_features_from_a_model(tab, tmp_path, monkeypatch):
    monkeypatch.setattr(host, "is_local", lambda: True)
    own = tiny_model("ViTForImageClassification", tmp_path)
    rng = np.random.default_rng(0)
    more = rng.integers(0, 200, (60, *PIXELS.shape[1:]), dtype="uint8")
    more[::2] += 50
    names = [f"{'ab'[n % 2]}/{n}.png" for n in range(60)]
    images = dict(zip(["a/!.png", *names], [PIXELS[0], *more], strict=True))
    tab.upload(
        {
            "p.zip": zipped(
                {name: saved(Image.fromarray(p).save, "PNG") for name, p in images.items()}
            )
        }
    )
    tab.state.read(tab.state.request.reread(encoder=str(tmp_path)))
    data = tab.run().set("Features", str(tmp_path)).press("Apply").state.data
    row = data.columns["file"].tolist().index("a/!.png")
    np.testing.assert_allclose(data.vectors[row], own[0], atol=1e-4)
    tab.go("images").set("Method", "leace").press("Erase")
    assert tab.widget("View").options == ["Neighbours", "Every attribute"]
    assert "Nearest neighbours after erasure" in tab.text
