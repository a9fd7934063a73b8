"""Arguments that several commands share."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from erasure.errors import InputError

DATA_HELP = "A file of vectors or texts, a folder or zip of images, or a demo such as demo:reviews."

Data = Annotated[str, Argument(metavar="DATA", help=DATA_HELP)]
Json = Annotated[bool, Option("--json", help="Print JSON.")]
Concepts = Annotated[
    list[str] | None, Option("--concept", metavar="COLUMN", help="The column to erase. May repeat.")
]
WordPairs = Annotated[
    list[str] | None,
    Option("--pair", metavar="A,B", help="For word vectors: a concept such as he,she. May repeat."),
]
PerSide = Annotated[
    int | None,
    Option(metavar="N", help="With --pair: words to label at each end. Default: up to 7,500."),
]
WordLists = Annotated[
    list[str] | None,
    Option("--list", metavar="A,B,...", help="For word vectors: one side's words. Give it twice."),
]
Task = Annotated[str | None, Option(metavar="COLUMN", help="A column that should survive.")]
Group = Annotated[
    str | None, Option(metavar="COLUMN", help="Rows that share a value stay together in the split.")
]
Pairs = Annotated[
    str | None,
    Option(metavar="COLUMN", help="For pair-pca: two rows that share a value. Default: the group."),
]
Kinds = Annotated[
    list[str] | None,
    Option("--kind", metavar="KIND", help="auto, classes or continuous; once, or once a concept."),
]
TaskKind = Annotated[str, Option(metavar="KIND", help="As --kind, for the task.")]
Seed = Annotated[
    int, Option(metavar="N", min=0, max=2**32 - 1, help="For the split and the method.")
]


def refuse_to_overwrite(outputs: Iterable[Path], inputs: Iterable[str | Path | None]) -> None:
    read = {Path(path).expanduser().resolve() for path in inputs if path}
    for output in outputs:
        if output.expanduser().resolve() in read:
            raise InputError(f"Writing {output} would replace an input. Choose another place.")
