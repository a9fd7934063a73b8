"""The data that ships in `assets/`, where its README gives sources and licences."""

from dataclasses import dataclass

from erasure.dataset import Dataset, Origin
from erasure.encoders.catalogue import DEFAULT_MODEL
from erasure.errors import InputError, quoted
from erasure.files import app_folder, open_for_reading
from erasure.readers import read
from erasure.readers.reading import Reading
from erasure.readers.source import Source

PREFIX = "demo:"


@dataclass(frozen=True)
class Demo:
    name: str
    title: str
    about: str
    concept: str
    task: str | None = None
    pairs: str | None = None
    axes: str = "shared"
    encoder: str = DEFAULT_MODEL

    def load(self) -> Dataset:
        path = app_folder() / "assets" / f"{self.name.removeprefix(PREFIX)}.npz"
        with open_for_reading(path) as file:
            found = read(Source(self.name, file), None, Reading())
        assert found.vectors is not None
        origin = Origin(self.name, suffix=found.suffix)
        return Dataset(found.vectors, found.columns, [], self.name, self.encoder, origin=origin)


DEMOS = {
    demo.name: demo
    for demo in (
        Demo(
            "demo:reviews",
            "Review sentences",
            "3,000 sentences from Amazon, IMDb and Yelp. Erase the site; keep the sentiment.",
            concept="site",
            task="sentiment",
        ),
        Demo(
            "demo:words",
            "Gender in words",
            "12,000 common words. The 1,500 nearest each end of he - she are model-labelled.",
            concept="gender",
            pairs="pair",
            axes="concept",
        ),
    )
}
DEFAULT_DEMO = "demo:reviews"


def load_demo(name: str) -> Dataset:
    if name not in DEMOS:
        raise InputError(f"There is no demo {quoted(name)}. Choose {' or '.join(DEMOS)}.")
    return DEMOS[name].load()


def first_axes(data: Dataset) -> str:
    return DEMOS[data.name].axes if data.name in DEMOS else "shared"
