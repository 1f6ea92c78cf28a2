"""The record of which captions are our own, kept apart from the photos.

An entry is made before its caption is written, and is found by that caption's text. So a kill between the
two does no harm, an edited caption has no entry, and a lost ledger only makes every caption a person's.
"""

import hashlib
import json
import sqlite3
from collections.abc import Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

from evcap.errors import EvcapError
from evcap.files import data_dir

FORMAT = 1


@dataclass(frozen=True)
class Entry:
    result: dict[str, Any]  # as `--json` prints it
    stated: list[str]  # the names that the user gave
    xmp_names: bool  # whether the people named in its XMP were given too
    keywords: list[str]  # those that we added to an XMP sidecar
    basis: str  # a digest of all that its names depend on
    sweep: str  # the overwriting run that wrote it, if any


def digest(*parts: object) -> str:
    return hashlib.blake2b(ascii(parts).encode(), digest_size=16).hexdigest()


class Ledger:
    """Reads as empty until the first write creates its file."""

    def __init__(self, path: Path | None = None) -> None:
        self.path = path or data_dir() / "library.db"
        self._connection: sqlite3.Connection | None = None
        self._exists = self.path.exists()

    def entry(self, *key: str) -> Entry | None:
        stored = self.get(*key)
        return Entry(**stored) if stored else None

    def enter(self, entry: Entry, *key: str) -> None:
        self.set(asdict(entry), *key)

    def get(self, *key: object) -> Any:
        rows = self._run("SELECT value FROM facts WHERE key = ?", [digest(*key)]) if self._exists else []
        return json.loads(rows[0][0]) if rows else None

    def set(self, value: Any, *key: object) -> None:
        self._run("REPLACE INTO facts VALUES (?, ?)", [digest(*key), json.dumps(value)])

    def drop(self, *key: object) -> None:
        if self._exists:
            self._run("DELETE FROM facts WHERE key = ?", [digest(*key)])

    def close(self) -> None:
        if self._connection:
            self._connection.close()

    def _run(self, query: str, values: Sequence[str]) -> list[Any]:
        try:
            self._connection = self._connection or self._connect()
            return self._connection.execute(query, values).fetchall()
        except sqlite3.Error as error:
            raise EvcapError(
                f"{self.path}: {error}: free some space and run again, or delete it if it is damaged"
            ) from error

    def _connect(self) -> sqlite3.Connection:
        if not self._exists:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
        connection = sqlite3.connect(self.path, timeout=120, isolation_level=None)
        version = connection.execute("PRAGMA user_version").fetchone()[0]
        if version > FORMAT:
            raise EvcapError(f"{self.path}: written by a newer evcap: upgrade to read it")
        if not version:
            connection.executescript(
                "PRAGMA journal_mode = WAL;"
                "CREATE TABLE IF NOT EXISTS facts (key TEXT PRIMARY KEY, value TEXT NOT NULL);"
                f"PRAGMA user_version = {FORMAT}"
            )
        connection.execute("PRAGMA synchronous = NORMAL")
        self._exists = True
        return connection
