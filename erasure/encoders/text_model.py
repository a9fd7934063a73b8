"""Encode texts with one model, from its final output or from the hidden states of its layers."""

from collections.abc import Iterator
from functools import lru_cache, partial
from typing import Any

import numpy as np

from erasure.dataset.encoder import EncoderSpec
from erasure.encoders.architecture import reads_one_way, refuse_recurrent, text_config
from erasure.encoders.cache import Encoded
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.hub import (
    MODEL_LOCK,
    Fingerprint,
    fingerprint,
    folder_version,
    open_model,
    saved_json,
    short_digest,
)
from erasure.encoders.network import Network
from erasure.encoders.tokens import (
    AFTER_FIRST_MEAN,
    MOST_TEXT_TOKENS,
    add_configured_tokens,
    check_class_token,
    longest_text,
    pooled,
    tokenized,
    with_prompt,
)
from erasure.errors import InputError


def earlier_ways(encoder: TextEncoder, pooling: str, has_unused_template: bool = False) -> str:
    """Describe how release 0.2.0 encoded texts differently, or return "" if it did not."""
    config, is_output = saved_json(encoder.model, "config.json") or {}, encoder.layer is None
    was_half = "16" in str(config.get("dtype") or config.get("torch_dtype"))
    differences = {
        "wrapped each text in the chat template": is_output and has_unused_template,
        "counted the first token in the mean": pooling == AFTER_FIRST_MEAN,
        "computed in half precision": is_output and was_half,
    }
    return " and ".join(text for text, applies in differences.items() if applies)


class LayerReader:
    """An encoder of texts that pools the hidden states of a layer.

    If the `encoder` names no layer, the last layer is read. With `every_layer`, the vectors of all
    the layers are concatenated.
    """

    def __init__(self, network: Network, encoder: TextEncoder, every_layer: bool = False) -> None:
        self._network, self._encoder = network, encoder
        model, tokenizer = network.model, network.tokenizer
        check_class_token(tokenizer, encoder.pooling, encoder.model)
        layer = network.layer(-1 if encoder.layer is None else encoder.layer)
        if every_layer or layer != network.last_layer:
            refuse_recurrent(model.config, encoder.model)
        self._layers = range(network.last_layer + 1) if every_layer else [layer]
        # Choose the pooling that sentence-transformers uses for a model that specifies none.
        generates = (
            type(model).__name__.endswith("ForCausalLM")
            or text_config(model.config) is not model.config
        )
        is_one_way = reads_one_way(model.config)
        pooling = encoder.pooling or ("last" if generates and is_one_way else "mean")
        pooling = AFTER_FIRST_MEAN if pooling == "mean" and is_one_way else pooling
        self.spec = EncoderSpec(
            encoder.model,
            network.fingerprint.bit_sum,
            layer,
            pooling,
            encoder.prompt or "",
            most_tokens=longest_text(model, tokenizer, MOST_TEXT_TOKENS),
            earlier=earlier_ways(encoder, pooling, bool(tokenizer.chat_template)),
            weights_sha256=network.fingerprint.sha256,
            added_end_token=network.added_end_token,
        )

    def batches(self, texts: list[str]) -> Iterator[tuple[dict[str, Encoded], float]]:
        """Yield each batch's vectors by text, with the share of the work done so far."""
        import torch

        model, done = self._network.model, 0
        tokens = tokenized(model, self._network.tokenizer, texts, self._encoder)
        total = tokens.count
        for batch in tokens.batches(model.device):
            with torch.inference_mode():
                states = model.base_model(batch.ids, output_hidden_states=True).hidden_states
                vectors = np.hstack([pooled(states[n], self.spec.pooling) for n in self._layers])
            done += batch.ids.numel()
            encoded = zip(batch.rows, vectors, strict=True)
            yield {texts[row]: Encoded(v, tokens.were_cut[row]) for row, v in encoded}, done / total


POOLING_MODES = {"mean": "mean", "cls": "cls", "last": "lasttoken"}
# Batches are small enough that a request to stop takes effect within about a second.
_BATCH_CHARACTERS = 5000
_LONGEST_COUNTED = 2000  # models cut a text at about this length
_OVERHEAD = 20


def _cost(text: str) -> int:
    return min(len(text), _LONGEST_COUNTED) + _OVERHEAD


def batches_by_length(texts: list[str]) -> Iterator[list[str]]:
    """Yield batches of texts of similar length, with about the same work in each batch."""
    ordered, start = sorted(texts, key=len, reverse=True), 0
    while start < len(ordered):
        size = max(1, _BATCH_CHARACTERS // _cost(ordered[start]))
        yield ordered[start : start + size]
        start += size


def _without_first_token(pooling: Any, inputs: tuple[dict[str, Any]]) -> tuple[dict[str, Any]]:
    """Mask out each text's first token before pooling, unless it is the only token."""
    mask = inputs[0]["attention_mask"].clone()
    mask[mask.sum(1) > 1, 0] = 0
    return (inputs[0] | {"attention_mask": mask},)


def _takes_decoders_mean(model: Any, pooling: str | None) -> bool:
    return pooling == "mean" and reads_one_way(model[0].config)


def sentence_model(name: str, pooling: str | None) -> Any:
    """Load a new copy of a sentence-transformers model. The caller must hold MODEL_LOCK."""
    import torch
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling, Transformer

    load = partial(SentenceTransformer, model_kwargs={"dtype": torch.float32})
    is_plain = saved_json(name, "modules.json") is None
    model = open_model(load, name, "config.json" if is_plain else "modules.json").float()
    first = model[0]
    if isinstance(first, Transformer) and first.tokenizer:
        model.max_seq_length = longest_text(first.model, first.tokenizer, model.max_seq_length)
        model.added_end_token = add_configured_tokens(first.tokenizer, name)
        if is_plain:  # the library would use any chat template that it finds
            first.modality_config.pop("message", None)
    if pooling:
        places = [i for i, module in enumerate(model) if isinstance(module, Pooling)]
        if not places:
            raise InputError(f"{name} has no pooling to choose. Leave the pooling out.")
        check_class_token(model.tokenizer, pooling, name)
        model[places[0]] = Pooling(model[places[0]].embedding_dimension, POOLING_MODES[pooling])
        if _takes_decoders_mean(model, pooling):
            model[places[0]].register_forward_pre_hook(_without_first_token)
    if getattr(model.tokenizer, "pad_token", "") is None:  # as in GPT-2
        model.tokenizer.pad_token = (
            model.tokenizer.eos_token or model.tokenizer.convert_ids_to_tokens(0)
        )
    if hasattr(model.tokenizer, "padding_side"):  # or a text's positions would depend on its batch
        model.tokenizer.padding_side = "right"
    return model


@lru_cache(maxsize=2)
def _cached_model(name: str, pooling: str | None, version: str | None) -> tuple[Any, Fingerprint]:
    """Return a shared copy of the model, with its fingerprint. `version` is only a cache key."""
    model = sentence_model(name, pooling)
    return model, fingerprint(model.named_parameters())


def _pooling_of(model: Any, chosen: str | None) -> str:
    """Describe every step after the transformer, such as "mean, Normalize"."""
    names = {mode: name for name, mode in POOLING_MODES.items()}
    if _takes_decoders_mean(model, chosen):
        names["mean"] = AFTER_FIRST_MEAN
    steps = [str(getattr(module, "pooling_mode", type(module).__name__)) for module in model][1:]
    if model.truncate_dim:
        steps.append(f"first {model.truncate_dim}")
    return ", ".join(names.get(step, step) for step in steps)


class TextModel:
    """An encoder of texts that returns the final output of a sentence-transformers model."""

    def __init__(self, encoder: TextEncoder) -> None:
        with MODEL_LOCK:
            model, weights = _cached_model(
                encoder.model, encoder.pooling, folder_version(encoder.model)
            )
        self._model, self._encoder = model, encoder
        template = getattr(model.tokenizer, "chat_template", None)
        has_template = template and "message" in getattr(model[0], "modality_config", ())
        pooling, most = _pooling_of(model, encoder.pooling), model.max_seq_length
        self.spec = EncoderSpec(
            encoder.model,
            weights.bit_sum,
            pooling=pooling,
            prompt=encoder.prompt or model.prompts.get(model.default_prompt_name) or "",
            template=short_digest(str(template)) if has_template else "",
            most_tokens=most if isinstance(most, int) else None,
            earlier=earlier_ways(encoder, pooling.partition(",")[0]),
            weights_sha256=weights.sha256,
            added_end_token=getattr(model, "added_end_token", False),
        )

    def _were_cut(self, texts: list[str]) -> list[bool]:
        """Return, for each text, whether it is too long for the model and will be truncated."""
        most = self.spec.most_tokens
        if not most or most >= 4 * max(map(len, texts)) + 2:
            return [False] * len(texts)
        tokens = self._model.tokenizer(texts, truncation=True, max_length=most + 1)["input_ids"]
        return [len(ids) > most for ids in tokens]

    def encode(self, texts: list[str]) -> dict[str, Encoded]:
        encoder, model = self._encoder, self._model
        with MODEL_LOCK:
            were_cut = self._were_cut(list(map(encoder.prompted, texts)))
            # A prefix is passed separately, because some models leave it out of their pooling.
            inputs, prefix = list(texts), self.spec.prompt
            if encoder.is_template:
                cut = partial(with_prompt, model.tokenizer, encoder, self.spec.most_tokens or 0)
                pairs = zip(texts, were_cut, strict=True)
                inputs, prefix = (
                    [cut(t) if is_long else encoder.prompted(t) for t, is_long in pairs],
                    "",
                )
            vectors = model.encode(
                inputs, prompt=prefix, batch_size=len(texts), show_progress_bar=False
            )
        rows = np.asarray(vectors, np.float32)
        return {t: Encoded(row, cut) for t, row, cut in zip(texts, rows, were_cut, strict=True)}

    def batches(self, texts: list[str]) -> Iterator[tuple[dict[str, Encoded], float]]:
        """Yield each batch's vectors by text, with the share of the work done so far."""
        done, total = 0, sum(map(_cost, texts))
        for batch in batches_by_length(texts):
            done += sum(map(_cost, batch))
            yield self.encode(batch), done / total
