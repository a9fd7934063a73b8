"""The files that a user brought, and how they are read. Outlives the widgets that took them."""

import io
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from erasure.dataset import Dataset
from erasure.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.errors import InputError
from erasure.files import open_for_reading
from erasure.loading import as_dataset, load
from erasure.readers import may_need_torch, read
from erasure.readers.reading import Reading, ReadOptions
from erasure.readers.source import Source
from pages._ui import access
from pages._ui.jobs import Job, warm_up


@dataclass(frozen=True)
class Brought:
    """An upload, or without `contents` a path on this machine."""

    name: str
    contents: bytes | None = None

    @contextmanager
    def opened(self) -> Iterator[Source]:
        if self.contents is not None:
            yield Source(self.name, io.BytesIO(self.contents))
            return
        with open_for_reading(self.name) as file:
            yield Source(Path(self.name).name, file)


class ReadJob(Job):
    """Leaves `data` when it is done, or `texts` if they wait to be encoded."""

    needs_solver = False

    def __init__(self, name: str, options: ReadOptions) -> None:
        super().__init__()
        self.name = name
        self.status = f"Reading {Path(name).name}"
        self.reading = Reading(options, self._report)
        self.data: Dataset | None = None
        self.texts: list[str] | None = None
        self.text_count = 0

    def _report(self, text: str, done: float) -> None:
        self.stage(text)
        self.progress = min(1.0, done)

    def read(
        self, data: Brought, labels: Brought | None, encoder: TextEncoder | None, on_disk: bool
    ) -> None:
        with ExitStack() as files:
            source = files.enter_context(data.opened())
            second = files.enter_context(labels.opened()) if labels else None
            if encoder or any(map(may_need_torch, filter(None, (source, second)))):
                warm_up().join()
            contents = read(source, second, self.reading)
        if contents.vectors is None and encoder is None:
            self.text_count = contents.rows
            self.texts = contents.columns[self.reading.text].dropna().astype("str")[:3].tolist()
            return
        paths = data.name, labels.name if labels else None
        dataset = as_dataset(
            contents, self.reading, paths, encoder or TextEncoder(), on_disk=on_disk
        )
        self.check()
        self.data = dataset


@dataclass
class Intake:
    data: Brought | None = None
    labels: Brought | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    encoder: TextEncoder = field(default_factory=TextEncoder)
    job: ReadJob | None = None
    boxed: dict[str, str | None] = field(default_factory=dict)  # the upload in each box
    attempt: int = 0  # in the widgets' keys, so that they start from each new reading

    @property
    def busy(self) -> ReadJob | None:
        return self.job if self.job and self.job.running and not self.job.was_cancelled else None

    def bring(self, data: Brought | None, labels: Brought | None) -> None:
        same_data = data is self.data
        was_encoded = bool(self.job and self.job.reading.text and self.job.texts is None)
        if not same_data:
            self.options = ReadOptions()
        self.data, self.labels = data, labels
        self.start(encode=same_data and was_encoded)

    def change(self, **options: Any) -> None:
        self.options = replace(self.options, **options)
        self.start()

    def cancel(self) -> None:
        if self.job:
            self.job.cancel()

    def drop_unfinished(self) -> None:
        if self.job and (self.job.running or self.job.texts is not None):
            self.cancel()
            self.job.texts = None

    def start(self, *, encode: bool = False) -> None:
        self.cancel()
        self.job, self.attempt = None, self.attempt + 1
        data, labels, encoder = self.data, self.labels, self.encoder if encode else None
        if data is None:
            return
        job = self.job = ReadJob(data.name, self.options)
        is_local, on_disk = access.is_local(), not access.is_shared()
        has_path = any(file and file.contents is None for file in (data, labels))

        def work() -> None:
            if not is_local and (has_path or (encoder and encoder.model not in SHORT_LIST)):
                raise InputError(
                    "Paths on the server and other models need the app on your own computer. "
                    "Upload the file and choose a listed model, or start it with `erasure app`."
                )
            job.read(data, labels, encoder, on_disk)

        job.start(work)

    def fetch(self, name: str, options: dict[str, Any]) -> None:
        """Open a demo that needs a download."""
        self.bring(None, None)
        if access.is_shared():
            return
        job = self.job = ReadJob(name, ReadOptions())
        job.needs_solver = "encoder" in options

        def work() -> None:
            job.data = load(name, **options, progress=job.reading.report)

        job.start(work)

    def take_data(self) -> Dataset | None:
        """A finished reading, once."""
        if self.job is None or self.job.running or self.job.was_cancelled:
            return None
        data, self.job.data = self.job.data, None
        return data
