"""The memory's SQLite file: its format, and transactions that lose nothing."""

import sqlite3
import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from evcap.errors import EvcapError

FORMAT = 1
APPLICATION = int.from_bytes(b"evcp")
_SCHEMA = f"""
CREATE TABLE names (id INTEGER PRIMARY KEY, name TEXT NOT NULL, folded TEXT NOT NULL UNIQUE, kind TEXT);
CREATE TABLE examples (
    id INTEGER PRIMARY KEY AUTOINCREMENT,
    name INTEGER NOT NULL REFERENCES names ON DELETE CASCADE,
    role TEXT NOT NULL,
    digest TEXT NOT NULL,
    box TEXT NOT NULL,
    source TEXT,
    UNIQUE (name, digest, box, role)
);
CREATE INDEX examples_by_role ON examples (role);
CREATE TABLE pictures (example INTEGER PRIMARY KEY REFERENCES examples ON DELETE CASCADE, jpeg BLOB NOT NULL);
CREATE TABLE keys (
    example INTEGER NOT NULL REFERENCES examples ON DELETE CASCADE,
    encoder TEXT NOT NULL,
    vector BLOB NOT NULL,
    UNIQUE (example, encoder)
);
CREATE TABLE state (revision TEXT NOT NULL);
INSERT INTO state VALUES ('');
PRAGMA application_id = {APPLICATION};
PRAGMA user_version = {FORMAT}
"""


class Database:
    """Reads as empty until its file exists. The first write creates the file."""

    def __init__(self, path: Path | None) -> None:
        self.path = path
        self._lock = threading.RLock()
        self._file: tuple[int, int] | None = None
        self._connection = _connect(":memory:")
        _create(self._connection)
        with self.reading():
            pass

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        with self._lock:
            try:
                if not self._connection.in_transaction:
                    self._follow_file()
                yield self._connection
            except sqlite3.Error as error:
                raise EvcapError(f"{self.path}: {_explain(error)}") from error

    @contextmanager
    def writing(self) -> Iterator[sqlite3.Connection]:
        """One transaction, on disk when the block ends. Blocks inside it join it."""
        with self.reading() as connection:
            if connection.in_transaction:
                yield connection
                return
            if self.path and not self._file:
                self._create_file(self.path)
            with self._connection as connection:
                connection.execute("BEGIN IMMEDIATE")
                yield connection
                connection.execute("UPDATE state SET revision = hex(randomblob(8))")

    def rows(self, query: str, values: Sequence[Any] = ()) -> list[Any]:
        with self.reading() as connection:
            return connection.execute(query, values).fetchall()

    def close(self) -> None:
        self._connection.close()

    def _create_file(self, path: Path) -> None:
        path.parent.mkdir(parents=True, exist_ok=True)
        path.touch(mode=0o600)  # it holds the user's photos
        connection = _connect(path)
        _create(connection)
        connection.close()
        self._follow_file()

    def _follow_file(self) -> None:
        """Open the file once another process has made it, and again if a backup has replaced it."""
        status = self.path.stat() if self.path and self.path.exists() else None
        file = (status.st_dev, status.st_ino) if status and status.st_size else None
        if file == self._file:
            return
        connection = _connect(self.path if self.path and file else ":memory:")
        if _is_blank(connection):
            file, connection = None, _connect(":memory:")
            _create(connection)
        if connection.execute("PRAGMA application_id").fetchone()[0] != APPLICATION:
            raise EvcapError(f"{self.path}: not an evcap memory: name another file")
        if connection.execute("PRAGMA user_version").fetchone()[0] > FORMAT:
            raise EvcapError(f"{self.path}: written by a newer evcap: upgrade to read it")
        self._connection.close()
        self._connection, self._file = connection, file


def _connect(path: Path | str) -> sqlite3.Connection:
    connection = sqlite3.connect(path, timeout=120, isolation_level=None, check_same_thread=False)
    # secure_delete overwrites what is forgotten. The default journal keeps all that is committed in one file.
    for setting in ("foreign_keys = ON", "secure_delete = ON", "synchronous = EXTRA"):
        connection.execute(f"PRAGMA {setting}")
    return connection


def _is_blank(connection: sqlite3.Connection) -> bool:
    return connection.execute("PRAGMA schema_version").fetchone()[0] == 0


def _create(connection: sqlite3.Connection) -> None:
    with connection:
        connection.execute("BEGIN IMMEDIATE")
        if _is_blank(connection):  # else another writer came first
            for statement in _SCHEMA.split(";"):
                connection.execute(statement)


def _explain(error: sqlite3.Error) -> str:
    return {
        sqlite3.SQLITE_NOTADB: "not an evcap memory: name another file",
        sqlite3.SQLITE_CORRUPT: "damaged: restore it from a backup or an export",
        sqlite3.SQLITE_FULL: "the disk is full, and nothing was changed: free some space",
        sqlite3.SQLITE_BUSY: "another program has held it for two minutes: try again when that is done",
    }.get(
        getattr(error, "sqlite_errorcode", 0) & 0xFF, f"{error}: check the path, its permissions and the disk"
    )
