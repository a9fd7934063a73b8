"""The data in `assets/`, where a README gives sources and licences."""

from erasure.dataset import Dataset
from erasure.io.contents import ReadState
from erasure.io.demos.demo import PREFIX, Demo
from erasure.io.encoders.catalogue import DEFAULT_MODEL
from erasure.io.read import read
from erasure.io.source import Source
from erasure.utils.files import app_folder, open_for_reading
from erasure.utils.progress import ProgressCallback


def _build(name: str, progress: ProgressCallback) -> Dataset:
    with open_for_reading(app_folder() / "assets" / f"{name.removeprefix(PREFIX)}.npz") as file:
        found = read(Source(name, file), None, ReadState())
    assert found.vectors is not None
    return Dataset(found.vectors, found.columns, encoder=DEFAULT_MODEL)


REVIEWS = Demo(
    "demo:reviews",
    "Review sentences",
    "3,000 sentences from Amazon, IMDb and Yelp. Erase the site; keep the sentiment.",
    _build,
    concept="site",
    task="sentiment",
)
WORDS = Demo(
    "demo:words",
    "Gender in words",
    "12,000 common words. The 1,500 nearest each end of he - she are model-labelled.",
    _build,
    concept="gender",
    pairs="pair",
    axes="remains",
)
TENSE = Demo(
    "demo:tense",
    "Tense in verbs",
    "Common verbs in the present and the past. Erase the tense; does walked meet walk?",
    _build,
    concept="tense",
    group="verb",
    axes="remains",
)
