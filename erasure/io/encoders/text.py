"""Texts -> vectors: each distinct text once, in batches of like length, through the cache."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial

import numpy as np

from erasure.io.encoders.cache import Encoded, VectorCache
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.layer_states import layer_batches
from erasure.io.encoders.network import held_network
from erasure.io.encoders.text_model import TextModel
from erasure.io.encoders.tokens import cut_notes
from erasure.utils.arrays import Array
from erasure.utils.limits import check_layer_values, check_values
from erasure.utils.progress import ProgressCallback, silent, with_time_left

# Small enough that a stop is heard within about a second.
_BATCH_CHARACTERS = 5000
_LONGEST_COUNTED = 2000  # models cut a text at about this length
_OVERHEAD = 20


def _cost(text: str) -> int:
    return min(len(text), _LONGEST_COUNTED) + _OVERHEAD


def batches_by_length(texts: list[str]) -> Iterator[list[str]]:
    """Little padding, and about the same work in each."""
    ordered, start = sorted(texts, key=len, reverse=True), 0
    while start < len(ordered):
        size = max(1, _BATCH_CHARACTERS // _cost(ordered[start]))
        yield ordered[start : start + size]
        start += size


def _output_batches(
    texts: list[str], encoder: TextEncoder, progress: ProgressCallback
) -> Iterator[tuple[dict[str, Encoded], float]]:
    progress(f"Loading {encoder.model}", 0)
    model, done, total = TextModel(encoder), 0, sum(map(_cost, texts))
    for batch in batches_by_length(texts):
        done += sum(map(_cost, batch))
        yield model.encode(batch), done / total


def encode_texts(
    texts: list[str],
    encoder: TextEncoder,
    notes: list[str],
    progress: ProgressCallback = silent,
    *,
    on_disk: bool = True,
    every_layer: bool = False,
) -> Array:
    """With `every_layer`, a row holds each layer's vector in place of the encoder's one."""
    distinct = list(dict.fromkeys(texts))
    from_inside = partial(layer_batches, every_layer=every_layer)
    batches = _output_batches if encoder.layer is None else from_inside

    def encode(missing: list[str]) -> Iterator[dict[str, Encoded]]:
        count, timed = len(distinct) - len(missing), None
        for fresh, done in batches(missing, encoder, progress):
            width = len(next(iter(fresh.values())).vector)
            if every_layer:
                check_layer_values(len(texts), width)
            else:
                check_values(len(texts), width)
            yield fresh
            count, timed = count + len(fresh), timed or with_time_left(progress)
            timed(f"Encoded {count:,} of {len(distinct):,} texts", done)

    name = encoder.name + " in every layer" * every_layer
    encoded = VectorCache(encoder.model, name, notes, on_disk=on_disk).vectors(distinct, encode)
    notes += cut_notes(sum(encoded[text].is_marked for text in texts))
    return np.stack([encoded[text].vector for text in texts])


def settled(encoder: TextEncoder, progress: ProgressCallback) -> TextEncoder:
    """With its layer counted from 0, so that the same vectors have one name."""
    if encoder.layer is None or encoder.layer >= 0:
        return encoder
    return replace(encoder, layer=held_network(encoder.model, progress).layer(encoder.layer))
