"""Which model encodes a text, and the name that its vectors go by."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from erasure.errors import InputError, quoted

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# All that a shared app may encode with. Each pools by the mean unless told otherwise.
SHORT_LIST = {
    DEFAULT_MODEL: "Small and quick, for English",
    "sentence-transformers/all-mpnet-base-v2": "Better and slower, for English",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "For some 50 languages",
    "bert-base-uncased": "With CLS pooling, the paper's set-up",
}
POOLINGS = ("mean", "cls", "last")
TEXT_OPTIONS = ("encoder", "pooling", "layer", "prompt")
PLACEHOLDER = "{text}"

_NAME = re.compile(
    r"(?P<model>.+?) \((?=[^)])(?:layer (?P<layer>-?\d+)(?:, )?)?"
    r'(?:(?P<pooling>mean|cls|last) pooling(?:, )?)?(?:prompt (?P<prompt>"(?:[^"\\]|\\.)*"))?\)'
)


def check_pooling(pooling: str | None, known: tuple[str, ...] = POOLINGS) -> None:
    if pooling not in (None, *known):
        choices = f"{', '.join(known[:-1])} or {known[-1]}"
        raise InputError(f"There is no pooling {quoted(pooling)}. Choose {choices}.")


@dataclass(frozen=True)
class TextEncoder:
    """`model` is a Hub name or a folder. Without `pooling`, the model's own is used, or with a
    `layer` the mean. The `prompt` goes before each text, or around it if it holds `{text}`."""

    model: str = DEFAULT_MODEL
    pooling: str | None = None
    layer: int | None = None
    prompt: str | None = None

    def __post_init__(self) -> None:
        model, pooling = self.model.strip(), self.pooling and self.pooling.lower()
        check_pooling(pooling)
        if not model:
            raise InputError("The encoder has no name. Give a model's Hub name or its folder.")
        if f"sentence-transformers/{model}" in SHORT_LIST and not Path(model).is_dir():
            model = f"sentence-transformers/{model}"
        if self.layer is not None:
            pooling = pooling or "mean"
        elif model in SHORT_LIST and pooling == "mean":
            pooling = None
        object.__setattr__(self, "model", model)
        object.__setattr__(self, "pooling", pooling)
        object.__setattr__(self, "prompt", self.prompt or None)

    @property
    def name(self) -> str:
        details = [f"layer {self.layer}"] * (self.layer is not None)
        details += [f"{self.pooling} pooling"] * bool(self.pooling)
        details += [f"prompt {json.dumps(self.prompt, ensure_ascii=False)}"] * bool(self.prompt)
        return f"{self.model} ({', '.join(details)})" if details else self.model

    @property
    def options(self) -> dict[str, Any]:
        """As arguments of `erasure.load`."""
        values = self.model, self.pooling, self.layer, self.prompt
        return dict(zip(TEXT_OPTIONS, values, strict=True))

    @property
    def is_template(self) -> bool:
        return PLACEHOLDER in (self.prompt or "")

    def prompted(self, text: str) -> str:
        """What the model reads."""
        prompt = self.prompt or ""
        return prompt.replace(PLACEHOLDER, text) if self.is_template else prompt + text

    @classmethod
    def named(cls, name: str) -> "TextEncoder":
        """The encoder whose `name` this is."""
        if not (parts := _NAME.fullmatch(name)):
            return cls(name)
        layer = None if parts["layer"] is None else int(parts["layer"])
        return cls(parts["model"], parts["pooling"], layer, json.loads(parts["prompt"] or "null"))

    @classmethod
    def chosen(cls, options: dict[str, Any], usual: str | None = None) -> "TextEncoder":
        """From arguments of `erasure.load`. What they leave out is as in the `usual` encoder,
        unless they name another model."""
        encoder = cls.named(usual or DEFAULT_MODEL)
        if name := options.get("encoder"):
            encoder = cls.named(name)
        given = {k: options[k] for k in TEXT_OPTIONS[1:] if options.get(k) is not None}
        return replace(encoder, **given)
