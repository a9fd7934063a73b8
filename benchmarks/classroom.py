"""Measure `erasure app --share` under the load of a class of students."""

import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path
from threading import Barrier, Thread
from urllib.parse import parse_qs, urlencode, urlparse

import numpy as np
from playwright.sync_api import Browser
from websockets import ConnectionClosed

from benchmarks.measuring import Figure, embeddings, memory_of
from benchmarks.serving import SHARED, chromium, running_app
from benchmarks.visitor import visit
from erasure.demos import DEMOS
from erasure.utils.limits import SHARED_CLASSES, SHARED_ROWS, SHARED_VALUES

_VISITORS, _RUNS, _UPLOADERS = 100, 200, 4
_FINISHED = "The strongest probe"


def _ask_for_the_most(browser: Browser, url: str, folder: Path) -> None:
    """Start the heaviest work that one visitor may ask for, and keep it going.

    That is the largest upload with the most classes, and on it both the largest comparison and a
    run that never converges.
    """
    rng, width = np.random.default_rng(0), SHARED_VALUES // SHARED_ROWS
    labels, task = (rng.integers(count, size=SHARED_ROWS) for count in (SHARED_CLASSES - 2, 2))
    vectors = rng.normal(size=(SHARED_ROWS, width)) + rng.normal(0, 0.2, (30, width))[labels]
    path = folder / "most.npz"
    np.savez(
        path,
        vectors=vectors.astype("float16"),
        label=labels.astype("U2"),
        task=task,
    )
    page = browser.new_context().new_page()
    page.set_default_timeout(200_000)
    page.goto(f"{url}/data")
    page.locator(".st-key-vectors input").set_input_files(path)
    page.get_by_text("most.npz: 50,000 rows").wait_for()
    page.wait_for_url("**file=most*")
    file = parse_qs(urlparse(page.url).query)["file"][0]
    roles = urlencode({"file": file, "concept": "label", "task": "task"})
    cookie = "; ".join(f"{c['name']}={c['value']}" for c in page.context.cookies())
    methods = "kernel-game,transport,quadratic,rlace,inlp,leace&ranks=29,40,60,90,120"
    transcripts: list[list[str]] = []

    def keep_asking(name: str, query: str) -> None:
        with suppress(ConnectionClosed), visit(url, cookie) as tab:  # until the server ends
            transcripts.append(tab.heard)
            for seed in itertools.count():
                tab.follow(f"{roles}&seed={seed}&{query}", name)

    for asked in (
        ("compare", f"methods={methods}&compared=1"),
        ("erase", "method=rlace&solver=paper&tol=0&max_rounds=1000000&erased=1"),
    ):
        Thread(target=keep_asking, args=asked, daemon=True).start()
    time.sleep(30)
    page.close()  # the browser would take one of the server's cores
    shown_text = " ".join(itertools.chain(*transcripts))
    if not ("Round" in shown_text and "at rank" in shown_text):
        raise RuntimeError(f"The heavy work did not start: {shown_text[-500:]}")


def visitors() -> Iterator[Figure]:
    """Measure a short run, and 100 visitors at once, while the heaviest allowed work is running."""
    demos = [name for name, demo in DEMOS.items() if demo.asks and demo.concept]
    questions = [f"demo={d}&method={m}&erased=1" for m in ("rlace", "leace") for d in demos]
    everyone = Barrier(_VISITORS)
    with (
        running_app(*SHARED) as server,
        chromium() as browser,
        tempfile.TemporaryDirectory() as folder,
        ThreadPoolExecutor(_VISITORS) as pool,
    ):

        def attend(link: str) -> str:
            with visit(server.url) as visitor:
                try:
                    visitor.follow(link)
                finally:
                    everyone.wait()  # tabs stay open to the end
                return " ".join(visitor.heard)

        def alone(seed: int) -> float:
            with visit(server.url) as visitor:
                started = time.perf_counter()
                visitor.follow(f"demo=shortcut&method=leace&seed={seed}&erased=1")
                return time.perf_counter() - started

        idle = statistics.median([*map(alone, range(1, 7))][1:])
        _ask_for_the_most(browser, server.url, Path(folder))
        beside = statistics.median(map(alone, range(7, 12)))
        started = time.perf_counter()
        heard = list(pool.map(attend, itertools.islice(itertools.cycle(questions), _VISITORS)))
        taken, peak = time.perf_counter() - started, memory_of("VmHWM", server.pid)
    finished = sum(_FINISHED in text for text in heard)
    yield Figure(
        "A short run, while one visitor asks for the heaviest work allowed",
        f"{beside:.1f} s, against {idle:.1f} s on an idle server",
        "at most 5 s more",
        beside <= idle + 5,
    )
    yield Figure(
        f"{_VISITORS} visitors at once beside that work, over six demos and two methods",
        f"{finished} finished within {taken:.0f} s; the peak was {peak / 1e6:,.0f} MB",
        "all, under 2,000 MB",
        finished == _VISITORS and peak < 2e9,
    )


def runs() -> Iterator[Figure]:
    """Check that the server's memory stays flat over 200 runs in a row."""
    sizes = []
    with running_app(*SHARED) as server, visit(server.url) as visitor:
        for seed in range(_RUNS):
            visitor.follow(f"demo=tense&seed={seed}&erased=1")
            sizes.append(memory_of("VmRSS", server.pid) / 1e6)
        finished = sum(_FINISHED in line for line in visitor.heard)
    early, late = statistics.median(sizes[20:40]), statistics.median(sizes[-20:])
    yield Figure(
        f"The server's memory over {_RUNS} runs in a row",
        f"{early:,.0f} MB in runs 21 to 40, and {late:,.0f} MB in the last 20",
        "flat, within 5%",
        late < 1.05 * early and finished >= _RUNS,
    )


def closed_tab() -> Iterator[Figure]:
    """Check that the server frees the memory of an upload after its tab is closed."""
    vectors, labels = embeddings(7500, 768)
    with (
        running_app(*SHARED) as server,
        chromium() as browser,
        tempfile.TemporaryDirectory() as folder,
    ):
        path = Path(folder) / "mine.npz"
        np.savez(path, vectors=vectors, label=labels)

        def upload_and_leave(tabs: int) -> tuple[int, int]:
            """Return the server's memory with the tabs open, and after they have closed."""
            pages = [browser.new_page() for _ in range(tabs)]
            for page in pages:
                page.goto(f"{server.url}/data")
                page.locator(".st-key-vectors input").set_input_files(path)
                page.get_by_text("mine.npz: 7,500 rows").wait_for(timeout=120_000)
            while_open = memory_of("VmRSS", server.pid)
            for page in pages:
                page.close()
            time.sleep(40)
            return while_open, memory_of("VmRSS", server.pid)

        _, idle = upload_and_leave(1)  # which loads every module
        held, left = (size - idle for size in upload_and_leave(_UPLOADERS))
    yield Figure(
        f"{_UPLOADERS} tabs with an upload of 23 MB each, 40 s after they close",
        f"{left / 1e6:,.0f} MB left of {held / 1e6:,.0f} MB",
        "freed, to under a quarter",
        left < held / 4,
    )
