"""An eraser from a file, put to other data."""

from dataclasses import dataclass, replace

from erasure.dataset import Dataset
from erasure.eraser import Eraser
from erasure.errors import InputError
from erasure.metrics.warning import AuditWarning


@dataclass(frozen=True)
class SavedEraser:
    name: str
    eraser: Eraser

    @property
    def encoder(self) -> str:
        return str(self.eraser.metadata.get("encoder", ""))

    def names(self, field: str) -> list[str]:
        """A list of column names in the metadata."""
        names = self.eraser.metadata.get(field)
        return [str(name) for name in names] if isinstance(names, list) else []

    def matched_to(self, data: Dataset) -> tuple[Eraser, list[AuditWarning]]:
        """The eraser in the order of the data's columns, and what to warn of."""
        eraser, warnings = self.eraser, []
        if eraser.dimensions != data.vectors.shape[1]:
            source = f" ({self.encoder})" if self.encoder else ""
            raise InputError(
                f"{self.name} is for vectors of {eraser.dimensions:,} dimensions, but {data.name} "
                f"has {data.vectors.shape[1]:,}. Use vectors from the same encoder{source}."
            )
        if self.encoder and data.encoder and self.encoder != data.encoder:
            text = (
                f"The eraser is for {self.encoder}, but the vectors are from {data.encoder}. Its "
                "directions may mean nothing here."
            )
            warnings.append(AuditWarning("other-encoder", text))
        fitted, given = self.names("dimension_names"), list(data.dimension_names)
        if fitted != given and sorted(fitted) == sorted(given):
            position = {name: i for i, name in enumerate(fitted)}
            order = [position[name] for name in given]
            eraser = replace(
                eraser,
                left=eraser.left[order],
                right=eraser.right[:, order],
                mean=eraser.mean[order],
                metadata={**eraser.metadata, "dimension_names": given},
            )
            text = "The columns are in another order than the eraser's; matched by name."
            warnings.append(AuditWarning("columns-reordered", text))
        return eraser, warnings
