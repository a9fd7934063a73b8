"""Texts -> vectors from inside a model: one layer's, or every layer's from one pass."""

from collections.abc import Iterator

import numpy as np

from erasure.io.encoders.cache import Encoded
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.network import held_network
from erasure.io.encoders.tokens import check_class_token, pooled, tokenized
from erasure.utils.progress import ProgressCallback


def layer_batches(
    texts: list[str], encoder: TextEncoder, progress: ProgressCallback, every_layer: bool
) -> Iterator[tuple[dict[str, Encoded], float]]:
    """And the share done after each. `every_layer` gives them all, end to end."""
    import torch

    network = held_network(encoder.model, progress)
    check_class_token(network.tokenizer, encoder.pooling, encoder.model)
    model, done = network.model.base_model, 0
    layers = range(network.last_layer + 1) if every_layer else [encoder.layer or 0]
    tokens = tokenized(model.config, network.tokenizer, list(map(encoder.prompted, texts)))
    total = tokens.count
    for batch in tokens.batches(model.device):
        with torch.inference_mode():
            states = model(batch.ids, output_hidden_states=True).hidden_states
            vectors = np.hstack([pooled(states[network.layer(n)], encoder.pooling) for n in layers])
        done += batch.ids.numel()
        found = zip(batch.rows, vectors, strict=True)
        yield {texts[row]: Encoded(own, tokens.were_cut[row]) for row, own in found}, done / total
