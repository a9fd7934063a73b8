import numpy as np
import pandas as pd
import pytest
from huggingface_hub import constants

from erasure import InputError, load
from erasure.demos import bios
from erasure.utils.files import CACHE_VARIABLE
from tests.io.saving import saved, zipped
from tests.io.stand_in import stand_in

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
        monkeypatch.setenv("HF_TOKEN", "made-up")
        monkeypatch.setattr("time.sleep", lambda seconds: None)  # between the library's retries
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


def kept_bytes(cache):
    return sum(path.stat().st_size for path in cache.glob("downloads/**/blobs/*"))


@pytest.mark.parametrize("demo", ["demo:glove", "demo:bios"])
@pytest.mark.parametrize(
    ("faults", "cause"),
    [(["cut"] * 6, "closed connection"), (["busy"], "503"), (["portal"], "should be of size")],
)
def test_a_failed_download_leaves_nothing_and_can_be_retried(hub, tmp_path, demo, faults, cause):
    hub.faults += faults
    with pytest.raises(InputError, match=f"{cause}.*try again, or fetch http.*save it as"):
        load(demo)
    assert kept_bytes(tmp_path) == 0
    assert load(demo).name == demo
    assert kept_bytes(tmp_path) > 0


@pytest.mark.parametrize("has_links", [True, False])
def test_a_garbled_download_is_caught_also_on_a_disk_without_links(hub, monkeypatch, has_links):
    monkeypatch.setattr(
        "huggingface_hub.file_download.are_symlinks_supported", lambda *_, **__: has_links
    )
    hub.faults.append("garbled")
    with pytest.raises(InputError, match="checksum"):
        load("demo:glove")
    assert len(load("demo:glove").vectors) == 3


def test_an_interrupted_download_leaves_nothing(hub, tmp_path):
    def interrupt(line, done):
        if line.startswith("Downloaded"):
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        load("demo:glove", progress=interrupt)
    assert (len(hub.asked), kept_bytes(tmp_path)) == (1, 0)


def test_a_broken_connection_is_resumed_with_the_users_token(hub, monkeypatch):
    monkeypatch.setattr(constants, "DOWNLOAD_CHUNK_SIZE", 16)
    hub.faults.append("cut")
    assert load("demo:glove").vectors.shape == (3, 300)
    assert ["Range" in headers for headers in hub.asked] == [False, True]
    assert {headers["Authorization"] for headers in hub.asked} == {"Bearer made-up"}


def test_offline_nothing_is_asked_and_a_copy_in_the_cache_is_found(hub, tmp_path, monkeypatch):
    monkeypatch.setattr(constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(InputError, match=r"Could not download glove\.6B\.zip"):
        load("demo:glove")
    (tmp_path / "downloads").mkdir(exist_ok=True)
    (tmp_path / "downloads" / "glove.6B.zip").write_bytes(next(iter(FILES.values())))
    assert (load("demo:glove").vectors.shape, hub.asked) == ((3, 300), [])
