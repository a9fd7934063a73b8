"""Put erasers on a model's modules, for the right tokens only."""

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
    """A classifier's head reads one token. A decoder's first token holds huge values that have
    nothing to do with the text, and editing them wrecks the model."""
    config, is_one_way = model.config, reads_one_way(model.config)
    reads_mean = getattr(config, "classifier_pooling", None) == "mean"
    if kind_of(type(model).__name__, config) == "classifier" and not reads_mean:
        return LAST if is_one_way else FIRST
    return AFTER_FIRST if is_one_way else ALL


class _Call(NamedTuple):
    """`earlier` counts the tokens that a key-value cache holds already. `is_read` marks
    those that a classifier's head does not pass over."""

    mask: Tensor | None = None
    position_ids: Tensor | None = None
    earlier: int = 0
    is_read: Tensor | None = None

    def places(self, states: Tensor) -> Tensor:
        """Each token's place in its text, from 0. Padding has -1."""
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
    if positions == LAST:
        return places == places.max(1, keepdim=True).values
    return {ALL: places.ge, AFTER_FIRST: places.gt, FIRST: places.eq}[positions](0)


class _Editor:
    """A block is not told where the padding is, so the model's own arguments are noted."""

    def __init__(
        self, owner: nn.Module, erase: nn.Module, positions: str, ignored: int | None
    ) -> None:
        self._ignored = ignored if positions == LAST else None
        self._parameters = list(inspect.signature(owner.forward).parameters)
        self._erase, self._positions, self._latest = erase, positions, threading.local()

    def __deepcopy__(self, memo: Any) -> "_Editor":
        return self

    def note(self, owner: nn.Module, args: tuple[Any, ...], kwargs: dict[str, Any]) -> None:
        given = dict(zip(self._parameters, args, strict=False)) | kwargs
        mask, ids = (
            value if isinstance(value, Tensor) and value.ndim == 2 else None
            for value in (given.get("attention_mask"), given.get("position_ids"))
        )
        # The cache's argument has had several names.
        held = [value.get_seq_length() for value in given.values() if isinstance(value, Cache)]
        tokens = None if self._ignored is None else given.get("input_ids")
        is_read = None if tokens is None else tokens != self._ignored
        self._latest.call = _Call(mask, ids, int(sum(held)), is_read)

    def edit(self, module: nn.Module, args: Any, output: Any) -> Any:
        states = states_of(output)
        chosen = _chosen(getattr(self._latest, "call", _Call()).places(states), self._positions)
        with torch.autocast(states.device.type, enabled=False):
            edited = torch.where(chosen[..., None], self._erase(states), states)
        return edited if states is output else type(output)([edited, *output[1:]])


@contextmanager
def editing(model: Any, name: str, edit: nn.Module, positions: str) -> Iterator[None]:
    """Ahead of the module's other hooks, so that they see the edited states."""
    owner = model.get_submodule(owner_of(model, name))
    if owner is text_part(model):  # a wrapper gives its text part embeddings and ready masks
        owner = model.base_model
    erase = edit.to(torch.promote_types(model.dtype, torch.float32))
    editor = _Editor(owner, erase.to(model.device), positions, ignored_token(model))
    with (
        owner.register_forward_pre_hook(editor.note, with_kwargs=True),
        model.get_submodule(name).register_forward_hook(editor.edit, prepend=True),
    ):
        yield
