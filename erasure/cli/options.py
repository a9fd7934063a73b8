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
from erasure.request.options import ADD_LABELS, RANK, READING, Roles, Words, options_of

if TYPE_CHECKING:
    from erasure.dataset import Dataset
    from erasure.experiment.source import MethodChoice

_KEYWORD = inspect.Parameter.KEYWORD_ONLY
_ONLY_FOR = {
    "add_labels": ["run", "compare"],
    "seeds": ["run"],
    "within_task": ["run", "compare"],
    "within_clusters": ["run", "compare"],
}
# The commands that work inside a model read only texts, so their help leaves these options out.
_NOT_FOR_TEXTS = (
    *("pair", "per_side", "list", "pairs", "vector_columns", "all_columns", "feature_columns"),
    *("number_type", "like", "layer", "layer_axis", "images", "features", "size", "colour"),
    *("crop", "normalise", "together"),
)
_UNLISTED = {"layers": (*_NOT_FOR_TEXTS, "task", "task_kind"), "scrub": _NOT_FOR_TEXTS}
READING_SECTION = "Options for reading the data"
DATA_HELP = "A file of vectors or texts, a folder or zip of images, or a demo such as demo:reviews."
DATA_HELP += " Several files are read as one data set, with the added columns source and row."

Json = Annotated[bool, Option("--json", help="Print the result as JSON.")]
Verbose = Annotated[bool, Option("--verbose", help="Print all scores, warnings and notes.")]
Rank = Annotated[int | None, Option(metavar=RANK.metavar, help=RANK.help)]
Assignments = Annotated[
    list[str] | None,
    Option(
        "--set",
        metavar="NAME=VALUE",
        help="Change a setting of the method, as in loss=hinge. You can repeat this option.",
    ),
]


def items(values: list[str] | None) -> list[str]:
    """Return the items of an option that may be repeated, or be a list with commas."""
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


def _parameter(
    option: options.Option, command: str, section: str | None = None
) -> inspect.Parameter:
    """Declare a shared option for Typer.

    A switch for reading is on or off. Any other switch can also be left to decide by itself.
    """
    is_plain_switch = option.type is bool and section == READING_SECTION
    name = flag(option.name)
    if option.type is bool and not is_plain_switch:
        name += f"/{flag(f'no_{option.name}')}"
    declared = Option(
        name,
        metavar=option.metavar,
        help=f"{option.help} You can repeat this option." if option.many else option.help,
        min=option.low,
        max=option.high,
        rich_help_panel=section,
        hidden=option.name in _UNLISTED.get(command, ()),
    )
    kind: Any = GenericAlias(list, option.type) if option.many else option.type
    default = option.default if kind is int else None
    if is_plain_switch:
        default = False
    else:
        kind = kind | None
    annotation = Annotated[kind, declared]
    return inspect.Parameter(option.name, _KEYWORD, default=default, annotation=annotation)


def with_shared_options(command: Callable[..., None]) -> Callable[..., None]:
    """Give a command the options that several commands share.

    A parameter called `how` is replaced by the options for reading. One called `request` is
    replaced by DATA, the options that choose columns, and the options for reading.
    """
    name = command.__name__
    declared = {
        key: parameter.replace(kind=_KEYWORD)
        for key, parameter in inspect.signature(command).parameters.items()
    }
    roles, reading = [], []
    if "request" in declared:
        roles = [*options_of(Roles).values(), *options_of(Words).values(), ADD_LABELS]
        roles = [option for option in roles if name in _ONLY_FOR.get(option.name, [name])]
    if declared.keys() & {"request", "how"}:
        reading = [option for option in READING.values() if option.name != "also"]

    @wraps(command)
    def with_options(**given: Any) -> None:
        asked, how = ({o.name: given.pop(o.name) for o in group} for group in (roles, reading))
        asked = {k: v for k, v in asked.items() if v is not None}
        how = {k: v for k, v in how.items() if v is not None and v is not False}
        if reading:
            given["data"], *other_files = given["data"] or [None]
            if other_files:
                how["also"] = tuple(other_files)
        if roles:
            from erasure.request.codec import from_command

            given["request"] = from_command(given.pop("data"), how, asked)
        elif reading:
            given["how"] = how
        command(**given)

    # Typer sees a list of files, of which the command gets the first as its `data`.
    files = Argument(metavar="DATA", help=DATA_HELP)
    data = inspect.Parameter("data", _KEYWORD, annotation=Annotated[list[str], files])
    if reading and "data" in declared:
        declared["data"] = data.replace(default=declared["data"].default)
    parameters = [data, *(_parameter(option, name) for option in roles)] if roles else []
    parameters += [
        parameter for key, parameter in declared.items() if key not in ("request", "how")
    ]
    parameters += [_parameter(option, name, READING_SECTION) for option in reading]
    with_options.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_options.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_options


def read_data(data: str, how: HowToRead) -> "Dataset":
    from erasure.io.options import LoadOptions
    from erasure.io.reading import Reading
    from erasure.loading import load_with

    return load_with(data, Reading(LoadOptions.of(how), ProgressPrinter().advance))
