"""Take texts through a model a block at a time, at the cost of one run."""

from collections.abc import Callable, Iterator
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

import torch
from torch import Tensor

from erasure.eraser import Eraser
from erasure.io.encoders.architecture import text_config
from erasure.io.encoders.tokens import Batch
from erasure.models.hooks import erasing
from erasure.models.structure import Trace, states_of, twin


class _Reached(Exception):
    """Ends a run at the module that is wanted."""


class Relay:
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
        hooks.enter_context(erasing(self.model, name, eraser, positions))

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
