"""Vectors that a model gave before. It holds hashes of the texts and images, not them."""

import hashlib
import sqlite3
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

from erasure.io.encoders import hub
from erasure.utils.arrays import Array
from erasure.utils.files import cache_folder

MOST_BYTES = 2_000_000_000
_KEYS_PER_QUERY = 500


class Encoded(NamedTuple):
    vector: Array
    was_cut: bool


class VectorCache:
    """A cache only saves time, so trouble with it is kept in `problem` and never raised."""

    def __init__(self, identity: str) -> None:
        self._identity = identity
        self.path = cache_folder() / "vectors.sqlite"
        self.problem = ""

    def _key(self, text: str) -> bytes:
        return hashlib.sha256(f"{self._identity}\0{text}".encode()).digest()

    @contextmanager
    def _database(self) -> Iterator[sqlite3.Connection]:
        self.path.parent.mkdir(parents=True, exist_ok=True)
        with closing(sqlite3.connect(self.path, timeout=10)) as database, database:
            database.execute(
                "CREATE TABLE IF NOT EXISTS vectors (key BLOB UNIQUE, vector BLOB, was_cut INTEGER)"
            )
            yield database

    def get(self, texts: list[str]) -> dict[str, Encoded]:
        found = {}
        try:
            with self._database() as database:
                for start in range(0, len(texts), _KEYS_PER_QUERY):
                    by_key = {self._key(t): t for t in texts[start : start + _KEYS_PER_QUERY]}
                    query = f"SELECT * FROM vectors WHERE key IN ({','.join('?' * len(by_key))})"
                    for key, vector, was_cut in database.execute(query, list(by_key)):
                        found[by_key[key]] = Encoded(np.frombuffer(vector, "<f4"), bool(was_cut))
        except (sqlite3.Error, OSError) as error:
            self.problem = str(error)
        return found

    def put(self, encoded: dict[str, Encoded]) -> None:
        if self.problem:
            return
        rows = [
            (self._key(text), vector.astype("<f4").tobytes(), was_cut)
            for text, (vector, was_cut) in encoded.items()
        ]
        try:
            with self._database() as database:
                database.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?, ?)", rows)
                pages, free, page_bytes = (
                    database.execute(f"PRAGMA {name}").fetchone()[0]
                    for name in ("page_count", "freelist_count", "page_size")
                )
                if (pages - free) * page_bytes > MOST_BYTES:  # drop the older half
                    database.execute(
                        "DELETE FROM vectors WHERE rowid < (SELECT avg(rowid) FROM vectors)"
                    )
        except (sqlite3.Error, OSError) as error:
            self.problem = str(error)


class CachedEncoding:
    """Gives a model only what it has not seen. `name` covers whatever else shapes its vectors."""

    def __init__(self, model: str, name: str, *, on_disk: bool) -> None:
        self._model, self._name, self._on_disk = model, name, on_disk
        self._cache: VectorCache | None = None

    def _opened(self) -> VectorCache | None:
        """None until the model's files, and so its version, are on this machine."""
        if self._on_disk and not self._cache and (version := hub.version(self._model)):
            self._cache = VectorCache(f"{self._name} {version}")
        return self._cache

    def vectors(
        self, keys: list[str], encode: Callable[[list[str]], Iterable[dict[str, Encoded]]]
    ) -> dict[str, Encoded]:
        """`encode` yields batches. Each is kept as it ends, so a stopped run goes on from there."""
        known = cache.get(keys) if (cache := self._opened()) else {}
        if missing := [key for key in keys if key not in known]:
            for fresh in encode(missing):
                if cache := self._opened():
                    cache.put(fresh)
                known |= fresh
        return known

    @property
    def notes(self) -> list[str]:
        if not (cache := self._cache) or not cache.problem:
            return []
        return [f"Could not use the cache {cache.path} ({cache.problem}). It is safe to delete."]
