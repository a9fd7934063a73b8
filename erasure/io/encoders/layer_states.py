"""Texts -> vectors from inside a model: one layer's, or every layer's from one pass."""

from collections.abc import Iterator

import numpy as np

from erasure.dataset.encoder import EncoderSpec
from erasure.io.encoders.architecture import reads_one_way, text_config
from erasure.io.encoders.cache import Encoded
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.hub import saved_json
from erasure.io.encoders.network import Network
from erasure.io.encoders.tokens import (
    AFTER_FIRST_MEAN,
    MOST_TEXT_TOKENS,
    check_class_token,
    longest_text,
    pooled,
    tokenized,
)


def earlier_ways(encoder: TextEncoder, pooling: str, has_unused_template: bool = False) -> str:
    """What release 0.2.0 did otherwise."""
    config, is_output = saved_json(encoder.model, "config.json") or {}, encoder.layer is None
    was_half = "16" in str(config.get("dtype") or config.get("torch_dtype"))
    ways = {
        "wrapped each text in the chat template": is_output and has_unused_template,
        "counted the first token in the mean": pooling == AFTER_FIRST_MEAN,
        "computed in half precision": is_output and was_half,
    }
    return " and ".join(filter(ways.get, ways))


class LayerReader:
    """Without a layer in the `encoder`, it reads the last. `every_layer` gives them all, end to
    end."""

    def __init__(self, network: Network, encoder: TextEncoder, every_layer: bool = False) -> None:
        self._network, self._encoder = network, encoder
        model, tokenizer = network.model, network.tokenizer
        check_class_token(tokenizer, encoder.pooling, encoder.model)
        layer = network.layer(-1 if encoder.layer is None else encoder.layer)
        self._layers = range(network.last_layer + 1) if every_layer else [layer]
        # As sentence-transformers pools a model that does not say how.
        writes = (
            type(model).__name__.endswith("ForCausalLM")
            or text_config(model.config) is not model.config
        )
        is_one_way = reads_one_way(model.config)
        pooling = encoder.pooling or ("last" if writes and is_one_way else "mean")
        pooling = AFTER_FIRST_MEAN if pooling == "mean" and is_one_way else pooling
        self.spec = EncoderSpec(
            encoder.model,
            network.fingerprint,
            layer,
            pooling,
            encoder.prompt or "",
            most_tokens=longest_text(model, tokenizer, MOST_TEXT_TOKENS),
            earlier=earlier_ways(encoder, pooling, bool(tokenizer.chat_template)),
        )

    def batches(self, texts: list[str]) -> Iterator[tuple[dict[str, Encoded], float]]:
        """And the share done after each."""
        import torch

        model, done = self._network.model, 0
        tokens = tokenized(model, self._network.tokenizer, texts, self._encoder)
        total = tokens.count
        for batch in tokens.batches(model.device):
            with torch.inference_mode():
                states = model.base_model(batch.ids, output_hidden_states=True).hidden_states
                vectors = np.hstack([pooled(states[n], self.spec.pooling) for n in self._layers])
            done += batch.ids.numel()
            found = zip(batch.rows, vectors, strict=True)
            yield {texts[row]: Encoded(v, tokens.were_cut[row]) for row, v in found}, done / total
