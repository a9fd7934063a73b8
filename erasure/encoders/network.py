"""Load a transformers model with its head, and share one copy for work on its layers."""

import gc
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, lru_cache, partial
from typing import Any

from erasure.encoders.architecture import (
    Kind,
    check_supported,
    kind_of,
    loader_name,
    text_config,
)
from erasure.encoders.hub import (
    MODEL_ERRORS,
    MODEL_LOCK,
    Fingerprint,
    fingerprint,
    folder_version,
    local_copy,
    open_model,
)
from erasure.encoders.model_files import fetch_model, missing_files
from erasure.encoders.tokens import add_configured_tokens
from erasure.errors import InputError, listed
from erasure.utils.progress import ProgressCallback, silent

_MEMORY_FACTOR = 1.2  # times the size of the weights, to leave room for hidden states
_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Network:
    """A loaded model with its tokenizer.

    The `model` is shared, so put hooks only on a copy made by `erasure.models.structure.twin`.
    """

    name: str
    model: Any
    tokenizer: Any
    added_end_token: bool = False

    @property
    def kind(self) -> Kind:
        return kind_of(type(self.model).__name__, self.model.config)

    @property
    def last_layer(self) -> int:
        return int(text_config(self.model.config).num_hidden_layers)

    @cached_property
    def fingerprint(self) -> Fingerprint:
        return fingerprint(self.model.base_model.named_parameters())

    def layer(self, number: int) -> int:
        """Check a layer's number, and convert a negative one to count from 0."""
        return counted_from_zero(number, self.last_layer, self.name)


def counted_from_zero(layer: int, last: int, model: str) -> int:
    """Check a layer's number, and convert a negative one to count from 0.

    Layer 0 is the embeddings, layer n is the output of the nth block, and -1 is the last layer.
    """
    if not -last - 1 <= layer <= last:
        raise InputError(f"{model} has no layer {layer}. Choose from 0 to {last}.")
    return layer % (last + 1)


@contextmanager
def running(model: str) -> Iterator[None]:
    """Turn any error from running the model into an InputError.

    Some architectures fail in ways that cannot be checked beforehand.
    """
    try:
        yield
    except InputError:
        raise
    except MODEL_ERRORS as error:
        raise InputError(
            f"{model} could not be run on these texts ({type(error).__name__}: "
            f"{str(error)[:160]}). Choose another text model."
        ) from error


def _loader(config: Any) -> Any:
    import transformers

    return getattr(transformers, loader_name(config))


def _free_bytes() -> dict[str, int]:
    """Return the free memory of each device, with the fastest device first."""
    import torch

    from erasure.utils.machine import free_memory

    on_card = {"cuda": torch.cuda.mem_get_info()[0]} if torch.cuda.is_available() else {}
    return on_card | {"cpu": free_memory()}


def model_config(name: str) -> Any:
    from transformers import AutoConfig

    with MODEL_LOCK:
        return open_model(AutoConfig.from_pretrained, name)


def plan(name: str) -> tuple[Any, str]:
    """Return the model's configuration and a device with room for it, without fetching weights."""
    import torch

    config = model_config(name)
    check_supported(config, name)
    with running(name), torch.device("meta"):
        empty = _loader(config).from_config(config, trust_remote_code=False)
    needed, free = _MEMORY_FACTOR * 4 * empty.num_parameters(), _free_bytes()
    if needed > free["cpu"]:
        _cache_slot.cache_clear()
        gc.collect()
        free = _free_bytes()
    if needed > free["cpu"]:  # even a model for the GPU is read into main memory first
        raise InputError(
            f"{name} needs about {needed / 1e9:,.1f} GB of memory, and {free['cpu'] / 1e9:,.1f} GB "
            "is free. Choose a smaller model, or close other programs."
        )
    return config, next(device for device in free if needed <= free[device])


@lru_cache(maxsize=3)
def _cache_slot(name: str, version: str | None) -> list[Network]:
    """Return the list that caches this model. The list is empty until the model is loaded."""
    return []


def _load(name: str, config: Any, device: str) -> Network:
    import torch
    from transformers import AutoTokenizer

    load = partial(_loader(config).from_pretrained, dtype=torch.float32, output_loading_info=True)
    with MODEL_LOCK:
        model, loading_info = open_model(load, name)
        tokenizer = open_model(AutoTokenizer.from_pretrained, name, "tokenizer_config.json")
    # transformers fills missing weights at random, and replaces a missing tokenizer with an empty
    # one.
    lacking = sorted(key for key in loading_info["missing_keys"] if not key.startswith("pooler."))
    if lacking or len(tokenizer) <= len(tokenizer.all_special_ids):
        what = f"the weights {listed(lacking, 3)}" if lacking else "a tokenizer"
        raise InputError(
            f"{name} lacks {what}. Save the complete model and its tokenizer together."
        )
    added_end_token = add_configured_tokens(tokenizer, name)
    return Network(name, model.requires_grad_(False).to(device), tokenizer, added_end_token)


def held_network(name: str, progress: ProgressCallback = silent) -> Network:
    """Return the shared copy of a model, downloading and loading it if necessary.

    `name` is a Hub name or a folder. The three most recently used models stay in memory.
    """
    with _loading:
        slot = _cache_slot(name, folder_version(name))
    if not slot:
        progress(f"Loading {name}", 0)
        if not local_copy(name):
            # Listing the files gives different errors for a wrong name and a lost connection.
            missing_files(name)
        config, device = plan(name)
        fetch_model(name, progress)
        with _loading:
            slot = _cache_slot(name, folder_version(name))
            if not slot:
                slot.append(_load(name, config, device))
    return slot[0]
