"""Texts -> vectors: each distinct text once, through the cache."""

import timeit
from collections.abc import Iterator
from dataclasses import replace
from functools import cache, partial
from pathlib import Path

import numpy as np

from erasure.dataset.encoder import EncoderSpec
from erasure.encoders.architecture import is_one_stack
from erasure.encoders.cache import Encoded, VectorCache
from erasure.encoders.catalogue import DEFAULT_MODEL, TextEncoder
from erasure.encoders.model_files import has_modules
from erasure.encoders.network import held_network, model_config, running
from erasure.encoders.text_model import LayerReader, TextModel
from erasure.encoders.tokens import MOST_TEXT_TOKENS, cut_notes
from erasure.utils.arrays import Array
from erasure.utils.limits import check_layer_values, check_values
from erasure.utils.progress import ProgressCallback, silent, with_time_left


def _in_full(model: str) -> str:
    """sentence-transformers lets its own models go by a bare name."""
    if "/" in model or Path(model).expanduser().is_dir():
        return model
    from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

    return (
        model if model.lower() in ORIGINAL_TRANSFORMER_MODELS else f"sentence-transformers/{model}"
    )


def reader_for(
    encoder: TextEncoder, progress: ProgressCallback = silent, every_layer: bool = False
) -> LayerReader | TextModel:
    """A model without modules of its own is read at its last layer, so both routes are one."""
    progress(f"Loading {encoder.model}", 0)
    if encoder.layer is None:
        encoder = replace(encoder, model=_in_full(encoder.model))
        if has_modules(encoder.model, progress) or not is_one_stack(model_config(encoder.model)):
            return TextModel(encoder)
    return LayerReader(held_network(encoder.model, progress), encoder, every_layer)


def encode_texts(
    texts: list[str],
    encoder: TextEncoder,
    notes: list[str],
    progress: ProgressCallback = silent,
    *,
    on_disk: bool = True,
    every_layer: bool = False,
) -> tuple[Array, EncoderSpec]:
    """With `every_layer`, a row holds each layer's vector in place of the encoder's one."""
    distinct = list(dict.fromkeys(texts))
    reader = cache(partial(reader_for, encoder, progress, every_layer))

    def encode(missing: list[str]) -> Iterator[dict[str, Encoded]]:
        count, timed = len(distinct) - len(missing), None
        for fresh, done in reader().batches(missing):
            width = len(next(iter(fresh.values())).vector)
            if every_layer:
                check_layer_values(len(texts), width)
            else:
                check_values(len(texts), width)
            yield fresh
            count, timed = count + len(fresh), timed or with_time_left(progress)
            timed(f"Encoded {count:,} of {len(distinct):,} texts", done)

    name = encoder.name + " in every layer" * every_layer
    store = VectorCache(encoder.model, name, notes, lambda: reader().spec, on_disk=on_disk)
    with running(encoder.model):
        encoded, spec = store.vectors(distinct, encode), store.spec
    cut = sum(encoded[text].is_marked for text in texts)
    notes += cut_notes(cut)
    is_cut_anew = encoder.is_template or (
        encoder.layer is None and spec.most_tokens == MOST_TEXT_TOKENS
    )
    if cut and is_cut_anew and not spec.earlier:
        spec = replace(spec, earlier="cut long texts in another way")
    return np.stack([encoded[text].vector for text in texts]), spec


def settled(encoder: TextEncoder, progress: ProgressCallback) -> TextEncoder:
    """With its layer counted from 0, so that the same vectors have one name."""
    if encoder.layer is None or encoder.layer >= 0:
        return encoder
    return replace(encoder, layer=held_network(encoder.model, progress).layer(encoder.layer))


# Weights outside the embedding table; each costs two operations a token.
_WEIGHTS = {DEFAULT_MODEL: 10.6e6, "bert-base-uncased": 85e6}
# The share of plain matrix speed that they reach, as measured on review sentences and two cores.
_EFFICIENCY = {DEFAULT_MODEL: 0.42, "bert-base-uncased": 0.48}

_trials: list[float] = []


def seconds_to_encode(model: str, tokens: int) -> float:
    """By this processor's best matrix speed so far, since other work only slows a trial down."""
    matrix = np.ones((512, 512), np.float32)
    _trials.append(min(timeit.repeat(lambda: matrix @ matrix, repeat=4, number=1)))
    operations_per_second = 2 * len(matrix) ** 3 / min(_trials)
    return 2 * _WEIGHTS[model] * tokens / (_EFFICIENCY[model] * operations_per_second)
