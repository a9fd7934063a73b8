"""Encode texts as vectors. Each distinct text is encoded once, and the result is cached."""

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


def _full_model_name(model: str) -> str:
    """Add the "sentence-transformers/" prefix to a bare name where that library would."""
    if "/" in model or Path(model).expanduser().is_dir():
        return model
    from sentence_transformers.util import ORIGINAL_TRANSFORMER_MODELS

    return (
        model if model.lower() in ORIGINAL_TRANSFORMER_MODELS else f"sentence-transformers/{model}"
    )


def reader_for(
    encoder: TextEncoder, progress: ProgressCallback = silent, every_layer: bool = False
) -> LayerReader | TextModel:
    """Load the model, and return the object that encodes batches of texts with it.

    A model without sentence-transformers modules is read at its last layer, so that choosing no
    layer and choosing the last layer give the same vectors.
    """
    progress(f"Loading {encoder.model}", 0)
    if encoder.layer is None:
        encoder = replace(encoder, model=_full_model_name(encoder.model))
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
    """Return one vector for each text, and an exact description of the encoder.

    With `every_layer`, each row holds the vectors of all the layers, concatenated.
    """
    distinct = list(dict.fromkeys(texts))
    reader = cache(partial(reader_for, encoder, progress, every_layer))

    def encode(missing: list[str]) -> Iterator[dict[str, Encoded]]:
        count, timed = len(distinct) - len(missing), None
        for batch, done in reader().batches(missing):
            width = len(next(iter(batch.values())).vector)
            if every_layer:
                check_layer_values(len(texts), width)
            else:
                check_values(len(texts), width)
            yield batch
            count, timed = count + len(batch), timed or with_time_left(progress)
            timed(f"Encoded {count:,} of {len(distinct):,} texts", done)

    name = f"{encoder.name} in every layer" if every_layer else encoder.name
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
    """Return the encoder with its layer counted from 0, so that equal vectors have one name."""
    if encoder.layer is None or encoder.layer >= 0:
        return encoder
    return replace(encoder, layer=held_network(encoder.model, progress).layer(encoder.layer))


# The number of weights outside the embedding table. Each costs two operations per token.
_WEIGHTS = {DEFAULT_MODEL: 10.6e6, "bert-base-uncased": 85e6}
# The share of plain matrix-multiplication speed that each model reaches, as measured on review
# sentences and two cores.
_EFFICIENCY = {DEFAULT_MODEL: 0.42, "bert-base-uncased": 0.48}

_trials: list[float] = []


def seconds_to_encode(model: str, tokens: int) -> float:
    """Estimate how long the model will take to encode this many tokens on this processor.

    The estimate uses the fastest matrix multiplication timed so far, because other work on the
    machine can only slow a trial down.
    """
    matrix = np.ones((512, 512), np.float32)
    _trials.append(min(timeit.repeat(lambda: matrix @ matrix, repeat=4, number=1)))
    operations_per_second = 2 * len(matrix) ** 3 / min(_trials)
    return 2 * _WEIGHTS[model] * tokens / (_EFFICIENCY[model] * operations_per_second)
