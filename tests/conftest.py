import gc
import os
import sys
from pathlib import Path

import pytest
from hypothesis import settings

from benchmarks import real_data
from erasure import InputError, load
from erasure.dataset import split
from erasure.demos.shipped import PEOPLE
from erasure.encoders.catalogue import DEFAULT_MODEL, TextEncoder
from erasure.encoders.model_files import fetch_model
from erasure.encoders.text import reader_for
from erasure.utils.progress import silent
from tests.shortcuts import use_small_probes

if sys.version_info >= (3, 14):  # gensim, their oracle, has no wheel for it
    collect_ignore_glob = ["*/test_words.py", "*/test_word_vectors.py"]

_SLOW_FIXTURES = {
    "browser",
    "model_folder",
    "language_model",
    "real_folder",
    "glove",
    "biographies",
}

gc.set_threshold(50_000)
settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """One worker takes the tests that share a server, and starts on them."""
    for item in items:
        if "url" in item.fixturenames:
            item.add_marker(pytest.mark.xdist_group("browser"))
        if _SLOW_FIXTURES & set(item.fixturenames):
            item.add_marker(pytest.mark.slow)


def pytest_collection_finish():
    gc.freeze()  # or each full collection would walk all of torch


def unavailable(reason):
    if os.environ.get("CI"):
        pytest.fail(f"{reason}, and CI may not skip")
    pytest.skip(reason)


def _real(loader):
    try:
        return loader()
    except FileNotFoundError as error:
        unavailable(str(error))


@pytest.fixture(scope="session")
def real_folder():
    return _real(real_data.folder)


@pytest.fixture(scope="session")
def glove():
    return _real(real_data.glove)


@pytest.fixture(scope="session")
def biographies():
    return _real(real_data.biographies)


@pytest.fixture(scope="session")
def reviews():
    return load("demo:reviews")


@pytest.fixture
def complete_audit():
    """Train every probe anew and at its full size, whatever shortcuts the test's folder takes."""


def _takes_shortcuts(request):
    is_slow = request.node.get_closest_marker("slow")
    return not is_slow and "complete_audit" not in request.fixturenames


@pytest.fixture
def small_probes(request, monkeypatch):
    """Shrink the probes, for a test of what is done with an audit and not of what it finds."""
    if _takes_shortcuts(request):
        use_small_probes(monkeypatch)


@pytest.fixture
def one_split(request, monkeypatch):
    """Audit small data on one split of its rows, where the audit would rotate through four."""
    if _takes_shortcuts(request):
        monkeypatch.setattr(split, "FEW_ROWS", 0)


@pytest.fixture
def tmp_path(tmp_path_factory):
    """Not named after the test, whose words `match=` would find in any message with a path."""
    return tmp_path_factory.mktemp("t")


@pytest.fixture
def file(tmp_path):
    def write(contents, name="data.csv"):
        (tmp_path / name).write_bytes(contents.encode() if isinstance(contents, str) else contents)
        return tmp_path / name

    return write


@pytest.fixture(autouse=True, scope="session")
def _cache_apart_from_the_users(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("ERASURE_CACHE", str(tmp_path_factory.mktemp("cache")))
        yield


@pytest.fixture(scope="session")
def model_folder():
    """The default encoder's files, fetched on first use."""
    from huggingface_hub import hf_hub_download

    try:
        reader_for(TextEncoder())
    except InputError as error:
        unavailable(str(error))
    return Path(hf_hub_download(DEFAULT_MODEL, "config.json", local_files_only=True)).parent


@pytest.fixture(scope="session")
def language_model():
    """The Model page's first one, fetched on first use."""
    try:
        fetch_model(PEOPLE.inside.model, silent)
    except InputError as error:
        unavailable(str(error))
    return PEOPLE.inside.model
