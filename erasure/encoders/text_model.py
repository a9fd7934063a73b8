"""Load a sentence-transformers or transformers model, without running code that comes with it."""

import logging
import threading
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

import numpy as np

from erasure.encoders.cache import Encoded
from erasure.encoders.catalogue import TextEncoder
from erasure.errors import InputError, quoted

# Tokenizers cannot be shared between threads, and one batch fills the cores anyway.
_LOCK = threading.Lock()


def identity(encoder: TextEncoder) -> str | None:
    """Changes whenever the model's files do. None until they are on this machine."""
    folder = Path(encoder.model).expanduser()
    with suppress(OSError, ValueError):  # neither a path nor a Hub name
        if folder.is_dir():
            files = sorted([*folder.glob("*"), *folder.glob("*/*")])
            stamps = [(str(f.resolve()), f.stat().st_size, f.stat().st_mtime_ns) for f in files]
            return f"{encoder.pooling} {stamps}"
        from huggingface_hub import try_to_load_from_cache

        for name in (encoder.model, f"sentence-transformers/{encoder.model}"):
            if isinstance(config := try_to_load_from_cache(name, "config.json"), str):
                return f"{encoder.name} {Path(config).parent.name}"  # the folder is the commit
    return None


def _open(encoder: TextEncoder) -> Any:
    import transformers
    from sentence_transformers import SentenceTransformer

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    for library in ("sentence_transformers", "huggingface_hub"):
        logging.getLogger(library).setLevel(logging.ERROR)
    name = str(Path(encoder.model).expanduser()) if encoder.model[0] == "~" else encoder.model
    with suppress(Exception):  # a copy on disk needs no network; a partial one is completed below
        return SentenceTransformer(name, trust_remote_code=False, local_files_only=True)
    try:
        return SentenceTransformer(name, trust_remote_code=False)
    except Exception as error:  # the loaders raise errors of many kinds
        if "trust_remote_code" in str(error):
            raise InputError(
                f"The model {quoted(name, 80)} needs code of its own, which is never run. Choose "
                "another model, or encode the texts yourself and open the vectors."
            ) from error
        cause = str(error).strip().partition("\n")[0][:160]
        raise InputError(
            f"Cannot load the model {quoted(name, 80)} ({cause}). Give its Hugging Face Hub name "
            "or its folder. A model's first use needs a connection."
        ) from error


@lru_cache(maxsize=2)
def _model(encoder: TextEncoder, version: str | None) -> Any:
    from sentence_transformers.sentence_transformer.modules import Pooling

    model = _open(encoder)
    if encoder.pooling:
        places = [i for i, module in enumerate(model) if isinstance(module, Pooling)]
        if not places:
            raise InputError(f"{encoder.model} has no pooling to choose. Leave the pooling out.")
        model[places[0]] = Pooling(model[places[0]].embedding_dimension, encoder.pooling)
    if getattr(model.tokenizer, "pad_token", "") is None:  # as in GPT-2
        model.tokenizer.pad_token = model.tokenizer.eos_token
    return model


class TextModel:
    def __init__(self, encoder: TextEncoder) -> None:
        with _LOCK:
            is_folder = Path(encoder.model[:255]).expanduser().is_dir()
            self._model = _model(encoder, identity(encoder) if is_folder else None)
        self._name = encoder.model

    def _were_cut(self, texts: list[str]) -> list[bool]:
        most = self._model.max_seq_length
        if not most or most >= 4 * max(map(len, texts)) + 2:
            return [False] * len(texts)
        tokens = self._model.tokenizer(texts, truncation=True, max_length=most + 1)["input_ids"]
        return [len(ids) > most for ids in tokens]

    def encode(self, texts: list[str]) -> dict[str, Encoded]:
        try:
            with _LOCK:
                vectors = self._model.encode(texts, batch_size=len(texts), show_progress_bar=False)
                were_cut = self._were_cut(texts)
        except (RuntimeError, ValueError, IndexError, TypeError, KeyError) as error:
            raise InputError(
                f"{self._name} could not encode them ({str(error)[:160]}). Choose a text model."
            ) from error
        rows = np.asarray(vectors, np.float32)
        return {t: Encoded(row, cut) for t, row, cut in zip(texts, rows, were_cut, strict=True)}
