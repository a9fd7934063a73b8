"""Vectors that a model gave before. It holds hashes of the texts and images, not them."""

import hashlib
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import numpy as np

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
