"""Write a baked model, which is an encoder with an eraser built in, and its model card."""

import io
import json
import tempfile
import zipfile
from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from erasure.display.export.record import AUDIT_KEY, audit_record
from erasure.display.export.tables import as_markdown_text
from erasure.encoders.baking import bake
from erasure.encoders.catalogue import TextEncoder
from erasure.encoders.hub import folder_version
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser, named_columns
from erasure.errors import Advice, InputError, counted, listed
from erasure.utils.files import open_for_reading
from erasure.utils.outputs import OutputFolder

_CARD = """\
---
library_name: sentence-transformers
pipeline_tag: sentence-similarity
tags: [sentence-transformers, concept-erasure]
---

# {title}

This is {encoder}, followed by one linear layer that erases a concept from its vectors. That layer,
the eraser, removes {removed}{concepts}. The model was made with Erasure Lab, but you do not need
Erasure Lab to use it. The encoder's own licence still applies.

## How to use it

```python
from sentence_transformers import SentenceTransformer

vectors = SentenceTransformer("path/to/this/folder").encode(["A sentence."])
```

`encode`, `encode_query` and `encode_document` give the same vectors. {prompt} Do not use another
prompt, and do not truncate the vectors, because either can bring the concept back. {versions}

Do not serve the model in `0_Transformer` on its own, because it has no eraser.

text-embeddings-inference fails to start on this folder, because the folder has no `config.json` at
its top level. That is on purpose: some versions and backends of that server would skip the eraser.
This comes from reading the server's source code, and has not been tested.

## The vectors' length

{length}

## The audit

The audit checks whether the concept is gone. It trains probes, which are classifiers that try to
predict the concept from the vectors. If erasure works, a probe's score falls to chance, which is
the score of guessing.

{audit}

## The check

{check}
"""
_NOT_RESCALED = "The vectors are not rescaled to length 1 after erasure{though}."
_RESCALING = (
    "Rescaling them can bring the concept back, and both `normalize_embeddings=True` and cosine "
    "similarity rescale them. This model therefore declares {similarity} as its similarity."
)
_NO_AUDIT = Advice(
    "No audit came with this eraser, so it is not known how much of the concept remains. Audit the "
    "eraser on labelled texts with `erasure run`, and bake it again with that run's audit.json.",
    audit=None,
)


def read_audit(path: Path) -> dict[str, Any]:
    """Read a run's audit.json, and return the short record that a model card shows."""
    with open_for_reading(path) as file:
        try:
            return audit_record(json.load(file))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not an audit. Give the audit.json of a run.") from error


@dataclass(frozen=True)
class Recipe:
    """Everything that is needed to bake a model. `audit` is a record from `audit_record`."""

    eraser: Eraser
    encoder: TextEncoder
    audit: Mapping[str, Any] | None
    warnings: tuple[str, ...]

    @classmethod
    def of(
        cls, eraser: BaseEraser, model: str | None, audit: Mapping[str, Any] | None = None
    ) -> "Recipe":
        """Check that the eraser can be baked, and return its recipe.

        `model` replaces the encoder that the eraser names. If it is only a model's name, the
        eraser's pooling, layer and prompt are kept. `audit` replaces the eraser's stored audit.
        """
        if not isinstance(eraser, Eraser):
            raise InputError(
                "Transport's map is not linear, so no standard sentence-transformers layer can "
                "hold it. Bake the eraser of another method."
            )
        recorded_name = str(eraser.metadata.get("encoder") or "").strip()
        if not (model or recorded_name):
            raise InputError(
                "The eraser does not name its encoder. Name the model that made its vectors.",
                encoder=None,
            )
        fitted_encoder = TextEncoder.named(recorded_name or str(model))
        encoder = TextEncoder.named(model or recorded_name)
        if encoder == TextEncoder(encoder.model):
            encoder = replace(fitted_encoder, model=encoder.model)
        if encoder.is_template:
            raise InputError(
                "sentence-transformers can put a prompt before a text, but not around it. Fit the "
                "eraser with a prompt that has no {text}."
            )
        warnings: tuple[str, ...] = ()
        layer = eraser.metadata.get("layer")
        if layer is not None and encoder.layer is None:
            warnings += (
                f"The eraser was fitted on layer {layer} of saved states. Unless {encoder.name} "
                "outputs those same states, the eraser removes nothing in this model, and the "
                "audit does not hold.",
            )
        audit = audit or eraser.metadata.get(AUDIT_KEY)
        return cls(eraser, encoder, audit, warnings)


def _audit_section(audit: Mapping[str, Any] | None) -> str:
    """Return the model card's section on the audit, as Markdown."""
    if not audit:
        return _NO_AUDIT
    table = pd.DataFrame(audit["scores"]).map(as_markdown_text)
    warnings = "\n".join(f"- {as_markdown_text(text)}" for text in audit["warnings"])
    scope = f"The audit was made on {audit['rows']:,} rows, and holds only for texts like those."
    parts = as_markdown_text(audit["verdict"]), table.to_markdown(index=False), scope, warnings
    return "\n\n".join(part for part in parts if part)


def _write(recipe: Recipe, folder: Path) -> list[str]:
    """Write the model and its card into a folder, and return the messages for the user."""
    baked = bake(recipe.encoder, recipe.eraser, folder)
    though = ", though the encoder's own had that length" if baked.had_unit_length else ""
    similarity = {"dot": "the dot product", "euclidean": "Euclidean distance"}[baked.similarity]
    leak = (recipe.audit or {}).get("cosine")
    if not leak:
        leak = "How much of the concept cosine search would reveal was not measured."
    length = f"{_NOT_RESCALED.format(though=though)} {_RESCALING.format(similarity=similarity)}"
    warnings = list(recipe.warnings)
    if baked.caution:
        warnings.append(f"{baked.caution} If so, the audit does not hold.")
    prompt = f"All three put {baked.spec.prompt!r} before the text, as the audit did."
    check = (
        "The saved model was loaded again and checked on a few texts, with `encode`, "
        "`encode_query` and `encode_document`. Its vectors differ from the encoder's erased "
        f"vectors by at most {baked.difference:.0e}."
    )
    encoder = recipe.encoder
    if folder_version(encoder.model):  # others will read the card, so leave out the local path
        encoder = replace(encoder, model=Path(encoder.model).resolve().name)
    concepts = named_columns(recipe.eraser, "concepts")
    card = _CARD.format(
        title=as_markdown_text(f"{Path(encoder.model).name}, with an eraser"),
        encoder=as_markdown_text(encoder.name),
        removed=counted(recipe.eraser.rank, "direction"),
        concepts=as_markdown_text(f", and was fitted for {listed(concepts)}" if concepts else ""),
        length=f"{length} {as_markdown_text(leak)}",
        prompt=as_markdown_text(prompt) if baked.spec.prompt else "None of them adds a prompt.",
        versions=(
            "The model needs sentence-transformers 6, because it uses a template."
            if baked.spec.template
            else f"The model loads in sentence-transformers from version {baked.oldest_version} "
            "on, provided that the encoder itself does."
        ),
        audit="\n\n".join([*map(as_markdown_text, warnings), _audit_section(recipe.audit)]),
        check=check,
    )
    (folder / "README.md").write_text(card, "utf-8", errors="replace")
    messages = [*warnings, check, f"{length} {leak}"]
    if not recipe.audit:
        messages.append(_NO_AUDIT)
    return messages


def write_baked(recipe: Recipe, folder: OutputFolder) -> list[str]:
    """Save the baked model in the output folder, and return the messages for the user."""
    with folder.writing() as staging:
        return _write(recipe, staging)


def baked_zip(recipe: Recipe) -> bytes:
    """Return the baked model's folder as a zip archive."""
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(packed, "w") as archive:
        _write(recipe, Path(folder))
        for path in sorted(Path(folder).rglob("*")):
            archive.write(path, path.relative_to(folder))
    return packed.getvalue()
