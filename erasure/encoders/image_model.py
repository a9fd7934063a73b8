"""Features from a pretrained transformers image model."""

from functools import lru_cache, partial
from typing import Any, NamedTuple

from PIL import Image

from erasure.encoders.hub import (
    MODEL_ERRORS,
    MODEL_LOCK,
    Fingerprint,
    fingerprint,
    folder_version,
    open_model,
)
from erasure.encoders.image_features import ImageFeatures
from erasure.errors import InputError
from erasure.utils.arrays import Array

_CLASS_TOKENS = ("cls_token", "class_embedding")


class _Parts(NamedTuple):
    processor: Any
    tower: Any
    projection: Any  # into the space that the model shares with texts, if it has one
    has_class_token: bool
    weights: Fingerprint


@lru_cache(maxsize=1)
def _parts(name: str, version: str | None) -> _Parts:
    """Load an image model, and keep the latest in memory. `version` is only a cache key."""
    import transformers

    processor = open_model(transformers.AutoImageProcessor.from_pretrained, name)
    config = open_model(transformers.AutoConfig.from_pretrained, name)
    saved_as = next(iter(config.architectures or []), "")
    # AutoModel would not load the projection layer of such a vision tower.
    loader = transformers.AutoModel
    if saved_as.endswith("VisionModelWithProjection"):
        loader = getattr(transformers, saved_as, loader)
    model, loading = open_model(partial(loader.from_pretrained, output_loading_info=True), name)
    model = model.float().eval()
    if hasattr(model.config, "mask_ratio"):  # a masked autoencoder hides patches at random
        model.config.mask_ratio = 0.0
    is_trained = not any(key.startswith("visual_projection") for key in loading["missing_keys"])
    tower = getattr(model, "vision_model", model)
    has_token = any(mark in key for key, _ in tower.named_parameters() for mark in _CLASS_TOKENS)
    projection = getattr(model, "visual_projection", None) if is_trained else None
    randomly_initialised = set(loading["missing_keys"])
    weights = fingerprint(
        item for item in model.named_parameters() if item[0] not in randomly_initialised
    )
    return _Parts(processor, tower, projection, has_token, weights)


def model_fingerprint(name: str) -> Fingerprint:
    with MODEL_LOCK:
        return _parts(name, folder_version(name)).weights


def _own_embedding(output: Any, parts: _Parts) -> Any:
    """Return the model's own pooled embedding, or None if it has no usable pooler."""
    pooled = getattr(output, "pooler_output", None)
    # No released head uses a ViT's dense pooler. In a classifier, it is not even trained.
    if pooled is None or hasattr(getattr(parts.tower, "pooler", None), "dense"):
        return None
    pooled = pooled.flatten(1)
    return parts.projection(pooled) if parts.projection else pooled


def model_features(images: list[Image.Image], features: ImageFeatures) -> tuple[Array, bool]:
    """Return the images' vectors, and whether they differ from the model's plain output.

    The plain output is the last layer's first token. It is the mean instead for a convolutional
    feature map, or if mean pooling was chosen.
    """
    import torch

    assert features.model is not None
    no_resizing = {"do_resize": False, "do_center_crop": False} if features.size else {}
    with MODEL_LOCK, torch.inference_mode():
        parts = _parts(features.model, folder_version(features.model))
        if features.pooling == "cls" and not parts.has_class_token:
            raise InputError(
                f"{features.model} has no class token, so it cannot do cls pooling. Choose mean, "
                "or the model's own pooling."
            )
        try:
            pixels = parts.processor(images, return_tensors="pt", **no_resizing)["pixel_values"]
            output = parts.tower(pixel_values=pixels)
            states = output.last_hidden_state
            embedding = None if features.pooling else _own_embedding(output, parts)
        except MODEL_ERRORS as error:
            raise InputError(
                f"{features.model} could not encode the images ({str(error)[:160]}). Choose an "
                "image model, and do not set a size."
            ) from error
    mean = states.mean((2, 3) if states.ndim == 4 else 1)
    plain = mean if states.ndim == 4 or features.pooling == "mean" else states[:, 0]
    if embedding is None:
        embedding = plain if parts.has_class_token else mean
    is_plain = embedding.shape == plain.shape and torch.allclose(
        embedding, plain, 1e-4, 1e-5 * plain.abs().max().item()
    )
    return embedding.numpy().copy(), not is_plain
