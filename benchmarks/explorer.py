"""Check that a plot of 100,000 points responds quickly, and without the server's help."""

import statistics
import tempfile
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import plotly.graph_objects as go
from playwright.sync_api import Page

from benchmarks.measuring import Figure, embeddings
from benchmarks.serving import chromium, running_app

_AFTER = '.lab-plot[aria-label="After"]'
_TIMED = """async (step) => {
  const times = []
  for (let turn = 0; turn < 9; turn++) {
    const started = performance.now()
    await step(turn / 10)
    await new Promise((done) => requestAnimationFrame(() => requestAnimationFrame(done)))
    times.push(performance.now() - started)
  }
  return times
}"""
_OURS = """(share) => {
  const slider = document.querySelector(".lab-morph:not([hidden]) input")
  slider.value = share
  return slider.oninput()
}"""
_BARE = """(share) => {
  const plot = document.querySelector(".js-plotly-plot")
  window.start ??= plot._fullData[0]
  const [x, y] = [start.x, start.y].map((values) => values.map((value) => value * (1 - share / 2)))
  return Plotly.restyle(plot, { x: [x], y: [y] })
}"""


def gestures(page: Page) -> None:
    """Hover, zoom in and out, and slide."""
    box = page.locator(_AFTER).bounding_box()
    assert box is not None
    for step in range(10):
        page.mouse.move(box["x"] + box["width"] * (0.3 + step / 25), box["y"] + box["height"] / 2)
    for button in ("Zoom in", "Reset axes"):
        page.locator(_AFTER).locator(f'[data-title="{button}"]').click()
    for share in ("0.5", "1"):
        page.get_by_role("slider", name="from before to after").fill(share)
    page.wait_for_timeout(1000)


def explorer() -> Iterator[Figure]:
    vectors, labels = embeddings(100_000, 16)
    sent: list[object] = []
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        path = Path(folder) / "many.npz"
        np.savez(path, vectors=vectors, label=labels)
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        page.set_default_timeout(120_000)
        page.on("websocket", lambda socket: socket.on("framesent", lambda f: sent.append(f)))
        with running_app(str(path)) as server:
            page.goto(server.url)
            page.get_by_text("Full speed", exact=True).click()
            page.locator(".st-key-run button").click()
            page.locator(".lab-answers").wait_for()
            page.wait_for_timeout(8000)
            before, plot = len(sent), page.locator(_AFTER)
            gestures(page)
            messages = len(sent) - before
            ours = statistics.median(page.evaluate(f"({_TIMED})({_OURS})"))
            count, size = plot.evaluate("({data: [{x, marker}]}) => [x.length, marker.size]")
            box = plot.bounding_box()
        assert box is not None
        marker = {"color": labels, "size": size, "opacity": 0.8}
        bare = go.Figure(
            go.Scattergl(x=vectors[:, 0], y=vectors[:, 1], mode="markers", marker=marker)
        )
        bare.update_layout(
            width=box["width"], height=box["height"], margin=dict.fromkeys("lrtb", 8)
        )
        bare.write_html(path.with_suffix(".html"))
        page.goto(path.with_suffix(".html").as_uri())
        page.wait_for_timeout(4000)
        theirs = statistics.median(page.evaluate(f"({_TIMED})({_BARE})"))
    yield Figure(
        "Messages to the server from hover, zoom and the slider",
        str(messages),
        "none",
        before > 0 and not messages,
    )
    yield Figure(
        f"A slider step on {count:,} points, against a bare Plotly page's redraw of them",
        f"{ours / theirs:.2f} times ({ours:.0f} ms against {theirs:.0f} ms)",
        "at most 2",
        count == len(labels) and ours <= 2 * theirs,
    )
