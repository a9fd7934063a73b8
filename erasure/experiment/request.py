"""All that a result depends on, as one value. Links, marks and repeat commands derive from it."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, field, replace
from functools import cached_property
from typing import Any

from erasure.experiment.opening import WordOptions
from erasure.experiment.question import MethodChoice, Question
from erasure.experiment.report import AuditReport
from erasure.methods.registry import method_info

# Where an option's name differs from its field's.
OPTION_NAMES = {"concepts": "concept", "kinds": "kind"}


def _said(options: Mapping[str, Any]) -> dict[str, Any]:
    """In one spelling, so that equal requests compare equal."""
    spelled = {k: tuple(v) if isinstance(v, list) else v for k, v in options.items()}
    return {name: value for name, value in spelled.items() if value not in (None, ())}


@dataclass(frozen=True, eq=False)
class Request:
    """`reading` holds arguments of `load`, and `own` what one kind of study takes besides."""

    data: str
    reading: Mapping[str, Any]
    question: Question
    choice: MethodChoice = field(default_factory=MethodChoice)
    words: WordOptions = field(default_factory=WordOptions)
    own: Mapping[str, Any] = field(default_factory=dict)

    @classmethod
    def of(cls, result: AuditReport) -> "Request":
        origin, question = result.data.origin, result.question
        made = next((origin.defined[n] for n in question.concepts if n in origin.defined), {})
        path = origin.path or result.data.name
        return cls(path, origin.options, question, repeating(result), WordOptions.named(made))

    @property
    def roles(self) -> dict[str, Any]:
        """The question, by the names of the command line's options."""
        roles = {OPTION_NAMES.get(name, name): v for name, v in asdict(self.question).items()}
        if set(roles["kind"]) <= {"auto"}:
            del roles["kind"]
        usual = {"task_kind": "auto", "seeds": 1}
        return _said(self.words.options | {k: v for k, v in roles.items() if v != usual.get(k)})

    @property
    def erasure(self) -> dict[str, Any]:
        choice = self.choice
        if choice.outside:
            return {"after": choice.outside.path}
        if choice.saved:
            return {"eraser": choice.saved.tag or choice.saved.name}
        return _said({"method": choice.method, "rank": choice.rank, **choice.changed_settings})

    @cached_property
    def fields(self) -> dict[str, Any]:
        reading = {f"read.{name}": value for name, value in _said(self.reading).items()}
        return {"data": self.data, **reading, **self.erasure, **self.roles, **_said(self.own)}

    def differences(self, other: "Request") -> list[str]:
        mine, theirs = self.fields, other.fields
        return [name for name in mine | theirs if mine.get(name) != theirs.get(name)]

    def __eq__(self, other: object) -> bool:
        return isinstance(other, Request) and self.fields == other.fields

    def __hash__(self) -> int:
        return hash(frozenset(self.fields.items()))


def repeating(result: AuditReport) -> MethodChoice:
    """The choice that gives this result. A stop by hand becomes a limit."""
    choice, fit = result.choice, result.fitted
    if fit is None or fit.stop_reason != "stopped":
        return choice
    if any(setting.name == "max_rounds" for setting in method_info(choice.method).settings):
        return replace(choice, settings={**choice.settings, "max_rounds": fit.rounds})
    return replace(choice, rank=fit.eraser.rank)
