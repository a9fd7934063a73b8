"""A result as it is pictured, which the figure, the coordinates and the report share."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from erasure.display.export.tables import rows_table
from erasure.display.figures.scatter import Colouring, colouring
from erasure.display.figures.views import MOST_POINTS, View, most_points, view
from erasure.experiment.curves import Curves
from erasure.experiment.result import Result
from erasure.experiment.studies.words import WordStudy, word_study
from erasure.utils.names import free_name


@dataclass(frozen=True, eq=False)
class Presentation:
    result: Result
    axes: str = "shared"
    colour: str | None = None
    curves: Curves | None = None
    most_drawn: int = MOST_POINTS

    @cached_property
    def view(self) -> View:
        result = self.result
        concept = result.question.read(result.data)[0][0]
        most = min(self.most_drawn, most_points(result.data))
        return view(result.data.vectors, result.erasure, self.axes, concept, most)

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
        """The drawn rows in their own order, with their labels."""
        placed, order = self.view, np.argsort(self.view.rows)
        assert placed.after is not None
        table = rows_table(self.result).iloc[placed.rows[order]]
        points = np.hstack([placed.before.points, placed.after.points])[order]
        table.insert(0, free_name("row", table.columns), table.index)
        for name, values in zip(
            ("before_x", "before_y", "after_x", "after_y"), points.T, strict=True
        ):
            table[free_name(name, table.columns)] = values
        return table
