"""The files that a user brought, and how they are read. Outlives the widgets that took them."""

import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

from erasure.dataset import Dataset
from erasure.errors import InputError
from erasure.io.contents import ReadOptions, ReadState
from erasure.io.encoders.catalogue import SHORT_LIST, TextEncoder
from erasure.io.encoders.image_features import DEFAULT_IMAGE_MODEL, ImageFeatures
from erasure.io.load import Files, InputFile, as_dataset, load
from erasure.io.read import may_need_torch, read
from erasure.utils.limits import SHARED_VALUES, most_values
from pages._ui.session import access
from pages._ui.session.jobs import Job, warm_up


class ReadJob(Job):
    """Leaves `data` when it is done, or `texts` if they wait to be encoded."""

    needs_solver = False

    def __init__(self, name: str, options: ReadOptions) -> None:
        super().__init__()
        self.name = name
        self.status = f"Reading {Path(name).name}"
        self.reading = ReadState(options, self.advance)
        self.data: Dataset | None = None
        self.texts: list[str] | None = None
        self.text_count = 0
        self.has_images = False
        self.encoder = ""  # of the vectors that it made
        self._on_disk = not access.is_shared()

    def read(self, files: Files, encodings: dict[str, dict[str, Any]], encode: bool) -> None:
        """`encodings` has the options for "texts" and "images". Unless `encode`, texts wait
        for the user to choose a model."""
        for file in filter(None, (files.data, files.labels)):
            with file.opened_or_folder() as source:
                if encode or may_need_torch(source):
                    warm_up().join()
        with files.opened() as sources:
            contents = read(*sources, self.reading)
            self.has_images = contents.holds == "images"
            if self.reading.text is not None and not encode:
                self.text_count = contents.rows
                self.texts = contents.columns[self.reading.text].dropna().astype("str")[:3].tolist()
                return
            encoding = encodings.get(contents.holds, {})
            dataset = as_dataset(contents, self.reading, files, encoding, on_disk=self._on_disk)
        self.check()
        self.data, self.encoder = dataset, dataset.encoder


@contextmanager
def upload_limits() -> Iterator[None]:
    before = most_values.set(SHARED_VALUES if access.is_shared() else most_values.get())
    try:
        yield
    finally:
        most_values.reset(before)


@upload_limits()
def read_vectors(file: InputFile, label_columns: list[str], job: Job) -> Dataset:
    """An upload that must hold vectors already, so that nothing is encoded."""
    files = Files(file)
    reading = ReadState(progress=lambda text, done: job.stage(text))
    reading.optional_labels = tuple(label_columns)
    with files.opened() as sources:
        contents = read(*sources, reading)
    if contents.vectors is None:
        raise InputError(f"{file.name} holds {contents.holds}. Give the erased vectors instead.")
    return as_dataset(contents, reading, files, {})


@dataclass
class UserFiles:
    data: InputFile | None = None
    labels: InputFile | None = None
    images: InputFile | None = None
    features: ImageFeatures | None = None
    options: ReadOptions = field(default_factory=ReadOptions)
    encoder: TextEncoder = field(default_factory=TextEncoder)
    job: ReadJob | None = None
    attempt: str = ""  # in the widgets' keys, so that they start from each new reading

    @property
    def busy(self) -> ReadJob | None:
        return self.job if self.job and self.job.running and not self.job.was_cancelled else None

    @property
    def files(self) -> Files | None:
        return Files(self.data, self.labels, self.images) if self.data else None

    def bring(
        self, data: InputFile | None, labels: InputFile | None, images: InputFile | None = None
    ) -> None:
        same_data = data is self.data
        was_encoded = bool(self.job and self.job.reading.text and self.job.texts is None)
        if not same_data:
            self.options, self.features = ReadOptions(), None
        if labels is not self.labels:
            self.options = replace(self.options, join=())
        self.data, self.labels, self.images = data, labels, images
        self.start(encode=same_data and was_encoded)

    def change(self, **options: Any) -> None:
        self.options = replace(self.options, **options)
        self.start()

    def cancel(self) -> None:
        if job := self.busy:
            job.cancel()

    def start(self, *, encode: bool = False) -> None:
        self.cancel()
        self.job, self.attempt = None, uuid.uuid4().hex[:8]
        if (files := self.files) is None:
            return
        job = self.job = ReadJob(files.data.name, self.options)
        image_options = self.features.options if self.features else {}
        encodings = {"texts": self.encoder.options, "images": image_options}
        image_model = self.features and self.features.model
        is_allowed = access.is_local() or (
            all(f.contents is not None for f in (self.data, self.labels, self.images) if f)
            and (not encode or self.encoder.model in SHORT_LIST)
            and image_model in (None, DEFAULT_IMAGE_MODEL)
        )

        def work() -> None:
            if not is_allowed:
                raise InputError(
                    "Paths on the server and other models need the app on your own computer. "
                    "Upload the file and choose a listed model, or start it with `erasure app`."
                )
            with upload_limits():
                job.read(files, encodings, encode or bool(image_model))

        job.start(work)

    def fetch(self, name: str, options: dict[str, Any]) -> None:
        """Open a demo that needs a download or takes options."""
        if access.is_shared():  # each visitor would hold a copy
            return
        self.bring(None, None)
        job = self.job = ReadJob(name, ReadOptions())
        job.needs_solver = "encoder" in options

        def work() -> None:
            job.data = load(name, **options, progress=job.reading.progress)

        job.start(work)

    def take_data(self) -> Dataset | None:
        """A finished reading, once."""
        if self.job is None or self.job.running or self.job.was_cancelled:
            return None
        data, self.job.data = self.job.data, None
        return data
