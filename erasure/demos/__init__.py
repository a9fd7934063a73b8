"""The data that ships in `assets/`, where its README gives sources and licences."""

from dataclasses import dataclass, replace

from erasure.dataset import Dataset
from erasure.errors import InputError, quoted
from erasure.files import app_folder, open_for_reading
from erasure.readers import read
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
    encoder: str = "sentence-transformers/all-MiniLM-L6-v2"

    def load(self) -> Dataset:
        path = app_folder() / "assets" / f"{self.name.removeprefix(PREFIX)}.npz"
        with open_for_reading(path) as file:
            return replace(read(Source(self.name, file)), encoder=self.encoder)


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
