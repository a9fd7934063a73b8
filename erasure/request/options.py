"""Each option once: its type, default and help. The command line's flags, a link's parameters and
the pages' controls all follow from these. Light to import, so that `--help` is instant."""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from erasure.encoders.catalogue import DEFAULT_MODEL
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.utils.limits import MOST_SEEDS


@dataclass(frozen=True)
class Option:
    """`name` is as in a link; the flag has dashes. One of `many` values may repeat, and with
    `commas` a link may list them. `label` stands on its control."""

    name: str
    metavar: str | None
    help: str
    type: Any = str
    default: Any = None
    label: str = ""
    many: bool = False
    commas: bool = False
    low: int | None = None
    high: int | None = None


def _option(*given: Any, **more: Any) -> Any:
    option = Option(*given, **more)
    return field(default=option.default, metadata={"option": option})


def options_of(kind: Any) -> dict[str, Option]:
    """Those of a class below, by their fields' names."""
    return {own.name: own.metadata["option"] for own in fields(kind)}


def _column(name: str, label: str, help: str) -> Any:
    return _option(name, "COLUMN", help, label=label)


@dataclass(frozen=True)
class Roles:
    """The columns in their roles, and the seeds."""

    concepts: tuple[str, ...] = _option(
        "concept",
        "COLUMN",
        "The column that no linear model should predict. Several are erased together.",
        default=(),
        label="Concept to erase",
        many=True,
        commas=True,
    )
    task: str | None = _column(
        "task", "Task to keep", "A column that should stay predictable. Its score shows the cost."
    )
    group: str | None = _column(
        "group", "Group", "Rows that share a value, such as one person's photos, stay together."
    )
    pairs: str | None = _column(
        "pairs",
        "Pairs",
        "For Pair PCA: two rows that share a value form a pair. Default: the group.",
    )
    kinds: tuple[str, ...] = _option(
        "kind",
        "KIND",
        "auto, classes or continuous; once, or once a concept.",
        default=("auto",),
        many=True,
        commas=True,
    )
    task_kind: str = _option("task_kind", "KIND", "The same for the task.", default="auto")
    seed: int = _option(
        "seed", "N", "For the split and the method.", int, 0, "Seed", low=0, high=2**32 - 1
    )
    split: str | None = _column(
        "split",
        "Split",
        "Each row's role: train, dev and test, or fit, probe and test. Default: at random.",
    )
    seeds: int = _option(
        "seeds",
        "N",
        "Split, fit and audit this many times, for the mean and spread of every score.",
        int,
        1,
        "Number of seeds",
        low=1,
        high=MOST_SEEDS,
    )
    within_task: bool | None = _option(
        "within_task",
        None,
        "Erase within each class of the task, which keeps it. Default: if the concept explains a "
        "tenth or more of the task.",
        bool,
        label="Erase within the task",
    )


@dataclass(frozen=True)
class Words:
    """A concept that is made of words, in place of a column."""

    pair: tuple[str, ...] = _option(
        "pair", "A,B", "For word vectors: a concept such as he,she.", default=(), many=True
    )
    per_side: int | None = _option(
        "per_side", "N", "Words to label at each end of the pairs. Default: up to 7,500.", int
    )
    list: tuple[str, ...] = _option(
        "list", "A,B,...", "For word vectors: one of two sides' words.", default=(), many=True
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "pair", tuple(self.pair))
        object.__setattr__(self, "list", tuple(self.list))

    def __bool__(self) -> bool:
        return bool(self.pair or self.list)


RANK = Option(
    "rank", "K", "Directions to remove. Default: the least that can erase it.", int, low=0
)

# The arguments of `erasure.load`. A link names each with "read." before it.
READING = {
    option.name: option
    for option in (
        Option(
            "also",
            "FILE",
            "Another file of the same data set, like a further DATA.",
            Path,
            many=True,
        ),
        Option("labels", "FILE", "Joined on a shared id column, or else by order.", Path),
        Option(
            "join",
            "COLUMN",
            "Join the labels on this column, on DATA=LABELS for two names, or by order.",
            many=True,
        ),
        Option("name_pattern", "PATTERN", "Labels in file names, as in '{age}_{gender}_*'."),
        Option(
            "vector_columns",
            "COLUMNS",
            "In place of the guess: a name, a range (a..z) or a wildcard (dim_*).",
            many=True,
        ),
        Option(
            "label_columns",
            "COLUMN",
            "Keep it out of the vectors: a name or a wildcard (meta_*).",
            many=True,
        ),
        Option("all_columns", None, "Make features of a table's categories too.", bool),
        Option(
            "feature_columns",
            "COLUMN",
            "With all columns: a feature, although it looks like an id.",
            many=True,
        ),
        Option(
            "column_names",
            "A,B,...",
            "For a table without a header. Write ... for the columns in between: id,...,label.",
        ),
        Option("encoding", "NAME", "Of text files that are not UTF-8, such as cp1250."),
        Option(
            "number_type",
            "TYPE",
            "Of raw bytes or integers: float16, bfloat16, float32, float64, bits or integers.",
        ),
        Option("like", "ERASER", "Read a table as it was read for this saved eraser.", Path),
        Option("layer", "N", "Of the encoder or saved states: from 0, or -1 for the last.", int),
        Option("layer_axis", "AXIS", "0 or 1: the axis that counts the layers.", int),
        Option(
            "text",
            "COLUMN",
            "The column of text to encode. Several are stacked as pairs.",
            many=True,
        ),
        Option("encoder", "MODEL", f"A Hub name or a folder. For text: {DEFAULT_MODEL}."),
        Option(
            "pooling", "KIND", "How a text's tokens become one vector: by their mean, cls or last."
        ),
        Option("prompt", "TEXT", "Goes before each text, or around it if it holds {text}."),
        Option("first", "N", "Only the first N words or rows.", int),
        Option("sample", "N", "Only N rows, always the same random ones.", int),
        Option("part", "NAME", "A file in a zip archive, a sheet, or a saved split."),
        Option("keep_case", None, "Keep classes like Male and male apart.", bool),
        Option("images", "PATH", "A folder or zip of the vectors' pictures.", Path),
        Option("features", "KIND", f"For images: pixels, or model ({DEFAULT_IMAGE_MODEL})."),
        Option("size", "N", "Images become N x N pixels. Default: 50.", int),
        Option("colour", None, "Keep the pixels in colour.", bool),
        Option("crop", "SHARE", "Keep this share of the central square.", float),
        Option("normalise", None, "Even out brightness and contrast.", bool),
        Option("leave_out", "ROWS", "Drop these rows, from 0, as in 3,17.", many=True, commas=True),
        Option("missing", "COLUMN=VALUE", "Read this code as missing.", many=True),
        Option("together", "A,B,R", "For demo:faces: link attributes, as smile,glasses,0.8."),
    )
}
