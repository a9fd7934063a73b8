"""Find out which files of a Hub model are missing, and download them with progress."""

from contextlib import suppress
from fnmatch import fnmatch
from pathlib import Path

from erasure.encoders.hub import (
    failure,
    folder_version,
    local_copy,
    saved_json,
    short_digest,
    version,
)
from erasure.errors import ConnectionTrouble
from erasure.io.downloads import hub_progress
from erasure.utils.files import cache_folder
from erasure.utils.progress import ProgressCallback

_SMALL = (
    "*config*.json",
    "tokenizer*",
    "*vocab*",
    "merges.txt",
    "*tokens*.json",
    "*.model",
    "*.jinja",
    "modules.json",
)
# In the order in which transformers looks for them.
_WEIGHTS = ("model*.safetensors*", "pytorch_model*.bin*")


def is_here(model: str) -> bool:
    """Return True if the model's weights are on this machine.

    This contacts no server, and imports no slow library.
    """
    if folder_version(model):
        return True
    copy = local_copy(model)
    names = [p.name for p in copy.iterdir()] if copy else []
    weights = [n for n in names if n.endswith((".safetensors", ".bin"))]
    # A sharded model is complete when it has as many shards as their file names say.
    return any("-of-" not in n or f"-of-{len(weights):05}." in n for n in weights)


def _completion_marker(model: str) -> Path:
    """Return the path that is created once this version's files have all been fetched."""
    about = model, version(model), saved_json(model, "modules.json")
    return cache_folder() / "whole-models" / short_digest(str(about))


def _needed_files(names: list[str], with_weights: bool) -> list[str]:
    """Pick the files to download from the top folder and module folders such as 1_Pooling.

    The weights come last, so that every other file is present once `is_here` returns True.
    """
    small, large = list[str](), list[str]()
    for folder in sorted({str(Path(name).parent) for name in names}, reverse=True):
        in_folder = [name for name in names if str(Path(name).parent) == folder]
        if folder == "." or folder[0].isdigit():
            small += [n for n in in_folder if any(fnmatch(Path(n).name, p) for p in _SMALL)]
            for pattern in _WEIGHTS:
                weights = sorted((n for n in in_folder if fnmatch(Path(n).name, pattern)), key=len)
                if weights:
                    large += reversed(weights)
                    break
    return small + large if with_weights else small


def missing_files(model: str, *, with_weights: bool = True) -> dict[str, int]:
    """Map each file that the model needs to its download size in bytes, or to 0 if cached."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.errors import HTTPError

    try:
        names = _needed_files(list_repo_files(model), with_weights)
        files = [hf_hub_download(model, name, dry_run=True) for name in names]
    except (OSError, ValueError, HTTPError) as error:
        raise failure(model, error) from error
    return {file.filename: 0 if file.is_cached else file.file_size or 0 for file in files}


def _fetch(model: str, progress: ProgressCallback, *, with_weights: bool = True) -> None:
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HTTPError

    sizes = missing_files(model, with_weights=with_weights)
    total, done = sum(sizes.values()), 0
    for name, size in sizes.items():
        progress(f"Downloading {model}, {total / 1e6:,.0f} MB", done / (total or 1))
        try:
            hf_hub_download(model, name, tqdm_class=hub_progress(progress, done, total))
        except (OSError, HTTPError) as error:
            raise failure(model, error) from error
        done += size
    with suppress(OSError):  # a missing marker only means that the Hub is asked again
        _completion_marker(model).mkdir(parents=True, exist_ok=True)


def fetch_model(model: str, progress: ProgressCallback) -> None:
    """Download the model, unless its weights are already on this machine."""
    if not is_here(model):
        _fetch(model, progress)


def _knows_its_modules(model: str) -> bool:
    """Return True if the local copy has its module files, or is known to have no modules."""
    from huggingface_hub import _CACHED_NO_EXIST, try_to_load_from_cache

    copy = local_copy(model)
    if not copy:
        return False
    if folder_version(model) or _completion_marker(model).exists():
        return True
    if modules := saved_json(model, "modules.json"):
        files = (
            Path(
                m["path"],
                "sentence_bert_config.json" if "Transformer" in m["type"] else "config.json",
            )
            for m in modules
            if "Normalize" not in m["type"]
        )
        return all((copy / file).is_file() for file in files)
    return try_to_load_from_cache(model, "modules.json") is _CACHED_NO_EXIST


def has_modules(model: str, progress: ProgressCallback) -> bool:
    """Return True if the model has sentence-transformers modules that define its pooling.

    A copy that transformers downloaded lacks those files, so they are fetched first.
    """
    if not _knows_its_modules(model):
        try:
            _fetch(model, progress, with_weights=False)
        except ConnectionTrouble as error:
            if not is_here(model):
                raise
            raise ConnectionTrouble(
                f"The copy of {model} on this machine lacks the files that say how it pools its "
                "tokens, and they could not be fetched. Try again with an internet connection, "
                "or choose a layer.",
                layer=None,
            ) from error
    return saved_json(model, "modules.json") is not None
