"""A result's plot before and after erasure, shared by the SVG, the coordinates and the report."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
import pandas as pd

from erasure.dataset import row_captions
from erasure.display.export.tables import rows_table, with_roles
from erasure.display.figures.scatter import Colouring, colouring
from erasure.display.figures.views import MOST_POINTS, View, first_axes, view
from erasure.experiment.result import Result
from erasure.utils.cache import remembered
from erasure.utils.names import free_name


@dataclass(frozen=True)
class ExportOptions:
    axes: str | None = None
    colour: str | None = None
    most_drawn: int = MOST_POINTS
    is_bare: bool = False  # if true, the rows' texts and images are left out


class Plot(NamedTuple):
    view: View
    axes_name: str
    colours: Colouring
    colour_name: str


def plot_of(result: Result, options: ExportOptions) -> Plot:
    """Return the rows' positions and colours, which are computed once for each set of options."""

    def compute() -> Plot:
        concept, table = result.question.read(result.data)[0][0], rows_table(result)
        axes = options.axes or first_axes(result.data, concept)
        placed = view(result.data.vectors, result.erasure, axes, concept, options.most_drawn)
        # Colour by the concept if the chosen colour is not a column, as with a probe's guesses.
        # Do so in a bare report too, since the chosen column could hold the rows' texts.
        is_usable = options.colour in table and not options.is_bare
        colour = str(options.colour) if is_usable else result.question.concepts[0]
        return Plot(placed, axes, colouring(table.get(colour), len(table)), colour)

    return remembered(result, options, compute)


def disclosure(result: Result) -> str:
    """Return a sentence that says which of the rows' contents a full report holds, if any."""
    captions, contents = row_captions(result.data), []
    if captions is not None:
        contents.append(f"the first words of “{captions.name}” for each row in its plots")
    if result.data.pictures:
        contents.append("small copies of the images")
    if not contents:
        return ""
    return (
        f"The file report.html includes some of your data: {', and '.join(contents)}. "
        "If you share the file, others will see this data."
    )


def coordinates(result: Result, options: ExportOptions) -> pd.DataFrame:
    """Return each plotted row's number, part of the split, concept and position in both plots."""
    placed = plot_of(result, options).view
    assert placed.after is not None
    order = np.argsort(placed.rows)
    concepts = result.data.columns[list(result.question.concepts)]
    table = with_roles(concepts, result.roles).iloc[placed.rows[order]]
    points = np.hstack([placed.before.points, placed.after.points])[order]
    table.insert(0, free_name("row", table.columns), table.index)
    for name, values in zip(("before_x", "before_y", "after_x", "after_y"), points.T, strict=True):
        table[free_name(name, table.columns)] = values
    return table
