"""GloVe 6B (Pennington, Socher and Manning, 2014), from the Hugging Face Hub."""

from erasure.dataset import Dataset, Origin
from erasure.demos.demo import Demo
from erasure.io.downloads import from_hub
from erasure.io.options import LoadOptions
from erasure.io.read import read_one
from erasure.io.reading import Reading
from erasure.io.source import Source
from erasure.utils.files import open_for_reading
from erasure.utils.progress import ProgressCallback

ARCHIVE = "glove.6B.zip"
PARTS = {dimensions: f"glove.6B.{dimensions}d.txt" for dimensions in (50, 100, 200, 300)}
PAPER_WORDS, ALL_WORDS = 150_000, 400_000


def _build(name: str, progress: ProgressCallback, part: str, first: int) -> Dataset:
    path = from_hub("stanfordnlp/glove", ARCHIVE, ARCHIVE, progress)
    reading = Reading(LoadOptions(first=first, part=part), progress)
    with open_for_reading(path) as file:
        contents = read_one(Source(str(path), file), reading)
    assert contents.vectors is not None
    origin, encoder = Origin(suffix=contents.suffix), part.removesuffix(".txt")
    return Dataset(
        contents.vectors, contents.columns, reading.notes, encoder=encoder, origin=origin
    )


GLOVE = Demo(
    "demo:glove",
    "GloVe",
    "GloVe is a classic set of word embeddings, with one vector for each word. It needs a "
    "one-time download of 862 MB.",
    _build,
    options={"part": PARTS[300], "first": PAPER_WORDS},
    page="words",
)
