"""People's ratings of captions, from 1 (unrelated) to 4 (no errors), in a SQLite file of their own."""

import csv
import io
import sqlite3
import statistics
from contextlib import closing
from pathlib import Path
from typing import Any

from pydantic import BaseModel, Field

from evcap.errors import EvcapError

_TABLE = """CREATE TABLE IF NOT EXISTS ratings (
    model TEXT, photo TEXT, caption TEXT, file TEXT, rating INTEGER, PRIMARY KEY (model, photo, caption)
)"""


class Rating(BaseModel):
    photo: str = Field(pattern="^[0-9a-f]{64}$", description="The SHA-256 of the photo's file.")
    caption: str = Field(max_length=20_000)
    file: str = Field(max_length=4096)
    rating: int = Field(ge=1, le=4)


class Summary(BaseModel):
    model: str
    mean: float | None
    ratings: list[Rating]

    def as_csv(self) -> str:
        text = io.StringIO()
        rows = csv.writer(text)
        rows.writerow(["file", "caption", "rating", "sha256"])
        rows.writerows([_inert(r.file), _inert(r.caption), r.rating, r.photo] for r in self.ratings)
        rows.writerow(["mean", "", self.mean, ""])
        return text.getvalue()


class Ratings:
    def __init__(self, path: Path) -> None:
        self.path = path

    def put(self, model: str, rating: Rating) -> None:
        """Replaces an earlier rating only if the model, the photo and the caption are all the same."""
        values = (model, rating.photo, rating.caption, rating.file, rating.rating)
        self._execute("INSERT OR REPLACE INTO ratings VALUES (?, ?, ?, ?, ?)", values)

    def summary(self, model: str) -> Summary:
        rows = self._execute("SELECT * FROM ratings WHERE model = ? ORDER BY rowid", (model,))
        ratings = [Rating(**row) for row in rows]
        mean = round(statistics.fmean(r.rating for r in ratings), 3) if ratings else None
        return Summary(model=model, mean=mean, ratings=ratings)

    def _execute(self, query: str, values: tuple[Any, ...]) -> list[sqlite3.Row]:
        try:
            self.path.parent.mkdir(parents=True, exist_ok=True)
            self.path.touch(mode=0o600)
            with closing(sqlite3.connect(self.path, timeout=60, isolation_level=None)) as db:
                db.row_factory = sqlite3.Row
                db.execute(_TABLE)
                return db.execute(query, values).fetchall()
        except (sqlite3.Error, OSError) as error:
            raise EvcapError(f"{self.path}: {error}: check its permissions and the disk") from error


def _inert(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return f"'{cell}" if cell.lstrip().startswith(("=", "+", "-", "@")) else cell
