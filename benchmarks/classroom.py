"""`erasure app --share` with a class on it."""

import itertools
import statistics
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from threading import Barrier

import numpy as np

from benchmarks.measuring import Figure, embeddings, memory_of
from benchmarks.serving import SHARED, chromium, running_app
from benchmarks.visitor import visit
from erasure.io.demos import DEMOS, is_ready_demo

_VISITORS, _RUNS, _UPLOADERS = 30, 200, 4
_FINISHED = "the strongest probe"


def visitors() -> Iterator[Figure]:
    demos = itertools.cycle(name for name in filter(is_ready_demo, DEMOS) if not DEMOS[name].inside)
    links = [f"demo={next(demos)}&seed={seed}&erased=1" for seed in range(_VISITORS)]
    everyone = Barrier(_VISITORS)
    with running_app(*SHARED) as server, ThreadPoolExecutor(_VISITORS) as pool:

        def attend(link: str) -> str:
            with visit(server.url) as visitor:
                try:
                    visitor.follow(link)
                finally:
                    everyone.wait()  # tabs stay open to the end
                return " ".join(visitor.heard)

        started = time.perf_counter()
        heard = list(pool.map(attend, links))
        taken, peak = time.perf_counter() - started, memory_of("VmHWM", server.pid)
    finished, queued = (sum(part in text for text in heard) for part in (_FINISHED, "in the queue"))
    yield Figure(
        f"{_VISITORS} visitors at once on a cold server, over all four demos, each with a seed",
        f"{finished} finished within {taken:.0f} s, and {queued} saw their place in the queue; the "
        f"peak was {peak / 1e6:,.0f} MB",
        "all, under 2,000 MB",
        finished == _VISITORS and queued > 0 and peak < 2e9,
    )


def runs() -> Iterator[Figure]:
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
    vectors, labels = embeddings(7500, 768)
    with running_app(*SHARED) as server, chromium() as browser, tempfile.TemporaryDirectory() as at:
        np.savez(path := Path(at) / "mine.npz", vectors=vectors, label=labels)

        def upload_and_leave(tabs: int) -> tuple[int, int]:
            """The server's memory with the tabs open, and after they have closed."""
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
