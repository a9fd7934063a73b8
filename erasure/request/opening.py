"""Open and prepare the data that a request names."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, nullcontext
from dataclasses import dataclass, replace
from functools import cached_property, partial

import pandas as pd

from erasure.dataset import Dataset
from erasure.dataset.concept import read_concept
from erasure.dataset.derived import with_derived
from erasure.dataset.mending import row_numbers
from erasure.eraser.base import named_columns
from erasure.experiment.callbacks import Callbacks
from erasure.experiment.question import Question, first_question, label_candidates
from erasure.experiment.source import MethodChoice, SavedEraser, default_choice
from erasure.io.added_labels import with_added_labels
from erasure.io.options import LoadOptions
from erasure.io.reading import Reading
from erasure.io.save import STREAMED_SUFFIXES
from erasure.io.stream import LargeData, open_large
from erasure.loading import load_with
from erasure.metrics.words.concepts import Sides, sides_by_lists, sides_by_pairs
from erasure.metrics.words.space import Vocabulary
from erasure.request.options import Words
from erasure.request.request import Request
from erasure.utils.cache import remembered


def load_options(request: Request) -> LoadOptions:
    """Return the options with which to load the request's data.

    The columns that the question uses, such as the concept and the task, stay out of the vectors.
    If the request applies a saved eraser, the data is read as it was for that eraser, unless the
    request says otherwise.
    """
    options = {**request.reading, "optional_labels": request.question.columns}
    saved = request.source
    if not isinstance(saved, SavedEraser):
        return LoadOptions.of(options)
    options["optional_labels"] += named_columns(saved.eraser, "label_columns")
    like = {} if "like" in options else {"like": saved.name, "like_eraser": saved.eraser}
    return LoadOptions.of(like | options | {"default_encoder": saved.encoder.strip() or None})


def sides_of(words: Words, vocabulary: Vocabulary) -> Sides:
    """Return the two sets of words that the word pairs or word lists define as the classes."""
    if words.pair:
        return sides_by_pairs(vocabulary, list(filter(str.strip, words.pair)), words.per_side)
    return sides_by_lists(vocabulary, list(words.list))


def check_target(request: Request, columns: pd.DataFrame) -> None:
    """Raise an InputError if the method's `target` is not a class of the concept.

    This needs only the labels, so it can run before the data is encoded.
    """
    target = (
        request.source.settings.get("target") if isinstance(request.source, MethodChoice) else None
    )
    names = request.question.concepts
    if target is not None and len(names) == 1 and names[0] in columns:
        read_concept(names[0], columns[names[0]], request.question.kinds[0]).code_of(target)


@contextmanager
def open_data(
    request: Request, callbacks: Callbacks, output_suffixes: Iterable[str] | None = None
) -> Iterator[Dataset | LargeData]:
    """Open the request's data, either in memory or for streaming.

    A large file is streamed if `output_suffixes` is given, and all of those formats can be written
    as a stream.
    """
    options = load_options(request)
    streams = output_suffixes is not None and set(output_suffixes) <= set(STREAMED_SUFFIXES)
    with open_large(request.data.name, options) if streams else nullcontext() as large:
        if large:
            yield large
            return
        reading = Reading(options, callbacks.advance)
        data = load_with(request.data, reading, check_labels=partial(check_target, request))
        yield with_added_labels(data, request.added) if request.added else data


@dataclass(eq=False)
class Loaded:
    """Data that has been read before its concept and task are chosen, as happens in the app.

    `state` holds the choices that the reader guessed, and the alternatives that it offers.
    """

    data: Dataset
    state: Reading | None = None

    @property
    def awaits_encoding(self) -> bool:
        """Whether the data has texts that are not encoded yet, so that its vectors are
        placeholders.
        """
        return bool(self.state and self.state.chosen.text is not None and not self.data.encoder)

    @cached_property
    def columns(self) -> pd.DataFrame:
        """The columns that can be chosen as a concept, a task, a group and so on.

        If all of a table's columns are used as features, any of them can still be chosen.
        """
        if self.state is None or self.state.menus.whole_table is None:
            return self.data.columns
        return self.state.menus.whole_table.iloc[row_numbers(self.data)].reset_index(drop=True)

    @cached_property
    def candidates(self) -> list[str]:
        """The names of the columns that can serve as labels."""
        return label_candidates(self.columns)

    @cached_property
    def first_question(self) -> Question:
        return first_question(self.data.name, self.columns)

    def first_request(self, reading: Request) -> Request:
        """Return the request with the default question and the default method for this data."""
        return replace(reading, question=self.first_question, source=default_choice(self.data))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.data)

    def sides(self, words: Words) -> Sides:
        """Return the two sets of words that `words` defines, from a cache if possible."""
        return remembered(self.vocabulary, words, lambda: sides_of(words, self.vocabulary))

    def prepared(self, request: Request) -> Dataset:
        """Return the data set that a request runs on, from a cache if possible.

        A table is read again if its features depend on the request. That is so when all columns are
        features, because the concept and the task must stay out of them, and when a saved eraser
        dictates how to read the table. The columns that the user has made are added, and so is a
        concept that is defined by words.
        """
        saved = request.source if isinstance(request.source, SavedEraser) else None
        rereads = self.data.dimension_names and (saved or request.reading.get("all_columns"))

        def prepare() -> Dataset:
            data = load_with(request.data, Reading(load_options(request))) if rereads else self.data
            if request.added:
                data = with_added_labels(data, request.added)
            return self.sides(request.words).added_to(data) if request.words else data

        table = (frozenset(request.question.columns), saved and saved.tag) if rereads else None
        data = remembered(self, (table, request.words, request.added), prepare, most=3)
        return with_derived(data, request.question.columns)
