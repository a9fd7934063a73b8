"""A sentence-transformers or transformers model that turns texts into vectors."""

from functools import lru_cache
from typing import Any

import numpy as np

from erasure.errors import InputError
from erasure.io.encoders.cache import Encoded
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.hub import MODEL_ERRORS, MODEL_LOCK, folder_version, open_model


@lru_cache(maxsize=2)
def _model(encoder: TextEncoder, version: str | None) -> Any:
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    model = open_model(SentenceTransformer, encoder.model)
    if encoder.pooling:
        places = [i for i, module in enumerate(model) if isinstance(module, Pooling)]
        if not places:
            raise InputError(f"{encoder.model} has no pooling to choose. Leave the pooling out.")
        if encoder.pooling == "cls" and getattr(model.tokenizer, "cls_token", "") is None:
            raise InputError(
                f"{encoder.model} has no class token, so it cannot do cls pooling. Choose mean, "
                "or the model's own."
            )
        model[places[0]] = Pooling(model[places[0]].embedding_dimension, encoder.pooling)
    if getattr(model.tokenizer, "pad_token", "") is None:  # as in GPT-2
        model.tokenizer.pad_token = model.tokenizer.eos_token
    return model


class TextModel:
    def __init__(self, encoder: TextEncoder) -> None:
        with MODEL_LOCK:
            self._model = _model(encoder, folder_version(encoder.model))
        self._name = encoder.model

    def _were_cut(self, texts: list[str]) -> list[bool]:
        most = self._model.max_seq_length
        if not most or most >= 4 * max(map(len, texts)) + 2:
            return [False] * len(texts)
        tokens = self._model.tokenizer(texts, truncation=True, max_length=most + 1)["input_ids"]
        return [len(ids) > most for ids in tokens]

    def encode(self, texts: list[str]) -> dict[str, Encoded]:
        try:
            with MODEL_LOCK:
                vectors = self._model.encode(texts, batch_size=len(texts), show_progress_bar=False)
                were_cut = self._were_cut(texts)
        except MODEL_ERRORS as error:
            raise InputError(
                f"{self._name} could not encode them ({str(error)[:160]}). Choose a text model."
            ) from error
        rows = np.asarray(vectors, np.float32)
        return {t: Encoded(row, cut) for t, row, cut in zip(texts, rows, were_cut, strict=True)}
