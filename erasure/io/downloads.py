"""Fetch a file once, into the cache."""

import hashlib
import logging
import os
import re
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import Any

from erasure.errors import ConnectionTrouble, InputError
from erasure.utils.files import cache_folder
from erasure.utils.progress import OWNS_PROCESS, ProgressCallback, with_time_left


def _failure(url: str, path: Path, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
    return ConnectionTrouble(
        f"Could not download {path.name} ({cause}). Nothing was kept. Check the connection and "
        f"try again, or fetch {url} yourself and save it as {path}."
    )


def _checked(path: Path, etag: str) -> Path:
    """The Hub's library compares only sizes, but a large file's ETag is its SHA-256."""
    if re.fullmatch(r"[0-9a-f]{64}", etag):
        with path.open("rb") as file:
            is_whole = hashlib.file_digest(file, "sha256").hexdigest() == etag
        if not is_whole:
            path.resolve().unlink()
            path.unlink(missing_ok=True)  # its link, on a disk that has links
            raise OSError("It does not match its checksum")
    return path


def hub_progress(progress: ProgressCallback, earlier: int = 0, total: int = 0) -> type:
    """Return a `tqdm_class` for one file, after `earlier` bytes of several files' `total`."""
    from huggingface_hub import constants
    from tqdm import tqdm

    timed = with_time_left(progress)

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float = 1) -> None:
            self.n += n
            done, whole = earlier + self.n, total or self.total
            timed(f"Downloaded {done / 1e6:,.0f} of {whole / 1e6:,.0f} MB", done / whole)

    # Xet reports from threads of its own, where a user's Stop would not be heard. The switch is
    # for the whole process, so it is left alone inside someone else's program.
    if OWNS_PROCESS.is_set():
        constants.HF_HUB_DISABLE_XET = True
    return Bar


def from_hub(repository: str, file: str, name: str, progress: ProgressCallback) -> Path:
    """A data set's `repository` starts with "datasets/". A copy saved as `name` is used first."""
    if (by_hand := cache_folder() / "downloads" / name).is_file():
        return by_hand
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HTTPError

    place = {
        "repo_id": repository.removeprefix("datasets/"),
        "repo_type": "dataset" if repository.startswith("datasets/") else None,
        "filename": file,
        "endpoint": os.environ.get("HF_ENDPOINT", constants.ENDPOINT).rstrip("/"),
    }
    fetch = partial(hf_hub_download, **place, cache_dir=by_hand.parent / "hub")
    with suppress(OSError):  # not there yet
        return Path(fetch(local_files_only=True))
    progress(f"Downloading {name}", 0)
    try:
        etag = get_hf_file_metadata(hf_hub_url(**place), endpoint=place["endpoint"]).etag
        return _checked(Path(fetch(tqdm_class=hub_progress(progress))), etag or "")
    except (OSError, HTTPError) as error:
        raise _failure(hf_hub_url(**place), by_hand, error) from error


def from_site(url: str, name: str, sha256: str) -> Path:
    import pooch

    if OWNS_PROCESS.is_set():
        pooch.get_logger().setLevel(logging.WARNING)
    path = cache_folder() / "downloads" / name
    try:
        return Path(pooch.retrieve(url, sha256, path.name, path.parent))
    except (OSError, ValueError) as error:
        raise _failure(url, path, error) from error
