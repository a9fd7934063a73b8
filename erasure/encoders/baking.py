"""Save an encoder as a standard sentence-transformers model with an eraser as its last layer."""

import json
from collections.abc import Callable
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from erasure.dataset.encoder import EncoderSpec, mismatch
from erasure.encoders.architecture import reads_one_way, text_config
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.hub import MODEL_LOCK, open_model, saved_json
from erasure.encoders.network import running
from erasure.encoders.text import encode_texts
from erasure.encoders.text_model import sentence_model
from erasure.encoders.tokens import AFTER_FIRST_MEAN, special_ends
from erasure.eraser import Eraser
from erasure.errors import InputError

_TOLERANCE = 1e-4
_TEST_TEXTS = [
    "Yes",
    "She said that it would rain today.",
    "Café <b>au</b> lait, 3 €!",
    "long " * 600,
]
_AFTER_THE_BLOCKS = ("pooler", "norm", "final_norm")
_CALLS = ("encode", "encode_query", "encode_document")
_ROPE_KEYS = {
    "full_attention": ("rope_theta", "global_rope_theta"),
    "sliding_attention": ("rope_local_base_freq", "local_rope_theta"),
}
_OLDER_POOLING_KEYS = {
    "cls": "cls_token",
    "mean": "mean_tokens",
    "max": "max_tokens",
    "mean_sqrt_len_tokens": "mean_sqrt_len_tokens",
    "weightedmean": "weightedmean_tokens",
    "lasttoken": "lasttoken",
}


class Baked(NamedTuple):
    """A description of the model that `bake` saved.

    `difference` is the largest difference, on the test texts, between the saved model's output and
    the result of applying the eraser after the original encoder.
    """

    spec: EncoderSpec
    difference: float
    had_unit_length: bool
    similarity: str
    caution: str | None
    oldest_version: int  # the oldest major version of sentence-transformers that can run it


def _truncate_at_layer(model: Any, layer: int) -> None:
    """Change the model in place so that its output is the pooled hidden states of `layer`."""
    import torch
    from sentence_transformers.sentence_transformer.modules import Pooling, WeightedLayerPooling

    pooling = next(module for module in model if isinstance(module, Pooling))
    del model[1:]
    model[0].modality_config.pop("message", None)
    network, config = model[0].model, text_config(model[0].config)
    last, is_one_way = config.num_hidden_layers, reads_one_way(network.config)
    # sentence-transformers 3 can read an inner layer only if the model also returns a pooler output
    # or a cache. Other encoders have their later blocks removed instead.
    if layer < last and (is_one_way or any(hasattr(network, part) for part in _AFTER_THE_BLOCKS)):
        network.config.output_hidden_states, config.use_cache = True, is_one_way
        layer_weights = torch.nn.Parameter(torch.eye(1, last + 1 - layer).flatten())
        model.append(WeightedLayerPooling(pooling.embedding_dimension, last, layer, layer_weights))
    elif layer < last:
        config.num_hidden_layers = layer
        for blocks in list(network.modules()):
            if isinstance(blocks, torch.nn.ModuleList) and len(blocks) == last:
                del blocks[layer:]
    model.append(pooling)


def _oldest_version(model: Any) -> int:
    """Return the oldest major version of sentence-transformers that can run the model.

    Version 3 cannot read an inner layer of an encoder that has no pooler and could not be
    truncated.
    """
    reads_inner_layer = any(type(module).__name__ == "WeightedLayerPooling" for module in model)
    if not reads_inner_layer:
        return 3
    network = model[0].model
    return 3 if reads_one_way(network.config) or getattr(network, "pooler", None) else 5


def _with_eraser(encoder: TextEncoder, spec: EncoderSpec, eraser: Eraser) -> Any:
    """Load a new copy of the encoder, and append the eraser to it as a dense layer."""
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense

    with MODEL_LOCK:
        model = sentence_model(
            encoder.model, encoder.pooling if spec.layer is None else spec.pooling
        )
    if spec.layer is not None:
        _truncate_at_layer(model, spec.layer)
        model.max_seq_length = spec.most_tokens
    # Whichever prompt a caller asks for, it gets the one that was audited.
    model.prompts = dict.fromkeys([*model.prompts, "query", "document"], spec.prompt)
    model.default_prompt_name = "query" if spec.prompt else None
    # Truncating the vectors after the eraser would undo the erasure, so the dense layer both
    # truncates and erases.
    model.truncate_dim = None
    width, output_width = model.get_embedding_dimension(), eraser.dimensions
    weight, bias = (
        torch.tensor(part, dtype=torch.float32)
        for part in (
            eraser.matrix @ np.eye(output_width, width),
            eraser.left @ (eraser.right @ eraser.mean),
        )
    )
    return model.append(Dense(width, output_width, True, torch.nn.Identity(), weight, bias))


def _older_module(kind: str, config: dict[str, Any]) -> dict[str, Any]:
    """Return a module's configuration with the keys that sentence-transformers 3 expects."""
    if width := config.pop("embedding_dimension", None):
        config["word_embedding_dimension"] = width
    if kind == "Pooling":
        modes = np.atleast_1d(config.pop("pooling_mode")).tolist()
        config |= {
            f"pooling_mode_{key}": mode in modes for mode, key in _OLDER_POOLING_KEYS.items()
        }
    return {key: value for key, value in config.items() if not key.startswith("module_")}


def _older_config(original: dict[str, Any], config: dict[str, Any]) -> dict[str, Any]:
    """Return the model's configuration with the keys that transformers 4 expects added.

    transformers 4 would silently use defaults for the keys that version 5 has renamed.
    """
    older: dict[str, Any] = {"torch_dtype": "float32"}
    rope = config.get("rope_parameters") or {}
    if "rope_theta" in rope:
        older |= {key: rope[key] for key in ("rope_theta", "partial_rotary_factor") if key in rope}
        older |= {"rope_scaling": rope} if rope.get("rope_type", "default") != "default" else {}
    # Gemma 3 and ModernBERT have a separate RoPE base for each kind of attention.
    for attention, keys in _ROPE_KEYS.items():
        if isinstance(rope.get(attention), dict):
            older |= dict.fromkeys(keys, rope[attention]["rope_theta"])
    return original | config | older


def _older_tokenizer(tokenizer: Any, config: dict[str, Any]) -> dict[str, Any]:
    """Return the tokenizer's configuration with the keys that transformers 4 expects."""
    config["model_input_names"] = tokenizer.model_input_names  # whose default has changed
    config |= special_ends(tokenizer)  # transformers 4 follows these, and 5 does not save them
    if config.get("tokenizer_class") == "TokenizersBackend":
        config["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(config.get("extra_special_tokens"), list):
        config["additional_special_tokens"] = config.pop("extra_special_tokens")
    return config


def _rewrite_for_older_versions(
    folder: Path, model: Any, source: str, keeps_template: bool
) -> None:
    """Rewrite the saved configuration files with the names of sentence-transformers 3.

    Version 6 reads the names and keys of version 3, but version 3 does not read those of version 6.
    """

    def rewrite(path: Path, change: Callable[[Any], Any]) -> None:
        if path.is_file():
            path.write_text(json.dumps(change(json.loads(path.read_bytes())), indent=2))

    modules = json.loads((folder / "modules.json").read_bytes())
    for module in modules:
        kind, module_folder = module["type"].rpartition(".")[2], folder / module["path"]
        module["type"] = f"sentence_transformers.models.{kind}"
        if kind != "Transformer":
            rewrite(module_folder / "config.json", partial(_older_module, kind))
            continue
        rewrite(
            module_folder / "config.json",
            partial(_older_config, saved_json(source, "config.json") or {}),
        )
        rewrite(module_folder / "tokenizer_config.json", partial(_older_tokenizer, model.tokenizer))
        if not keeps_template:
            (module_folder / "chat_template.jinja").unlink(missing_ok=True)
            older = {
                "max_seq_length": model.max_seq_length,
                "do_lower_case": model[0].do_lower_case,
            }
            (module_folder / "sentence_bert_config.json").write_text(json.dumps(older))
    rewrite(folder / "modules.json", lambda _: modules)


def bake(encoder: TextEncoder, eraser: Eraser, folder: Path) -> Baked:
    """Save the encoder with the eraser in `folder`, and check the saved model.

    The check loads the model back, and compares each of its encoding methods with the expected
    vectors.
    """
    from sentence_transformers import SentenceTransformer

    before, spec = encode_texts(_TEST_TEXTS, encoder, [], on_disk=False)
    if before.shape[1] != eraser.dimensions:
        raise InputError(
            f"The eraser is for vectors of {eraser.dimensions:,} dimensions, but {encoder.model} "
            f"gives {before.shape[1]:,}. Name the encoder that it was fitted on.",
            encoder=None,
        )
    if spec.pooling.startswith(AFTER_FIRST_MEAN):
        raise InputError(
            "These vectors leave a decoder's first token out of the mean, which no standard "
            "sentence-transformers layer can do. Fit the eraser on the last token's vectors.",
            pooling="last",
        )
    warning = mismatch(eraser.metadata, encoder.name, spec)
    had_unit_length = bool(np.allclose(np.linalg.norm(before, axis=1), 1, atol=1e-3))
    with running(encoder.model):
        model = _with_eraser(encoder, spec, eraser)
        # Cosine similarity would rescale the erased vectors. These two measures do not.
        model.similarity_fn_name = similarity = "dot" if had_unit_length else "euclidean"
        # A server that found a model in the top folder would run it without the eraser.
        model[0].save_in_root = False
        model.save(str(folder), create_model_card=False)
        _rewrite_for_older_versions(folder, model, encoder.model, bool(spec.template))
        with MODEL_LOCK:
            baked = open_model(SentenceTransformer, str(folder), "modules.json")
            outputs = np.stack([getattr(baked, call)(_TEST_TEXTS) for call in _CALLS])
    difference = float(np.abs(outputs - eraser(before)).max())
    if not difference <= _TOLERANCE * max(1, np.abs(before).max()):
        raise InputError(
            f"When saved for sentence-transformers, {encoder.name} gives different vectors than "
            f"it does here (by up to {difference:.1e}), so nothing was written. Apply the eraser "
            "to the encoder's output instead."
        )
    return Baked(spec, difference, had_unit_length, similarity, warning, _oldest_version(model))
