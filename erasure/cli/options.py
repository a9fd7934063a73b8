"""Arguments that several commands share, and opening the data that they name."""

import inspect
from collections.abc import Callable
from functools import wraps
from types import GenericAlias
from typing import TYPE_CHECKING, Annotated, Any

from typer import Argument, Option

from erasure.cli.output import ProgressPrinter
from erasure.errors import InputError, flag, quoted
from erasure.methods.registry import method_info
from erasure.request import options
from erasure.request.options import RANK, READING, Roles, Words, options_of

if TYPE_CHECKING:
    from erasure.dataset import Dataset
    from erasure.experiment.source import MethodChoice

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_ONLY_FOR = {"seeds": ["run"], "within_task": ["run", "compare"]}
DATA_HELP = "A file of vectors or texts, a folder or zip of images, or a demo such as demo:reviews."
DATA_HELP += " Several files are read as one data set, with the added columns source and row."

Json = Annotated[bool, Option("--json", help="Print JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Print every figure, warning and note.")]
Rank = Annotated[int | None, Option(metavar=RANK.metavar, help=RANK.help)]
Assignments = Annotated[
    list[str] | None,
    Option("--set", metavar="NAME=VALUE", help="A setting of the method. May repeat."),
]


def items(values: list[str] | None) -> list[str]:
    """Of an option that may repeat, or be a list with commas."""
    return [item.strip() for value in values or [] for item in value.split(",")]


def method_choice(name: str, rank: int | None, assignments: list[str] | None) -> "MethodChoice":
    from erasure.experiment.source import MethodChoice

    info, settings = method_info(name), {}
    for assignment in assignments or ():
        key, equals, text = assignment.partition("=")
        if not equals:
            raise InputError(f"--set got {quoted(assignment)}. Write NAME=VALUE.")
        setting = info.setting(key.strip().replace("-", "_"))
        settings[setting.name] = setting.parse(text)
    return MethodChoice(info.name, rank, settings)


HowToRead = dict[str, Any]  # keyword arguments of `erasure.load`


def _parameter(option: options.Option, panel: str | None = None) -> inspect.Parameter:
    """A role's switch has three states, and one for reading has two."""
    is_plain_switch, name = option.type is bool and panel, flag(option.name)
    name += f"/{flag(f'no_{option.name}')}" * (option.type is bool and not panel)
    help = option.help + " May repeat." * option.many
    kind: Any = GenericAlias(list, option.type) if option.many else option.type
    limits: dict[str, Any] = {"min": option.low, "max": option.high, "rich_help_panel": panel}
    declared = Option(name, metavar=option.metavar, help=help, **limits)
    default = False if is_plain_switch else option.default if kind is int else None
    annotation = Annotated[kind if is_plain_switch else kind | None, declared]  # type: ignore[valid-type]
    return inspect.Parameter(option.name, _KEYWORD, default=default, annotation=annotation)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """In place of a command's `how`, Typer sees the reading options. In place of its `request`, it
    sees DATA, the roles and those too."""
    own = {
        name: p.replace(kind=_KEYWORD) for name, p in inspect.signature(command).parameters.items()
    }
    roles = [*options_of(Roles).values(), *options_of(Words).values()] * ("request" in own)
    roles = [o for o in roles if command.__name__ in _ONLY_FOR.get(o.name, [command.__name__])]
    reading = []
    if own.keys() & {"request", "how"}:
        reading = [option for option in READING.values() if option.name != "also"]

    @wraps(command)
    def with_options(**given: Any) -> None:
        asked, how = ({o.name: given.pop(o.name) for o in group} for group in (roles, reading))
        asked = {k: v for k, v in asked.items() if v is not None}
        how = {k: v for k, v in how.items() if v is not None and v is not False}
        if reading:
            given["data"], *others = given["data"] or [None]
            how |= {"also": tuple(others)} if others else {}
        if roles:
            from erasure.request.codec import from_command

            given["request"] = from_command(given.pop("data"), how, asked)
        elif reading:
            given["how"] = how
        command(**given)

    # Typer sees a list of files, of which the command gets the first as its `data`.
    files = Argument(metavar="DATA...", help=DATA_HELP)
    data = inspect.Parameter("data", _KEYWORD, annotation=Annotated[list[str], files])
    if reading and "data" in own:
        own["data"] = data.replace(default=own["data"].default)
    first = [data, *map(_parameter, roles)] if roles else []
    rest = (parameter for name, parameter in own.items() if name not in ("request", "how"))
    parameters = [*first, *rest, *(_parameter(option, "Reading") for option in reading)]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def read_data(data: str, how: HowToRead) -> "Dataset":
    from erasure.io.options import LoadOptions
    from erasure.io.reading import Reading
    from erasure.loading import load_with

    return load_with(data, Reading(LoadOptions.of(how), ProgressPrinter().advance))
