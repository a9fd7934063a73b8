"""Features from a pretrained transformers image model."""

from functools import lru_cache
from typing import Any

from PIL import Image

from erasure.errors import InputError
from erasure.io.encoders.hub import MODEL_ERRORS, MODEL_LOCK, folder_version, open_model
from erasure.io.encoders.image_features import ImageFeatures
from erasure.utils.arrays import Array


@lru_cache(maxsize=1)
def _parts(name: str, version: str | None) -> tuple[Any, Any]:
    from transformers import AutoImageProcessor, AutoModel

    processor = open_model(AutoImageProcessor.from_pretrained, name)
    model = open_model(AutoModel.from_pretrained, name)
    return processor, getattr(model, "vision_model", model).float().eval()


def model_features(images: list[Image.Image], features: ImageFeatures) -> Array:
    """The last layer's first token; or its mean, if asked or if the model is convolutional."""
    import torch

    assert features.model is not None
    as_they_are = {"do_resize": False, "do_center_crop": False} if features.size else {}
    with MODEL_LOCK, torch.inference_mode():
        processor, model = _parts(features.model, folder_version(features.model))
        try:
            pixels = processor(images, return_tensors="pt", **as_they_are)["pixel_values"]
            states = model(pixel_values=pixels).last_hidden_state
        except MODEL_ERRORS as error:
            raise InputError(
                f"{features.model} could not encode the images ({str(error)[:160]}). Choose an "
                "image model, and leave the size to it."
            ) from error
    if states.ndim == 4:
        return states.mean((2, 3)).numpy()
    return (states.mean(1) if features.pooling == "mean" else states[:, 0]).numpy().copy()
