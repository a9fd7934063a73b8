"""The settings of a text encoder, and the name under which its vectors are recorded."""

import json
import re
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from erasure.errors import InputError, quoted

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# The only models that a shared app may encode with. Each uses mean pooling by default.
SHORT_LIST = {
    DEFAULT_MODEL: "Small and quick, for English",
    "sentence-transformers/all-mpnet-base-v2": "Better and slower, for English",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "For some 50 languages",
    "bert-base-uncased": "The model of the R-LACE paper, which uses it with CLS pooling",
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
    """A text model, and the settings with which it turns a text into a vector.

    `model` is a Hub name or a folder. If `pooling` is None, the model's own pooling is used, or the
    mean if a `layer` is chosen. The `prompt` is put before each text. If the prompt contains
    `{text}`, the text is put there instead.
    """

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
        details = []
        if self.layer is not None:
            details.append(f"layer {self.layer}")
        if self.pooling:
            details.append(f"{self.pooling} pooling")
        if self.prompt:
            details.append(f"prompt {json.dumps(self.prompt, ensure_ascii=False)}")
        return f"{self.model} ({', '.join(details)})" if details else self.model

    @property
    def options(self) -> dict[str, Any]:
        """The keyword arguments of `erasure.load` that select this encoder."""
        values = self.model, self.pooling, self.layer, self.prompt
        return dict(zip(TEXT_OPTIONS, values, strict=True))

    @property
    def is_template(self) -> bool:
        return PLACEHOLDER in (self.prompt or "")

    def prompted(self, text: str) -> str:
        """Return the text with the prompt added, as the model will read it."""
        prompt = self.prompt or ""
        return prompt.replace(PLACEHOLDER, text) if self.is_template else prompt + text

    @classmethod
    def named(cls, name: str) -> "TextEncoder":
        """Parse an encoder's `name` back into the encoder."""
        parts = _NAME.fullmatch(name)
        if not parts:
            return cls(name)
        layer = None if parts["layer"] is None else int(parts["layer"])
        return cls(parts["model"], parts["pooling"], layer, json.loads(parts["prompt"] or "null"))

    @classmethod
    def chosen(cls, options: dict[str, Any], usual: str | None = None) -> "TextEncoder":
        """Build an encoder from keyword arguments of `erasure.load`.

        Settings that `options` leaves out come from the encoder named `usual`, unless `options`
        names an encoder of its own.
        """
        encoder = cls.named(usual or DEFAULT_MODEL)
        if name := options.get("encoder"):
            encoder = cls.named(name)
        overrides = {k: options[k] for k in TEXT_OPTIONS[1:] if options.get(k) is not None}
        return replace(encoder, **overrides)
