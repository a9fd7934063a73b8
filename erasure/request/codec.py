"""Convert a request to a link or a command line, and back.

docs/teaching.md lists the parameters that a link can have.
"""

import platform
import shlex
from collections.abc import Callable, Collection, Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import Any

import mslex

from erasure.dataset.concept import KINDS
from erasure.demos import DEMOS
from erasure.demos.demo import PREFIX
from erasure.errors import InputError, flag_words, listed, quoted
from erasure.experiment.question import Question
from erasure.experiment.result import Result
from erasure.experiment.source import MethodChoice, SavedEraser
from erasure.io.files import InputFile, untagged
from erasure.io.options import LoadOptions
from erasure.methods.registry import METHODS
from erasure.request.options import ADD_LABELS, RANK, READING, Option, Roles, Words, options_of
from erasure.request.request import Request

Link = dict[str, list[str]]
Parser = Callable[[list[str]], Any]
# A function that reads one parameter from a link. It is given the parameter's name, its parser, and
# the value to return if the parameter is missing or invalid.
Take = Callable[[str, Parser, Any], Any]

_NEVER_JOINED = {f"read.{o.name}" for o in READING.values() if not o.commas} | {"pair", "list"}


def spelled(value: Any, name: str = "") -> list[str]:
    """Write a value as the texts of a link parameter.

    Several values are joined by commas into one text, unless that would be ambiguous.
    """
    if isinstance(value, list | tuple):
        parts = [part for item in value for part in spelled(item)]
        can_join = name not in _NEVER_JOINED and all(part and "," not in part for part in parts)
        return [",".join(parts)] if can_join else parts
    return [str(value).lower() if isinstance(value, bool) else "" if value is None else str(value)]


def items(typed: list[str], whole: Collection[Any] = ()) -> list[str]:
    """Split the texts of a link parameter at their commas, which reverses `spelled`.

    A text that is listed in `whole` is a single value, and keeps its commas.
    """
    return [p for text in typed for p in ([text] if text in whole else text.split(",")) if p]


def number(kind: Any, low: float | None = None, high: float | None = None) -> Parser:
    """Return a parser for a number of the type `kind`, which refuses values out of range."""
    least, most = -(2**32) if low is None else low, 2**32 if high is None else high

    def parse(typed: list[str]) -> Any:
        with suppress(ValueError):
            value = kind(typed[-1])
            if least <= value <= most:
                return value
        expected = "a whole number" if kind is int else "a number"
        raise InputError(f"Give {expected} from {least:,} to {most:,}.")

    return parse


def switch(typed: list[str]) -> bool:
    """Parse a link parameter as a boolean."""
    return option_named(typed[-1], ["false", "true", "0", "1"]) in ("true", "1")


def slugs(options: Collection[Any]) -> dict[Any, str]:
    """Map each option to its name in a link, which is lower case with hyphens if that is unique."""
    short = {option: str(option).lower().replace(" ", "-") for option in options}
    return short if len(set(short.values())) == len(short) else {o: str(o) for o in options}


def option_named(text: str, options: Collection[Any]) -> Any:
    """Return the option that `text` names, exactly or by its slug, or raise an InputError."""
    names = slugs(options)
    for name in (str, names.__getitem__):
        for option in options:
            if name(option) in (text, text.lower().replace(" ", "-")):
                return option
    raise InputError(f"Choose from {listed(list(names.values()), 12)}.")


def _parser(option: Option, among: Collection[str] | None = None) -> Parser:
    """Return a parser for an option's link parameter. `among` limits the values that it accepts."""

    def parse_value(text: str) -> Any:
        if among is not None and text not in among:
            raise InputError(f"There is no {quoted(text)} here. Choose {listed(list(among))}.")
        if option.type in (int, float):
            return number(option.type, option.low, option.high)([text])
        return switch([text]) if option.type is bool else text

    def parse(typed: list[str]) -> Any:
        if typed == [""]:
            return option.default
        if option.many:
            return tuple(map(parse_value, items(typed, among or ()) if option.commas else typed))
        return parse_value(typed[-1])

    return parse


def changes(request: Request, base: Request) -> Link:
    """Return the link parameters that turn `base` into `request`."""
    names = request.differences(base)
    if {"method", "eraser"} & set(names):  # a new method or eraser resets the settings
        names = [*request.erasure, *(name for name in names if name not in base.erasure)]
    return {name: spelled(request.fields.get(name), name) for name in names}


def link_to(request: Request, first: Question) -> Link:
    """Return the link parameters for a request.

    `first` is the question that the data opens with by default, and the link states only what
    differs from it. The method is always stated, so that the link still works if the default
    changes.
    """
    always = [name for name in request.read.fields if name in request.fields and name != "seed"]
    link = {name: spelled(request.fields[name], name) for name in always}
    return link | changes(request, replace(request.read, question=first))


class MissingFile(InputError):
    """A link names a file that is not here."""


def held_file(tag: str, files: Mapping[str, Any], what: str = "file") -> Any:
    """Return the file with this tag among those that the visitor has opened.

    A link can never name a path on the server. Raise `MissingFile` if the tag is unknown.
    """
    file = files.get(tag)
    if file is None:
        raise MissingFile(f"This link needs the {what} {untagged(tag)}.")
    return file


def linked_data(link: Link, files: Mapping[str, InputFile], usual: Request) -> Request:
    """Return a request for the data that a link names, or else for the `usual` data.

    The link's reading options are applied in both cases.
    """
    if "file" in link:
        usual = Request(held_file(link["file"][-1], files))
    elif "demo" in link:
        name = PREFIX + link["demo"][-1].removeprefix(PREFIX)
        if name not in DEMOS:
            known = ", ".join(demo.removeprefix(PREFIX) for demo in DEMOS)
            raise InputError(
                f"The link names the demo {quoted(link['demo'][-1])}, which does not exist; "
                f"choose one of {known}."
            )
        usual = Request(InputFile(name))
    for name in link:
        if not name.startswith("read."):
            continue
        option = READING.get(name.removeprefix("read."))
        if option is None:
            raise InputError(f"There is no reading option {quoted(name)}.")
        if option.type is not Path:
            value = _parser(option)(link[name])
        elif option.many:
            value = tuple(held_file(tag, files) for tag in link[name])
        else:
            value = held_file(link[name][-1], files)
        usual = usual.reread(**{option.name: value})
    return usual


def linked_words(take: Take, base: Words) -> Words:
    """Return the word pairs or word lists of a link, with `base` supplying what it leaves out."""
    values = {f: take(o.name, _parser(o), getattr(base, f)) for f, o in options_of(Words).items()}
    return Words(**values)


def linked_labels_file(
    take: Take, base: InputFile | None, files: Mapping[str, InputFile]
) -> InputFile | None:
    """Return the file of made columns that a link names, or `base` if the link says nothing."""
    tag = take(ADD_LABELS.name, lambda typed: typed[-1], None)
    if tag is None:
        return base
    return held_file(tag, files, "columns that were made in the app, in") if tag else None


def linked_question(take: Take, base: Question, labels: list[str], names: list[str]) -> Question:
    """Return the question of a link, with `base` supplying what the link leaves out.

    `names` lists all the columns, and `labels` those that can be a concept, a task or a split.
    """
    allowed = dict.fromkeys(("concepts", "task", "split"), labels)
    allowed |= {"group": names, "pairs": names, "kinds": list(KINDS), "task_kind": list(KINDS)}
    values = {
        field: take(option.name, _parser(option, allowed.get(field)), getattr(base, field))
        for field, option in options_of(Roles).items()
    }
    return Question(**values).about(tuple(dict.fromkeys(values["concepts"])))


def linked_source(take: Take, base: Any, erasers: Mapping[str, SavedEraser]) -> Any:
    """Return the saved eraser or the method that a link names, with its rank and settings.

    `base` supplies what the link leaves out.
    """
    if tag := take("eraser", lambda typed: typed[-1], None):
        return held_file(tag, erasers, "saved eraser")
    if method := take("method", lambda typed: option_named(typed[-1], METHODS), None):
        base = MethodChoice(method)
    if not isinstance(base, MethodChoice):
        return base
    settings = {s.name: base.settings.get(s.name, s.default) for s in base.info.settings}
    for name, value in settings.items():

        def parse(typed: list[str], setting: Any = base.info.setting(name)) -> Any:  # noqa: B008
            return setting.parse(typed[-1]) if typed[-1] else setting.default

        settings[name] = take(name, parse, value)
    return MethodChoice(base.method, take("rank", _parser(RANK), base.rank), settings)


def from_command(data: str, reading: Mapping[str, Any], options: Mapping[str, Any]) -> Request:
    """Build a request from the command line's arguments.

    `reading` holds the options for loading the data. `options` holds those of `Roles` and `Words`,
    keyed by their option names.
    """
    question_options: dict[str, Any]
    word_options: dict[str, Any]
    question_options, word_options = (
        {
            field: tuple(options[option.name]) if option.many else options[option.name]
            for field, option in options_of(kind).items()
            if option.name in options
        }
        for kind in (Roles, Words)
    )
    question, words = Question(**question_options), Words(**word_options)
    if words.pair and words.list:
        raise InputError(
            "Word pairs and word lists each define the concept, so they cannot be used together. "
            "Give one of the two.",
            pair=None,
            list=None,
        )
    if words.per_side is not None and not words.pair:
        raise InputError(
            "The number of words on each side applies only to a word pair, but no pair is given. "
            "Add one.",
            pair=None,
        )
    if not (question.concepts or words):
        raise InputError(
            "No concept is chosen. Name its column, or for word vectors give a pair.",
            concept=None,
            pair="he,she",
        )
    # As in the app, a demo supplies its own group, pairs and split. An empty name turns one off.
    demo = DEMOS.get(data)
    if demo and question.pairs is None and question.group is None:
        question = replace(question, group=demo.group, pairs=demo.pairs)
    if demo and question.split is None:
        question = replace(question, split=demo.split)
    unset: dict[str, Any] = {
        r: None for r in ("group", "pairs", "split") if not getattr(question, r)
    }
    question = replace(question, **unset)
    added = InputFile(str(options[ADD_LABELS.name])) if ADD_LABELS.name in options else None
    return Request(InputFile(data), reading, question, words=words, added=added)


def _reproducing_choice(result: Result, choice: MethodChoice) -> MethodChoice:
    """Return the method and settings that reproduce a result.

    If the user stopped the fit early, a limit on the rounds or on the rank takes the stop's place.
    """
    fit = result.fit
    if fit.stop_reason != "stopped":
        return choice
    if choice.info.can_drop_quiet:
        choice = replace(choice, settings={**choice.settings, "drop_quiet": False})
    if any(setting.name == "max_rounds" for setting in choice.info.settings):
        return replace(choice, settings={**choice.settings, "max_rounds": fit.rounds})
    return replace(choice, rank=fit.eraser.rank)


def to_command(request: Request) -> str:
    """Return the `erasure run` command for a request."""
    roles, question, demo = request.roles, request.question, DEMOS.get(request.demo or "")
    if demo and (demo.group or demo.pairs) and not (question.group or question.pairs):
        roles["group"] = ""  # or the command would take the demo's own
    if demo and demo.split and not question.split:
        roles["split"] = ""
    reading = LoadOptions.of(request.reading).given()
    reading["label_columns"] = [
        name for name in request.reading.get("label_columns", ()) if name not in question.columns
    ]
    erasure: dict[str, Any]
    match request.source:
        case InputFile() as file:
            erasure = {"after": file.name}
        case SavedEraser() as saved:
            erasure = {"eraser": saved.name}
            reading = {k: v for k, v in reading.items() if (k, v) != ("like", saved.name)}
        case choice:
            settings = [f"{name}={value}" for name, value in choice.changed.items()]
            erasure = {"method": choice.method, "rank": choice.rank, "set": settings}
    last = {name: roles.pop(name, None) for name in ("seed", "seeds")}
    paths = [request.data.name, *reading.pop("also", ())]
    paths = [f"./{path}" if path.startswith("-") else path for path in paths]
    added = {ADD_LABELS.name: request.added.name if request.added else None}
    options = {**reading, **added, **roles, **erasure, **last}
    flags = [word for k, v in options.items() if v is not None for word in flag_words(k, v)]
    join = mslex.join if platform.system() == "Windows" else shlex.join
    return join(["erasure", "run", *paths, *flags])


def repeat_command(result: Result) -> str:
    """Return the command that gives this result again, or nothing for an audit made in Python."""
    if result.request is None:
        return ""
    # Use the options with which the data was really read, so that the command still gives the same
    # result if a default changes.
    origin = result.data.origin
    request = replace(result.request, reading=origin.options)
    columns = tuple(name for name in request.question.concepts if name not in origin.defined)
    request = request.asking(concepts=columns)
    if isinstance(request.source, MethodChoice):
        request = replace(request, source=_reproducing_choice(result, request.source))
    return to_command(request)
