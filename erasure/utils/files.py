"""Find Erasure Lab's own folders, and open files with errors that name the cause."""

import json
import os
from pathlib import Path
from typing import IO, Any, BinaryIO

from platformdirs import user_cache_path

from erasure.errors import InputError

PathLike = str | os.PathLike[str]

# `erasure app DATA` passes the data's path and its reading options (as JSON) in these variables.
DATA_VARIABLE = "ERASURE_APP_DATA"
OPTIONS_VARIABLE = "ERASURE_APP_OPTIONS"
# These say who can reach the app. They are script arguments, so no other process inherits them.
LOCAL_FLAG, SHARED_FLAG = "--started-local", "--started-shared"
LOOPBACK = "127.0.0.1"
CACHE_VARIABLE = "ERASURE_CACHE"
_MOST_HEADER_BYTES = 100_000_000  # the format's own limit


def cache_folder() -> Path:
    return Path(os.environ.get(CACHE_VARIABLE) or user_cache_path("erasure-lab")).expanduser()


def app_folder() -> Path:
    """Return the folder of `app.py`, `pages/` and `assets/`, in the checkout or in the wheel."""
    package = Path(__file__).resolve().parents[1]
    in_checkout = (package.parent / "pages" / "_ui").is_dir()
    return package.parent if in_checkout else package / "_app"


def open_for_reading(path: PathLike) -> BinaryIO:
    try:
        return Path(path).expanduser().open("rb")
    except OSError as error:
        raise InputError(
            f"Cannot open {path}: {error.strerror}. Give the path of a file."
        ) from error


def safetensors_header(file: IO[bytes]) -> dict[str, Any]:
    """Read the header of an open safetensors file.

    The safetensors library can only do this from a path, and an upload has no path.
    """
    file.seek(0)
    size = int.from_bytes(file.read(8), "little")
    if not 0 < size <= _MOST_HEADER_BYTES:
        raise ValueError("it has no safetensors header")
    return json.loads(file.read(size))
