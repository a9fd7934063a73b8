"""Animations that follow one slider. Every frame is computed here, and the browser plays them."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from erasure.display.figures import layout
from erasure.display.figures.style import GREY, PALETTE, add_legend, figure
from erasure.utils.arrays import Array

_SHAPES = (("circle", "●"), ("diamond", "◆"), ("square", "■"))


class Scene:
    """One figure of an animation.

    Its methods take points of shape (n, 2) or (n, 3). Points that move have an extra first axis,
    with an entry for each frame.
    """

    def __init__(self, title: str, **layout: Any) -> None:
        self.figure = figure(title, hovermode=False, **layout)
        self.tracks: list[dict[str, Any]] = []

    @classmethod
    def plane(cls, title: str, reach: float) -> "Scene":
        """Create a 2D scene from -reach to reach, with equal scales so that angles are true."""
        axis = {"range": [-reach, reach], "showticklabels": False, "dtick": reach / 3}
        return cls(title, xaxis=axis, yaxis=axis | {"scaleanchor": "x"})

    @classmethod
    def space(cls, title: str, reach: float, eye: tuple[float, float, float]) -> "Scene":
        """Create a 3D scene from -reach to reach, with the camera at `eye`."""
        axis = {"range": [-reach, reach], "showticklabels": False, "title_text": ""}
        axis |= {"gridcolor": "#9A9EAA", "gridwidth": 1, "zeroline": False, "dtick": reach / 1.01}
        camera = {"eye": dict(zip("xyz", eye, strict=True))}
        scene = {f"{name}axis": axis for name in "xyz"} | {"aspectmode": "cube", "camera": camera}
        return cls(title, scene=scene | {"dragmode": "turntable"}, uirevision="keep")

    @classmethod
    def chart(cls, title: str, xaxis: dict[str, Any], yaxis: dict[str, Any]) -> "Scene":
        """Create a 2D scene with these Plotly settings for its axes."""
        return cls(title, xaxis=xaxis, yaxis=yaxis)

    def add(self, points: Array, kind: str = "scatter", trail: bool = False, **style: Any) -> None:
        """Add a Plotly trace. A `trail` is a path that gains one point in each frame."""
        axes = np.moveaxis(np.asarray(points, float).round(4), -1, 0)
        places = dict(zip("xyz", axes.tolist(), strict=False))
        if axes.ndim == 3 or trail:
            self.tracks.append({"trace": len(self.figure.data), "places": places, "trail": trail})
            places = {}
        self.figure.add_trace({"type": "scatter3d" if len(axes) == 3 else kind, **places, **style})

    def dots(self, points: Array, colour: str, size: float, name: str = "", **marker: Any) -> None:
        self.add(points, mode="markers", marker={"color": colour, "size": size, **marker})
        if name:
            add_legend(self.figure, name, colour, "dot")

    def classes(
        self, points: Array, labels: Array, names: Sequence[str] = "AB", **marker: Any
    ) -> None:
        """Draw points with a colour and a marker shape for each class.

        The points are shuffled, so that no class is painted over another.
        """
        order = np.random.default_rng(0).permutation(len(labels))
        marker = {"size": 4 if points.shape[-1] == 3 else 8, "opacity": 0.85} | marker
        if np.ndim(marker["size"]):
            marker["size"] = marker["size"][order].tolist()
        marker["symbol"] = [_SHAPES[code][0] for code in labels[order]]
        marker |= {"color": [PALETTE[code] for code in labels[order]]}
        self.add(points[..., order, :], mode="markers", marker={"line_width": 0} | marker)
        for name, colour, (_, glyph) in zip(names, PALETTE, _SHAPES, strict=False):
            entry = {"name": name, "colour": colour, "glyph": glyph}
            legend = self.figure.layout.meta["legend"]
            if entry not in legend:
                legend.append(entry)

    def line(
        self, points: Array, colour: str = GREY, name: str = "", trail: bool = False, **line: Any
    ) -> None:
        self.add(points, trail=trail, mode="lines", line={"color": colour, "width": 2.5} | line)
        if name:
            add_legend(self.figure, name, colour, "dash" if "dash" in line else "line")

    def arrows(
        self, tails: Array, tips: Array, colour: str, name: str = "", width: float = 4
    ) -> None:
        """Draw 2D arrows from `tails` to `tips`, leaving out those that have almost no length."""
        tails, tips = np.broadcast_arrays(tails, tips)
        tips = np.where(np.linalg.norm(tips - tails, axis=-1, keepdims=True) < 0.02, np.nan, tips)
        path = np.stack([tails, tips, np.full(tips.shape, np.nan)], axis=-2)
        sizes = [0, 6 + 3 * width, 0] * tips.shape[-2]
        head = {"symbol": "arrow", "angleref": "previous", "size": sizes, "opacity": 1}
        self.add(
            path.reshape(*tips.shape[:-2], -1, 2),
            mode="lines+markers",
            line={"color": colour, "width": width},
            marker=head | {"color": colour, "line_width": 0},
        )
        if name:
            add_legend(self.figure, name, colour)

    def arrow(self, tips: Array, colour: str, name: str = "") -> None:
        """Draw one arrow from the origin. `tips` has its tip in each frame."""
        self.arrows(np.zeros(2), tips[..., None, :], colour, name)


@dataclass(frozen=True)
class Film:
    """An animation of several scenes that share one slider.

    label, unit: the slider's name, and the unit shown after its value.
    values, captions: the slider's value and the caption in each frame.
    start: the frame that is shown first.
    stride: the number of frames that the Step button moves.
    seconds: the time that Play takes for all the frames.
    drawings: the link fragments that open the film's points in the playground. There is one for
        each frame, or a single one for all the frames, or none.
    """

    scenes: Sequence[Scene]
    label: str
    values: Sequence[float] | Array
    captions: Sequence[str]
    unit: str = ""
    start: int = 0
    stride: int = 1
    seconds: float = 4
    drawings: Sequence[str] = ()

    def describe(self) -> str:
        """Return the JSON from which the browser plays the animation."""
        film = {name: value for name, value in vars(self).items() if name != "scenes"}
        film["values"] = [f"{value:.3g}" for value in self.values]
        film["tracks"] = [scene.tracks for scene in self.scenes]
        figures = [scene.figure for scene in self.scenes]
        return layout.describe(figures, height=320, min_width=260, film=film)


def morph(start: Array, end: Array, shares: Array) -> Array:
    """Interpolate points from `start` to `end`, with a frame for each share between 0 and 1."""
    return start + shares[:, None, None] * (end - start)


def lines_along(directions: Array, through: Array | float = 0.0) -> Array:
    """Return the two ends of a line along each unit direction, long enough to cross any plot."""
    return np.stack([through - 30 * directions, through + 30 * directions], axis=-2)
