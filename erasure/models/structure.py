"""Where things are in a transformers model."""

import copy
from collections.abc import Iterable
from contextlib import ExitStack
from functools import partial
from numbers import Integral
from typing import Any

import torch
from torch import nn

from erasure.encoders.architecture import (
    check_supported,
    refuse_recurrent,
    text_config,
    text_part,
)
from erasure.encoders.network import counted_from_zero
from erasure.errors import InputError, listed, quoted

_TRACED_TOKENS = 3


def _is_transformer(module: Any) -> bool:
    return isinstance(module, nn.Module) and hasattr(type(module), "base_model_prefix")


def transformer_in(model: Any) -> Any:
    """The model itself, or the one that it wraps, as a sentence-transformers model does."""
    modules = model.modules() if isinstance(model, nn.Module) else ()
    if (found := next(filter(_is_transformer, modules), None)) is None:
        raise InputError(
            f"A {type(model).__name__} is not a transformers model. Give one that "
            "AutoModel.from_pretrained or its like has loaded."
        )
    check_supported(found.config, title(found))
    refuse_recurrent(found.config, title(found))
    return found


def title(model: Any) -> str:
    return str(model.name_or_path or f"this {type(model).__name__}")


def twin(model: Any) -> Any:
    """Shares the weights, but has hooks and a mode of its own."""
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    return copy.deepcopy(model, shared).eval()


def states_of(output: Any) -> Any:
    """A module may give more after them."""
    return output[0] if isinstance(output, tuple | list | dict) and len(output) else output


def owner_of(model: Any, name: str) -> str:
    """The innermost model around a module. It is the one that gets the attention mask."""
    parts = name.split(".")
    outer = (".".join(parts[:length]) for length in range(len(parts) - 1, -1, -1))
    return next(path for path in outer if _is_transformer(model.get_submodule(path)))


def block_names(model: Any) -> list[str]:
    """Those in the one outermost list that has a module for each layer. Empty without such."""
    count, own = text_config(model.config).num_hidden_layers, set(text_part(model).modules())
    lists = [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.ModuleList) and len(module) == count and module in own
    ]
    outermost = [n for n in lists if not any(n.startswith(f"{other}.") for other in lists)]
    return [f"{outermost[0]}.{place}" for place in range(count)] if len(outermost) == 1 else []


def named_here(model: Any, name: str) -> str | None:
    """A model with a head has a prefix before the names that it has without."""
    prefix, known = f"{model.base_model_prefix}.", dict(model.named_modules())
    spellings = (name, prefix + name, name.removeprefix(prefix))
    return next((own for own in spellings if own and own in known), None)


class Trace:
    """What one short run shows: the order in which modules end, and which of them give states."""

    def __init__(self, model: Any) -> None:
        self._model, self.blocks = model, block_names(model)
        self._ended: list[tuple[str, Any]] = []
        self._first_input: list[Any] = []
        with ExitStack() as hooks, torch.inference_mode():
            for name, module in model.named_modules():
                hooks.enter_context(module.register_forward_hook(partial(self._note, name)))
            for name in self.blocks[:1]:
                block = model.get_submodule(name)
                hooks.enter_context(block.register_forward_pre_hook(self._enter, with_kwargs=True))
            model(torch.arange(4, 4 + _TRACED_TOKENS, device=model.device)[None])
        self.order = [name for name, _ in self._ended]

    def _note(self, name: str, module: nn.Module, args: Any, output: Any) -> None:
        self._ended.append((name, states_of(output)))

    def _enter(self, module: nn.Module, args: Any, kwargs: dict[str, Any]) -> None:
        self._first_input += [*args, kwargs.get("hidden_states")][:1]

    def _by_number(self, layer: int) -> str:
        model = title(self._model)
        if not self.blocks:
            examples = listed([name for name in self.order if self._gives_states(name)][-4:])
            raise InputError(
                f"Cannot find the blocks of {model}. Give module names as the layers"
                f"{f', such as {examples}' if examples else ''}."
            )
        layer = counted_from_zero(layer, len(self.blocks), model)
        if layer == len(self.blocks):
            return self._last_layer()
        if layer:
            return self.blocks[layer - 1]
        before = self._ended[: self.order.index(self.blocks[0])]
        for name, output in reversed(before):
            if output is self._first_input[0] and self._gives_states(name):
                return name
        raise InputError(f"No one module of {model} gives layer 0. Choose layers from 1 up.")

    def _last_layer(self) -> str:
        """Return the module whose output is read as the last layer, such as a final norm."""
        block = self.blocks[-1]
        output = dict(self._ended)[owner_of(self._model, block)]
        for name, states in self._ended[self.order.index(block) :]:
            if self._gives_states(name) and torch.equal(states, output):
                return name
        return block

    def _gives_states(self, name: str) -> bool:
        outputs = [output for own, output in self._ended if own == name]
        shape = getattr(outputs[0], "shape", ()) if len(outputs) == 1 else ()
        is_inner = not _is_transformer(self._model.get_submodule(name))
        return is_inner and len(shape) == 3 and tuple(shape[:2]) == (1, _TRACED_TOKENS)

    def _module(self, layer: Any) -> str:
        is_number = isinstance(layer, Integral) and not isinstance(layer, bool)
        name = self._by_number(int(layer)) if is_number else named_here(self._model, str(layer))
        if name is None:
            raise InputError(
                f"{title(self._model)} has no module {quoted(layer, 80)}. Give a layer's number, "
                "or a name from model.named_modules()."
            )
        if not self._gives_states(name):
            raise InputError(
                f"The module {quoted(name, 80)} does not give one state for each token, once in "
                "each run. Choose another."
            )
        return name

    def modules(self, layers: Iterable[int | str] | int | str | None) -> list[str]:
        """The names of these layers, in the order in which they run. None is every block."""
        if layers is None:
            layers = range(1, text_config(self._model.config).num_hidden_layers + 1)
        given = [layers] if isinstance(layers, str) or not isinstance(layers, Iterable) else layers
        if not (names := set(map(self._module, given))):
            raise InputError("No layer is chosen. Choose at least one.")
        return sorted(names, key=self.order.index)
