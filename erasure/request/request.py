"""All that a result depends on. Its link, its mark and its place in the store follow from it."""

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


def _said(options: Mapping[str, Any]) -> dict[str, Any]:
    """In one spelling, so that equal requests compare equal."""
    spelled = {k: tuple(v) if isinstance(v, list) else v for k, v in options.items()}
    return {name: value for name, value in spelled.items() if value not in (None, ())}


@dataclass(frozen=True, eq=False)
class Request:
    """data: a path, an upload or a demo. reading: arguments of `load`, with files as `InputFile`.
    source: a method, a saved eraser, or a file of vectors that were erased elsewhere.
    study, own: the kind of result, and what that kind takes besides.
    stopped: after how many rounds or parts the work ends early.
    """

    data: InputFile
    reading: Mapping[str, Any] = field(default_factory=dict)
    question: Question = field(default_factory=Question)
    source: MethodChoice | SavedEraser | InputFile = field(default_factory=MethodChoice)
    words: Words = field(default_factory=Words)
    study: str = READ
    own: Mapping[str, Any] = field(default_factory=dict)
    stopped: int | None = None

    def __post_init__(self) -> None:
        given = {k: v for k, v in _said(self.reading).items() if v is not False and v != ""}
        if isinstance(given.get("text"), str):
            given["text"] = (given["text"],)
        object.__setattr__(self, "reading", given)

    @property
    def demo(self) -> str | None:
        is_demo = self.data.contents is None and self.data.name.startswith(PREFIX)
        return self.data.name if is_demo else None

    @cached_property
    def read(self) -> "Request":
        """For the data alone."""
        return Request(self.data, self.reading)

    def reread(self, **options: Any) -> "Request":
        return replace(self, reading={**self.reading, **options})

    def asking(self, **roles: Any) -> "Request":
        return replace(self, question=replace(self.question, **roles))

    @property
    def roles(self) -> dict[str, Any]:
        """The question, by its options' names."""
        question = self.question.plain()
        roles = {o.name: getattr(question, f) for f, o in options_of(Roles).items()}
        usual = {"kind": ("auto",), "task_kind": "auto", "seeds": 1}
        return _said(asdict(self.words) | {k: v for k, v in roles.items() if v != usual.get(k)})

    @property
    def erasure(self) -> dict[str, Any]:
        match self.source:
            case InputFile() as file:
                return {"after": file}
            case SavedEraser() as saved:
                return {"eraser": saved.tag or saved.name}
            case choice:
                return _said({"method": choice.method, "rank": choice.rank, **choice.changed})

    @cached_property
    def fields(self) -> dict[str, Any]:
        """Every option that is set, by its name in a link."""
        data = {"demo": self.demo.removeprefix(PREFIX)} if self.demo else {"file": self.data}
        reading = {f"read.{name}": value for name, value in self.reading.items()}
        own = _said({**self.own, "stopped": self.stopped})
        found = data | reading | self.erasure | self.roles | own
        if "read.also" in found:
            found["read.also"] = tuple(as_file(file).tag for file in self.reading["also"])
        return {k: v.tag if isinstance(v, InputFile) else v for k, v in found.items()}

    def differences(self, other: "Request") -> list[str]:
        mine, theirs = self.fields, other.fields
        return [name for name in mine | theirs if mine.get(name) != theirs.get(name)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Request) and (self.study, self.fields) == (
            other.study,
            other.fields,
        )

    def __hash__(self) -> int:
        return hash((self.study, frozenset(self.fields.items())))
