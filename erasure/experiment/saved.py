"""Apply an eraser that was loaded from a file to other data."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import ClassVar

from erasure.dataset import Dataset
from erasure.dataset.encoder import EncoderSpec, mismatch
from erasure.dataset.encoding import TableEncoding
from erasure.eraser.base import BaseEraser, described, named_columns, reordered
from erasure.errors import InputError, listed
from erasure.metrics.warning import AuditWarning
from erasure.utils.by_name import column_order, only_count


@dataclass(frozen=True)
class SavedEraser:
    """An eraser from a file. `tag` distinguishes uploads that have the same name."""

    name: str
    eraser: BaseEraser
    tag: str = ""
    method: ClassVar[str] = "saved"
    title: ClassVar[str] = "the saved eraser"
    is_fitted_here: ClassVar[bool] = False
    rank: ClassVar[None] = None

    @property
    def encoder(self) -> str:
        return str(self.eraser.metadata.get("encoder", ""))

    def _check_encoding(self, data: Dataset) -> None:
        """Raise InputError unless the table's columns are encoded as the eraser expects."""
        eraser_encoding = TableEncoding.in_metadata(self.eraser.metadata, self.name)
        data_encoding, names = data.origin.encoding, named_columns(self.eraser, "dimension_names")
        if (
            eraser_encoding
            and data.dimension_names
            and data.origin.path
            and eraser_encoding != data_encoding
        ):
            # An erased table, or features that were saved, have the encoded names already.
            if data_encoding or list(data.dimension_names) != names:
                raise InputError(
                    f"{self.name} needs the table's columns to be encoded in the same way as when "
                    f"it was trained. Read {data.name} again with that eraser's encoding.",
                    like=None,
                )
        elif data_encoding and names and not eraser_encoding:
            raise InputError(
                f"{self.name} was trained on raw columns, but the columns of {data.name} have been "
                "scaled and encoded. Turn off the option to use all columns.",
                all_columns=None,
            )

    @property
    def concepts(self) -> list[str]:
        """The columns whose labels the eraser was fitted on, if its file records them."""
        return named_columns(self.eraser, "concepts")

    def other_concept(self, audited: Sequence[str]) -> Iterator[AuditWarning]:
        """Yield a warning if the eraser was fitted for none of the `audited` concepts."""
        if self.concepts and not {*self.concepts} & {*audited}:
            text = (
                f"The eraser was trained to remove {listed(self.concepts)}, but the audit checks "
                f"{listed(audited)}. Unless those are the same concept, the scores say nothing "
                f"about {listed(self.concepts)}."
            )
            yield AuditWarning("other-concept", text)

    def _encoder_warnings(self, data: Dataset) -> Iterator[AuditWarning]:
        """Yield a warning if the eraser was made for another encoder or another layer."""
        layers = [self.eraser.metadata.get("layer"), data.origin.options.get("layer")]
        if text := mismatch(self.eraser.metadata, data.encoder, data.origin.spec):
            yield AuditWarning("other-encoder", text)
        elif data.origin.spec and EncoderSpec.in_metadata(self.eraser.metadata):
            return
        elif None not in layers and layers[0] != layers[1]:
            text = "The eraser is for layer {}, but the vectors are from layer {}.".format(*layers)
            yield AuditWarning("other-encoder", f"{text} Its directions may mean nothing here.")
        elif layers[0] is not None and layers[1] is None and "text" in data.origin.options:
            text = (
                f"The eraser is for layer {layers[0]}, but the texts' vectors are the model's "
                f"final output. Choose layer {layers[0]}."
            )
            yield AuditWarning("other-encoder", text, layer=None)

    def matched_to(self, data: Dataset) -> tuple[BaseEraser, list[AuditWarning]]:
        """Return the eraser, reordered to match the data's columns, and any warnings."""
        self._check_encoding(data)
        eraser, warnings = self.eraser, list(self._encoder_warnings(data))
        names = (named_columns(eraser, "dimension_names"), data.dimension_names)
        order = column_order(*names, self.name, data.name)
        if eraser.dimensions != data.vectors.shape[1]:
            source = f" ({self.encoder})" if self.encoder else ""
            raise InputError(
                f"{self.name} is for vectors of {eraser.dimensions:,} dimensions, but {data.name} "
                f"has {data.vectors.shape[1]:,}. Use vectors from the same encoder{source}."
            )
        if order is None and (
            (names[0] and not only_count(names[0])) or (all(names) and not only_count(names[1]))
        ):
            text = (
                "The columns were matched by their position, because the eraser and the data do "
                "not both have names for them. Check that the data's columns are in the eraser's "
                f"order, which is {listed(names[0])}."
            )
            warnings.append(AuditWarning("columns-by-place", text))
        if order and order != sorted(order) and len(order) == eraser.dimensions:
            eraser = described(reordered(eraser, order), {"dimension_names": data.dimension_names})
            text = (
                "The data's columns are in another order than the eraser's, so they were matched "
                "by name."
            )
            warnings.append(AuditWarning("columns-reordered", text))
        return eraser, warnings
