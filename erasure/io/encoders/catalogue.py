"""Which model encodes a text, and the name that its vectors go by."""

import re
from dataclasses import dataclass
from pathlib import Path

from erasure.errors import InputError, quoted

DEFAULT_MODEL = "sentence-transformers/all-MiniLM-L6-v2"
# All that a shared app may load. Each pools by the mean unless told otherwise.
SHORT_LIST = {
    DEFAULT_MODEL: "Small and quick, for English",
    "sentence-transformers/all-mpnet-base-v2": "Better and slower, for English",
    "sentence-transformers/paraphrase-multilingual-MiniLM-L12-v2": "For some 50 languages",
    "bert-base-uncased": "With CLS pooling, the paper's set-up",
}


def check_pooling(pooling: str | None) -> None:
    if pooling not in (None, "mean", "cls"):
        raise InputError(f"There is no pooling {quoted(pooling)}. Choose mean or cls.")


@dataclass(frozen=True)
class TextEncoder:
    """`model` is a Hub name or a folder. Without `pooling`, the model's own is used."""

    model: str = DEFAULT_MODEL
    pooling: str | None = None

    def __post_init__(self) -> None:
        model, pooling = self.model.strip(), self.pooling and self.pooling.lower()
        check_pooling(pooling)
        if not model:
            raise InputError("The encoder has no name. Give a model's Hub name or its folder.")
        if f"sentence-transformers/{model}" in SHORT_LIST and not Path(model).is_dir():
            model = f"sentence-transformers/{model}"
        object.__setattr__(self, "model", model)
        object.__setattr__(
            self, "pooling", None if model in SHORT_LIST and pooling == "mean" else pooling
        )

    @property
    def name(self) -> str:
        return f"{self.model} ({self.pooling} pooling)" if self.pooling else self.model

    @property
    def options(self) -> dict[str, str | None]:
        """As arguments of `erasure.load`."""
        return {"encoder": self.model, "pooling": self.pooling}

    @classmethod
    def named(cls, name: str) -> "TextEncoder":
        """The encoder whose `name` this is."""
        parts = re.fullmatch(r"(.+) \((mean|cls) pooling\)", name)
        return cls(parts[1], parts[2]) if parts else cls(name)
