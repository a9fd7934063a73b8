"""`erasure app`."""

import json
import os
import socket
import subprocess
import sys
from typing import Annotated

from typer import Option

from erasure.cli.options import HowToRead, read_data
from erasure.cli.output import tell
from erasure.errors import InputError
from erasure.utils.files import (
    DATA_VARIABLE,
    LOCAL_FLAG,
    LOOPBACK,
    OPTIONS_VARIABLE,
    SHARED_FLAG,
    app_folder,
)

_EVERY_INTERFACE = "0.0.0.0"


def _check_port(address: str, port: int | None) -> None:
    family = socket.AF_INET6 if ":" in address else socket.AF_INET
    try:
        socket.create_server((address, port or 0), family=family).close()
    except OSError as error:
        raise InputError(
            f"Cannot listen on {address}{f', port {port}' if port else ''}: {error.strerror}. "
            "Choose another --port or --host."
        ) from error


def streamlit_command(address: str, port: int | None, *, browser: bool, share: bool) -> list[str]:
    # Flags outrank the environment, which could otherwise open the app to the network.
    flags = {"server.address": address, "browser.gatherUsageStats": "false"}
    if port:
        flags["server.port"] = str(port)
    if not browser:
        flags["server.headless"] = "true"
    if share:
        # With a name to print, Streamlit asks no outside service for this machine's address.
        flags["browser.serverAddress"] = (
            socket.gethostname() if address == _EVERY_INTERFACE else address
        )
    script = str(app_folder() / "app.py")
    return [
        sys.executable,
        "-m",
        "streamlit",
        "run",
        script,
        *(f"--{k}={v}" for k, v in flags.items()),
        "--",
        SHARED_FLAG if share else LOCAL_FLAG,
    ]


def serve(
    data: str | None = None,
    port: Annotated[
        int | None,
        Option(
            metavar="N",
            min=1,
            max=65535,
            help="The port to listen on. The default is the first free one from 8501.",
        ),
    ] = None,
    no_browser: Annotated[bool, Option("--no-browser", help="Do not open a browser.")] = False,
    share: Annotated[
        bool, Option("--share", help="Let other machines connect. They need no password.")
    ] = False,
    host: Annotated[
        str | None,
        Option(
            metavar="ADDRESS",
            help="With --share, the address to listen on. The default is every address.",
        ),
    ] = None,
    *,
    how: HowToRead,
) -> None:
    """Open the app in a browser."""
    if host and not share:
        raise InputError("--host opens the app to other machines. Add --share to confirm.")
    if how and not data:
        raise InputError("--labels and the other reading options need a file. Give DATA too.")
    address = (host or _EVERY_INTERFACE) if share else LOOPBACK
    _check_port(address, port)
    if data:
        read_data(data, how)  # a bad file is refused here, not in the browser
    os.environ[DATA_VARIABLE] = data or ""
    os.environ[OPTIONS_VARIABLE] = json.dumps(how, default=str)
    os.environ.setdefault("MALLOC_ARENA_MAX", "2")  # or glibc keeps freed memory for each thread
    if share:
        tell(f"Sharing on {address}: anyone who can reach it can use the app and see its data.")

    command = streamlit_command(address, port, browser=not no_browser, share=share)
    if os.name == "nt":  # has no real exec
        sys.exit(subprocess.call(command))
    os.execv(command[0], command)
