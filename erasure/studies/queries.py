"""Encode a new text or image in the same way as a data set's rows, without writing to disk."""

from contextvars import copy_context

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
    """Return the first vector in the data's dtype, after checking that its width fits the data."""
    if vectors.shape[1] != data.vectors.shape[1]:
        raise InputError(
            f"{data.encoder} gives {vectors.shape[1]:,} dimensions, but {data.name} has "
            f"{data.vectors.shape[1]:,}. Open the original texts or images, so that they are "
            "encoded here."
        )
    return vectors[0].astype(data.vectors.dtype)


def text_vector(data: Dataset, text: str, notes: list[str], progress: ProgressCallback) -> Array:
    encoder = TextEncoder.named(data.encoder)
    return _checked(data, encode_texts([text], encoder, notes, progress, on_disk=False)[0])


def image_vector(data: Dataset, contents: bytes | Array, name: str) -> Array:
    context, files = copy_context(), [ImageFile(name, lambda: contents)]
    context.run(may_cache.set, False)
    features = ImageFeatures.named(data.encoder)
    return _checked(data, context.run(encode_images, files, features, [], silent)[0])
