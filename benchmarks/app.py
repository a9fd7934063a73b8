"""The app as one person meets it, in a real browser."""

import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
from playwright.sync_api import Browser, Page
from streamlit.testing.v1 import AppTest

from benchmarks.measuring import Figure, embeddings, memory_of
from benchmarks.serving import Server, chromium, running_app, serving
from erasure.io.demos.demo import Demo
from erasure.methods.base import Method
from erasure.metrics.auditor import Auditor
from erasure.utils.files import app_folder

_BARE_PAGE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
x, y = np.random.default_rng(0).normal(size=(2, 3000))
st.plotly_chart(go.Figure(go.Scattergl(x=x, y=y, mode="markers")))
"""
_DRAWN = "document.querySelector('.js-plotly-plot .gl-canvas-context')"
_SAYS = "text => document.querySelector('[data-testid=stMain]')?.innerText.includes(text)"
_IMPORT_SECONDS = 10
_RELEASE = "b059c86"


def _page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(120_000)
    return page


def cold_start() -> Iterator[Figure]:
    times: tuple[list[float], list[float]] = [], []
    with chromium() as browser, tempfile.TemporaryDirectory() as folder:
        (script := Path(folder) / "bare.py").write_text(_BARE_PAGE)
        private = ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
        bare = [sys.executable, "-m", "streamlit", "run", str(script), "--server.headless=true"]
        for _ in range(5):
            servers = running_app(), serving([*bare, *private, "--server.port"], Path(folder))
            for taken, starting in zip(times, servers, strict=True):
                page, started = _page(browser), time.perf_counter()
                with starting as server:
                    page.goto(server.url)
                    page.wait_for_function(_DRAWN, polling=20)
                    taken.append(time.perf_counter() - started)
                    page.close()
    ours, theirs = map(statistics.median, times)
    yield Figure(
        "From the command to the first scatterplot, against a bare Streamlit page with one chart",
        f"{ours / theirs:.2f} times ({ours:.1f} s against {theirs:.1f} s)",
        "at most 1.5",
        ours / theirs <= 1.5,
    )


def _erase(page: Page, last_words: str = "the strongest probe") -> tuple[float, float]:
    """Seconds from the click to the first sentence, and to the last probe."""
    if "/images" in page.url:
        page.locator(".lab-gallery img").first.wait_for()
    else:
        page.wait_for_function(_DRAWN)
        page.get_by_text("Full speed", exact=True).click()
    page.wait_for_timeout(2000)
    page.get_by_test_id("stBaseButton-primary").click()
    started = time.perf_counter()
    page.wait_for_function(_SAYS, arg="goes from", polling=50)
    verdict = time.perf_counter() - started
    page.wait_for_function(_SAYS, arg=last_words, polling=50)
    return verdict, time.perf_counter() - started


@contextmanager
def _first_release() -> Iterator[Server]:
    """Python finds the package in the folder that the server starts in."""
    with tempfile.TemporaryDirectory() as folder:
        packed = subprocess.check_output(["git", "archive", _RELEASE], cwd=app_folder())
        subprocess.run(["tar", "-x", "-C", folder], input=packed, check=True)
        command = [sys.executable, "-m", "erasure", "app", "--no-browser", "--port"]
        with serving(command, Path(folder)) as server:
            yield server


def verdicts() -> Iterator[Figure]:
    """On the demos that both versions have."""
    links = [
        *(f"?demo={name}" for name in ("reviews", "words", "tense", "faces")),
        "images?demo=faces",
    ]
    times: dict[str, list[tuple[float, float]]] = {link: [] for link in links}
    versions = [(running_app, "the strongest probe"), (_first_release, "a non-linear one")]
    with chromium() as browser:
        for start, last_words in versions * 3:  # a new server each time, which has kept nothing
            with start() as server:
                for position, link in enumerate(links):
                    page = _page(browser)
                    page.goto(f"{server.url}/{link}")
                    page.wait_for_timeout(0 if position else 1000 * _IMPORT_SECONDS)
                    times[link].append(_erase(page, last_words))
                    page.close()
    for link, taken in times.items():
        (first, whole), (released, _) = np.median(taken[::2], 0), np.median(taken[1::2], 0)
        yield Figure(
            f"Click to the first sentence at /{link}, against release {_RELEASE}",
            f"{first / released:.2f} ({first:.1f} s against {released:.1f} s); the status by "
            f"{whole:.1f} s",
            "at most 0.5",
            first <= released / 2,
        )


def repeated_work() -> dict[str, int]:
    """Calls made by every change of colour, axes and page, after one run."""
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()
    next(button for button in app.button if button.label == "Erase").click().run()
    while any(job.is_running for job in app.session_state["tab"].store.jobs):
        time.sleep(0.05)
    watched = {"fits": (Method, "_problem"), "probes": (Auditor, "probe"), "reads": (Demo, "load")}
    with ExitStack() as stack:
        spies = {
            name: stack.enter_context(patch.object(*at, autospec=True, side_effect=getattr(*at)))
            for name, at in watched.items()
        }
        app.run()
        for label, value in (("Colour by", "role"), ("Axes", "refitted"), ("Axes", "concept")):
            next(box for box in app.selectbox if box.label == label).set_value(value).run()
        for page in ("compare", "audit", "words", "fairness", "images", "data", "export", "erase"):
            app.query_params.clear()  # as the navigation bar does
            app.switch_page(f"pages/{page}.py").run()
        if app.exception or not app.metric:
            raise RuntimeError(f"The result did not outlast the changes: {app.exception}")
        return {name: spy.call_count for name, spy in spies.items()}


def changes() -> Iterator[Figure]:
    counts = repeated_work()
    measured = ", ".join(f"{count} {name}" for name, count in counts.items())
    yield Figure("Changes of colour, axes and page", measured, "none", not any(counts.values()))


def large() -> Iterator[Figure]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        vectors, labels = embeddings(200_000, 768)
        np.savez(path := Path(folder) / "large.npz", vectors=vectors, label=labels)
        with running_app(str(path)) as server:
            page = _page(browser)
            page.goto(server.url)
            verdict, whole = _erase(page)
            page.get_by_text("a sample, stratified").wait_for()
            page.wait_for_timeout(5000)
            peak = memory_of("VmHWM", server.pid)
    yield Figure(
        "200,000 x 768 in the app: the whole server's peak memory",
        f"{peak / vectors.nbytes:.2f} times the data ({peak / 1e6:,.0f} MB); the first sentence in "
        f"{verdict:.0f} s, and all in {whole:.0f} s",
        "at most 3",
        peak <= 3 * vectors.nbytes,
    )
