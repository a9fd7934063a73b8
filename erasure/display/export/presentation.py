"""A result as it is pictured, which the figure, the coordinates and the report share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from erasure.dataset import row_captions
from erasure.dataset.concept import Concept
from erasure.display.export.tables import rows_table, with_roles
from erasure.display.figures.scatter import Colouring, colouring
from erasure.display.figures.views import MOST_POINTS, View, first_axes, view
from erasure.experiment.curves import Curves
from erasure.experiment.result import Result
from erasure.experiment.studies.words import WordStudy, word_study
from erasure.utils.names import free_name


@dataclass(frozen=True, eq=False)
class Presentation:
    result: Result
    axes: str | None = None
    colour: str | None = None
    curves: Curves | None = None
    most_drawn: int = MOST_POINTS
    is_bare: bool = False  # without the rows' texts and pictures

    @property
    def holds(self) -> str:
        """What a report gives away of the rows themselves. Empty if that is nothing."""
        data = self.result.data
        captions = row_captions(data)
        held = [f"the start of each drawn row's “{captions.name}”"] if captions is not None else []
        held += ["small copies of the pictures"] * bool(data.pictures)
        return "" if self.is_bare or not held else f"The report holds {' and '.join(held)}."

    @cached_property
    def view(self) -> View:
        result = self.result
        axes = self.axes_name
        return view(result.data.vectors, result.erasure, axes, self._concept, self.most_drawn)

    @cached_property
    def _concept(self) -> Concept:
        return self.result.question.read(self.result.data)[0][0]

    @property
    def axes_name(self) -> str:
        return self.axes or first_axes(self.result.data, self._concept)

    @property
    def colour_name(self) -> str:
        """A probe's guesses are no column, and are exported as the concept's own colours."""
        is_column = self.colour is not None and self.colour in rows_table(self.result)
        return str(self.colour) if is_column else self.result.question.concepts[0]

    @cached_property
    def colours(self) -> Colouring:
        table = rows_table(self.result)
        return colouring(table.get(self.colour_name), len(table))

    @cached_property
    def words(self) -> WordStudy | None:
        return word_study(self.result)

    def coordinates(self) -> pd.DataFrame:
        """Return where the drawn rows are, with their numbers, their roles and the concept."""
        placed, order = self.view, np.argsort(self.view.rows)
        assert placed.after is not None
        concepts = self.result.data.columns[list(self.result.question.concepts)]
        table = with_roles(concepts, self.result.roles).iloc[placed.rows[order]]
        points = np.hstack([placed.before.points, placed.after.points])[order]
        table.insert(0, free_name("row", table.columns), table.index)
        for name, values in zip(
            ("before_x", "before_y", "after_x", "after_y"), points.T, strict=True
        ):
            table[free_name(name, table.columns)] = values
        return table
