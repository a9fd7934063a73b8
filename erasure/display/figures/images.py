"""The matrix of what erasing each attribute does to the others."""

import numpy as np
import plotly.graph_objects as go

from erasure.display.figures.style import figure, plain
from erasure.studies.attributes import CrossErasure


def matrix_figure(cross: CrossErasure) -> go.Figure:
    """Draw a heatmap of probe accuracies, with a row per edit and a column per probed attribute."""
    names = [plain(name, 18) for name in cross.erasers]
    places = list(range(len(names)))
    target = figure(
        "Each probe's accuracy, after editing each attribute",
        "Each row is an edit, and each column is the attribute that a probe reads. The probes are "
        "ridge classifiers, trained on the eraser's training rows. A darker cell means that the "
        "probe lost more of its lead over chance. A dark cell under an attribute that was not "
        "edited is a side effect.",
        xaxis={
            "side": "top",
            "tickvals": places,
            "ticktext": [
                f"{n}<br>chance {c:.0%}" for n, c in zip(names, cross.chance, strict=True)
            ],
            "showgrid": False,
        },
        yaxis={
            "autorange": "reversed",
            "tickvals": [*places, len(names)],
            "ticktext": [
                "no edit ",
                *(f"{done} " for done in map(cross.done_to, cross.erasers, names)),
            ],
            "showgrid": False,
        },
    )
    lead = np.maximum(cross.accuracy[0] - cross.chance, 0.05)
    return target.add_heatmap(
        z=((cross.accuracy[0] - cross.accuracy) / lead).clip(0, 1).tolist(),
        text=[[f"{value:.0%}" for value in row] for row in cross.accuracy],
        texttemplate="%{text}",
        textfont={"size": 14},
        colorscale=[[0, "#ECEBF5"], [1, "#5F48DC"]],
        zmin=0,
        zmax=1,
        xgap=3,
        ygap=3,
        showscale=False,
        hoverinfo="skip",
    )
