"""The type, the default and the help of each option, defined in one place.

The command line's flags, a link's parameters and the app's controls are all built from these. The
module has no heavy imports, so that `--help` is fast.
"""

from dataclasses import dataclass, field, fields
from pathlib import Path
from typing import Any

from erasure.encoders.catalogue import DEFAULT_MODEL
from erasure.encoders.image_features import DEFAULT_IMAGE_MODEL
from erasure.utils.limits import MOST_SEEDS


@dataclass(frozen=True)
class Option:
    """One option of a request.

    name: its name in a link. The command line's flag has dashes in place of underscores.
    label: the label of its control in the app.
    many: whether it takes several values, by being repeated.
    commas: whether a link may also list those values with commas.
    low, high: the limits of a number.
    """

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


def _option(*args: Any, **kwargs: Any) -> Any:
    """Return a dataclass field that carries an `Option` in its metadata."""
    option = Option(*args, **kwargs)
    return field(default=option.default, metadata={"option": option})


def options_of(kind: Any) -> dict[str, Option]:
    """Return the options of `Roles` or `Words`, keyed by the names of their fields."""
    return {member.name: member.metadata["option"] for member in fields(kind)}


def _column(name: str, label: str, help: str) -> Any:
    """Return a dataclass field for an option that names a column."""
    return _option(name, "COLUMN", help, label=label)


@dataclass(frozen=True)
class Roles:
    """The options that say how each column is used (concept, task, group...), and the seeds."""

    concepts: tuple[str, ...] = _option(
        "concept",
        "COLUMN",
        "The column of labels to remove from the vectors, such as gender. After erasure, no "
        "linear model should be able to predict it. Several columns are erased together.",
        default=(),
        label="Concept to erase",
        many=True,
        commas=True,
    )
    task: str | None = _column(
        "task",
        "Task to keep",
        "A column of labels that should stay predictable, such as sentiment. Its score "
        "before and after shows what the erasure costs.",
    )
    group: str | None = _column(
        "group",
        "Group",
        "A column that marks related rows, such as photos of the same person. Rows that "
        "share a value stay on the same side of the split between training and test rows.",
    )
    pairs: str | None = _column(
        "pairs",
        "Pairs",
        "A column that marks matched pairs for Pair PCA. Two rows that share a value form a "
        "pair. By default, the group column is used.",
    )
    kinds: tuple[str, ...] = _option(
        "kind",
        "KIND",
        "How to read the concept's labels: auto, classes or continuous. Give it once for all the "
        "concepts, or once for each.",
        default=("auto",),
        many=True,
        commas=True,
    )
    task_kind: str = _option(
        "task_kind",
        "KIND",
        "How to read the task's labels: auto, classes or continuous.",
        default="auto",
    )
    seed: int = _option(
        "seed",
        "N",
        "The seed for splitting the rows, and for any random choices that the method makes. "
        "The same seed gives the same result.",
        int,
        0,
        "Seed",
        low=0,
        high=2**32 - 1,
    )
    split: str | None = _column(
        "split",
        "Split",
        "A column that marks each row as train, dev or test. The train rows train the eraser. The "
        "dev rows train the probes, which are classifiers that try to guess the concept. The test "
        "rows score the probes. You can also write fit for train, and probe for dev. By default, "
        "the rows are split at random.",
    )
    seeds: int = _option(
        "seeds",
        "N",
        "Repeat the split, the erasure and the audit this many times, and report the mean and "
        "the spread of every score.",
        int,
        1,
        "Number of seeds",
        low=1,
        high=MOST_SEEDS,
    )
    within_task: bool | None = _option(
        "within_task",
        None,
        "Erase only what the vectors reveal about the concept beyond what the task label reveals. "
        "Every row is still edited. This keeps the task predictable when it is correlated with the "
        "concept. By default, this is done if the concept explains a tenth or more of the task's "
        "variance.",
        bool,
        label="Erase within the task",
    )
    within_clusters: bool = _option(
        "within_clusters",
        None,
        "Find clusters of similar rows, and erase only what differs within them. Use this to "
        "remove a batch or a source when the batches hold different kinds of item, and you have no "
        "labels for those kinds.",
        bool,
        False,
        "Erase within clusters",
    )


@dataclass(frozen=True)
class Words:
    """A concept that is defined by word pairs or word lists, instead of by a column."""

    pair: tuple[str, ...] = _option(
        "pair",
        "A,B",
        "For word vectors: define the concept by a pair of words, such as he,she.",
        default=(),
        many=True,
    )
    per_side: int | None = _option(
        "per_side",
        "N",
        "For word pairs: the number of words in each of the concept's two classes. With he,she, "
        "the N words that lean most towards “he” form one class, and the N that lean most towards "
        "“she” form the other. The default is up to 7,500.",
        int,
    )
    list: tuple[str, ...] = _option(
        "list",
        "A,B,...",
        "For word vectors: the words of one class of the concept. Give two such lists.",
        default=(),
        many=True,
    )

    def __post_init__(self) -> None:
        object.__setattr__(self, "pair", tuple(self.pair))
        object.__setattr__(self, "list", tuple(self.list))

    def __bool__(self) -> bool:
        return bool(self.pair or self.list)


ADD_LABELS = Option(
    "add_labels",
    "FILE",
    "Add the columns that you made in the app, from the file my-columns.csv that it gave you.",
    Path,
)

RANK = Option(
    "rank",
    "K",
    "The number of directions to remove. By default, it is the fewest that can erase the "
    "concept, except that INLP and the non-linear methods choose their own number.",
    int,
    low=0,
)

# The arguments of `erasure.load`. In a link, each name has the prefix "read.".
READING = {
    option.name: option
    for option in (
        Option(
            "also",
            "FILE",
            "Another file that belongs to the same data set. This is the same as giving a "
            "further DATA argument.",
            Path,
            many=True,
        ),
        Option(
            "labels",
            "FILE",
            "A separate file of labels. Its rows are matched to the vectors by a shared id "
            "column, or else by their order.",
            Path,
        ),
        Option(
            "join",
            "COLUMN",
            "The id column that matches the rows of the labels file to the rows of the data. If "
            "the two files name it differently, give both names with the data's first, as in "
            "id=user_id. To match the rows by position instead, give the word “order”.",
            many=True,
        ),
        Option(
            "name_pattern",
            "PATTERN",
            "Read labels from the file names with a pattern, such as '{age}_{gender}_*'.",
        ),
        Option(
            "vector_columns",
            "COLUMNS",
            "The columns that hold the vectors, if the automatic choice is wrong. Give a name, a "
            "range (a..z) or a wildcard (dim_*).",
            many=True,
        ),
        Option(
            "label_columns",
            "COLUMN",
            "A column to treat as labels, and to keep out of the vectors. Give a name or a "
            "wildcard (meta_*).",
            many=True,
        ),
        Option(
            "all_columns",
            None,
            "Build the vectors from all of a table's columns, including those that hold "
            "categories.",
            bool,
        ),
        Option(
            "feature_columns",
            "COLUMN",
            "When all columns are used: a column to include in the vectors, although it looks "
            "like an id.",
            many=True,
        ),
        Option(
            "column_names",
            "A,B,...",
            "The column names of a table that has no header. Write ... for the columns in "
            "between, as in id,...,label.",
        ),
        Option(
            "encoding",
            "NAME",
            "The character encoding of a text file that is not UTF-8, such as cp1250.",
        ),
        Option(
            "number_type",
            "TYPE",
            "How to read vectors that are stored as raw bytes or integers: float16, bfloat16, "
            "float32, float64, bits or integers.",
        ),
        Option(
            "like",
            "ERASER",
            "Turn a table into vectors in the same way as the table that this saved eraser was "
            "trained on.",
            Path,
        ),
        Option(
            "layer",
            "N",
            "The layer to take the vectors from, in the encoder or in a file of saved hidden "
            "states. Count from 0, or give -1 for the last layer.",
            int,
        ),
        Option(
            "layer_axis",
            "AXIS",
            "The axis of a 3-D array that counts the layers, which is 0 or 1.",
            int,
        ),
        Option(
            "text",
            "COLUMN",
            "The column of text to encode. If you give several columns, each text becomes a row of "
            "its own. Texts that came from the same row are treated as a pair, such as a sentence "
            "and its translation.",
            many=True,
        ),
        Option(
            "encoder",
            "MODEL",
            "The model that turns texts or images into vectors, as a Hugging Face Hub name or a "
            f"folder. The default for text is {DEFAULT_MODEL}.",
        ),
        Option(
            "pooling",
            "KIND",
            "How the vectors of a text's tokens become one vector: mean averages them, cls "
            "takes the first token's, and last takes the last token's.",
        ),
        Option(
            "prompt",
            "TEXT",
            "A prompt to put before each text. If the prompt contains {text}, each text is put "
            "in that place instead.",
        ),
        Option("first", "N", "Read only the first N words or rows.", int),
        Option(
            "sample", "N", "Read a random sample of N rows. The sample is the same every time.", int
        ),
        Option(
            "part",
            "NAME",
            "The part to read: a file in a zip archive, a sheet of a workbook, or a split of a "
            "saved data set.",
        ),
        Option(
            "keep_case",
            None,
            "Treat labels that differ only in case, such as Male and male, as different classes.",
            bool,
        ),
        Option(
            "images", "PATH", "A folder or zip file of the images that the vectors represent.", Path
        ),
        Option(
            "features",
            "KIND",
            "How images become vectors: pixels uses the pixel values, and model encodes them "
            f"with an image model ({DEFAULT_IMAGE_MODEL}).",
        ),
        Option("size", "N", "Resize images to N x N pixels. The default is 50.", int),
        Option("colour", None, "Keep the pixels in colour, instead of turning them grey.", bool),
        Option(
            "crop",
            "SHARE",
            "Zoom in on the centre of each image. Images are first cut to a square, and 0.8 then "
            "keeps the middle 80% of that square's width and height.",
            float,
        ),
        Option("normalise", None, "Give every image the same brightness and contrast.", bool),
        Option(
            "leave_out",
            "ROWS",
            "Leave out these rows, counted from 0, as in 3,17.",
            many=True,
            commas=True,
        ),
        Option(
            "missing",
            "COLUMN=VALUE",
            "Treat this value in this column as missing, as in age=refused.",
            many=True,
        ),
        Option(
            "together",
            "A,B,R",
            "For demo:faces: make two attributes correlated. With smile,glasses,0.8, 80% of the "
            "faces wear glasses if they smile, and no glasses if they do not. In the other 20%, "
            "the two attributes are unrelated.",
        ),
    )
}
