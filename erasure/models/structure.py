"""Find the blocks and the other modules of a transformers model."""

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
    """Return the transformers model that `model` is or wraps, and check that it is supported.

    A sentence-transformers model is an example of a wrapper.
    """
    modules = model.modules() if isinstance(model, nn.Module) else ()
    transformer = next(filter(_is_transformer, modules), None)
    if transformer is None:
        raise InputError(
            f"A {type(model).__name__} is not a transformers model. Give one that "
            "AutoModel.from_pretrained or a similar loader has loaded."
        )
    check_supported(transformer.config, title(transformer))
    refuse_recurrent(transformer.config, title(transformer))
    return transformer


def title(model: Any) -> str:
    """Return the name by which messages refer to the model."""
    return str(model.name_or_path or f"this {type(model).__name__}")


def twin(model: Any) -> Any:
    """Copy the model in evaluation mode. The copy shares the weights, but has its own hooks."""
    shared = {id(tensor): tensor for tensor in (*model.parameters(), *model.buffers())}
    return copy.deepcopy(model, shared).eval()


def states_of(output: Any) -> Any:
    """Return the hidden states from a module's output, which may hold other values after them."""
    return output[0] if isinstance(output, tuple | list | dict) and len(output) else output


def owner_of(model: Any, name: str) -> str:
    """Return the name of the innermost model around a module, which gets the attention mask."""
    parts = name.split(".")
    outer = (".".join(parts[:length]) for length in range(len(parts) - 1, -1, -1))
    return next(path for path in outer if _is_transformer(model.get_submodule(path)))


def block_names(model: Any) -> list[str]:
    """Return the names of the model's blocks, or an empty list if they cannot be identified.

    The blocks are the members of the single outermost list that has one module for each layer.
    """
    count, text_modules = (
        text_config(model.config).num_hidden_layers,
        set(text_part(model).modules()),
    )
    lists = [
        name
        for name, module in model.named_modules()
        if isinstance(module, nn.ModuleList) and len(module) == count and module in text_modules
    ]
    outermost = [n for n in lists if not any(n.startswith(f"{other}.") for other in lists)]
    return [f"{outermost[0]}.{place}" for place in range(count)] if len(outermost) == 1 else []


def named_here(model: Any, name: str) -> str | None:
    """Return this model's name for a module, or None if it has no such module.

    The same module has a prefix in a model with a head, and none in a model without a head.
    """
    prefix, known = f"{model.base_model_prefix}.", dict(model.named_modules())
    spellings = (name, prefix + name, name.removeprefix(prefix))
    return next((spelling for spelling in spellings if spelling and spelling in known), None)


class Trace:
    """A record of one short forward pass: the order in which modules finish, and their outputs."""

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
        """Return the name of the module whose output is the layer with this number."""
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
        raise InputError(f"No single module of {model} gives layer 0. Choose layers from 1 up.")

    def _last_layer(self) -> str:
        """Return the module whose output is read as the last layer, such as a final norm."""
        block = self.blocks[-1]
        output = dict(self._ended)[owner_of(self._model, block)]
        for name, states in self._ended[self.order.index(block) :]:
            if self._gives_states(name) and torch.equal(states, output):
                return name
        return block

    def _gives_states(self, name: str) -> bool:
        """Return True if the module runs once, and outputs one hidden state for each token."""
        outputs = [output for module_name, output in self._ended if module_name == name]
        shape = getattr(outputs[0], "shape", ()) if len(outputs) == 1 else ()
        is_inner = not _is_transformer(self._model.get_submodule(name))
        return is_inner and len(shape) == 3 and tuple(shape[:2]) == (1, _TRACED_TOKENS)

    def _module(self, layer: Any) -> str:
        """Return the module's name for a layer number or name, and check that it can be edited."""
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
                "each run, so it cannot be edited. Choose another module."
            )
        return name

    def modules(self, layers: Iterable[int | str] | int | str | None) -> list[str]:
        """Return the layers' module names in the order in which they run. None is every block."""
        if layers is None:
            layers = range(1, text_config(self._model.config).num_hidden_layers + 1)
        requested = (
            [layers] if isinstance(layers, str) or not isinstance(layers, Iterable) else layers
        )
        names = set(map(self._module, requested))
        if not names:
            raise InputError("No layer is chosen. Choose at least one.")
        return sorted(names, key=self.order.index)
