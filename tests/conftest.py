import os

import pytest
from hypothesis import settings

from benchmarks import real_data
from erasure import load

settings.register_profile("seeded", derandomize=True, deadline=None, max_examples=30, database=None)
settings.load_profile("seeded")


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
def glove():
    return _real(real_data.glove)


@pytest.fixture(scope="session")
def biographies():
    return _real(real_data.biographies)


@pytest.fixture(scope="session")
def reviews():
    return load("demo:reviews")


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
