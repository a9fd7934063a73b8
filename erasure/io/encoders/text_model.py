"""A sentence-transformers or transformers model that turns texts into vectors."""

from functools import lru_cache
from typing import Any

import numpy as np

from erasure.errors import InputError
from erasure.io.encoders.cache import Encoded
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.hub import MODEL_ERRORS, MODEL_LOCK, folder_version, open_model
from erasure.io.encoders.tokens import check_class_token

_POOLING_MODES = {"mean": "mean", "cls": "cls", "last": "lasttoken"}


def sentence_model(name: str, pooling: str | None) -> Any:
    """A new copy. The caller holds MODEL_LOCK."""
    from sentence_transformers import SentenceTransformer
    from sentence_transformers.sentence_transformer.modules import Pooling

    model = open_model(SentenceTransformer, name, "modules.json")
    if pooling:
        places = [i for i, module in enumerate(model) if isinstance(module, Pooling)]
        if not places:
            raise InputError(f"{name} has no pooling to choose. Leave the pooling out.")
        check_class_token(model.tokenizer, pooling, name)
        model[places[0]] = Pooling(model[places[0]].embedding_dimension, _POOLING_MODES[pooling])
    if getattr(model.tokenizer, "pad_token", "") is None:  # as in GPT-2
        model.tokenizer.pad_token = model.tokenizer.eos_token
    if hasattr(model.tokenizer, "padding_side"):  # or a text's positions would depend on its batch
        model.tokenizer.padding_side = "right"
    return model


@lru_cache(maxsize=2)
def _held(name: str, pooling: str | None, version: str | None) -> Any:
    return sentence_model(name, pooling)


class TextModel:
    def __init__(self, encoder: TextEncoder) -> None:
        with MODEL_LOCK:
            self._model = _held(encoder.model, encoder.pooling, folder_version(encoder.model))
        self._encoder = encoder

    def _were_cut(self, texts: list[str]) -> list[bool]:
        most = self._model.max_seq_length
        if not most or most >= 4 * max(map(len, texts)) + 2:
            return [False] * len(texts)
        tokens = self._model.tokenizer(texts, truncation=True, max_length=most + 1)["input_ids"]
        return [len(ids) > most for ids in tokens]

    def encode(self, texts: list[str]) -> dict[str, Encoded]:
        encoder = self._encoder
        whole = list(map(encoder.prompted, texts))
        # The library is told of a prefix, which some models leave out of their pooling.
        given, prefix = (whole, "") if encoder.is_template else (texts, encoder.prompt)
        try:
            with MODEL_LOCK:
                vectors = self._model.encode(
                    given, prompt=prefix, batch_size=len(texts), show_progress_bar=False
                )
                were_cut = self._were_cut(whole)
        except MODEL_ERRORS as error:
            raise InputError(
                f"{encoder.model} could not encode them ({str(error)[:160]}). Choose a text model."
            ) from error
        rows = np.asarray(vectors, np.float32)
        return {t: Encoded(row, cut) for t, row, cut in zip(texts, rows, were_cut, strict=True)}
