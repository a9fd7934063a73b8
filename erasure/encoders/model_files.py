"""A Hub model's files: how large the download is, and getting it with progress."""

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
    """Whether its weights are on this machine. Asks no server, and loads no slow library."""
    if folder_version(model):
        return True
    names = [p.name for p in copy.iterdir()] if (copy := local_copy(model)) else []
    weights = [n for n in names if n.endswith((".safetensors", ".bin"))]
    # A model in parts is whole when it has as many as their names say.
    return any("-of-" not in n or f"-of-{len(weights):05}." in n for n in weights)


def _mark_of_whole(model: str) -> Path:
    """Left once the Hub has said which files this version has."""
    about = model, version(model), saved_json(model, "modules.json")
    return cache_folder() / "whole-models" / short_digest(str(about))


def _wanted(names: list[str], with_weights: bool) -> list[str]:
    """Of the top folder and of each module's, such as 1_Pooling. Weights come last, so that
    `is_here` means all."""
    small, large = list[str](), list[str]()
    for folder in sorted({str(Path(name).parent) for name in names}, reverse=True):
        own = [name for name in names if str(Path(name).parent) == folder]
        if folder == "." or folder[0].isdigit():
            small += [n for n in own if any(fnmatch(Path(n).name, p) for p in _SMALL)]
            weights = (
                sorted((n for n in own if fnmatch(Path(n).name, p)), key=len) for p in _WEIGHTS
            )
            large += reversed(next(filter(None, weights), []))
    return small + large * with_weights


def missing_files(model: str, *, with_weights: bool = True) -> dict[str, int]:
    """Every file that it needs, with the bytes that are still to be fetched."""
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.errors import HTTPError

    try:
        wanted = _wanted(list_repo_files(model), with_weights)
        found = [hf_hub_download(model, name, dry_run=True) for name in wanted]
    except (OSError, ValueError, HTTPError) as error:
        raise failure(model, error) from error
    return {file.filename: 0 if file.is_cached else file.file_size or 0 for file in found}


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
    with suppress(OSError):  # without the mark, the Hub is only asked again
        _mark_of_whole(model).mkdir(parents=True, exist_ok=True)


def fetch_model(model: str, progress: ProgressCallback) -> None:
    if not is_here(model):
        _fetch(model, progress)


def _knows_its_modules(model: str) -> bool:
    from huggingface_hub import _CACHED_NO_EXIST, try_to_load_from_cache

    if not (copy := local_copy(model)):
        return False
    if folder_version(model) or _mark_of_whole(model).exists():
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
    """Whether it says itself how its tokens are pooled. A copy that transformers fetched lacks
    those files, and is completed first."""
    if not _knows_its_modules(model):
        try:
            _fetch(model, progress, with_weights=False)
        except ConnectionTrouble as error:
            if not is_here(model):
                raise
            raise ConnectionTrouble(
                f"The copy of {model} on this machine lacks the files that say how it pools its "
                "tokens, and they could not be fetched. Connect once, or choose a layer.",
                layer=None,
            ) from error
    return saved_json(model, "modules.json") is not None
