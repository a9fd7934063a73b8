"""Draw what an erasure did to images."""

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
    """One image on the slider, with the original probe's probability for the image's class."""

    image: Image
    probability: float


class ImageStudy:
    """Draws the images of one result before and after the edit.

    A continuous concept is treated as two classes: below its median, and above it.
    """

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
        """Return up to `count` test rows, alternating between the classes.

        The last class comes first, because it is the one that has the attribute. `only` keeps a
        single class, and `shuffle` is the seed of the order.
        """
        rows = np.random.default_rng(shuffle).permutation(
            np.flatnonzero(self.result.roles == "test")
        )
        codes = self.concept.values[rows]
        rank_in_class = np.zeros(len(rows), int)
        for code in np.unique(codes):
            rank_in_class[codes == code] = np.arange((codes == code).sum())
        ordered = rows[np.lexsort((-codes, rank_in_class))].tolist()
        return [row for row in ordered if only in (None, self.class_of(row))][:count]

    def _mean(self, code: int, *, others: bool = False) -> Array:
        """Return the mean training vector of one class, or with `others` of all other classes."""
        rows = self._fit_rows[(self.concept.values[self._fit_rows] == code) != others]
        return self.vectors[rows if len(rows) else self._fit_rows].mean(axis=0)

    @cached_property
    def _edits(self) -> Array:
        """What the eraser subtracts from each of a sample of its training rows."""
        sample = self.vectors[self._fit_rows[:_SAMPLED_ROWS]]
        return sample - self.eraser(sample)

    @property
    def target(self) -> str | None:
        """The class that every image was moved to, or None if the concept was erased."""
        return self.eraser.target

    def fitted(self, choice: MethodChoice) -> BaseEraser:
        """Fit another method on the same training rows, and cache its eraser."""

        def fit() -> BaseEraser:
            experiment = self.result.experiment
            return experiment.refit(choice, self._fit_rows, Callbacks())

        return remembered(self, (choice.method, *choice.settings.values()), fit)

    @property
    def projection(self) -> BaseEraser:
        """The eraser for the images that are titled "Erased".

        It is the result's eraser, unless the result moves images to a class. In that case it is
        LEACE's, which does not edit dark faces more than others.
        """
        return self.eraser if self.target is None else self.fitted(MethodChoice("leace"))

    def blend(self, row: int, shares: list[float]) -> list[Image]:
        """Draw an image with each share of its edit: 0 is the original, and 1 is fully edited."""
        original = self.vectors[row]
        change = self.eraser(original) - original
        return [self.canvas.draw(original + share * change) for share in shares]

    @cached_property
    def full_change(self) -> float:
        """The pixel change that is drawn as black or white, shared by all difference images."""
        return float(np.percentile(np.abs(self._edits), _FULL_CHANGE))

    @property
    def amplification(self) -> float:
        """The factor by which the difference images exaggerate a change."""
        return (self.canvas.white - self.canvas.black) / (2 * self.full_change or 1)

    def strip(self, row: int) -> Strip:
        """Draw the versions of one image, such as the original and the erased one, by title."""
        original = self.vectors[row]
        erased, title = self.eraser(original), "Erased" if self.target is None else "Moved"
        strip = {"Original": self.canvas.draw(original), title: self.canvas.draw(erased)}
        if self.target is not None:
            strip["Erased"] = self.canvas.draw(self.projection(original))
        # Only the drawn faces can be drawn again without the attribute.
        draw_without = self.pictures.without
        if draw_without and self.target != self.concept.classes[-1]:
            truth = draw_without(row, self.concept.name)
            if truth is not None:
                strip["Drawn without"] = self.canvas.draw(truth)
        if self.target is not None:
            return strip
        return strip | {"Removed": self.canvas.draw_change(original - erased, self.full_change)}

    def directions(self) -> Strip:
        """Draw the directions along which images are edited, each pointing to the last class."""
        last = len(self.concept.classes) - 1
        towards = self._mean(last) - self._mean(last, others=True)
        if isinstance(self.eraser, Eraser):
            left, right = self.eraser.left, self.eraser.right
        else:  # a non-linear eraser has no directions, so use the main components of its edits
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
        """Draw each class's mean image over the eraser's training rows, before and after."""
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
        """A linear probe that is trained on the original images, as a function of vectors."""
        from erasure.probes.linear import fit_tuned
        from erasure.probes.scaler import Scaler

        rows = self._fit_rows
        scaler = Scaler.of(self.vectors[rows])
        model = fit_tuned(scaler(self.vectors[rows]), self.concept.take(rows), rows)
        return lambda vectors: model.predict(scaler(vectors))

    def slide(self, row: int, amounts: list[float]) -> list[Step]:
        """Add each amount of the removed direction back to an erased image, and draw the results.

        An amount of 0 gives the erased image. An amount of 1 is one standard deviation of the rows
        along the removed direction, towards the image's own class. Each step also has the
        probability of that class, according to a probe that was trained before erasure.
        """
        code = int(self.concept.values[row])
        mean_difference = self._mean(code) - self._mean(code, others=True)
        linear = self.eraser if isinstance(self.eraser, Eraser) else None
        towards = linear.left @ (linear.right @ mean_difference) if linear else mean_difference
        towards /= np.linalg.norm(towards) or 1
        unit = towards * (self._edits @ towards).std()
        moved = self.eraser(self.vectors[row]) + np.outer(amounts, unit)
        probabilities = self._probe(moved.astype(self.vectors.dtype))[:, code]
        return [
            Step(self.canvas.draw(v), float(p)) for v, p in zip(moved, probabilities, strict=True)
        ]

    @cached_property
    def _space(self) -> Space:
        return Space(self.vectors, self.eraser)

    def neighbours(self, row: int, count: int) -> tuple[list[int], list[int]]:
        """Return the rows of an image's nearest neighbours, before and after erasure."""
        rankings = self._space.neighbours(row, count)
        return [near for near, _ in rankings.before], [near for near, _ in rankings.after]
