"""An eraser from a file, put to other data."""

import re
from collections.abc import Iterator
from dataclasses import dataclass

from erasure.dataset import Dataset
from erasure.dataset.encoding import TableEncoding
from erasure.dataset.layout import only_count
from erasure.eraser.base import BaseEraser, described, named_columns, reordered
from erasure.errors import InputError, listed
from erasure.io.encoders.image_features import older_features
from erasure.metrics.warning import AuditWarning


@dataclass(frozen=True)
class SavedEraser:
    """`tag` tells uploads of one name apart."""

    name: str
    eraser: BaseEraser
    tag: str = ""

    @property
    def encoder(self) -> str:
        return str(self.eraser.metadata.get("encoder", ""))

    def _check_encoding(self, data: Dataset) -> None:
        own = TableEncoding.in_metadata(self.eraser.metadata, self.name)
        given, names = data.origin.encoding, named_columns(self.eraser, "dimension_names")
        if own and data.dimension_names and data.origin.path and own != given:
            # An erased table, or features that were saved, have the encoded names already.
            if given or list(data.dimension_names) != names:
                raise InputError(
                    f"{self.name} needs its table encoded as it was when it was fitted. Read "
                    f"{data.name} again for that eraser (like=, or --like)."
                )
        elif given and names and not own:
            raise InputError(
                f"{self.name} was fitted on columns as they stood, and those of {data.name} are "
                "scaled and encoded. Do not use all columns (--all-columns)."
            )

    def _order(self, data: Dataset) -> list[int] | None:
        """Each of the data's columns' place in the eraser; None if names cannot tell."""
        fitted, given = named_columns(self.eraser, "dimension_names"), data.dimension_names
        if not (fitted and given):
            return None
        for fold in (str, lambda name: re.sub(r"[\W_]+", "_", name.casefold())):
            place = {fold(name): i for i, name in enumerate(fitted)}
            if sorted(place) == sorted(map(fold, given)):
                return [place[fold(name)] for name in given]
        is_unnamed = any(name.startswith("column ") for name in (fitted[0], given[0]))
        if (only_count(fitted) or only_count(given)) and (is_unnamed or not {*fitted} & {*given}):
            return None
        if only_count(fitted) and only_count(given) and len(fitted) != len(given):
            return None  # which is then refused for its width
        lacking = [name for name in fitted if name not in given]
        spare = [name for name in given if name not in fitted]
        differences = [f"lack {listed(lacking)}"] * bool(lacking)
        differences += [f"have {listed(spare)}, which the eraser does not"] * bool(spare)
        raise InputError(
            f"{self.name} was fitted on other columns: the vectors of {data.name} "
            f"{', and '.join(differences)}. Rename the columns if they are the same measures, or "
            "fit an eraser on this table."
        )

    def _cautions(self, data: Dataset) -> Iterator[AuditWarning]:
        layers = [self.eraser.metadata.get("layer"), data.origin.options.get("layer")]
        if self.encoder and data.encoder and self.encoder != data.encoder:
            text = (
                f"The eraser is for {self.encoder}, but the vectors are from {data.encoder}. Its "
                f"directions may mean nothing here.{older_features(self.encoder, data.encoder)}"
            )
            yield AuditWarning("other-encoder", text)
        elif None not in layers and layers[0] != layers[1]:
            text = "The eraser is for layer {}, but the vectors are layer {}.".format(*layers)
            yield AuditWarning("other-encoder", f"{text} Its directions may mean nothing here.")
        elif layers[0] is not None and layers[1] is None and "text" in data.origin.options:
            text = (
                f"The eraser is for layer {layers[0]}, but the texts' vectors are the model's "
                "output. Choose that layer (--layer)."
            )
            yield AuditWarning("other-encoder", text)

    def matched_to(self, data: Dataset) -> tuple[BaseEraser, list[AuditWarning]]:
        """The eraser in the order of the data's columns, and what to warn of."""
        self._check_encoding(data)
        eraser, order, warnings = self.eraser, self._order(data), list(self._cautions(data))
        if eraser.dimensions != data.vectors.shape[1]:
            source = f" ({self.encoder})" if self.encoder else ""
            raise InputError(
                f"{self.name} is for vectors of {eraser.dimensions:,} dimensions, but {data.name} "
                f"has {data.vectors.shape[1]:,}. Use vectors from the same encoder{source}."
                f"{older_features(self.encoder, data.encoder)}"
            )
        names = (named_columns(eraser, "dimension_names"), data.dimension_names)
        if order is None and (
            (names[0] and not only_count(names[0])) or (all(names) and not only_count(names[1]))
        ):
            text = (
                "Only one of the eraser and the data has names for its columns, so they were "
                f"matched by their places. The eraser's are {listed(names[0])}."
            )
            warnings.append(AuditWarning("columns-by-place", text))
        if order and order != sorted(order) and len(order) == eraser.dimensions:
            eraser = described(reordered(eraser, order), {"dimension_names": data.dimension_names})
            text = "The columns are in another order than the eraser's; matched by name."
            warnings.append(AuditWarning("columns-reordered", text))
        return eraser, warnings
