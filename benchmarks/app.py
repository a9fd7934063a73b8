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
# The time is taken inside the page, because polling would also wait for the chart to be redrawn.
_TIME_THE_CLICK = """() => {
  const now = () => performance.now() / 1000
  document.addEventListener("click", () => (window.clickedAt = now()), true)
  new MutationObserver(() => {
    if (document.body.textContent.includes("Pressed")) window.waited ??= now() - clickedAt
  }).observe(document.body, { subtree: true, childList: true, characterData: true })
}"""
# A result is finished when its answers are there and its After plot has points.
_FINISHED = """(document.querySelector(".lab-answers")
  && document.querySelector('.lab-plot[aria-label="After"]')?.data?.[0]?.customdata)"""
_READING_SECONDS = 5
_MOST_CLICKS = {"emoji": 12, "reviews": 14, "faces": 30}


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


def _erase(page: Page) -> float:
    """Click Erase at full speed, and return the seconds until the finished result."""
    page.wait_for_function(_DRAWN)
    page.get_by_text("Full speed", exact=True).click()
    page.wait_for_timeout(1000 * _READING_SECONDS)
    page.locator(".st-key-run button").click()
    started = time.perf_counter()
    page.wait_for_function(f"Boolean({_FINISHED})", polling=20)
    return time.perf_counter() - started


def _bare_click(browser: Browser, bare: Server) -> float:
    """Return the seconds from a click on the bare page to its answer.

    The chart is sometimes redrawn before the answer appears, so the quickest of several counts.
    """
    times = []
    for _ in range(4):
        with _page(browser) as page:
            page.goto(bare.url)
            page.wait_for_function(_DRAWN)
            page.wait_for_timeout(2000)
            page.evaluate(_TIME_THE_CLICK)
            page.locator(".st-key-run button").click()
            times.append(float(page.wait_for_function("window.waited").json_value()))
    return min(times)


def verdicts() -> Iterator[Figure]:
    """Time three demos from the click to the finished result."""
    times: dict[str, list[tuple[float, float, float]]] = {demo: [] for demo in _MOST_CLICKS}
    with chromium() as browser, _bare_app() as bare:
        for _ in range(5):
            baseline = _bare_click(browser, bare)
            with running_app() as server:  # a new server each time, so that nothing is cached
                for demo, taken in times.items():
                    page = _page(browser)
                    page.goto(f"{server.url}/?demo={demo}")
                    seconds = _erase(page)
                    taken.append((seconds / baseline, seconds, baseline))
                    page.close()
                    while psutil.Process(server.pid).cpu_percent(0.3) > 30:
                        pass  # the next steps are still being tried
    for demo, most in _MOST_CLICKS.items():
        ratio, seconds, baseline = np.median(times[demo], axis=0)
        yield Figure(
            f"Click to the finished result on the {demo}, against a click on a bare Streamlit page",
            f"{ratio:.1f} times ({seconds:.2f} s against {baseline:.2f} s)",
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
            seconds = _erase(page)
            page.get_by_text("stratified by the concept").wait_for()
            page.wait_for_timeout(5000)
            peak = memory_of("VmHWM", server.pid)
    yield Figure(
        "200,000 x 768 in the app: the server's peak memory",
        f"{peak / vectors.nbytes:.2f} times the data ({peak / 1e6:,.0f} MB); the result in "
        f"{seconds:.0f} s",
        "at most 3",
        peak <= 3 * vectors.nbytes,
    )
