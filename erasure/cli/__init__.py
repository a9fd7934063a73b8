"""The `erasure` command. Commands import what they need, so that `--help` is instant."""

import atexit
import gc
import os
import signal
import sys
from importlib.metadata import version

import typer

from erasure.cli.app import serve
from erasure.cli.apply import apply
from erasure.cli.compare import compare
from erasure.cli.help import WideHelpCommand
from erasure.cli.inspect import inspect
from erasure.cli.models import bake, layers, scrub
from erasure.cli.options import with_shared_options
from erasure.cli.output import tell
from erasure.cli.run import run
from erasure.cli.scan import scan
from erasure.cli.site import site
from erasure.errors import InputError, with_flags
from erasure.utils.progress import OWNS_PROCESS

# Idle maths threads would spin, and take the cores from the browser and from each other.
_ENVIRONMENT = {"OPENBLAS_THREAD_TIMEOUT": "18", "OMP_WAIT_POLICY": "PASSIVE"}

cli = typer.Typer(
    help="Erasure Lab: find a concept in vectors, remove it, and see what changed. "
    "Without a command, it opens the app. --version prints the version.",
    rich_markup_mode=None,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"], "max_content_width": 120},
)
cli.command("app", cls=WideHelpCommand)(with_shared_options(serve))
for command in (inspect, scan, run, compare, apply, layers, scrub, bake, site):
    cli.command(cls=WideHelpCommand, short_help=command.__doc__)(with_shared_options(command))


def main(arguments: list[str] | None = None) -> None:
    arguments = sys.argv[1:] if arguments is None else arguments
    if arguments == ["--version"]:
        print(f"Erasure Lab {version('erasure-lab')}")
        sys.exit(0)
    if not arguments or (arguments[0].startswith("-") and arguments[0] not in ("-h", "--help")):
        arguments = ["app", *arguments]
    os.environ.update(_ENVIRONMENT | os.environ)
    OWNS_PROCESS.set()
    atexit.register(gc.freeze)  # or Python spends a second on collecting torch's objects at exit
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # so that half-written files go
    try:
        cli(arguments, prog_name="erasure")
    except InputError as error:
        tell(f"Error: {with_flags(error)}")
        sys.exit(2)
