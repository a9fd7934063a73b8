"""Measure how long R-LACE's game plays in Watch, and how soon its result follows, in Chromium."""

from collections.abc import Iterator

import numpy as np
from playwright.sync_api import Page

from benchmarks.app import _DRAWN, _FINISHED, _READING_SECONDS, _bare_app, _bare_click, _page
from benchmarks.measuring import Figure
from benchmarks.serving import chromium, running_app

_DEMOS = ("emoji", "reviews", "shortcut", "words", "tense", "faces")
_REPEATS = 3
_SHORTEST_SECONDS, _LONGEST_SECONDS, _MOST_CLICKS = 4, 6, 4
# The last rounds can arrive together with the result. The wait then counts from the last round that
# was shown before it, which errs on the long side.
_RECORD = """() => {
  window.shownAt = new Map()
  window.addEventListener("lab-round", () => {
    const { isLive, number } = window.labRound ?? {}
    if (isLive && number && !shownAt.has(number)) shownAt.set(number, performance.now() / 1000)
  })
}"""
_TIMES = f"() => {_FINISHED} && [...shownAt.values(), performance.now() / 1000]"


def _watch(page: Page) -> tuple[float, float]:
    """Click Erase, and return the seconds for which the game plays and the wait after it."""
    page.wait_for_function(_DRAWN)
    page.wait_for_timeout(1000 * _READING_SECONDS)
    page.evaluate(_RECORD)
    page.locator(".st-key-run button").click()
    first, *_, last, finished = page.wait_for_function(_TIMES, polling=20).json_value()
    return last - first, finished - last


def watched_games() -> Iterator[Figure]:
    """Time each demo's game, and the wait from its last round to the finished result."""
    times: dict[str, list[tuple[float, ...]]] = {demo: [] for demo in _DEMOS}
    with chromium() as browser, _bare_app() as bare:
        for _ in range(_REPEATS):
            with running_app() as server:  # a new server each time, so that nothing is cached
                baseline = _bare_click(browser, bare)
                for demo, taken in times.items():
                    with _page(browser) as page:
                        page.goto(f"{server.url}/?demo={demo}")
                        playing, waiting = _watch(page)
                    taken.append((playing, waiting / baseline, waiting, baseline))
    for demo, taken in times.items():
        playing, ratio, waiting, baseline = np.median(taken, axis=0)
        yield Figure(
            f"In Watch on demo:{demo}, from the game's first round to its last",
            f"{playing:.1f} s",
            f"{_SHORTEST_SECONDS} to {_LONGEST_SECONDS} s",
            _SHORTEST_SECONDS <= playing <= _LONGEST_SECONDS,
        )
        yield Figure(
            f"In Watch on demo:{demo}, from the last round to the finished result, against a click "
            "on a bare Streamlit page",
            f"{ratio:.1f} times ({waiting:.2f} s against {baseline:.2f} s)",
            f"at most {_MOST_CLICKS}",
            ratio <= _MOST_CLICKS,
        )
