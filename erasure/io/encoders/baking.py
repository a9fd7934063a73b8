"""A stock sentence-transformers model whose last layer is a linear eraser."""

from pathlib import Path
from typing import Any

import numpy as np

from erasure.eraser import Eraser
from erasure.errors import InputError
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.hub import MODEL_LOCK, open_model
from erasure.io.encoders.network import held_network
from erasure.io.encoders.text import encode_texts
from erasure.io.encoders.text_model import sentence_model
from erasure.io.encoders.tokens import longest_text

_TOLERANCE = 1e-4
_TRIALS = ["Yes", "She said that it would rain today.", "Café <b>au</b> lait, 3 €!", "long " * 600]


def _ending_at_layer(model: Any, layer: int, longest: int) -> None:
    """The layer's states are pooled, and nothing follows."""
    from sentence_transformers.sentence_transformer.modules import Pooling

    pooling = next(module for module in model if isinstance(module, Pooling))
    del model[1:]
    model.append(pooling)
    model[0].modality_config = {
        "text": {"method": "forward", "method_output_name": ["hidden_states", layer]}
    }
    model.max_seq_length = longest
    model.default_prompt_name = None


def _with_eraser(encoder: TextEncoder, eraser: Eraser) -> Any:
    import torch
    from sentence_transformers.sentence_transformer.modules import Dense

    with MODEL_LOCK:
        model = sentence_model(encoder.model, encoder.pooling)
    if encoder.layer is not None:
        network = held_network(encoder.model)
        _ending_at_layer(model, encoder.layer, longest_text(model[0].config, network.tokenizer))
    if encoder.prompt:
        model.prompts, model.default_prompt_name = {"default": encoder.prompt}, "default"
    if (width := model.get_embedding_dimension()) != eraser.dimensions:
        raise InputError(
            f"The eraser is for vectors of {eraser.dimensions:,} dimensions, but {encoder.model} "
            f"gives {width:,}. Name the encoder that it was fitted on (--encoder)."
        )
    weight, bias = (
        torch.tensor(part, dtype=torch.float32)
        for part in (eraser.matrix, eraser.left @ (eraser.right @ eraser.mean))
    )
    # In half precision the concept's direction would not cancel.
    return model.float().append(Dense(width, width, True, torch.nn.Identity(), weight, bias))


def bake(encoder: TextEncoder, eraser: Eraser, folder: Path) -> tuple[float, bool]:
    """Writes the model, loads it back and tries it. Gives its largest difference from the eraser
    after the encoder, and whether the encoder's own vectors have length 1."""
    from sentence_transformers import SentenceTransformer

    _with_eraser(encoder, eraser).save(str(folder), create_model_card=False)
    with MODEL_LOCK:
        baked = open_model(SentenceTransformer, str(folder)).encode(_TRIALS)
    before = encode_texts(_TRIALS, encoder, [], on_disk=False)
    difference = float(np.abs(baked - eraser(before)).max())
    if not difference <= _TOLERANCE * max(1, np.abs(before).max()):
        raise InputError(
            f"Saved for sentence-transformers, {encoder.name} gives other vectors than here (by "
            f"{difference:.1e}), so nothing was written. Use the eraser after the encoder."
        )
    return difference, bool(np.allclose(np.linalg.norm(before, axis=1), 1, atol=1e-3))
