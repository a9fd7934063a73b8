"""Load a pretrained model by Hub name or folder, without running code that comes with it."""

import hashlib
import json
import logging
import re
import threading
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

from erasure.errors import ConnectionTrouble, InputError, quoted
from erasure.utils.progress import OWNS_PROCESS

# Tokenizers cannot be shared between threads, and one batch fills the cores anyway.
MODEL_LOCK = threading.Lock()
MODEL_ERRORS = (RuntimeError, ValueError, IndexError, TypeError, KeyError, AttributeError)
_HUB_NAME = re.compile(r"\w[\w.-]*(?:/\w[\w.-]*)?")


def _folder(model: str) -> Path | None:
    """Return the model's folder if `model` names an existing folder, or else None."""
    with suppress(OSError, RuntimeError, ValueError):  # not a possible path
        folder = Path(model).expanduser()
        if folder.is_dir():
            return folder
    return None


def local_copy(model: str) -> Path | None:
    """Return the model's folder or its copy in the Hub cache, or None if there is neither.

    A copy in the Hub cache may lack some of the model's files.
    """
    if folder := _folder(model):
        return folder
    from huggingface_hub import try_to_load_from_cache

    for name in (model, f"sentence-transformers/{model}"):
        for file in ("config.json", "modules.json"):
            with suppress(OSError, ValueError):  # not a Hub name
                path = try_to_load_from_cache(name, file)
                if isinstance(path, str):
                    return Path(path).parent
    return None


def saved_json(model: str, file: str) -> Any:
    """Parse a JSON file of the model's local copy. Return None if there is no such file."""
    folder = local_copy(model)
    path = folder / file if folder else None
    try:
        return json.loads(path.read_bytes()) if path and path.is_file() else None
    except (OSError, ValueError) as error:
        raise failure(model, error) from error


def folder_version(model: str) -> str | None:
    """Return a string that changes with the files in a model's folder, or None for a Hub name."""
    folder = _folder(model)
    if folder is None:
        return None
    files = sorted(path for path in [*folder.glob("*"), *folder.glob("*/*")] if path.is_file())
    return str(
        [
            (str(f.resolve()), f.stat().st_size, f.stat().st_ctime_ns, f.stat().st_mtime_ns)
            for f in files
        ]
    )


def version(model: str) -> str | None:
    """Return a string that changes with the model's files, or None if they are not downloaded."""
    if local_version := folder_version(model):
        return local_version
    copy = local_copy(model)
    if copy and copy.name:
        return copy.name  # the Hub cache names each copy after its commit
    return None


class Fingerprint(NamedTuple):
    """Two hashes that identify a model's weights.

    Erasers up to release 0.3.0 identify their model by `bit_sum`, and later ones by `sha256`.
    """

    bit_sum: str
    sha256: str


def _identifying_weights(weights: Iterable[tuple[str, Any]]) -> list[Any]:
    """Return the floating-point weights, without the pooler's, which are often random."""
    return [w.detach() for name, w in weights if "pooler." not in name and w.is_floating_point()]


def weights_bit_sum(weights: Iterable[tuple[str, Any]]) -> str:
    """Hash the sum of the tensors' bits. The hash stays the same if two tensors swap places."""
    import torch

    tensors = _identifying_weights(weights)
    bits = sum(int(w.float().view(torch.int32).sum(dtype=torch.int64)) for w in tensors)
    return short_digest(f"{sum(w.numel() for w in tensors)} {bits}")


def weights_sha256(weights: Iterable[tuple[str, Any]]) -> str:
    """Hash the tensors' values in order. Ignore their names, which differ between loaders."""
    digest = hashlib.sha256()
    for tensor in _identifying_weights(weights):
        digest.update(tensor.float().contiguous().cpu().numpy().data)
    return digest.hexdigest()


def fingerprint(weights: Iterable[tuple[str, Any]]) -> Fingerprint:
    named = list(weights)
    return Fingerprint(weights_bit_sum(named), weights_sha256(named))


def short_digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:12]


def failure(model: str, error: BaseException) -> InputError:
    """Return an error that explains why a model did not load, with the remedy for that cause."""
    causes = [error]
    cause = error.__cause__ or error.__context__
    while cause and cause not in causes:
        causes.append(cause)
        cause = cause.__cause__ or cause.__context__
    kinds = {kind.__name__ for cause in causes for kind in type(cause).__mro__}
    codes = {getattr(getattr(cause, "response", None), "status_code", None) for cause in causes}
    folder, detail = _folder(model), str(error).strip().partition("\n")[0][:160].rstrip(".")
    lead = f"Cannot load the model {quoted(model, 80)}"
    complete_folder = "a folder that holds its config.json, its weights and its tokenizer"
    if "trust_remote_code" in str(error):
        why = (
            "it needs code of its own, which Erasure Lab never runs. Choose another model, or "
            "encode the "
            "data yourself and open the vectors"
        )
    elif not (folder or _HUB_NAME.fullmatch(model)):
        why = f"there is no such folder. Check the path, or give {complete_folder}"
    elif folder and not any((folder / f).is_file() for f in ("config.json", "modules.json")):
        why = f"that folder holds no model. Give {complete_folder}"
    elif "GatedRepoError" in kinds:
        why = "it is gated. Accept its terms on its Hub page, and sign in with `hf auth login`"
    elif kinds & {"SafetensorError", "UnpicklingError", "EOFError"} or "PytorchStream" in detail:
        why = f"its weights are damaged or cut short. Replace them in {local_copy(model)}"
    elif codes & {401, 403, 404}:
        why = (
            "there is no such folder, and the Hugging Face Hub offers no such model. Check the "
            "name, or for a private model sign in with `hf auth login`"
        )
    elif not folder and kinds & {"LocalEntryNotFoundError", "HTTPError", "ConnectionError"}:
        return ConnectionTrouble(
            f"{lead}: it is not on this machine, and could not be fetched from the Hugging Face "
            f"Hub ({detail}). Check the connection and try again, or give {complete_folder}."
        )
    else:
        why = (
            f"its files are incomplete, or of a kind that cannot be read here ({detail}). "
            "Save the complete model again, or choose another model"
        )
    return InputError(f"{lead}: {why}.")


def open_model(load: Callable[..., Any], model: str, required_file: str = "config.json") -> Any:
    """Call `load` on the model's local copy if that works, and otherwise allow a download.

    The caller must hold MODEL_LOCK. The lock is released during a download, so that a slow Hub does
    not block other threads.

    A local copy is used only if it has the `required_file`. Without that file, a partial copy would
    silently load as a different model.
    """
    import transformers

    if OWNS_PROCESS.is_set():
        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        for library in ("sentence_transformers", "huggingface_hub"):
            logging.getLogger(library).setLevel(logging.ERROR)
    name, copy = str(_folder(model) or model), local_copy(model)
    with suppress(Exception):  # a copy on disk needs no network; a partial one is completed below
        if copy and (copy / required_file).is_file():
            return load(name, trust_remote_code=False, local_files_only=True)
    MODEL_LOCK.release()
    try:
        return load(name, trust_remote_code=False)
    except Exception as error:  # the loaders raise errors of many kinds
        raise failure(model, error) from error
    finally:
        MODEL_LOCK.acquire()
