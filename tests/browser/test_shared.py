import os
import re
import shutil
import sys
from contextlib import closing, contextmanager
from http.client import HTTPConnection
from pathlib import Path
from urllib.parse import urlparse

import numpy as np
import pytest
from playwright.sync_api import expect

from benchmarks.serving import SHARED, running_app, serving
from erasure import load
from erasure.utils.files import app_folder
from tests import oracles
from tests.browser import driving as user
from tests.browser.conftest import watched_page
from tests.conftest import unavailable
from tests.pages.test_jobs import eventually


@pytest.fixture(scope="module")
def server():
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PYTHONDONTWRITEBYTECODE", "1")  # or its imports would count as writes
        with running_app("demo:tense", *SHARED) as started:
            yield started


def bytes_written(server):
    if not (counters := Path(f"/proc/{server.pid}/io")).exists():
        unavailable("This system does not count a process's writes")
    return int(re.search(r"wchar: (\d+)", counters.read_text())[1])


def test_an_upload_stays_with_its_visitor_and_off_the_disk(page, browser, server, tmp_path):
    tense = load("demo:tense")
    X, y = oracles.blobs(600, 400)
    np.savez(tmp_path / "private.npz", vectors=X, secret=y)
    page.goto(f"{server.url}/data")
    expect(page.get_by_text("25MB per file").first).to_be_visible()
    before = bytes_written(server)
    user.upload(page, tmp_path / "private.npz")
    expect(page.get_by_text("private.npz: 600 rows")).to_be_visible()
    assert bytes_written(server) - before < X.nbytes / 4
    user.press(page, "Go and erase")
    user.press(page, "Erase")
    expect(user.headline(page)).to_contain_text(re.compile("“secret” (is|may) "))
    verdict, link = user.headline(page).inner_text(), page.url

    with watched_page(browser) as other:
        other.goto(f"{server.url}/erase")
        user.wait_for_points(other, "Before", len(tense.vectors))
        assert other.evaluate(
            "Object.values(labRows).some((rows) => rows.captions.includes('walked'))"
        )
        expect(user.headline(other)).to_contain_text("Press Erase")
        user.go_to(other, "Data")
        expect(other.get_by_text(f"demo:tense: {len(tense.vectors):,} rows")).to_be_visible()
        expect(other.get_by_text(re.compile("private|secret|Page not found"))).to_have_count(0)

        np.savez(tmp_path / "theirs.npz", vectors=X[:500, :9], label=y[:500])
        user.upload(other, tmp_path / "theirs.npz")
        expect(other).to_have_url(re.compile("file=theirs.npz"))
        for tab in (page, other):
            tab.reload()
        expect(user.headline(page)).to_have_text(verdict)
        expect(other.get_by_text("theirs.npz: 500 rows")).to_be_visible()
        expect(other.get_by_text(re.compile("private|secret"))).to_have_count(0)
        other.goto(link)
        expect(other.get_by_text("This link needs the file private.npz")).to_be_visible()

        (cookie,) = (c for c in other.context.cookies() if c["name"].startswith("erasure-lab"))
        assert (cookie["value"] in link + other.url, cookie["httpOnly"]) == (False, True)
        user.press(other, "Go on without it")
        expect(other).to_have_url(re.compile("file=theirs.npz"))
        own = other.url
        other.goto("about:blank")
        other.context.add_cookies([cookie | {"value": "0" * 64}])  # as if it had expired
        other.goto(own)
        expect(other.get_by_text("the tab was away for too long")).to_be_visible()
        expect(other.get_by_text("500 rows")).to_have_count(0)


NGINX = """
daemon off; master_process off; pid nginx.pid; error_log stderr; events {}
http {
  access_log off;
  client_body_temp_path .; proxy_temp_path .;
  fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
  server { listen 127.0.0.1:PORT; LOCATION }
}
"""


@contextmanager
def behind_nginx(url, folder):
    """With the lines that the manual gives."""
    if not (nginx := shutil.which("nginx", path=f"{os.environ['PATH']}:/usr/sbin")):
        unavailable("nginx is not installed")
    manual = (app_folder() / "docs" / "hosting.md").read_text()
    lines = re.search(r"```nginx\n(.*?)```", manual, re.S)[1].replace("http://127.0.0.1:8501", url)
    folder.mkdir()
    (folder / "template").write_text(NGINX.replace("LOCATION", lines))
    script = f'sed s/PORT/$0/ template >nginx.conf; exec {nginx} -e stderr -p "$PWD" -c nginx.conf'
    with serving(["sh", "-c", script], folder) as proxy:
        yield proxy.url


def test_plain_streamlit_with_a_public_name_is_shared_behind_nginx(browser, tmp_path):
    X, y = oracles.blobs(300)
    np.savez(tmp_path / "mine.npz", vectors=X, y=y)
    command = [sys.executable, "-m", "streamlit", "run", app_folder() / "app.py"]
    command += ["--server.headless=true", "--server.allowedHosts=lab.test"]
    command += ["--server.disconnectedSessionTTL=3", "--server.port"]
    with serving(command, tmp_path) as app, behind_nginx(app.url, tmp_path / "proxy") as proxy:
        with watched_page(browser) as page:
            page.goto(f"{proxy.replace('127.0.0.1', 'lab.test')}/data")
            expect(page.get_by_text("25MB per file").first).to_be_visible()
            user.upload(page, tmp_path / "mine.npz")
            expect(page.get_by_text("mine.npz: 300 rows")).to_be_visible()
            user.press(page, "Go and erase")
            user.pick(page, "Full speed")
            user.press(page, "Erase")
            with page.expect_download() as started:
                user.press(page, "Download the eraser")
            path = urlparse(started.value.url).path
            assert (started.value.failure(), status(proxy, path)) == (None, 200)
        eventually(lambda: status(proxy, path) == 404)  # with nobody else on the server


def status(url, path):
    with closing(HTTPConnection(urlparse(url).netloc)) as client:
        client.request("GET", path)
        return client.getresponse().status


def test_a_private_app_refuses_a_proxy(url, tmp_path):
    with behind_nginx(url, tmp_path / "proxy") as proxy:
        assert (status(proxy, "/"), status(url, "/")) == (403, 200)
