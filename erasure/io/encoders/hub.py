"""Load a pretrained model by Hub name or folder, without running code that comes with it."""

import logging
import threading
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any

from erasure.errors import InputError, quoted

# Tokenizers cannot be shared between threads, and one batch fills the cores anyway.
MODEL_LOCK = threading.Lock()
MODEL_ERRORS = (RuntimeError, ValueError, IndexError, TypeError, KeyError, AttributeError)


def _folder(model: str) -> Path | None:
    with suppress(OSError, RuntimeError, ValueError):  # not a possible path
        if (folder := Path(model).expanduser()).is_dir():
            return folder
    return None


def folder_version(model: str) -> str | None:
    if (folder := _folder(model)) is None:
        return None
    files = sorted(path for path in [*folder.glob("*"), *folder.glob("*/*")] if path.is_file())
    return str([(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files])


def version(model: str) -> str | None:
    """Changes whenever the model's files do. None until they are on this machine."""
    if stamps := folder_version(model):
        return stamps
    from huggingface_hub import try_to_load_from_cache

    for name in (model, f"sentence-transformers/{model}"):
        with suppress(OSError, ValueError):  # not a Hub name
            if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
                return Path(config).parent.name  # the commit
    return None


def _knows_of(model: str, file: str) -> bool:
    """Whether the file is here, or is known not to exist."""
    from huggingface_hub import try_to_load_from_cache

    return bool(_folder(model)) or try_to_load_from_cache(model, file) is not None


def open_model(load: Callable[..., Any], model: str, telling_file: str = "config.json") -> Any:
    """The caller holds MODEL_LOCK. A download lets go of it, or a slow hub would stall all.

    Without its `telling_file`, a partial copy would load as another model, and not fail.
    """
    import transformers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for library in ("sentence_transformers", "huggingface_hub"):
        logging.getLogger(library).setLevel(logging.ERROR)
    name = str(_folder(model) or model)
    with suppress(Exception):  # a copy on disk needs no network; a partial one is completed below
        if _knows_of(model, telling_file):
            return load(name, trust_remote_code=False, local_files_only=True)
    MODEL_LOCK.release()
    try:
        return load(name, trust_remote_code=False)
    except Exception as error:  # the loaders raise errors of many kinds
        if "trust_remote_code" in str(error):
            raise InputError(
                f"The model {quoted(name, 80)} needs code of its own, which is never run. Choose "
                "another model, or encode the data yourself and open the vectors."
            ) from error
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(
            f"Cannot load the model {quoted(name, 80)} ({cause}). Give its Hugging Face Hub name "
            "or its folder. A model's first use needs a connection."
        ) from error
    finally:
        MODEL_LOCK.acquire()
