"""Builds .venv for the app, or with --tests for the tests too. It needs only Python.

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
    if not OLDEST <= version <= NEWEST:
        return (
            f"This is Python {version[0]}.{version[1]}, and Erasure Lab needs 3.{OLDEST[1]} to "
            f"3.{NEWEST[1]}. Name another, as in: make run PYTHON=python3.12"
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
    """Only on Linux does the usual build bring gigabytes of CUDA libraries."""
    if asked not in ("", "cpu", "cuda"):
        sys.exit(f"TORCH is {asked!r}. Set it to cpu or cuda, or leave it out.")
    return system == "Linux" and (asked == "cpu" if asked else not has_nvidia)


def pip_install(*arguments: str, quiet: bool = False) -> bool:
    python = ROOT / ".venv" / ("Scripts" if os.name == "nt" else "bin") / "python"
    # Compiling every module takes longer than installing it. Python compiles those that are used.
    command = [str(python), "-m", "pip", "install", "--no-compile", *arguments]
    errors = subprocess.DEVNULL if quiet else None
    return subprocess.run(command, cwd=ROOT, stderr=errors, check=False).returncode == 0


def install_cpu_torch() -> None:
    """From the user's own indexes if they have it, and else from PyTorch's."""
    (pin,) = re.findall(r"^torch==\S+", (ROOT / "requirements.txt").read_text("utf-8"), re.M)
    for source in ([], ["--index-url", CPU_INDEX, "--retries", "1", "--timeout", "15"]):
        if pip_install("--no-deps", f"{pin}+cpu", *source, quiet=True):
            return
    print("PyTorch's CPU build is out of reach, so the usual one is used. It is some GB larger.")


def main(arguments: list[str]) -> None:
    system = platform.system()
    machine = platform.machine(), platform.mac_ver()[0]
    if reason := why_unsupported(sys.version_info[:2], system, *machine):
        sys.exit(reason)
    is_cpu = wants_cpu_build(system, bool(shutil.which("nvidia-smi")), os.environ.get("TORCH", ""))
    subprocess.run([sys.executable, "-m", "venv", ROOT / ".venv"], check=True)
    if is_cpu and not any(ROOT.glob(".venv/lib/*/site-packages/torch")):
        install_cpu_torch()
    lists = ["-r", "requirements.txt", *["-r", "tests/requirements.txt"] * ("--tests" in arguments)]
    if not (pip_install(*lists) and pip_install("--no-deps", "-e", ".")):
        sys.exit("The packages could not be installed. Check the connection, and try again.")


if __name__ == "__main__":
    main(sys.argv[1:])
