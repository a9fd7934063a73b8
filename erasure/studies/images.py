"""What an erasure did to images."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from PIL.Image import Image

from erasure.dataset.pictures import Canvas, Pictures
from erasure.eraser import Eraser
from erasure.eraser.base import BaseEraser
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice
from erasure.metrics.words.space import Space
from erasure.utils.arrays import Array
from erasure.utils.cache import remembered

Strip = dict[str, Image]

MOST_CLASSES = 6
_MOST_DIRECTIONS = 4
_SAMPLED_ROWS = 200
_FULL_CHANGE = 99.7  # the percentile of a change that is drawn as black or white


@dataclass(frozen=True)
class Step:
    image: Image
    probability: float


class ImageStudy:
    """A quantity counts as two classes here: below its median, and above."""

    def __init__(self, result: Result) -> None:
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

    def caption(self, row: int) -> str:
        if not self.concept.labelled[row]:
            return f"no label (image {row})"
        return f"{self.concept.name}: {self.class_of(row)} (image {row})"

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
    def _edits(self) -> Array:
        sample = self.vectors[self._fit_rows[:_SAMPLED_ROWS]]
        return sample - self.eraser(sample)

    @property
    def target(self) -> str | None:
        """The class that every image was moved to, if that is what was done."""
        return self.eraser.target

    def fitted(self, choice: MethodChoice) -> BaseEraser:
        """Another method, on the same fit rows."""

        def fit() -> BaseEraser:
            experiment = self.result.experiment
            return experiment.refit(choice, self._fit_rows, Callbacks())

        return remembered(self, (choice.method, *choice.settings.values()), fit)

    @property
    def projection(self) -> BaseEraser:
        """The result's own eraser, or beside a move LEACE's, which treats dark faces evenly."""
        return self.eraser if self.target is None else self.fitted(MethodChoice("leace"))

    def blend(self, row: int, shares: list[float]) -> list[Image]:
        """From the original at 0 to the edited picture at 1."""
        original = self.vectors[row]
        change = self.eraser(original) - original
        return [self.canvas.draw(original + share * change) for share in shares]

    @cached_property
    def full_change(self) -> float:
        """One scale for every difference, so that they can be compared."""
        return float(np.percentile(np.abs(self._edits), _FULL_CHANGE))

    @property
    def amplification(self) -> float:
        return (self.canvas.white - self.canvas.black) / (2 * self.full_change or 1)

    def strip(self, row: int) -> Strip:
        original = self.vectors[row]
        erased, title = self.eraser(original), "Erased" if self.target is None else "Moved"
        strip = {"Original": self.canvas.draw(original), title: self.canvas.draw(erased)}
        if self.target is not None:
            strip["Erased"] = self.canvas.draw(self.projection(original))
        without = self.pictures.without if self.target != self.concept.classes[-1] else None
        if without and (truth := without(row, self.concept.name)) is not None:
            strip["Drawn without"] = self.canvas.draw(truth)
        if self.target is not None:
            return strip
        return strip | {"Removed": self.canvas.draw_change(original - erased, self.full_change)}

    def directions(self) -> Strip:
        """The directions along which images are moved, each pointing to the last class."""
        last = len(self.concept.classes) - 1
        towards = self._mean(last) - self._mean(last, others=True)
        if isinstance(self.eraser, Eraser):
            left, right = self.eraser.left, self.eraser.right
        else:  # the patterns that its edits are mostly made of
            right = np.linalg.svd(self._edits, full_matrices=False)[2][:_MOST_DIRECTIONS]
            left = right.T
        columns = (left * np.where(right @ towards < 0, -1, 1)).T[:_MOST_DIRECTIONS]
        return {
            f"Direction {i}" if len(columns) > 1 else "The direction": self.canvas.draw_change(
                column, float(np.percentile(np.abs(column), _FULL_CHANGE))
            )
            for i, column in enumerate(columns, start=1)
        }

    def class_means(self) -> tuple[Strip, Strip]:
        """Of the fit rows, before and after."""
        present = np.unique(self.concept.values[self._fit_rows])[:MOST_CLASSES].tolist()
        before, after = {}, {}
        for code in present:
            name = self.concept.classes[code]
            before[name] = self.canvas.draw(self._mean(code))
            after[name] = self.canvas.draw(self._mean_after(code))
        return before, after

    def _mean_after(self, code: int) -> Array:
        if isinstance(self.eraser, Eraser):
            return self.eraser(self._mean(code))
        rows = self._fit_rows[self.concept.values[self._fit_rows] == code]
        return self.eraser(self.vectors[rows]).mean(axis=0)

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
        linear = self.eraser if isinstance(self.eraser, Eraser) else None
        towards = linear.left @ (linear.right @ apart) if linear else apart
        towards /= np.linalg.norm(towards) or 1
        unit = towards * (self._edits @ towards).std()
        moved = self.eraser(self.vectors[row]) + np.outer(amounts, unit)
        chances = self._probe(moved.astype(self.vectors.dtype))[:, code]
        return [Step(self.canvas.draw(v), float(p)) for v, p in zip(moved, chances, strict=True)]

    @cached_property
    def _space(self) -> Space:
        return Space(self.vectors, self.eraser)

    def neighbours(self, row: int, count: int) -> tuple[list[int], list[int]]:
        found = self._space.neighbours(row, count)
        return [near for near, _ in found.before], [near for near, _ in found.after]
