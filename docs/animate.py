"""Record the README's animation from the app, at its real speed.

python -m docs.animate [TARGET]
"""

import base64
import io
import itertools
import sys
from pathlib import Path
from typing import Any

from PIL import Image
from playwright.sync_api import Page

from benchmarks.serving import chromium, running_app

_TARGET = Path(__file__).with_name("erase.gif")
_WINDOW, _SIZE = (1280, 720), (960, 540)
_SHORTEST_SECONDS, _LAST_SECONDS = 0.12, 3.0
_LOADING_MILLISECONDS = 15_000

Frame = tuple[float, str]  # its time, and a PNG in base 64


def _act(page: Page) -> None:
    """Click Erase, watch the game until the verdict, and drag back and forth along the curve."""
    page.wait_for_timeout(1200)
    page.locator(".st-key-run button").click()
    page.locator(".lab-answers").wait_for()
    page.get_by_text("Suggested next step").wait_for()
    page.wait_for_timeout(1500)
    curve = page.get_by_role("slider", name="Show a round again").bounding_box()
    assert curve is not None
    height = curve["y"] + curve["height"] / 2
    page.mouse.move(curve["x"] + 0.85 * curve["width"], height)
    page.mouse.down()
    for percent in (*range(80, 19, -10), *range(30, 101, 10)):
        page.mouse.move(curve["x"] + percent / 100 * curve["width"], height)
        page.wait_for_timeout(140)
    page.mouse.up()
    page.keyboard.press("End")
    page.locator(":focus").blur()
    page.wait_for_timeout(1200)


def _record(page: Page) -> list[Frame]:
    """Return the frames that the browser shows while `_act` runs."""
    frames, screen = [], page.context.new_cdp_session(page)

    def keep(frame: dict[str, Any]) -> None:
        frames.append((frame["metadata"]["timestamp"], frame["data"]))
        screen.send("Page.screencastFrameAck", {"sessionId": frame["sessionId"]})

    screen.on("Page.screencastFrame", keep)
    screen.send("Page.startScreencast", {"format": "png"})
    _act(page)
    screen.send("Page.stopScreencast")
    return frames


def _save(frames: list[Frame], target: Path) -> None:
    """Write the frames as a GIF, leaving out those that follow another too closely."""
    selected = frames[:1]
    for frame in frames:
        if frame[0] - selected[-1][0] >= _SHORTEST_SECONDS or frame is frames[-1]:
            selected.append(frame)
    times = [time for time, _ in selected] + [selected[-1][0] + _LAST_SECONDS]
    images = [
        Image.open(io.BytesIO(base64.b64decode(png))).convert("RGB").resize(_SIZE)
        for _, png in selected
    ]
    # With one palette, a frame stores only what changed.
    palette = images[-1].quantize(255, Image.Quantize.FASTOCTREE)
    first, *rest = (p.quantize(palette=palette, dither=Image.Dither.NONE) for p in images)
    durations = [round(1000 * (end - start)) for start, end in itertools.pairwise(times)]
    first.save(target, save_all=True, append_images=rest, duration=durations, loop=0)


def main() -> None:
    target = Path(sys.argv[1]) if sys.argv[1:] else _TARGET
    with running_app() as server, chromium() as browser:
        page = browser.new_page(viewport={"width": _WINDOW[0], "height": _WINDOW[1]})
        page.goto(server.url)
        page.wait_for_timeout(_LOADING_MILLISECONDS)
        _save(_record(page), target)
    print(f"Wrote {target.name}: {target.stat().st_size / 1e6:.1f} MB.")


if __name__ == "__main__":
    main()
