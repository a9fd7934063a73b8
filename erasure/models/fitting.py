"""Take texts through a model a block at a time, and fit an eraser on each chosen module."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, suppress
from dataclasses import dataclass
from functools import partial
from itertools import accumulate
from typing import Any

import numpy as np
import pandas as pd
import torch
from sklearn.base import clone
from torch import Tensor

from erasure.dataset.concept import Concept, labelled_rows
from erasure.encoders.architecture import text_config
from erasure.encoders.tokens import Batch, Tokens
from erasure.eraser import Eraser
from erasure.errors import InputError, quoted
from erasure.models.hooks import AFTER_FIRST, COLUMNS, editing
from erasure.models.structure import Trace, states_of, twin
from erasure.utils.arrays import Array


class _Reached(Exception):
    """Ends a run at the module that is wanted."""


class LayerwiseRunner:
    """For each module in turn, the model is run again up to it. The blocks that are done are
    skipped, and hand on what the last of them gave. The model thus still makes its own masks and
    positions, however it does that, and only one layer's states are held."""

    def __init__(self, model: Any, batches: list[Batch]) -> None:
        self.model, self.batches = twin(model), batches
        config = text_config(self.model.config)
        # Later blocks that borrow earlier ones' keys and values need those to run each time.
        config.use_cache = is_shared = bool(getattr(config, "num_kv_shared_layers", 0))
        self.trace = Trace(self.model)
        # For each batch: how many blocks are done, and the last one's output before any hook.
        self._done: list[tuple[int, Any]] = [(0, None) for _ in batches]
        self._current = 0
        self._hooks: dict[str, ExitStack] = {}
        for place, name in enumerate([] if is_shared else self.trace.blocks):
            block = self.model.get_submodule(name)
            block.forward = partial(self._run_block, block.forward, place)

    def _run_block(self, forward: Callable[..., Any], place: int, *args: Any, **more: Any) -> Any:
        if place >= self._done[self._current][0]:
            self._done[self._current] = place + 1, forward(*args, **more)
        return self._done[self._current][1]

    def close(self) -> None:
        """Frees the states now. The blocks refer back to this, so they would linger."""
        self._done.clear()

    def erase_at(self, name: str, eraser: Eraser, positions: str) -> None:
        """For all later runs."""
        self._hooks[name] = hooks = ExitStack()
        hooks.enter_context(editing(self.model, name, eraser.as_module(), positions))

    def states_at(self, name: str) -> Iterator[tuple[Batch, Tensor]]:
        """Ask for the modules in the order in which they run. The last may be asked for again."""
        for skipped in self.trace.blocks[: max(0, min(done for done, _ in self._done) - 1)]:
            self._hooks.pop(skipped, ExitStack()).close()
        found: list[Tensor] = []

        def stop(module: Any, args: Any, output: Any) -> None:
            found.append(states_of(output))
            raise _Reached

        with self.model.get_submodule(name).register_forward_hook(stop):
            for self._current, batch in enumerate(self.batches):  # noqa: B020
                with torch.inference_mode(), suppress(_Reached):
                    self.model(batch.ids)
                yield batch, found.pop()


@dataclass(frozen=True, eq=False)
class LayerFitter:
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
        self, relay: LayerwiseRunner, name: str, on_batch: Callable[[float], None]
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

    def gap_at(
        self, relay: LayerwiseRunner, name: str, code: int, on_batch: Callable[[float], None]
    ) -> Array:
        """That class's mean state, less the others'."""
        states, texts = self._states(relay, name, on_batch)
        is_target = self.concepts[0].values[texts] == code
        sides = [is_target, ~is_target]
        if self.positions == AFTER_FIRST:
            # Until a text parts from one of the other side, their states are the very same, and
            # would only thin the gap out.
            starts = self._starts(relay.batches)
            sides = [side & ~np.isin(starts, starts[~side]) for side in sides]
        if not all(map(np.any, sides)):
            raise InputError("The classes have the same texts. Give texts that tell them apart.")
        own, others = (states[side].mean(axis=0, dtype=float) for side in sides)
        return own - others

    def _starts(self, batches: list[Batch]) -> Array:
        """For each token after a first, a hash of its text so far."""
        is_used = self._is_used
        texts = (
            ids
            for batch in batches
            for ids in batch.ids.cpu().numpy()[is_used[batch.rows]].tolist()
        )
        return np.array(
            [h for ids in texts for h in [*accumulate(ids, lambda *both: hash(both))][1:]]
        )

    def fit_at(
        self, relay: LayerwiseRunner, name: str, on_batch: Callable[[float], None]
    ) -> Eraser:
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
