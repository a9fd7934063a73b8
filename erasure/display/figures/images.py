"""The matrix of what erasing each attribute does to the others."""

import numpy as np
import plotly.graph_objects as go

from erasure.display.figures.style import figure, plain
from erasure.studies.attributes import CrossErasure


def matrix_figure(cross: CrossErasure) -> go.Figure:
    """Draw a heatmap of probe AUCs, with a row per edit and a column per probed attribute."""
    names = [plain(name, 18) for name in cross.names]
    places = list(range(len(names)))
    target = figure(
        "Each probe's AUC, after editing each attribute (chance is 0.50)",
        "Each row is an edit, and each column is the attribute that a probe reads. The probes are "
        "linear, and use only images that no eraser saw. A darker cell means that the "
        "probe lost more of its lead over chance. A dark cell under an attribute that was not "
        "edited is a side effect.",
        xaxis={
            "side": "top",
            "tickvals": places,
            "ticktext": names,
            "showgrid": False,
        },
        yaxis={
            "autorange": "reversed",
            "tickvals": list(range(len(cross.auc))),
            "ticktext": [
                "no edit ",
                *(f"{plain(cross.done_to(name), 36)} " for name in cross.erasers),
            ],
            "showgrid": False,
        },
    )
    lead = np.maximum(cross.auc[0] - 0.5, 0.05)
    return target.add_heatmap(
        z=((cross.auc[0] - cross.auc) / lead).clip(0, 1).tolist(),
        text=[[f"{value:.2f}" for value in row] for row in cross.auc],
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
