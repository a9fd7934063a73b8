"""Build .venv for the app, or with --tests for the tests too. This script needs only Python.

TORCH=cuda or TORCH=cpu in the environment overrules the choice of PyTorch's build.
"""

from __future__ import annotations  # so that an old Python gets as far as the message

import os
import platform
import re
import shutil
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parent
OLDEST, NEWEST, OLDEST_MACOS = (3, 11), (3, 14), 14
CPU_INDEX = "https://download.pytorch.org/whl/cpu"
_MACHINES = {"Linux": ("x86_64", "aarch64"), "Windows": ("amd64",), "Darwin": ("arm64",)}


def why_unsupported(version: tuple[int, int], system: str, machine: str, macos: str) -> str | None:
    """Return the reason why Erasure Lab cannot run on this system, or None if it can."""
    if not OLDEST <= version <= NEWEST:
        return (
            f"This is Python {version[0]}.{version[1]}, and Erasure Lab needs 3.{OLDEST[1]} to "
            f"3.{NEWEST[1]}. Choose another Python, as in: make run PYTHON=python3.12"
        )
    if (system, machine) == ("Darwin", "x86_64"):
        return (
            "PyTorch has no current build for Intel Macs, so Erasure Lab cannot run here. If this "
            "Mac has Apple silicon, install a Python for arm64."
        )
    if machine.lower() not in _MACHINES.get(system, ()):
        return (
            f"Erasure Lab does not support {system} on {machine}. It needs Linux on x86-64 or "
            "ARM64, Windows on x86-64, or a Mac with Apple silicon."
        )
    if system == "Darwin" and int(macos.partition(".")[0]) < OLDEST_MACOS:
        return f"This is macOS {macos}, and PyTorch needs {OLDEST_MACOS} or newer. Update macOS."
    return None


def wants_cpu_build(system: str, has_nvidia: bool, asked: str) -> bool:
    """Return True if PyTorch's CPU build should be installed instead of the default build.

    This matters only on Linux, where the default build brings gigabytes of CUDA libraries.
    """
    if asked not in ("", "cpu", "cuda"):
        sys.exit(f"TORCH is {asked!r}. Set it to cpu or cuda, or leave it out.")
    return system == "Linux" and (asked == "cpu" if asked else not has_nvidia)


def pip_install(*arguments: str, quiet: bool = False) -> bool:
    """Run `pip install` in .venv, and return True if it succeeded."""
    python = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    # Compiling every module takes longer than installing it. Python compiles those that are used.
    command = [str(python), "-m", "pip", "install", "--no-compile", *arguments]
    errors = subprocess.DEVNULL if quiet else None
    return subprocess.run(command, cwd=ROOT, stderr=errors, check=False).returncode == 0


def install_cpu_torch() -> None:
    """Install PyTorch's CPU build from the user's package indexes, or else from PyTorch's."""
    (pin,) = re.findall(r"^torch==\S+", (ROOT / "requirements.txt").read_text("utf-8"), re.M)
    for source in ([], ["--index-url", CPU_INDEX, "--retries", "1", "--timeout", "15"]):
        if pip_install("--no-deps", f"{pin}+cpu", *source, quiet=True):
            return
    print(
        "PyTorch's CPU build could not be downloaded, so the default build will be installed. It "
        "is a few GB larger."
    )


def main(arguments: list[str]) -> None:
    system = platform.system()
    machine = platform.machine(), platform.mac_ver()[0]
    if reason := why_unsupported(sys.version_info[:2], system, *machine):
        sys.exit(reason)
    is_cpu = wants_cpu_build(system, bool(shutil.which("nvidia-smi")), os.environ.get("TORCH", ""))
    subprocess.run([sys.executable, "-m", "venv", ROOT / ".venv"], check=True)
    if is_cpu and not any(ROOT.glob(".venv/lib/*/site-packages/torch")):
        install_cpu_torch()
    lists = ["-r", "requirements.txt"]
    if "--tests" in arguments:
        lists += ["-r", "tests/requirements.txt"]
    if not (pip_install(*lists) and pip_install("--no-deps", "-e", ".")):
        sys.exit("The packages could not be installed. Check the connection, and try again.")


if __name__ == "__main__":
    main(sys.argv[1:])
