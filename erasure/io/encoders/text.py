"""Texts -> vectors: each distinct text once, in batches of like length, through the cache."""

from collections.abc import Iterator

import numpy as np

from erasure.errors import counted
from erasure.io.encoders.cache import Encoded, VectorCache
from erasure.io.encoders.catalogue import TextEncoder
from erasure.io.encoders.text_model import TextModel
from erasure.utils.arrays import Array
from erasure.utils.limits import check_values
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


def encode_texts(
    texts: list[str],
    encoder: TextEncoder,
    notes: list[str],
    progress: ProgressCallback = silent,
    *,
    on_disk: bool = True,
) -> Array:
    distinct = list(dict.fromkeys(texts))

    def encode(missing: list[str]) -> Iterator[dict[str, Encoded]]:
        progress(f"Loading {encoder.model}", 0)
        model, timed = TextModel(encoder), with_time_left(progress)
        count, done, total = len(distinct) - len(missing), 0, sum(map(_cost, missing))
        for batch in batches_by_length(missing):
            timed(f"Encoded {count:,} of {len(distinct):,} texts", done / total)
            fresh = model.encode(batch)
            check_values(len(texts), len(fresh[batch[0]].vector))
            yield fresh
            count, done = count + len(batch), done + sum(map(_cost, batch))

    encoded = VectorCache(encoder.model, encoder.name, notes, on_disk=on_disk).vectors(
        distinct, encode
    )
    if cut := sum(encoded[text].is_marked for text in texts):
        notes.append(f"The model read only the start of {counted(cut, 'long text')}.")
    return np.stack([encoded[text].vector for text in texts])
