"""A transformers model with its head, held once, for work on its layers."""

import gc
import threading
from dataclasses import dataclass
from functools import lru_cache, partial
from typing import Any, Literal

from erasure.errors import InputError, listed
from erasure.io.encoders.hub import MODEL_LOCK, folder_version, open_model
from erasure.io.encoders.model_files import fetch_model
from erasure.utils.progress import ProgressCallback, silent

Kind = Literal["decoder", "classifier", "encoder"]

_ROOM = 1.2  # beside the weights, for the states
_loading = threading.Lock()


@dataclass(frozen=True, eq=False)
class Network:
    """Others use the same `model`, so put hooks only on a twin of it."""

    name: str
    model: Any
    tokenizer: Any

    @property
    def kind(self) -> Kind:
        return kind_of(type(self.model).__name__, self.model.config)

    @property
    def last_layer(self) -> int:
        return int(self.model.config.num_hidden_layers)

    def layer(self, wanted: int) -> int:
        return counted_from_zero(wanted, self.last_layer, self.name)


def counted_from_zero(layer: int, last: int, model: str) -> int:
    """Layer 0 is the embeddings, and layer n what the nth block gives. -1 is the last."""
    if not -last - 1 <= layer <= last:
        raise InputError(f"{model} has no layer {layer}. Choose from 0 to {last}.")
    return layer % (last + 1)


def reads_one_way(config: Any) -> bool:
    """Whether each token sees only those before it. BERT and its like can be set up either way."""
    from transformers.models.auto import modeling_auto as known

    if config.model_type in known.MODEL_FOR_MASKED_LM_MAPPING_NAMES:
        return bool(getattr(config, "is_decoder", False))
    return config.model_type in known.MODEL_FOR_CAUSAL_LM_MAPPING_NAMES


def kind_of(architecture: str, config: Any) -> Kind:
    """By what the head gives. A model without a head that we can judge counts as an encoder."""
    from transformers.models.auto.modeling_auto import MODEL_FOR_CAUSAL_LM_MAPPING_NAMES

    if architecture.endswith("ForSequenceClassification"):
        return "classifier"
    writes = architecture == MODEL_FOR_CAUSAL_LM_MAPPING_NAMES.get(config.model_type)
    return "decoder" if writes and reads_one_way(config) else "encoder"


def check_supported(config: Any, name: str) -> None:
    reads_text = all(hasattr(config, size) for size in ("vocab_size", "num_hidden_layers"))
    if config.is_encoder_decoder or not reads_text or hasattr(config, "conv_dim"):
        raise InputError(
            f"{name} is a {config.model_type} model, which is not one stack of layers that reads "
            "text. Choose an encoder such as BERT, or a decoder such as GPT-2."
        )


def _loader(config: Any) -> Any:
    import transformers

    return {
        "decoder": transformers.AutoModelForCausalLM,
        "classifier": transformers.AutoModelForSequenceClassification,
        "encoder": transformers.AutoModel,
    }[kind_of((config.architectures or [""])[0], config)]


def _free_bytes() -> dict[str, int]:
    """The fastest device first."""
    import psutil
    import torch

    on_card = {"cuda": torch.cuda.mem_get_info()[0]} if torch.cuda.is_available() else {}
    return on_card | {"cpu": psutil.virtual_memory().available}


def plan(name: str) -> tuple[Any, str]:
    """The model's configuration, and a device with room for it. Fetches no weights."""
    import torch
    from transformers import AutoConfig

    with MODEL_LOCK:
        config = open_model(AutoConfig.from_pretrained, name)
    check_supported(config, name)
    with torch.device("meta"):
        empty = _loader(config).from_config(config, trust_remote_code=False)
    needed, free = _ROOM * 4 * empty.num_parameters(), _free_bytes()
    if needed > free["cpu"]:
        _place.cache_clear()
        gc.collect()
        free = _free_bytes()
    if needed > free["cpu"]:  # it is read into the main memory first
        raise InputError(
            f"{name} needs about {needed / 1e9:,.1f} GB of memory, and {free['cpu'] / 1e9:,.1f} GB "
            "is free. Choose a smaller model, or close other programs."
        )
    return config, next(device for device in free if needed <= free[device])


@lru_cache(maxsize=3)
def _place(name: str, version: str | None) -> list[Network]:
    """Empty until the model is loaded."""
    return []


def _load(name: str, config: Any, device: str) -> Network:
    import torch
    from transformers import AutoTokenizer

    load = partial(_loader(config).from_pretrained, dtype=torch.float32, output_loading_info=True)
    with MODEL_LOCK:
        model, found = open_model(load, name)
        tokenizer = open_model(AutoTokenizer.from_pretrained, name, "tokenizer_config.json")
    # The library fills gaps at random, and makes up an empty tokenizer.
    lacking = sorted(key for key in found["missing_keys"] if not key.startswith("pooler."))
    if lacking or len(tokenizer) <= len(tokenizer.all_special_ids):
        what = f"the weights {listed(lacking, 3)}" if lacking else "a tokenizer"
        raise InputError(f"{name} lacks {what}. Save the whole model and its tokenizer together.")
    return Network(name, model.requires_grad_(False).to(device), tokenizer)


def held_network(name: str, progress: ProgressCallback = silent) -> Network:
    """`name` is a Hub name or a folder. The three models last used stay in memory."""
    with _loading:
        place = _place(name, folder_version(name))
    if not place:
        progress(f"Loading {name}", 0)
        config, device = plan(name)
        fetch_model(name, progress)
        with _loading:
            if not (place := _place(name, folder_version(name))):
                place.append(_load(name, config, device))
    return place[0]
