"""A disk cache of encoded vectors. It stores hashes of the texts and images, not the originals."""

import hashlib
import json
import sqlite3
from collections.abc import Callable, Iterable
from contextlib import closing
from dataclasses import fields
from typing import NamedTuple

import numpy as np

from erasure.dataset.encoder import EncoderSpec
from erasure.encoders import hub
from erasure.utils.arrays import Array
from erasure.utils.files import cache_folder
from erasure.utils.limits import may_cache

MOST_BYTES = 2_000_000_000
_TABLE = "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB, was_cut INTEGER)"
_SPECS = "CREATE TABLE IF NOT EXISTS specs (name, version, spec, UNIQUE (name, version))"
_SIZE = """SELECT (page_count - freelist_count) * page_size
    FROM pragma_page_count, pragma_freelist_count, pragma_page_size"""


class Encoded(NamedTuple):
    """The vector of one text or image.

    For a text, `is_marked` means that the text was truncated. For an image, it means that the
    vector is the model's own pooled embedding.
    """

    vector: Array
    is_marked: bool


class VectorCache:
    """The cached vectors of one model with one set of options.

    `name` identifies the options that were requested. `describe` loads the model and returns the
    exact `EncoderSpec`. The spec is cached too, so reading cached vectors needs no model.

    A cache only saves time, so its errors are added to `notes` and are never raised.
    """

    def __init__(
        self,
        model: str,
        name: str,
        notes: list[str],
        describe: Callable[[], EncoderSpec],
        *,
        on_disk: bool = True,
    ) -> None:
        self._model, self._name, self._notes = model, name, notes
        self._usable = on_disk and may_cache.get()
        self._spec: EncoderSpec | None = None
        self._describe = describe
        self._version: str | None = None

    @property
    def spec(self) -> EncoderSpec:
        # Python 3.11's cached_property shares one lock among all instances, and a download would
        # hold it.
        self._spec = self._spec or self._stored_spec()
        return self._spec

    def _stored_spec(self) -> EncoderSpec:
        """Return the cached spec, or else compute it and cache it."""
        stored: list[tuple[str]] = []
        query, name = (
            "SELECT spec FROM specs WHERE name = ? AND version = ?",
            hub.short_digest(f"{self._name} {[field.name for field in fields(EncoderSpec)]}"),
        )
        self._use(lambda database: stored.extend(database.execute(query, [name, self._version])))
        spec = EncoderSpec.in_metadata(json.loads(stored[0][0])) if stored else None
        if spec:
            return spec
        spec, insert = self._describe(), "INSERT OR REPLACE INTO specs VALUES (?, ?, ?)"
        text = json.dumps(spec.as_metadata())
        self._use(lambda database: database.execute(insert, [name, self._version, text]))
        return spec

    def _use(self, work: Callable[[sqlite3.Connection], object]) -> None:
        """Run `work` in a database transaction. Do nothing if the cache is unavailable."""
        # A model has no version until its files are on this machine.
        self._version = (self._version or hub.version(self._model)) if self._usable else None
        if self._version is None:
            return
        path = cache_folder() / "vectors.sqlite"
        try:
            path.parent.mkdir(parents=True, exist_ok=True)
            with closing(sqlite3.connect(path, timeout=10)) as database, database:
                database.execute(_TABLE)
                database.execute(_SPECS)
                work(database)
        except (sqlite3.Error, OSError) as error:
            self._usable = False
            self._notes.append(f"Could not use the cache {path} ({error}). It is safe to delete.")

    def vectors(
        self, texts: list[str], encode: Callable[[list[str]], Iterable[dict[str, Encoded]]]
    ) -> dict[str, Encoded]:
        """Return the vector of each text, encoding only the texts that are not in the cache.

        For images, `texts` holds their digests. `encode` receives the missing texts and yields
        batches of vectors. Each batch is stored at once, so a stopped run can resume.
        """
        known: dict[str, Encoded] = {}
        key_prefix = f"{self._name} {self.spec}"

        def key(text: str) -> bytes:
            return hashlib.sha256(f"{key_prefix} {self._version}\0{text}".encode()).digest()

        def look_up(database: sqlite3.Connection) -> None:
            query = "SELECT vector, was_cut FROM vectors WHERE key = ?"
            database.execute("BEGIN")  # or each query would lock the file anew
            for text in texts:
                for vector, was_cut in database.execute(query, [key(text)]):
                    known[text] = Encoded(np.frombuffer(vector, "<f4"), bool(was_cut))

        def keep(database: sqlite3.Connection) -> None:
            rows = [(key(t), v.astype("<f4").tobytes(), cut) for t, (v, cut) in batch.items()]
            database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
            if database.execute(_SIZE).fetchone()[0] > MOST_BYTES:  # drop the older half
                database.execute(
                    "DELETE FROM vectors WHERE rowid < (SELECT avg(rowid) FROM vectors)"
                )

        self._use(look_up)
        missing = [text for text in texts if text not in known]
        for batch in encode(missing) if missing else ():
            self._use(keep)
            known |= batch
        return known
