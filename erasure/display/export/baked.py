"""A baked model's folder, with its model card."""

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

This is {encoder}, followed by one linear layer that removes {removed}{concepts}. Erasure Lab
made it, and is not needed to use it. The encoder's own licence still applies.

```python
from sentence_transformers import SentenceTransformer

vectors = SentenceTransformer("path/to/this/folder").encode(["A sentence."])
```

`encode`, `encode_query` and `encode_document` give the same vectors. {prompt} Another prompt, or
cutting the vectors shorter, can bring the concept back. {versions}

text-embeddings-inference fails to start on this folder, because it needs a `config.json` at the
top. That is on purpose: some of its versions and backends would skip the eraser. This was read in
its source, and not run. The model in `0_Transformer` has no
eraser, so do not serve that.

## The vectors' length

{length}

## The audit

{audit}

## The check

{check}
"""
_NOT_RESCALED = "The vectors are not rescaled to length 1 after erasure{though}."
_RESCALING = (
    "Rescaling them can bring the concept back, and both `normalize_embeddings=True` and cosine "
    "similarity rescale them. So this model declares {similarity} as its similarity."
)
_NO_AUDIT = Advice(
    "No audit came with this eraser, so nothing is known here of what it leaves. Audit it on "
    "labelled texts with `erasure run`, and bake it again with that run's audit.json.",
    audit=None,
)


def read_audit(path: Path) -> dict[str, Any]:
    with open_for_reading(path) as file:
        try:
            return audit_record(json.load(file))
        except (ValueError, KeyError, TypeError) as error:
            raise InputError(f"{path} is not an audit. Give the audit.json of a run.") from error


@dataclass(frozen=True)
class Recipe:
    """`audit` is as `audit_record` gives it."""

    eraser: Eraser
    encoder: TextEncoder
    audit: Mapping[str, Any] | None
    cautions: tuple[str, ...]

    @classmethod
    def of(
        cls, eraser: BaseEraser, model: str | None, audit: Mapping[str, Any] | None = None
    ) -> "Recipe":
        """Another `model` keeps the eraser's pooling, layer and prompt."""
        if not isinstance(eraser, Eraser):
            raise InputError(
                "Transport's map is not linear, so no stock layer can hold it. Bake the eraser of "
                "another method."
            )
        own = str(eraser.metadata.get("encoder") or "").strip()
        if not (model or own):
            raise InputError("The eraser does not name its encoder. Name one.", encoder=None)
        fitted = TextEncoder.named(own or str(model))
        encoder = TextEncoder.named(model or own)
        if encoder == TextEncoder(encoder.model):
            encoder = replace(fitted, model=encoder.model)
        if encoder.is_template:
            raise InputError(
                "sentence-transformers can put a prompt before a text, but not around it. Fit the "
                "eraser with a prompt that has no {text}."
            )
        cautions: tuple[str, ...] = ()
        if (layer := eraser.metadata.get("layer")) is not None and encoder.layer is None:
            cautions += (
                f"The eraser was fitted on layer {layer} of saved states. Unless those are what "
                f"{encoder.name} gives, it erases nothing here, and the audit does not hold.",
            )
        audit = audit or eraser.metadata.get(AUDIT_KEY)
        return cls(eraser, encoder, audit, cautions)


def _audit_section(audit: Mapping[str, Any] | None) -> str:
    if not audit:
        return _NO_AUDIT
    table = pd.DataFrame(audit["scores"]).map(as_markdown_text)
    warnings = "\n".join(f"- {as_markdown_text(text)}" for text in audit["warnings"])
    scope = f"It was made on {audit['rows']:,} rows, and holds only for texts like those."
    parts = as_markdown_text(audit["verdict"]), table.to_markdown(index=False), scope, warnings
    return "\n\n".join(filter(None, parts))


def _write(recipe: Recipe, folder: Path) -> list[str]:
    """Gives what the user should be told."""
    baked = bake(recipe.encoder, recipe.eraser, folder)
    though = ", though the encoder's own had that length" * baked.had_unit_length
    similarity = {"dot": "the dot product", "euclidean": "Euclidean distance"}[baked.similarity]
    leak = (recipe.audit or {}).get("cosine") or "What cosine search would leak was not measured."
    length = f"{_NOT_RESCALED.format(though=though)} {_RESCALING.format(similarity=similarity)}"
    cautions = [
        *recipe.cautions,
        *(f"{c} If so, the audit does not hold." for c in [baked.caution] if c),
    ]
    prompt = f"Each puts {baked.spec.prompt!r} before the text, as was audited."
    check = (
        "Loaded back and tried on a few texts through all three calls, this model differs from the "
        f"eraser applied to the encoder's vectors by at most {baked.difference:.0e}."
    )
    encoder = recipe.encoder
    if folder_version(encoder.model):  # the card is for others, and the path is the user's own
        encoder = replace(encoder, model=Path(encoder.model).resolve().name)
    concepts = named_columns(recipe.eraser, "concepts")
    card = _CARD.format(
        title=as_markdown_text(f"{Path(encoder.model).name}, with an eraser"),
        encoder=as_markdown_text(encoder.name),
        removed=counted(recipe.eraser.rank, "direction"),
        concepts=as_markdown_text(f", fitted for {listed(concepts)}" if concepts else ""),
        length=f"{length} {as_markdown_text(leak)}",
        prompt=as_markdown_text(prompt) if baked.spec.prompt else "None adds a prompt.",
        versions=(
            "It needs sentence-transformers 6, for its template."
            if baked.spec.template
            else f"It loads in sentence-transformers from version {baked.oldest_version}, if the "
            "encoder does."
        ),
        audit="\n\n".join([*map(as_markdown_text, cautions), _audit_section(recipe.audit)]),
        check=check,
    )
    (folder / "README.md").write_text(card, "utf-8", errors="replace")
    return [*cautions, check, f"{length} {leak}", *[_NO_AUDIT] * (not recipe.audit)]


def write_baked(recipe: Recipe, folder: OutputFolder) -> list[str]:
    with folder.writing() as new:
        return _write(recipe, new)


def baked_zip(recipe: Recipe) -> bytes:
    packed = io.BytesIO()
    with tempfile.TemporaryDirectory() as folder, zipfile.ZipFile(packed, "w") as archive:
        _write(recipe, Path(folder))
        for path in sorted(Path(folder).rglob("*")):
            archive.write(path, path.relative_to(folder))
    return packed.getvalue()
