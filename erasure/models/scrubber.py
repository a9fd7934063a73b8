"""Concept scrubbing (Belrose et al., 2023): an eraser on each of a model's blocks."""

from collections.abc import Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any

import numpy as np
from torch import nn

from erasure.dataset.concept import read_concepts
from erasure.encoders.architecture import text_config
from erasure.encoders.network import running
from erasure.encoders.tokens import tokenized
from erasure.eraser import Eraser
from erasure.eraser.envelope import SCRUBBER_FORMAT
from erasure.eraser.module import ShiftModule
from erasure.errors import InputError, quoted
from erasure.methods.leace import LEACE
from erasure.models import file as scrubber_file
from erasure.models.fitting import LayerFitter, LayerwiseRunner, as_texts
from erasure.models.hooks import editing, usual_positions
from erasure.models.identity import Identity
from erasure.models.steering import Steering, check_strength, usual_layer
from erasure.models.structure import named_here, title, transformer_in
from erasure.utils.arrays import Array
from erasure.utils.by_name import check_row_order
from erasure.utils.files import PathLike, open_for_reading
from erasure.utils.limits import check_tokens
from erasure.utils.linalg import orthonormal
from erasure.utils.outputs import OutputFile
from erasure.utils.progress import ProgressCallback, silent

# The model will see texts unlike the training texts. Without shrinkage, LEACE reads the concept
# from directions that hardly vary in the training texts, and would edit other texts far too much.
SHRINKAGE = 0.1


@dataclass(frozen=True, eq=False, repr=False)
class Scrubber:
    """Erasers that work inside a transformers model. Make one with `fit` or `load`.

    erasers: each module's name, with the `Eraser` for its output, in the order in which they run.
    positions: the tokens that are edited: "all", "after-first" for a decoder, or the "first" or
        "last" that a classifier's head reads.
    steering: None for a scrubber that erases. A scrubber that steers has no erasers, and this holds
        its `target`, its `strength` and the `gaps` that it adds to each module's output.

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
    steering: Steering | None = None

    def __repr__(self) -> str:
        modules = list(self.steering.gaps if self.steering else self.erasers)
        target = f", target={self.steering.target!r}" if self.steering else ""
        return f"Scrubber(model={self._model.name!r}, modules={modules}{target})"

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
        target: Any = None,
        strength: float = 1.0,
        progress: ProgressCallback | None = None,
    ) -> "Scrubber":
        """Fit an eraser for each layer in turn, on hidden states that earlier erasers edited.

        The `model` and its `tokenizer` are from transformers, and are not modified. `y` holds the
        concept's label for each of the `texts`.

        `layers` holds layer numbers or module names, and defaults to every block. Layer n is the
        output of the nth block, as in `hidden_states[n]`, and layer 0 is the embeddings. The last
        layer comes after any final normalisation.

        `method` is any method that gives a projection, and defaults to LEACE with a shrinkage of
        0.1. `progress` is called with a line of text and the share of the work done.

        With a `target` class, the scrubber steers instead of erasing. It adds `strength` times the
        difference between the mean hidden state of that class and that of the other classes.
        `layers` then defaults to one late block.
        """
        check_row_order(texts=texts, y=y)
        check_strength(strength)
        if (target is None and strength != 1) or (target is not None and method is not None):
            raise InputError(
                "Steering takes a target and a strength, and erasing takes a method. "
                "Give one or the other."
            )
        model, texts, report = transformer_in(model), as_texts(texts), progress or silent
        method, positions = (
            LEACE(shrinkage=SHRINKAGE) if method is None else method,
            usual_positions(model),
        )
        concepts = read_concepts(y, len(texts), getattr(method, "kind", "auto"))
        if target is not None and len(concepts) > 1:
            raise InputError("Steering is towards a class of one concept. Give one column as y.")
        code = None if target is None else concepts[0].code_of(target)
        if code is not None and layers is None:
            layers = [usual_layer(text_config(model.config).num_hidden_layers)]
        tokens = tokenized(model, tokenizer, texts)
        check_tokens(tokens.count)
        fitter = LayerFitter(concepts, np.arange(len(texts)), method, positions)
        fitter.check(tokens)
        erasers: dict[str, Eraser] = {}
        gaps: dict[str, Array] = {}
        with (
            running(title(model)),
            closing(LayerwiseRunner(model, tokens.batches(model.device))) as runner,
        ):
            names = runner.trace.modules(layers)

            def on_batch(name: str, done: float) -> None:
                report(f"Fitting at {name}", (names.index(name) + done) / len(names))

            for name in names:
                if code is None:
                    erasers[name] = fitter.fit_at(runner, name, partial(on_batch, name))
                else:
                    gaps[name] = fitter.gap_at(runner, name, code, partial(on_batch, name))
        steering = (
            None if code is None else Steering(gaps, concepts[0].classes[code], float(strength))
        )
        return cls(erasers, positions, Identity.of(model), steering)

    def _edits(self, strength: float | None) -> dict[str, nn.Module]:
        """Return the torch layer that edits each module's output."""
        if self.steering:
            if strength is None:
                strength = self.steering.strength
            check_strength(strength)
            return {name: ShiftModule(strength * gap) for name, gap in self.steering.gaps.items()}
        if strength is not None:
            raise InputError("This scrubber erases, and has no strength. Fit one with a target.")
        return {name: eraser.as_module() for name, eraser in self.erasers.items()}

    @contextmanager
    def applied(self, model: Any, strength: float | None = None) -> Iterator[Any]:
        """Edit every run of the `model`, in any thread, inside a `with` block.

        For a scrubber that steers, `strength` overrides the strength that it was fitted with.
        """
        inner = transformer_in(model)
        self._model.check(inner)
        with ExitStack() as hooks:
            for name, edit in self._edits(strength).items():
                module_name = named_here(inner, name)
                if module_name is None:
                    raise InputError(
                        f"{title(inner)} has no module {quoted(name, 80)}. Load it with the head "
                        "that the scrubber was fitted with."
                    )
                hooks.enter_context(editing(inner, module_name, edit, self.positions))
            yield model

    def control(self, seed: int = 0) -> "Scrubber":
        """Return a scrubber that makes edits of the same size in random directions.

        It removes the same number of directions at the same modules, or adds steering vectors of
        the same length. `seed` determines the directions.
        """
        rng, erasers = np.random.default_rng(seed), {}
        for name, eraser in self.erasers.items():
            directions = orthonormal(rng.standard_normal((eraser.dimensions, eraser.rank)))
            erasers[name] = Eraser(directions, directions.T, eraser.mean, {"method": "random"})
        return replace(self, erasers=erasers, steering=self.steering and self.steering.control(rng))

    def save(self, path: PathLike) -> None:
        """Write a safetensors file at `path`."""
        OutputFile(path, own_format=SCRUBBER_FORMAT).write(to_bytes(self))

    @classmethod
    def load(cls, path: PathLike) -> "Scrubber":
        """Load the scrubber file at `path`. No code in the file is run."""
        with open_for_reading(path) as file:
            return cls(*scrubber_file.read(file, str(path)))


def to_bytes(scrubber: Scrubber) -> bytes:
    """Return the contents of the scrubber's safetensors file."""
    model = asdict(scrubber._model)
    exact = {key: model.pop(key) for key in ("weights", "precision")}  # optional in this format
    about = {"positions": scrubber.positions, "model": model, "exact": exact}
    about["weights_sha256"] = model.pop("sha256")
    return scrubber_file.encode(scrubber.erasers, scrubber.steering, about)
