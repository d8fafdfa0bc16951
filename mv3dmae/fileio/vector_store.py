"""The table of an index: one row for each file, safe against a kill at any moment."""

import json
import os
import sqlite3
import uuid
from collections.abc import Iterable, Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from mv3dmae.errors import InputError

from .atomic import atomic_write

FORMAT_VERSION = 2
TABLE = "shapes.sqlite"
SCHEMA = """
CREATE TABLE about (content TEXT NOT NULL);
CREATE TABLE shapes (
    path BLOB PRIMARY KEY, stamp TEXT NOT NULL, up TEXT NOT NULL, vector BLOB NOT NULL
);
"""


class Entry(NamedTuple):
    """A file, its `file_stamp` when it was read, its up axis, and its feature (F,)."""

    path: Path
    stamp: str
    up: str
    vector: np.ndarray


class VectorStore:
    """An SQLite file of features in half precision.

    Attributes:
        about: What `create` was given, with an `id` of this table.
    """

    def __init__(self, path: Path) -> None:
        self.path = path
        with self._connection() as db:
            (version,) = db.execute("PRAGMA user_version").fetchone()
            if version > FORMAT_VERSION:
                raise InputError(
                    f"{path}: has format version {version}, and this release reads "
                    f"{FORMAT_VERSION}. Upgrade mv3dmae."
                )
            self.about = _read_about(db)

    @classmethod
    def create(cls, path: Path, about: dict[str, Any]) -> "VectorStore":
        with closing(sqlite3.connect(":memory:")) as db, atomic_write(path) as file:
            db.executescript(
                f"PRAGMA page_size=16384; PRAGMA user_version={FORMAT_VERSION};{SCHEMA}"
            )
            db.execute(
                "INSERT INTO about VALUES (?)", [json.dumps(about | {"id": uuid.uuid4().hex})]
            )
            db.commit()
            file.write(db.serialize())
        return cls(path)

    def stamps(self) -> dict[Path, tuple[str, str]]:
        """Return each file's stamp and up axis."""
        with self._transaction() as db:
            rows = db.execute("SELECT path, stamp, up FROM shapes")
            return {Path(os.fsdecode(path)): (stamp, up) for path, stamp, up in rows}

    def vectors(self) -> tuple[list[str], list[str], np.ndarray]:
        """Return every path and up axis, and the float16 features (n, F)."""
        paths, axes, data = [], [], bytearray()
        with self._transaction() as db:
            for path, up, vector in db.execute("SELECT path, up, vector FROM shapes"):
                paths.append(os.fsdecode(path))
                axes.append(up)
                data += vector
        return paths, axes, np.frombuffer(data, "<f2").reshape(max(len(paths), 1), -1)

    def vector(self, path: Path) -> np.ndarray | None:
        """Return one file's feature (F,) as float32, if it is there."""
        with self._transaction() as db:
            row = db.execute("SELECT vector FROM shapes WHERE path = ?", [bytes(path)]).fetchone()
        return np.frombuffer(row[0], "<f2").astype(np.float32) if row else None

    def put(self, entries: Iterable[Entry]) -> None:
        rows = [(bytes(e.path), e.stamp, e.up, e.vector.astype("<f2").tobytes()) for e in entries]
        with self._transaction() as db:
            db.executemany("INSERT OR REPLACE INTO shapes VALUES (?, ?, ?, ?)", rows)

    def remove(self, paths: Iterable[Path]) -> None:
        with self._transaction() as db:
            db.executemany("DELETE FROM shapes WHERE path = ?", [(bytes(path),) for path in paths])

    @contextmanager
    def _transaction(self) -> Iterator[sqlite3.Connection]:
        with self._connection() as db:
            if _read_about(db) != self.about:  # Its features may be another encoder's.
                raise InputError(f"{self.path}: was made anew while in use; open it again.")
            yield db

    @contextmanager
    def _connection(self) -> Iterator[sqlite3.Connection]:
        try:
            with closing(sqlite3.connect(self.path, timeout=60)) as db, db:
                yield db
        except sqlite3.Error as error:
            raise InputError(f"{self.path}: {error}.") from error


def _read_about(db: sqlite3.Connection) -> dict[str, Any]:
    return json.loads(db.execute("SELECT content FROM about").fetchone()[0])
