"""Finding photos by the words of their captions and by their names, with SQLite's full-text index."""

import re
import sqlite3
import unicodedata
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from pathlib import Path
from typing import NamedTuple

from evcap.errors import EvcapError, PhotoError, UsageError
from evcap.library.outputs import table_output
from evcap.library.outputs.base import SidecarOptions
from evcap.library.outputs.jsonl import JsonLines
from evcap.library.outputs.txt import Text
from evcap.library.outputs.xmp import Xmp
from evcap.library.text import one_line
from evcap.library.walking import expand
from evcap.library.xmp import read_sidecar

MAX_WORDS = 200
_SMALL_WORDS = frozenset("a an the and or of on in at to by for with is are s my his her its their".split())  # noqa: SIM905


class Captioned(NamedTuple):
    file: str
    caption: str
    names: list[str]


def read_captions(path: Path, on_error: Callable[[str, str], None]) -> Iterator[Captioned]:
    """From a file that `-o` wrote, or from the sidecars under a folder."""
    if path.is_dir():
        return _in_sidecars(path, on_error)
    if not path.exists():
        raise EvcapError(f"{path}: no such file: write it with `evcap caption -o`")
    return _in_table(path)


def search(query: str, photos: Iterable[Captioned]) -> tuple[list[Captioned], bool]:
    """The photos with every word, best first, and True. Failing that, those with any word, and False."""
    words = re.findall(r"[^\W_]+", unicodedata.normalize("NFC", query))
    words = [word for word in words if word.lower() not in _SMALL_WORDS] or words
    if not 0 < len(words) <= MAX_WORDS:
        raise UsageError(f"give 1 to {MAX_WORDS} words to search for")
    terms, listed = [f'"{word}"' for word in words], list(photos)
    with closing(sqlite3.connect(":memory:")) as index:
        index.execute("CREATE VIRTUAL TABLE f USING fts5(caption, names, tokenize = 'porter unicode61')")
        index.executemany(
            "INSERT INTO f (rowid, caption, names) VALUES (?, ?, ?)",
            ((i, one_line(photo.caption), one_line(" ".join(photo.names))) for i, photo in enumerate(listed)),
        )
        # A name weighs more, so that Biscuit the dog comes before a biscuit on a plate.
        best_first = "SELECT rowid FROM f WHERE f MATCH ? ORDER BY bm25(f, 1, 10), rowid"
        exact = index.execute(best_first, [" AND ".join(terms)]).fetchall()
        found = exact or index.execute(best_first, [" OR ".join(terms)]).fetchall()
    return [listed[row] for (row,) in found], bool(exact)


def _in_table(path: Path) -> Iterator[Captioned]:
    with path.open("rb") as file:  # redirected from `--json`, a file may have any name
        printed = file.read(11).decode("utf-8-sig", "replace").startswith('{"file":')
    table = JsonLines(path) if printed else table_output(path)
    for row in table.rows():
        if caption := table.caption_of(row):
            yield Captioned(table.photo_of(row), caption, _names(row.get("names")))


def _names(cell: object) -> list[str]:
    items = cell.split(";") if isinstance(cell, str) else cell if isinstance(cell, list) else []
    names = (item.get("name", "") if isinstance(item, dict) else item for item in items)
    return [text for name in names if (text := str(name).strip())]


def _in_sidecars(folder: Path, on_error: Callable[[str, str], None]) -> Iterator[Captioned]:
    xmp = Xmp(SidecarOptions())
    texts = [Text(SidecarOptions(extension)) for extension in (".caption", ".txt")]
    for photo in expand([str(folder)], on_error):
        try:
            slot = xmp.read(photo)
            caption, names = slot.text, read_sidecar(slot.file).keywords()
            with suppress(PhotoError):  # a text file that two photos claim is neither's
                caption = caption or next(filter(None, (text.read(photo).text for text in texts)), "")
        except (PhotoError, OSError) as error:
            on_error(photo, str(error))
            continue
        if caption or names:
            yield Captioned(photo, caption, names)
