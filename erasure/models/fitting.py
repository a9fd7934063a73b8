"""Fit an eraser on each chosen module, on states that the earlier ones have changed."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
from sklearn.base import clone

from erasure.dataset.concept import Concept, labelled_rows
from erasure.eraser import Eraser
from erasure.errors import InputError, quoted
from erasure.io.encoders.tokens import Tokens
from erasure.models.hooks import COLUMNS
from erasure.models.relay import Relay
from erasure.utils.arrays import Array


@dataclass(frozen=True, eq=False)
class Lesson:
    """What every module's eraser is fitted to. Each token carries its text's labels, and only
    the texts in `rows` are used."""

    concepts: tuple[Concept, ...]
    rows: Array
    method: Any
    positions: str

    def check(self, tokens: Tokens) -> None:
        if isinstance(self.method, type) or not hasattr(self.method, "steps"):
            raise InputError(f"{self.method!r} is not a method. Give one such as LEACE().")
        edited = np.array([len(ids[COLUMNS[self.positions]]) for ids in tokens.ids])
        if not all(c.take(self._is_used & (edited > 0)).varies() for c in self.concepts):
            raise InputError(
                "Too few labelled texts have more than one token, and a decoder's first token is "
                "never edited. Put some words before each text.",
                prompt=None,
            )

    @property
    def _is_used(self) -> Array:
        is_labelled = labelled_rows(self.concepts)
        return is_labelled & np.isin(np.arange(len(is_labelled)), self.rows)

    def _states(
        self, relay: Relay, name: str, on_batch: Callable[[float], None]
    ) -> tuple[Array, Array]:
        """A row for each token, and the text that it is from."""
        columns, is_used = COLUMNS[self.positions], self._is_used
        sources = [
            np.repeat(np.array(b.rows)[is_used[b.rows]], b.ids[:, columns].shape[1])
            for b in relay.batches
        ]
        ends, states = np.cumsum([0, *map(len, sources)]), np.empty((0, 0), np.float32)
        for place, (batch, found) in enumerate(relay.states_at(name)):
            if place == 0:
                states = np.empty((ends[-1], found.shape[2]), np.float32)
            own = found[:, columns].float().cpu().numpy()[is_used[batch.rows]]
            states[ends[place] : ends[place + 1]] = own.reshape(-1, states.shape[1])
            on_batch((place + 1) / len(sources))
        if not np.isfinite(states).all():
            raise InputError(
                f"The states of {quoted(name, 80)} overflow. Load the model in float32 or bfloat16."
            )
        return states, np.concatenate(sources)

    def _steps(self, states: Array, texts: Array) -> Iterator[Any]:
        labels = pd.DataFrame({c.name: c.take(texts).as_labels() for c in self.concepts})
        method = clone(self.method).set_params(kind=[c.kind for c in self.concepts])
        return iter(method.steps(states, labels))

    def fit_at(self, relay: Relay, name: str, on_batch: Callable[[float], None]) -> Eraser:
        """The `relay` then applies it. `on_batch` gets the share done, and may raise to stop."""
        for step in self._steps(*self._states(relay, name, on_batch)):
            on_batch(1)
            eraser = step.eraser
        if not isinstance(eraser, Eraser):
            raise InputError(
                f"{type(self.method).__name__} does not give a projection, which a scrubber "
                "needs. Choose another method."
            )
        relay.erase_at(name, eraser, self.positions)
        return eraser


def as_texts(texts: Iterable[str]) -> list[str]:
    if isinstance(texts, str) or not (found := list(texts)):
        raise InputError("Give a list of texts, with a label for each.")
    for place, text in enumerate(found):
        if not isinstance(text, str):
            raise InputError(f"Text {place:,} is {quoted(text)}, which is no text. Leave it out.")
    return found
