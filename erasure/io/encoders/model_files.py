"""A Hub model's files: how large the download is, and getting it with progress."""

from fnmatch import fnmatch
from pathlib import Path

from erasure.errors import InputError, quoted
from erasure.io.downloads import hub_progress
from erasure.io.encoders.hub import folder_version
from erasure.utils.progress import ProgressCallback

_SMALL = ("*config*.json", "tokenizer*", "*vocab*", "merges.txt", "*tokens*.json", "*.model")
# In the order in which transformers looks for them.
_WEIGHTS = ("model*.safetensors*", "pytorch_model*.bin*")


def is_here(model: str) -> bool:
    """Whether its weights are on this machine. Asks no server, and loads no slow library."""
    if folder_version(model):
        return True
    from huggingface_hub import try_to_load_from_cache

    try:
        config = try_to_load_from_cache(model, "config.json")
    except (OSError, ValueError):  # not a Hub name
        return False
    names = [p.name for p in Path(config).parent.iterdir()] if isinstance(config, str) else []
    weights = [n for n in names if n.endswith((".safetensors", ".bin"))]
    # A model in parts is whole when it has as many as their names say.
    return any("-of-" not in n or f"-of-{len(weights):05}." in n for n in weights)


def _failure(model: str, error: Exception) -> InputError:
    cause = str(error).strip().partition("\n")[0][:160].rstrip(".")
    return InputError(
        f"The model {quoted(model, 80)} is not on this machine, and could not be fetched from the "
        f"Hugging Face Hub ({cause}). Check its name and the connection, or give a folder that "
        "holds its config.json, its weights and its tokenizer."
    )


def missing_files(model: str) -> dict[str, int]:
    """Each with its size in bytes. Weights come last, so that `is_here` means all."""
    if is_here(model):
        return {}
    from huggingface_hub import hf_hub_download, list_repo_files
    from huggingface_hub.errors import HTTPError

    try:
        names = [name for name in list_repo_files(model) if "/" not in name]
        weights = (sorted((n for n in names if fnmatch(n, p)), key=len) for p in _WEIGHTS)
        wanted = [n for n in names if any(fnmatch(n, p) for p in _SMALL)]
        wanted += reversed(next(filter(None, weights), []))
        found = [hf_hub_download(model, name, dry_run=True) for name in wanted]
    except (OSError, ValueError, HTTPError) as error:
        raise _failure(model, error) from error
    return {file.filename: file.file_size or 0 for file in found if not file.is_cached}


def fetch_model(model: str, progress: ProgressCallback) -> None:
    if not (sizes := missing_files(model)):
        return
    from huggingface_hub import hf_hub_download
    from huggingface_hub.errors import HTTPError

    total, done = sum(sizes.values()), 0
    progress(f"Downloading {model}, {total / 1e6:,.0f} MB", 0)
    for name, size in sizes.items():
        try:
            with hub_progress(progress, done, total) as bar:
                hf_hub_download(model, name, tqdm_class=bar)
        except (OSError, HTTPError) as error:
            raise _failure(model, error) from error
        done += size
