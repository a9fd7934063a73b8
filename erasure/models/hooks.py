"""Attach erasers to a model's modules as hooks that edit only the chosen tokens."""

import inspect
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any, NamedTuple

import torch
from torch import Tensor, nn
from transformers import Cache

from erasure.encoders.architecture import ignored_token, kind_of, reads_one_way, text_part
from erasure.models.structure import owner_of, states_of

# Which of a text's tokens are fitted and edited.
ALL, AFTER_FIRST, FIRST, LAST = "all", "after-first", "first", "last"
COLUMNS = {ALL: slice(None), AFTER_FIRST: slice(1, None), FIRST: slice(1), LAST: slice(-1, None)}


def usual_positions(model: Any) -> str:
    """Choose which tokens of each text to edit in this model.

    In a classifier whose head reads one token, only that token is edited. In a decoder, the first
    token is skipped. It holds huge values that are unrelated to the text, and editing them wrecks
    the model.
    """
    config, is_one_way = model.config, reads_one_way(model.config)
    reads_mean = getattr(config, "classifier_pooling", None) == "mean"
    if kind_of(type(model).__name__, config) == "classifier" and not reads_mean:
        return LAST if is_one_way else FIRST
    return AFTER_FIRST if is_one_way else ALL


class _Call(NamedTuple):
    """The arguments of one forward pass that show where each token lies in its text.

    `earlier` counts the tokens that are already in the key-value cache. `is_read` marks the tokens
    that a classifier's head does not skip as padding.
    """

    mask: Tensor | None = None
    position_ids: Tensor | None = None
    earlier: int = 0
    is_read: Tensor | None = None

    def places(self, states: Tensor) -> Tensor:
        """Return each token's position in its text, counted from 0, or -1 for padding."""
        length = states.shape[1]
        if self.is_read is not None:
            return torch.where(self.is_read, self.is_read.cumsum(1) - 1, -1).to(states.device)
        if self.mask is not None:
            is_real = self.mask.bool()
            places = torch.where(is_real, is_real.cumsum(1) - 1, -1)
            # A cache of fixed size has a mask that runs on past the tokens.
            end = self.earlier + length
            return places[:, end - length : end].to(states.device)
        if self.position_ids is not None:
            return self.position_ids.to(states.device)
        return torch.arange(self.earlier, self.earlier + length, device=states.device)[None]


def _chosen(places: Tensor, positions: str) -> Tensor:
    """Return a mask of the tokens to edit, given each token's position in its text."""
    if positions == LAST:
        return places == places.max(1, keepdim=True).values
    return {ALL: places.ge, AFTER_FIRST: places.gt, FIRST: places.eq}[positions](0)


class _Editor:
    """A pair of hooks that edit one module's output.

    A block is not told where the padding is. `note` therefore records the arguments of the
    enclosing model, and `edit` uses them to choose the tokens.
    """

    def __init__(
        self, owner: nn.Module, erase: nn.Module, positions: str, ignored: int | None
    ) -> None:
        self._ignored = ignored if positions == LAST else None
        self._parameters = list(inspect.signature(owner.forward).parameters)
        self._erase, self._positions, self._latest = erase, positions, threading.local()

    def __deepcopy__(self, memo: Any) -> "_Editor":
        return self

    def note(self, owner: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        arguments = dict(zip(self._parameters, args, strict=False)) | kwargs
        mask, ids = (
            value if isinstance(value, Tensor) and value.ndim == 2 else None
            for value in (arguments.get("attention_mask"), arguments.get("position_ids"))
        )
        # The cache's argument has had several names.
        cached_lengths = [
            value.get_seq_length() for value in arguments.values() if isinstance(value, Cache)
        ]
        tokens = None if self._ignored is None else arguments.get("input_ids")
        is_read = None if tokens is None else tokens != self._ignored
        self._latest.call = _Call(mask, ids, int(sum(cached_lengths)), is_read)

    def edit(self, module: nn.Module, args: Any, output: Any) -> Any:
        states = states_of(output)
        chosen = _chosen(getattr(self._latest, "call", _Call()).places(states), self._positions)
        with torch.autocast(states.device.type, enabled=False):
            edited = torch.where(chosen[..., None], self._erase(states), states)
        return edited if states is output else type(output)([edited, *output[1:]])


@contextmanager
def editing(model: Any, name: str, edit: nn.Module, positions: str) -> Iterator[None]:
    """Apply `edit` to the output of the module `name` inside a `with` block.

    The edit runs before the module's other hooks, so that they see the edited hidden states.
    """
    owner = model.get_submodule(owner_of(model, name))
    # A multimodal wrapper passes embeddings and prepared masks to its text part, so the original
    # arguments must be read from the wrapper.
    if owner is text_part(model):
        owner = model.base_model
    erase = edit.to(torch.promote_types(model.dtype, torch.float32))
    editor = _Editor(owner, erase.to(model.device), positions, ignored_token(model))
    with (
        owner.register_forward_pre_hook(editor.note, with_kwargs=True),
        model.get_submodule(name).register_forward_hook(editor.edit, prepend=True),
    ):
        yield
