"""Fetch a file once, into the cache."""

import hashlib
import os
from collections.abc import Callable
from pathlib import Path

from erasure.errors import InputError
from erasure.utils.files import cache_folder, open_for_writing
from erasure.utils.progress import ProgressCallback, with_time_left

_CHUNK_BYTES = 1 << 18
_PATIENCE_SECONDS = 20


def hub_url(repository: str, path: str) -> str:
    """HF_ENDPOINT names a mirror, as it does for Hugging Face's own libraries."""
    endpoint = os.environ.get("HF_ENDPOINT", "https://huggingface.co").rstrip("/")
    return f"{endpoint}/{repository}/resolve/main/{path}"


def download(
    url: str,
    name: str,
    progress: ProgressCallback,
    *,
    is_whole: Callable[[bytes, bytes], bool] | None = None,
    sha256: str | None = None,
) -> Path:
    """`is_whole` gets the first and the last chunk, and tells the file from an error page."""
    import requests

    path = cache_folder() / "downloads" / name
    if path.is_file():
        return path

    def failure(cause: str) -> InputError:
        return InputError(
            f"Could not download {path.name}: {cause}. Nothing was kept. Check the connection and "
            f"try again, or fetch {url} yourself and save it as {path}."
        )

    progress(f"Downloading {path.name}", 0)
    timed = with_time_left(progress)
    with open_for_writing(path) as file:
        first, last, digest = b"", b"", hashlib.sha256()
        cause = "the server cannot be reached"
        # Inside, because these errors are OSErrors and would pass for a failure to write.
        try:
            with requests.get(url, stream=True, timeout=_PATIENCE_SECONDS) as response:
                if response.status_code != 200:
                    raise failure(f"the server answered {response.status_code}")
                cause = "the connection broke"
                total = int(response.headers.get("Content-Length") or 0)
                size = f" of {total / 1e6:,.0f}" if total else ""
                for chunk in response.iter_content(_CHUNK_BYTES):
                    file.write(chunk)
                    digest.update(chunk)
                    first, last = first or chunk, (last + chunk)[-_CHUNK_BYTES:]
                    done = file.tell()
                    timed(f"Downloaded {done / 1e6:,.0f}{size} MB", done / total if total else 0)
        except requests.RequestException as error:
            raise failure(cause) from error
        if (is_whole and not is_whole(first, last)) or sha256 not in (None, digest.hexdigest()):
            raise failure("what arrived is not the whole, right file")
    return path
