import numpy as np
import pandas as pd
import pytest

from erasure import InputError, load
from erasure.io.demos import bios
from erasure.utils.files import CACHE_VARIABLE
from tests.saving import saved, zipped
from tests.stand_in import stand_in

TEXTS = [f"{who} works in a {place}." for who in ("He", "She") for place in ("ward", "court")]
BIOS = pd.DataFrame({"hard_text": TEXTS, "gender": [0, 0, 1, 1], "profession": [13, 2, 24, 27]})
FILES = {
    "/stanfordnlp/glove/resolve/main/glove.6B.zip": zipped(
        {f"glove.6B.{d}d.txt": f"the{' 0.5' * d}\n,{' 1' * d}\nnull{' 2' * d}\n" for d in (50, 300)}
    ),
    "/datasets/LabHC/bias_in_bios/resolve/main/" + bios.FILE: saved(BIOS.to_parquet),
}


@pytest.fixture
def hub(model_folder, tmp_path, monkeypatch):
    with stand_in(FILES) as server:
        monkeypatch.setenv("HF_ENDPOINT", server.url)
        monkeypatch.setenv(CACHE_VARIABLE, str(tmp_path))
        yield server


def test_glove_is_downloaded_once(hub):
    assert load("demo:glove").vectors.shape == (3, 300)
    data = load("demo:glove", part="glove.6B.50d.txt", first=2)
    assert (data.vectors.shape, data.columns["word"].tolist()) == ((2, 50), ["the", ","])
    assert len(hub.asked) == 1


def test_biographies_are_named_sampled_and_encoded(hub, file):
    data = load("demo:bios")
    assert data.columns["gender"].tolist() == ["male", "male", "female", "female"]
    professions = ["nurse", "attorney", "software engineer", "yoga teacher"]
    assert data.columns["profession"].tolist() == professions
    np.testing.assert_array_equal(data.vectors, load(file("\n".join(TEXTS), "t.txt")).vectors)
    assert "inferred from each biography's pronouns" in data.notes[1]
    assert len(load("demo:bios", sample=3).vectors) == 3


@pytest.mark.parametrize("demo", ["demo:glove", "demo:bios"])
@pytest.mark.parametrize(
    ("fault", "cause"),
    [
        ("cut", "connection broke"),
        ("busy", "answered 503"),
        ("portal", "not the whole, right file"),
    ],
)
def test_a_failed_download_leaves_nothing_and_can_be_retried(hub, tmp_path, demo, fault, cause):
    hub.faults.append(fault)
    with pytest.raises(InputError, match=f"{cause}.*try again, or fetch http.*save it as"):
        load(demo)
    assert not list((tmp_path / "downloads").iterdir())
    assert load(demo).name == demo


def test_an_interrupted_download_leaves_nothing(hub, tmp_path):
    def interrupt(line, done):
        if line.startswith("Downloaded"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load("demo:glove", progress=interrupt)
    assert not list((tmp_path / "downloads").iterdir())
