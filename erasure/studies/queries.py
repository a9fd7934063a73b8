"""Encode a new text or image in the same way as a data set's rows, without writing to disk."""

from contextvars import copy_context

import numpy as np

from erasure.dataset import Dataset
from erasure.dataset.pictures import ImageFile
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.image_features import ImageFeatures
from erasure.encoders.images import encode_images
from erasure.encoders.text import encode_texts
from erasure.errors import InputError
from erasure.utils.arrays import Array
from erasure.utils.limits import may_cache
from erasure.utils.progress import ProgressCallback, silent


def encoder_of(data: Dataset) -> str | None:
    """Return the name of the model that made the vectors: "" for pixels, and None if unknown."""
    if not data.encoder.strip():
        return None
    if data.pictures:
        return ImageFeatures.named(data.encoder).model or ""
    return TextEncoder.named(data.encoder).model


def _checked(data: Dataset, vectors: Array) -> Array:
    """Return the vectors in the data's dtype, after checking that their width fits the data."""
    if vectors.shape[1] != data.vectors.shape[1]:
        raise InputError(
            f"{data.encoder} gives {vectors.shape[1]:,} dimensions, but {data.name} has "
            f"{data.vectors.shape[1]:,}. Open the original texts or images, so that they are "
            "encoded here."
        )
    return vectors.astype(data.vectors.dtype)


def text_vectors(
    data: Dataset, texts: list[str], notes: list[str], progress: ProgressCallback
) -> Array:
    encoder = TextEncoder.named(data.encoder)
    return _checked(data, encode_texts(texts, encoder, notes, progress, on_disk=False)[0])


def text_vector(data: Dataset, text: str, notes: list[str], progress: ProgressCallback) -> Array:
    return np.asarray(text_vectors(data, [text], notes, progress)[0])


def image_vector(data: Dataset, contents: bytes | Array, name: str) -> Array:
    context, files = copy_context(), [ImageFile(name, lambda: contents)]
    context.run(may_cache.set, False)
    features = ImageFeatures.named(data.encoder)
    vectors = context.run(encode_images, files, features, [], silent)[0]
    return np.asarray(_checked(data, vectors)[0])
