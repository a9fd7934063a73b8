"""Start the app on a loopback port, and a browser to drive it. The tests use these too."""

import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection
from pathlib import Path
from typing import NamedTuple

from playwright.sync_api import Browser, sync_playwright

SHARED = ("--share", "--host", "127.0.0.1")
# The shell is Chromium without its own windows, and takes a tenth less time.
_CHROMIUM_NAMES = ("chromium-headless-shell", "chromium", "chromium-browser", "google-chrome")
_CHROMIUM_FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--disable-background-networking",
    "--disable-component-update",
    "--enable-unsafe-swiftshader",
    "--host-resolver-rules=MAP lab.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]


class Server(NamedTuple):
    url: str
    pid: int


@contextmanager
def serving(command: Sequence[str | Path], folder: Path) -> Iterator[Server]:
    """Run a server on a free port until the block ends. `command` must end with a port flag."""
    with socket.create_server(("127.0.0.1", 0)) as free:
        port = free.getsockname()[1]
    with (folder / "server.log").open("w") as log:
        server = subprocess.Popen([*command, str(port)], cwd=folder, stdout=log, stderr=log)
    try:
        # An open port is not enough: `erasure app` opens it briefly, to see that it is free.
        for _ in range(3000):
            with suppress(OSError), closing(HTTPConnection("127.0.0.1", port)) as client:
                client.request("GET", "/_stcore/health")
                client.getresponse()
                break
            if server.poll() is not None:
                break
            time.sleep(0.02)
        yield Server(f"http://127.0.0.1:{port}", server.pid)
    finally:
        server.kill()
        server.wait()


@contextmanager
def running_app(*arguments: str) -> Iterator[Server]:
    command = [sys.executable, "-m", "erasure", "app", *arguments, "--no-browser", "--port"]
    with tempfile.TemporaryDirectory() as folder, serving(command, Path(folder)) as server:
        yield server


def chromium_path() -> str | None:
    names = (os.environ.get("ERASURE_CHROMIUM", ""), *_CHROMIUM_NAMES)
    for name in names:
        if path := shutil.which(name):
            return path
    return None


@contextmanager
def chromium(*flags: str) -> Iterator[Browser]:
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=chromium_path(), args=[*_CHROMIUM_FLAGS, *flags]
        )
