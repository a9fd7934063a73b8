"""A request as a link's parameters, and back. See docs/teaching.md."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import fields, replace
from typing import Any

from erasure.dataset.concept import KINDS
from erasure.errors import InputError, listed, quoted
from erasure.experiment.opening import WordOptions
from erasure.experiment.question import MethodChoice, Question, label_candidates
from erasure.experiment.request import OPTION_NAMES, Request
from erasure.experiment.saved import SavedEraser
from erasure.io.demos.demo import PREFIX
from erasure.methods.registry import METHODS
from pages._ui.session.address import (
    Address,
    Link,
    Parser,
    items,
    option_named,
    spelled,
    whole_number,
)
from pages._ui.session.holding import Holding

MOST_APP_SEEDS = 10
_LARGEST = 2**32 - 1
Take = Callable[[str, Parser, Any], Any]


def data_link(holding: Holding) -> Link:
    asked = holding.first_request.fields
    reading = {name: spelled(value) for name, value in asked.items() if name.startswith("read.")}
    name = {"file": [asked["data"]]} if holding.files else {}
    return (name or {"demo": [asked["data"].removeprefix(PREFIX)]}) | reading


def changes(request: Request, base: Request) -> Link:
    """What a link must say, to get from `base` to `request`."""
    names = request.differences(base)
    if {"method", "eraser"} & set(names):  # with another of these, the rest start afresh
        names = [*request.erasure, *(name for name in names if name not in base.erasure)]
    return {name: spelled(request.fields.get(name)) for name in names}


def link_to(holding: Holding, asked: Request) -> Link:
    """The method is always named, so that the link outlasts a change of the default."""
    method = {} if asked.choice.saved else {"method": [asked.choice.method]}
    return data_link(holding) | method | changes(asked, holding.first_request)


def _or_none(parse: Parser, empty: Any = None) -> Parser:
    return lambda typed: parse(typed) if typed != [""] else empty


def _choice(take: Take, base: MethodChoice, eraser: SavedEraser | None) -> MethodChoice:
    if eraser:
        return MethodChoice(saved=eraser)
    if method := take("method", lambda typed: option_named(typed[-1], list(METHODS)), None):
        base = MethodChoice(method)
    settings = dict(base.settings)
    for setting in METHODS[base.method].settings:
        parse = _or_none(lambda t, s=setting: s.parse(t[-1]), setting.default)  # type: ignore[misc]
        settings[setting.name] = take(
            setting.name, parse, settings.get(setting.name, setting.default)
        )
    rank = take("rank", _or_none(whole_number(0, _LARGEST)), base.rank)
    return base if base.saved else MethodChoice(base.method, rank, settings)


def _question(take: Take, before: Request, holding: Holding, words: WordOptions) -> Question:
    base, columns = before.question, holding.with_every_label.columns
    names, labels = list(columns), label_candidates(columns)
    with suppress(InputError):  # the Words page says what is wrong with them
        if words:
            sides = holding.sides(words)
            made = [sides.column]
            names, labels = names + made, labels + made
            base = base if before.words else replace(base, concepts=(sides.column,))

    def among(allowed: list[str], name: str) -> str:
        if name not in allowed:
            raise InputError(f"There is no such column: {quoted(name)}. Choose {listed(allowed)}.")
        return name

    def column(allowed: list[str]) -> Parser:
        return _or_none(lambda typed: among(allowed, typed[-1]))

    def concepts(typed: list[str]) -> tuple[str, ...]:
        return tuple(dict.fromkeys(among(labels, n) for n in items(typed, labels.__contains__)))

    def kinds(typed: list[str]) -> tuple[str, ...]:
        return tuple(option_named(kind, list(KINDS)) for kind in items(typed)) or ("auto",)

    parsers: dict[str, Parser] = {
        "concepts": concepts,
        "kinds": kinds,
        "task": column(labels),
        "task_kind": lambda typed: kinds(typed)[0],
        "group": column(names),
        "pairs": column(names),
        "split": column(labels),
        "seed": whole_number(0, _LARGEST),
        "seeds": _or_none(whole_number(1, MOST_APP_SEEDS), 1),
    }
    asked = Question(
        **{
            f.name: take(OPTION_NAMES.get(f.name, f.name), parsers[f.name], getattr(base, f.name))
            for f in fields(Question)
        }
    )
    return asked.about(asked.concepts)


def changed(
    base: Request, link: Link, holding: Holding, address: Address, eraser: SavedEraser | None
) -> Request:
    """Takes from `link` what it reads. A bad value is noted, and leaves `base`'s in place."""

    def take(name: str, parse: Parser, usual: Any) -> Any:
        return address.parsed(name, link.pop(name, None), parse, usual)

    words = WordOptions(
        take("pair", _or_none(list), base.words.pairs),
        take("per_side", _or_none(whole_number(0, _LARGEST)), base.words.per_side),
        take("list", _or_none(list), base.words.lists),
    )
    question = _question(take, base, holding, words)
    own = {name: take(name, address.parsers[name], value) for name, value in base.own.items()}
    choice = _choice(take, base.choice, eraser)
    return replace(base, question=question, choice=choice, words=words, own=own)
