"""The `Request`, which holds everything that a result depends on.

A result's link and its key in the store are both derived from its request.
"""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from erasure.demos.demo import PREFIX
from erasure.experiment.question import Question
from erasure.experiment.source import MethodChoice, SavedEraser
from erasure.io.files import InputFile, as_file
from erasure.request.options import Roles, Words, options_of

READ = "read"  # the study whose result is the data itself


def _normalised(options: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the unset options and turn lists into tuples, so that equal requests compare equal."""
    spelled = {k: tuple(v) if isinstance(v, list) else v for k, v in options.items()}
    return {name: value for name, value in spelled.items() if value not in (None, ())}


@dataclass(frozen=True, eq=False)
class Request:
    """Everything that is needed to compute a result.

    data: a path, an upload or a demo.
    reading: the arguments of `load`, with each file as an `InputFile`.
    question: the columns to use as the concept, the task and so on, and the seeds.
    source: a method, a saved eraser, or a file of vectors that were erased elsewhere.
    words: a concept that is defined by words instead of by a column.
    study: the kind of result.
    own: the further options that this kind of study takes.
    stopped: the number of rounds or parts after which the work is stopped early.
    added: the labels file with the columns that the user has made in the app.
    """

    data: InputFile
    reading: Mapping[str, Any] = field(default_factory=dict)
    question: Question = field(default_factory=Question)
    source: MethodChoice | SavedEraser | InputFile = field(default_factory=MethodChoice)
    words: Words = field(default_factory=Words)
    study: str = READ
    own: Mapping[str, Any] = field(default_factory=dict)
    stopped: int | None = None
    added: InputFile | None = None

    def __post_init__(self) -> None:
        reading = {k: v for k, v in _normalised(self.reading).items() if v is not False and v != ""}
        if isinstance(reading.get("text"), str):
            reading["text"] = (reading["text"],)
        object.__setattr__(self, "reading", reading)

    @property
    def demo(self) -> str | None:
        """The demo's name, or None if the data is a file."""
        is_demo = self.data.contents is None and self.data.name.startswith(PREFIX)
        return self.data.name if is_demo else None

    @cached_property
    def read(self) -> "Request":
        """The request that only reads the data, without erasing anything."""
        return Request(self.data, self.reading)

    def reread(self, **options: Any) -> "Request":
        """Return a copy with these reading options changed."""
        return replace(self, reading={**self.reading, **options})

    def asking(self, **roles: Any) -> "Request":
        """Return a copy with these fields of the question changed."""
        return replace(self, question=replace(self.question, **roles))

    @property
    def roles(self) -> dict[str, Any]:
        """The options of the question and of the words that are set, keyed by their names in a
        link.
        """
        question = self.question.plain()
        roles = {o.name: getattr(question, f) for f, o in options_of(Roles).items()}
        defaults = {"kind": ("auto",), "task_kind": "auto", "seeds": 1, "within_clusters": False}
        return _normalised(
            asdict(self.words) | {k: v for k, v in roles.items() if v != defaults.get(k)}
        )

    @property
    def erasure(self) -> dict[str, Any]:
        """The options that say how the vectors are erased, keyed by their names in a link."""
        match self.source:
            case InputFile() as file:
                return {"after": file}
            case SavedEraser() as saved:
                return {"eraser": saved.tag or saved.name}
            case choice:
                return _normalised({"method": choice.method, "rank": choice.rank, **choice.changed})

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Every option that is set, by its name in a link."""
        data = {"demo": self.demo.removeprefix(PREFIX)} if self.demo else {"file": self.data}
        reading = {f"read.{name}": value for name, value in self.reading.items()}
        study_options = _normalised({**self.own, "stopped": self.stopped, "add_labels": self.added})
        options = data | reading | self.erasure | self.roles | study_options
        if "read.also" in options:
            options["read.also"] = tuple(as_file(file).tag for file in self.reading["also"])
        return {k: v.tag if isinstance(v, InputFile) else v for k, v in options.items()}

    def differences(self, other: "Request") -> list[str]:
        """Return the names of the options whose values differ in the other request."""
        mine, theirs = self.fields, other.fields
        return [name for name in mine | theirs if mine.get(name) != theirs.get(name)]

    def __eq__(self, other: object) -> bool:
        if not isinstance(other, Request):
            return False
        return (self.study, self.fields) == (other.study, other.fields)

    def __hash__(self) -> int:
        return hash((self.study, frozenset(self.fields.items())))
