"""Measure the app's speed and memory for a single user, in a real browser."""

import statistics
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from unittest.mock import patch

import numpy as np
import psutil
from playwright.sync_api import Browser, Page
from streamlit.testing.v1 import AppTest

from benchmarks.measuring import Figure, embeddings, memory_of
from benchmarks.serving import Server, chromium, running_app, serving
from erasure.demos.demo import Demo
from erasure.methods.base import Method
from erasure.metrics.auditor import Auditor
from erasure.utils.files import app_folder

_BARE_PAGE = """
import numpy as np, plotly.graph_objects as go, streamlit as st
is_pressed = st.button("Go", key="run")
x, y = np.random.default_rng(int(is_pressed)).normal(size=(2, 3000))
st.plotly_chart(go.Figure(go.Scattergl(x=x, y=y, mode="markers")))
st.text("Pressed" if is_pressed else "")
"""
_DRAWN = "document.querySelector('.js-plotly-plot .gl-canvas-context')"
_SAYS = "text => document.querySelector('[data-testid=stMain]')?.innerText.includes(text)"
_IMPORT_SECONDS = 10
_MOST_CLICKS = {
    "?demo=emoji": 4,
    "?demo=reviews": 4.3,
    "?demo=words": 4.6,
    "?demo=tense": 3.6,
    "?demo=faces": 8.6,
    "images?demo=faces": 5.6,
}


def _page(browser: Browser) -> Page:
    page = browser.new_page(viewport={"width": 1280, "height": 720})
    page.set_default_timeout(120_000)
    return page


@contextmanager
def _bare_app() -> Iterator[Server]:
    """Serve a minimal Streamlit page with one button and one chart, as the baseline."""
    with tempfile.TemporaryDirectory() as folder:
        script = Path(folder) / "bare.py"
        script.write_text(_BARE_PAGE)
        command = [sys.executable, "-m", "streamlit", "run", str(script), "--server.headless=true"]
        command += ["--server.address=127.0.0.1", "--browser.gatherUsageStats=false"]
        with serving([*command, "--server.port"], Path(folder)) as server:
            yield server


def cold_start() -> Iterator[Figure]:
    """Time the app from its command to its first plot, against a bare Streamlit page."""
    times: tuple[list[float], list[float]] = [], []
    with chromium() as browser:
        for _ in range(5):
            servers = running_app(), _bare_app()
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


def _erase(page: Page, *, to_the_end: bool = True) -> tuple[float, float]:
    """Click Erase, and return the seconds until the first scores and until the verdict.

    Without `to_the_end`, the run is cancelled after the first scores, and both times are the same.
    """
    if "/images" in page.url:
        page.locator(".lab-gallery img").first.wait_for()
    else:
        page.wait_for_function(_DRAWN)
        page.get_by_text("Full speed", exact=True).click()
    awaited = ["goes from"]
    if to_the_end:
        awaited.append("What was kept?")
    times = _clicked(page, *awaited)
    page.get_by_role("button", name="Cancel").evaluate_all("(all) => all.forEach((b) => b.click())")
    return times


def _clicked(page: Page, *awaited: str) -> tuple[float, float]:
    """Click the run button, and return the seconds until the first and the last text appear."""
    page.wait_for_timeout(2000)
    page.locator(".st-key-run button").click()
    started, times = time.perf_counter(), []
    for words in awaited:
        page.wait_for_function(_SAYS, arg=words, polling=20)
        times.append(time.perf_counter() - started)
    return times[0], times[-1]


def verdicts() -> Iterator[Figure]:
    """Time each demo from the click to its first scores, and the first demo to its verdict too."""
    times: dict[str, list[tuple[float, ...]]] = {link: [] for link in _MOST_CLICKS}
    with chromium() as browser, _bare_app() as bare:
        for _ in range(5):
            with running_app() as server:  # a new server each time, so that nothing is cached
                page = _page(browser)
                page.goto(server.url)
                page.wait_for_timeout(1000 * _IMPORT_SECONDS)
                page.goto(bare.url)
                page.wait_for_function(_DRAWN)
                baseline = _clicked(page, "Pressed")[0]
                for position, link in enumerate(times):
                    page.close()
                    while psutil.Process(server.pid).cpu_percent(0.3) > 30:
                        pass  # a cancelled probe is still at work
                    page = _page(browser)
                    page.goto(f"{server.url}/{link}")
                    first, complete = _erase(page, to_the_end=not position)
                    times[link].append((first / baseline, first, baseline, complete))
                page.close()
    for link, most in _MOST_CLICKS.items():
        ratio, first, baseline, complete = np.median(times[link], axis=0)
        measured = f"{ratio:.1f} times ({first:.2f} s against {baseline:.2f} s)"
        if complete > first:
            measured += f"; the verdict by {complete:.1f} s"
        yield Figure(
            f"Click to the first scores at /{link}, against a click on a bare Streamlit page",
            measured,
            f"at most {most}",
            ratio <= most,
        )


def repeated_work() -> dict[str, int]:
    """Count the fits, probes and reads that changing colours, axes and pages causes after a run."""
    app = AppTest.from_file(str(app_folder() / "app.py"), default_timeout=60).run()
    next(button for button in app.button if button.label == "Erase").click().run()
    for _ in ("the result", "the trials of its next steps"):
        while any(job.is_running for job in app.session_state["tab"].store.jobs):
            time.sleep(0.05)
        app.run()
    watched = {"fits": (Method, "_problem"), "probes": (Auditor, "probe"), "reads": (Demo, "load")}
    with ExitStack() as stack:
        spies = {
            name: stack.enter_context(patch.object(*at, autospec=True, side_effect=getattr(*at)))
            for name, at in watched.items()
        }
        app.run()
        for label, value in (("Colour by", "role"), ("Axes", "shared"), ("Axes", "concept")):
            next(box for box in app.selectbox if box.label == label).set_value(value).run()
        for page in ("compare", "audit", "words", "fairness", "images", "data", "export", "erase"):
            app.query_params.clear()  # as the navigation bar does
            app.switch_page(f"pages/{page}.py").run()
        if app.exception or not app.metric:
            raise RuntimeError(f"The result did not outlast the changes: {app.exception}")
        return {name: spy.call_count for name, spy in spies.items()}


def changes() -> Iterator[Figure]:
    """Check that changing colours, axes and pages repeats no work."""
    counts = repeated_work()
    measured = ", ".join(f"{count} {name}" for name, count in counts.items())
    yield Figure("Changes of colour, axes and page", measured, "none", not any(counts.values()))


def large() -> Iterator[Figure]:
    """Measure the server's peak memory on 200,000 rows of 768 dimensions."""
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        vectors, labels = embeddings(200_000, 768)
        path = Path(folder) / "large.npz"
        np.savez(path, vectors=vectors, label=labels)
        with running_app(str(path)) as server:
            page = _page(browser)
            page.goto(server.url)
            first, complete = _erase(page)
            page.get_by_text("stratified by the concept").wait_for()
            page.wait_for_timeout(5000)
            peak = memory_of("VmHWM", server.pid)
    yield Figure(
        "200,000 x 768 in the app: the server's peak memory",
        f"{peak / vectors.nbytes:.2f} times the data ({peak / 1e6:,.0f} MB); the first sentence in "
        f"{first:.0f} s, and all in {complete:.0f} s",
        "at most 3",
        peak <= 3 * vectors.nbytes,
    )
