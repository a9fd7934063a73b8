"""Concept scrubbing (Belrose et al., 2023): an eraser on each of a model's blocks."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from erasure.dataset.concept import read_concepts
from erasure.eraser import Eraser
from erasure.eraser.file import SCRUBBER_FORMAT
from erasure.errors import InputError, quoted
from erasure.io.encoders.network import running
from erasure.io.encoders.tokens import tokenized
from erasure.methods.leace import LEACE
from erasure.models import file as scrubber_file
from erasure.models.fitting import Lesson, Relay, as_texts
from erasure.models.hooks import erasing, usual_positions
from erasure.models.identity import Identity
from erasure.models.structure import named_here, title, transformer_in
from erasure.utils.by_name import check_row_order
from erasure.utils.files import PathLike, open_for_reading
from erasure.utils.limits import check_tokens
from erasure.utils.linalg import orthonormal
from erasure.utils.outputs import OutputFile
from erasure.utils.progress import ProgressCallback, silent

# The model will meet text unlike the fit texts. Plain LEACE reads the concept off directions that
# hardly vary in those, and would edit other text far too much.
SHRINKAGE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Scrubber:
    """Erasers that work inside a transformers model. Make one with `fit` or `load`.

    erasers: each module's name, with the `Eraser` for its output, in the order in which they run.
    positions: the tokens that are edited: "all", "after-first" for a decoder, or the "first" or
        "last" that a classifier's head reads.

    >>> from transformers import AutoModel, AutoTokenizer
    >>> name = "sentence-transformers/all-MiniLM-L6-v2"
    >>> model, tokenizer = AutoModel.from_pretrained(name), AutoTokenizer.from_pretrained(name)
    >>> texts = ["He sings.", "She sings.", "He ran home.", "She ran home."]
    >>> scrubber = Scrubber.fit(model, tokenizer, texts, ["m", "f", "m", "f"], layers=[5, 6])
    >>> list(scrubber.erasers)
    ['encoder.layer.4', 'encoder.layer.5']
    >>> with scrubber.applied(model):
    ...     output = model(**tokenizer("She swims.", return_tensors="pt"))
    """

    erasers: Mapping[str, Eraser]
    positions: str
    _model: Identity

    def __repr__(self) -> str:
        return f"Scrubber(model={self._model.name!r}, modules={list(self.erasers)})"

    @classmethod
    def fit(
        cls,
        model: Any,
        tokenizer: Any,
        texts: Iterable[str],
        y: Any,
        layers: Iterable[int | str] | None = None,
        method: Any = None,
        *,
        progress: ProgressCallback | None = None,
    ) -> "Scrubber":
        """Fit each layer's eraser in turn, on states that the earlier ones have changed.

        The `model` and its `tokenizer` are from transformers, and are left as they were. `y` has
        the concept's label for each of the `texts`.

        `layers` holds numbers or module names, and None takes every block. Layer n is what the
        nth block gives, as in `hidden_states[n]`, and layer 0 is the embeddings.

        `method` is any that gives a projection, and None takes LEACE with a shrinkage of 0.1.
        `progress` is called with a line of text and the share done.
        """
        check_row_order(texts=texts, y=y)
        model, texts, report = transformer_in(model), as_texts(texts), progress or silent
        method, positions = (
            LEACE(shrinkage=SHRINKAGE) if method is None else method,
            usual_positions(model),
        )
        concepts = read_concepts(y, len(texts), getattr(method, "kind", "auto"))
        tokens = tokenized(model, tokenizer, texts)
        check_tokens(tokens.count)
        lesson = Lesson(concepts, np.arange(len(texts)), method, positions)
        lesson.check(tokens)
        erasers: dict[str, Eraser] = {}
        with running(title(model)), closing(Relay(model, tokens.batches(model.device))) as relay:
            names = relay.trace.modules(layers)

            def on_batch(name: str, done: float) -> None:
                report(f"Scrubbing {name}", (len(erasers) + done) / len(names))

            for name in names:
                erasers[name] = lesson.fit_at(relay, name, partial(on_batch, name))
        return cls(erasers, positions, Identity.of(model))

    @contextmanager
    def applied(self, model: Any) -> Iterator[Any]:
        """Inside this `with` block, every run of the `model` is scrubbed, in any thread."""
        inner = transformer_in(model)
        self._model.check(inner)
        with ExitStack() as hooks:
            for name, eraser in self.erasers.items():
                if (own := named_here(inner, name)) is None:
                    raise InputError(
                        f"{title(inner)} has no module {quoted(name, 80)}. Load it with the head "
                        "that the scrubber was fitted with."
                    )
                hooks.enter_context(erasing(inner, own, eraser, self.positions))
            yield model

    def control(self, seed: int = 0) -> "Scrubber":
        """One that removes as many directions in the same places, drawn at random by `seed`."""
        rng, erasers = np.random.default_rng(seed), {}
        for name, own in self.erasers.items():
            drawn = orthonormal(rng.standard_normal((own.dimensions, own.rank)))
            erasers[name] = Eraser(drawn, drawn.T, own.mean, {"method": "random"})
        return replace(self, erasers=erasers)

    def save(self, path: PathLike) -> None:
        """Write a safetensors file at `path`."""
        OutputFile(path, own_format=SCRUBBER_FORMAT).write(to_bytes(self))

    @classmethod
    def load(cls, path: PathLike) -> "Scrubber":
        """Read the file at `path`. No code in it is run."""
        with open_for_reading(path) as file:
            erasers, about = scrubber_file.read(file, str(path))
        return cls(
            erasers, about["positions"], Identity(**about["model"], **about.get("exact", {}))
        )


def to_bytes(scrubber: Scrubber) -> bytes:
    model = asdict(scrubber._model)
    exact = {key: model.pop(key) for key in ("weights", "precision")}  # optional in this format
    about = {"positions": scrubber.positions, "model": model, "exact": exact}
    return scrubber_file.encode(scrubber.erasers, about)
