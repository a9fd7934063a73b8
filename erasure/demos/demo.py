"""What describes a demo."""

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
    """`build` takes the name, a progress callback and any of `options`, which holds the defaults.

    A demo with a `page` needs a download, and is started from that page. One that is made for
    the Model page names the model to look `inside`, and a text `to_try`. One that `asks` a
    question has a card on the first page. Its `credit`, in Markdown, stands wherever its data is
    shown, and the file of `notices` among the assets goes into its reports.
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

    def load(self, progress: ProgressCallback, given: dict[str, Any]) -> Dataset:
        return self.build(self.name, progress, **(self.options | given))
