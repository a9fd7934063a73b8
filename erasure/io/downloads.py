"""Download a file into the cache, unless it is already there."""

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


def _download_error(url: str, path: Path, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0][:200].rstrip(".")
    return ConnectionTrouble(
        f"Could not download {path.name} ({cause}). Nothing was kept. Check the connection and "
        f"try again, or fetch {url} yourself and save it as {path}."
    )


def _verify_checksum(path: Path, etag: str) -> Path:
    """Return the path if the file matches its checksum. Otherwise, delete the file and raise.

    huggingface_hub compares only sizes, but the ETag of a large file is its SHA-256 checksum.
    """
    if re.fullmatch(r"[0-9a-f]{64}", etag):
        with path.open("rb") as file:
            is_intact = hashlib.file_digest(file, "sha256").hexdigest() == etag
        if not is_intact:
            path.resolve().unlink()
            path.unlink(missing_ok=True)  # remove the cache's symbolic link too, if there is one
            raise OSError("It does not match its checksum")
    return path


def hub_progress(progress: ProgressCallback, earlier: int = 0, total: int = 0) -> type:
    """Return a `tqdm_class` that reports the download of one file to `progress`.

    earlier: the number of bytes in the files that were downloaded before this one.
    total: the number of bytes in all the files, or 0 if this is the only file.
    """
    from huggingface_hub import constants
    from tqdm import tqdm

    report = with_time_left(progress)

    class Bar(tqdm):
        def __init__(self, **options: Any) -> None:
            super().__init__(**options | {"disable": True})

        def update(self, n: float = 1) -> None:
            self.n += n
            done, all_bytes = earlier + self.n, total or self.total
            report(f"Downloaded {done / 1e6:,.0f} of {all_bytes / 1e6:,.0f} MB", done / all_bytes)

    # The Xet downloader reports progress from its own threads, where the user's Stop has no effect.
    # Disabling Xet affects the whole process, so we do not do it when we are used as a library.
    if OWNS_PROCESS.is_set():
        constants.HF_HUB_DISABLE_XET = True
    return Bar


def from_hub(repository: str, file: str, name: str, progress: ProgressCallback) -> Path:
    """Return the local path of a file from the Hugging Face Hub, and download it if necessary.

    The `repository` of a data set starts with "datasets/". If the user has saved a copy as `name`
    in the cache's downloads folder, that copy is used instead.
    """
    manual_copy = cache_folder() / "downloads" / name
    if manual_copy.is_file():
        return manual_copy
    from huggingface_hub import constants, get_hf_file_metadata, hf_hub_download, hf_hub_url
    from huggingface_hub.errors import HTTPError

    location = {
        "repo_id": repository.removeprefix("datasets/"),
        "repo_type": "dataset" if repository.startswith("datasets/") else None,
        "filename": file,
        "endpoint": os.environ.get("HF_ENDPOINT", constants.ENDPOINT).rstrip("/"),
    }
    fetch = partial(hf_hub_download, **location, cache_dir=manual_copy.parent / "hub")
    with suppress(OSError):  # the file is not in the cache yet
        return Path(fetch(local_files_only=True))
    progress(f"Downloading {name}", 0)
    try:
        etag = get_hf_file_metadata(hf_hub_url(**location), endpoint=location["endpoint"]).etag
        return _verify_checksum(Path(fetch(tqdm_class=hub_progress(progress))), etag or "")
    except (OSError, HTTPError) as error:
        raise _download_error(hf_hub_url(**location), manual_copy, error) from error


def from_site(url: str, name: str, sha256: str) -> Path:
    """Download a URL into the cache as `name`, verify its checksum, and return the local path."""
    import pooch

    if OWNS_PROCESS.is_set():
        pooch.get_logger().setLevel(logging.WARNING)
    path = cache_folder() / "downloads" / name
    try:
        return Path(pooch.retrieve(url, sha256, path.name, path.parent))
    except (OSError, ValueError) as error:
        raise _download_error(url, path, error) from error
