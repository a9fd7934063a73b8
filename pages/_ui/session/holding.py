"""Data as it was read, and as a request needs it."""

from collections.abc import Callable, Hashable
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

from erasure.dataset import Dataset
from erasure.dataset.mending import mended, row_numbers
from erasure.eraser.base import named_columns
from erasure.errors import InputError
from erasure.experiment.opening import WordOptions
from erasure.experiment.question import first_question
from erasure.experiment.request import Request
from erasure.io.demos import is_ready_demo
from erasure.io.load import Files, InputFile, load_files, start_reading
from erasure.io.read import read
from erasure.metrics.words.concepts import Sides
from erasure.metrics.words.vocabulary import Vocabulary
from erasure.utils.memo import remembered
from pages._ui.session.user_files import UserFiles, upload_limits

_MOST_PREPARED = 3


@dataclass(eq=False)
class Holding:
    """`files` is None for a demo. `brought` restores the Data page's controls."""

    data: Dataset
    files: Files | None = None
    brought: UserFiles | None = None
    _prepared: dict[Hashable, Dataset | str] = field(default_factory=dict)

    @property
    def is_plain_demo(self) -> bool:
        return not self.files and is_ready_demo(self.data.name) and not self.data.origin.options

    @property
    def encodes_every_column(self) -> bool:
        return bool(self.data.origin.options.get("all_columns"))

    @cached_property
    def with_every_label(self) -> Dataset:
        """Where all columns are features, any of them can still be given a role."""
        if not (self.files and self.encodes_every_column):
            return self.data
        reading = start_reading(self.files, self.data.origin.options)
        with self.files.opened() as sources:
            read(*sources, reading)
        assert reading.whole_table is not None
        return replace(self.data, columns=reading.whole_table.iloc[row_numbers(self.data)])

    @cached_property
    def first_request(self) -> Request:
        reading, name = dict(self.data.origin.options), self.data.name
        if self.files:
            beside = {"labels": self.files.labels, "images": self.files.images}
            reading |= {role: file.tag for role, file in beside.items() if file}
            name = self.files.data.tag
        return Request(name, reading, first_question(self.with_every_label))

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.data)

    def sides(self, words: WordOptions) -> Sides:
        return remembered(self, repr(words), lambda: words.sides(self.vocabulary))

    def _read_again(self, like_file: InputFile | None = None, **changes: Any) -> Dataset:
        assert self.files is not None
        files = replace(self.files, like=like_file or self.files.like)
        with upload_limits() if self.brought else nullcontext():
            return load_files(files, self.data.origin.options | changes)

    def _prepare(self, asked: Request) -> Dataset:
        data, saved = self.data, asked.choice.saved
        kept_out = asked.question.columns
        if saved and self.files and data.dimension_names:  # as the command line reads it
            kept_out += named_columns(saved.eraser, "label_columns")
            data = self._read_again(
                InputFile(saved.name), optional_labels=kept_out, like=saved.eraser
            )
        elif self.encodes_every_column:
            data = self._read_again(optional_labels=kept_out)
        return self.sides(asked.words).added_to(data) if asked.words else data

    def prepared(self, asked: Request) -> Dataset:
        """The roles decide which columns are features, a saved eraser how a table is read, and
        words add a column."""
        saved = asked.choice.saved if self.data.dimension_names else None
        roles = frozenset(asked.question.columns if saved or self.encodes_every_column else ())
        key = roles, saved and saved.tag, repr(asked.words)
        if (found := self._prepared.get(key)) is None:
            found = _or_error(lambda: self._prepare(asked))
            self._prepared = dict([*self._prepared.items(), (key, found)][-_MOST_PREPARED:])
        if isinstance(found, str):
            raise InputError(found)
        return found

    def mended(self, asked: Request, all_columns: bool = False, **remedy: Any) -> "Holding":
        """As a warning advises."""
        if not all_columns:
            data = self.prepared(asked) if self.encodes_every_column else self.data
            return Holding(mended(data, **remedy), self.files, self.brought)
        changes: dict[str, Any] = {"all_columns": True, "vector_columns": ()}
        brought = self.brought and replace(
            self.brought, options=replace(self.brought.options, **changes)
        )
        return Holding(self._read_again(**changes), self.files, brought)


def _or_error(prepare: Callable[[], Dataset]) -> Dataset | str:
    try:
        return prepare()
    except InputError as error:
        return str(error)
