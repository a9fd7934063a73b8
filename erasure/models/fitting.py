"""Run texts through a model one block at a time, and fit an eraser on each chosen module."""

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
    """Raised by a hook to end a forward pass at the requested module."""


class LayerwiseRunner:
    """A runner that gives the hidden states of one module after another.

    For each module, the model is run again up to that module. Blocks that have already run are
    skipped, and return the stored output of the latest of them. The model therefore still builds
    its own masks and positions, and only one layer's hidden states are held in memory.
    """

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

    def _run_block(self, forward: Callable[..., Any], place: int, *args: Any, **kwargs: Any) -> Any:
        """Run a block unless it has already run on this batch, and return the latest output."""
        if place >= self._done[self._current][0]:
            self._done[self._current] = place + 1, forward(*args, **kwargs)
        return self._done[self._current][1]

    def close(self) -> None:
        """Free the stored hidden states now, since a reference cycle would keep them alive."""
        self._done.clear()

    def erase_at(self, name: str, eraser: Eraser, positions: str) -> None:
        """Apply the eraser to the output of the module `name` in all later runs."""
        self._hooks[name] = hooks = ExitStack()
        hooks.enter_context(editing(self.model, name, eraser.as_module(), positions))

    def states_at(self, name: str) -> Iterator[tuple[Batch, Tensor]]:
        """Yield each batch with the hidden states that the module `name` outputs for it.

        Request the modules in the order in which they run. The latest may be requested again.
        """
        for skipped in self.trace.blocks[: max(0, min(done for done, _ in self._done) - 1)]:
            self._hooks.pop(skipped, ExitStack()).close()
        captured: list[Tensor] = []

        def stop(module: Any, args: Any, output: Any) -> None:
            captured.append(states_of(output))
            raise _Reached

        with self.model.get_submodule(name).register_forward_hook(stop):
            for self._current, batch in enumerate(self.batches):  # noqa: B020
                with torch.inference_mode(), suppress(_Reached):
                    self.model(batch.ids)
                yield batch, captured.pop()


@dataclass(frozen=True, eq=False)
class LayerFitter:
    """The labels and the method with which every module's eraser is fitted.

    Each token gets the labels of its text. Only the texts in `rows` are used.
    """

    concepts: tuple[Concept, ...]
    rows: Array
    method: Any
    positions: str

    def check(self, tokens: Tokens) -> None:
        """Raise an error if the method is invalid, or the editable tokens have only one label."""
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
        self, runner: LayerwiseRunner, name: str, on_batch: Callable[[float], None]
    ) -> tuple[Array, Array]:
        """Return the hidden state of each token in use, and the index of each token's text."""
        columns, is_used = COLUMNS[self.positions], self._is_used
        sources = [
            np.repeat(np.array(b.rows)[is_used[b.rows]], b.ids[:, columns].shape[1])
            for b in runner.batches
        ]
        ends, states = np.cumsum([0, *map(len, sources)]), np.empty((0, 0), np.float32)
        for place, (batch, batch_states) in enumerate(runner.states_at(name)):
            if place == 0:
                states = np.empty((ends[-1], batch_states.shape[2]), np.float32)
            used_states = batch_states[:, columns].float().cpu().numpy()[is_used[batch.rows]]
            states[ends[place] : ends[place + 1]] = used_states.reshape(-1, states.shape[1])
            on_batch((place + 1) / len(sources))
        if not np.isfinite(states).all():
            raise InputError(
                f"The hidden states of {quoted(name, 80)} overflow. Load the model in float32 or "
                "bfloat16."
            )
        return states, np.concatenate(sources)

    def _steps(self, states: Array, texts: Array) -> Iterator[Any]:
        labels = pd.DataFrame({c.name: c.take(texts).as_labels() for c in self.concepts})
        method = clone(self.method).set_params(kind=[c.kind for c in self.concepts])
        return iter(method.steps(states, labels))

    def gap_at(
        self, runner: LayerwiseRunner, name: str, code: int, on_batch: Callable[[float], None]
    ) -> Array:
        """Return the mean hidden state of class `code` minus the mean of the other classes."""
        states, texts = self._states(runner, name, on_batch)
        is_target = self.concepts[0].values[texts] == code
        sides = [is_target, ~is_target]
        if self.positions == AFTER_FIRST:
            # Texts of different classes have identical states for as long as they share a prefix.
            # Those tokens would only dilute the difference, so they are left out.
            prefixes = self._prefix_hashes(runner.batches)
            sides = [side & ~np.isin(prefixes, prefixes[~side]) for side in sides]
        if not all(map(np.any, sides)):
            raise InputError("The classes have the same texts. Give texts that tell them apart.")
        target_mean, other_mean = (states[side].mean(axis=0, dtype=float) for side in sides)
        return target_mean - other_mean

    def _prefix_hashes(self, batches: list[Batch]) -> Array:
        """Return, for each token except a text's first, a hash of the text up to that token."""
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
        self, runner: LayerwiseRunner, name: str, on_batch: Callable[[float], None]
    ) -> Eraser:
        """Fit an eraser on the module `name`, and make the `runner` apply it from now on.

        `on_batch` is called with the share of the work done, and may raise to stop it.
        """
        for step in self._steps(*self._states(runner, name, on_batch)):
            on_batch(1)
            eraser = step.eraser
        if not isinstance(eraser, Eraser):
            raise InputError(
                f"{type(self.method).__name__} does not give a projection, which a scrubber "
                "needs. Choose another method."
            )
        runner.erase_at(name, eraser, self.positions)
        return eraser


def as_texts(texts: Iterable[str]) -> list[str]:
    """Return the texts as a list, or raise an error unless they are one or more strings."""
    text_list = [] if isinstance(texts, str) else list(texts)
    if not text_list:
        raise InputError("Give a list of texts, with a label for each.")
    for place, text in enumerate(text_list):
        if not isinstance(text, str):
            raise InputError(
                f"Text {place:,} is {quoted(text)}, which is not a string. Leave it out."
            )
    return text_list
