"""What an erasure did to images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL.Image import Image

from erasure.dataset.pictures import Canvas, Pictures
from erasure.experiment.report import AuditReport
from erasure.metrics.words.space import Space
from erasure.utils.arrays import Array

Strip = dict[str, Image]

_MOST_CLASSES = 6
_MOST_DIRECTIONS = 4
_SAMPLED_ROWS = 200
_FULL_CHANGE = 99.7  # the percentile of a change that is drawn as black or white


@dataclass(frozen=True)
class Step:
    image: Image
    probability: float


class ImageStudy:
    """A quantity counts as two classes here: below its median, and above."""

    def __init__(self, result: AuditReport) -> None:
        assert result.data.pictures is not None
        self.result, self.eraser, self.vectors = result, result.fit.eraser, result.data.vectors
        self.pictures: Pictures = result.data.pictures
        self.concept = result.question.read(result.data)[0][0].as_classes()
        self._fit_rows = np.flatnonzero(result.roles == "fit")

    @property
    def canvas(self) -> Canvas:
        assert self.pictures.canvas is not None
        return self.pictures.canvas

    def class_of(self, row: int) -> str:
        return self.concept.classes[self.concept.values[row]]

    def test_rows(self, count: int, only: str | None = None, shuffle: int = 0) -> list[int]:
        """The classes take turns, the last one first: that is the one with the attribute."""
        rows = np.random.default_rng(shuffle).permutation(
            np.flatnonzero(self.result.roles == "test")
        )
        codes = self.concept.values[rows]
        turn = np.zeros(len(rows), int)
        for code in np.unique(codes):
            turn[codes == code] = np.arange((codes == code).sum())
        ordered = rows[np.lexsort((-codes, turn))].tolist()
        return [row for row in ordered if only in (None, self.class_of(row))][:count]

    def _mean(self, code: int, *, others: bool = False) -> Array:
        rows = self._fit_rows[(self.concept.values[self._fit_rows] == code) != others]
        return self.vectors[rows if len(rows) else self._fit_rows].mean(axis=0)

    @cached_property
    def full_change(self) -> float:
        """One scale for every difference, so that they can be compared."""
        sample = self.vectors[self._fit_rows[:_SAMPLED_ROWS]]
        return float(np.percentile(np.abs(sample - self.eraser(sample)), _FULL_CHANGE))

    @property
    def amplification(self) -> float:
        return (self.canvas.white - self.canvas.black) / (2 * self.full_change or 1)

    def strip(self, row: int) -> Strip:
        original = self.vectors[row]
        erased = self.eraser(original)
        strip = {"Original": self.canvas.draw(original), "Erased": self.canvas.draw(erased)}
        without = self.pictures.without
        if without and (truth := without(row, self.concept.name)) is not None:
            strip["Drawn without"] = self.canvas.draw(truth)
        return strip | {"Removed": self.canvas.draw_change(original - erased, self.full_change)}

    def directions(self) -> Strip:
        """The directions along which images are moved, each pointing to the last class."""
        towards = self._mean(len(self.concept.classes) - 1) - self.eraser.mean
        signs = np.where(self.eraser.right @ towards < 0, -1, 1)
        columns = (self.eraser.left * signs).T[:_MOST_DIRECTIONS]
        return {
            f"Direction {i}" if len(columns) > 1 else "The direction": self.canvas.draw_change(
                column, float(np.percentile(np.abs(column), _FULL_CHANGE))
            )
            for i, column in enumerate(columns, start=1)
        }

    def class_means(self) -> tuple[Strip, Strip]:
        """Of the fit rows, before and after."""
        present = np.unique(self.concept.values[self._fit_rows])[:_MOST_CLASSES].tolist()
        means = {self.concept.classes[code]: self._mean(code) for code in present}
        before = {name: self.canvas.draw(mean) for name, mean in means.items()}
        return before, {name: self.canvas.draw(self.eraser(mean)) for name, mean in means.items()}

    @cached_property
    def _probe(self) -> Callable[[Array], Array]:
        from erasure.probes.linear import fit_tuned
        from erasure.probes.scaler import Scaler

        rows = self._fit_rows
        scaler = Scaler.of(self.vectors[rows])
        model = fit_tuned(scaler(self.vectors[rows]), self.concept.take(rows), rows)
        return lambda vectors: model.predict(scaler(vectors))

    def slide(self, row: int, amounts: list[float]) -> list[Step]:
        """0 is the erased image, and 1 is a standard deviation of the rows along the removed
        direction, towards its class. The probability of that class is the original probe's."""
        code = int(self.concept.values[row])
        apart = self._mean(code) - self._mean(code, others=True)
        towards = self.eraser.left @ (self.eraser.right @ apart)
        towards /= np.linalg.norm(towards) or 1
        sample = self.vectors[self._fit_rows[:_SAMPLED_ROWS]]
        unit = towards * ((sample - self.eraser(sample)) @ towards).std()
        moved = self.eraser(self.vectors[row]) + np.outer(amounts, unit)
        chances = self._probe(moved.astype(self.vectors.dtype))[:, code]
        return [Step(self.canvas.draw(v), float(p)) for v, p in zip(moved, chances, strict=True)]

    @cached_property
    def _space(self) -> Space:
        return Space(self.vectors, self.eraser)

    def neighbours(self, row: int, count: int) -> tuple[list[int], list[int]]:
        found = self._space.neighbours(row, count)
        return [near for near, _ in found.before], [near for near, _ in found.after]
