"""The description of a demo data set."""

from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

from erasure.dataset import Dataset
from erasure.encoders.catalogue import TextEncoder
from erasure.utils.files import app_folder
from erasure.utils.progress import ProgressCallback

PREFIX = "demo:"


@dataclass(frozen=True)
class Demo:
    """A demo data set, with its description and the settings that it opens with.

    build: loads the data. It takes the name, a progress callback and the `options`.
    options: the reading options that the demo accepts, with their defaults.
    page: for a demo that needs a download, the page that offers it.
    inside, to_try: for a demo of the Model page, the model to examine and an example text.
    asks: the label of the demo's button on the first page. Without one, there is no button.
    credit: the attribution, in Markdown, that appears wherever the data is shown.
    notices: the name of a licence file in `assets/` that is included in the demo's reports.
    """

    name: str
    title: str
    about: str
    build: Callable[..., Dataset]
    concept: str | None = None
    task: str | None = None
    group: str | None = None
    pairs: str | None = None
    split: str | None = None
    options: dict[str, Any] = field(default_factory=dict)
    page: str | None = None
    inside: TextEncoder | None = None
    to_try: str = ""
    asks: str = ""
    credit: str = ""
    notices: str = ""

    def notices_text(self) -> str:
        return (app_folder() / "assets" / self.notices).read_text("utf-8") if self.notices else ""

    def load(self, progress: ProgressCallback, overrides: dict[str, Any]) -> Dataset:
        return self.build(self.name, progress, **(self.options | overrides))
