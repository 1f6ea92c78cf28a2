"""From the paths that a user names to the photos under them."""

# pathlib respells paths, and is several times slower over a large library.
# ruff: noqa: PTH109, PTH112, PTH117, PTH118

import os
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

from evcap.photos import is_photo_name, is_url

# Thumbnails and waste bins, as Synology, QNAP and Windows name them.
_NOT_THE_USERS = frozenset({"@eaDir", "#recycle", "@Recycle", "$RECYCLE.BIN", "System Volume Information"})


class Found(NamedTuple):
    path: str
    error: str | None = None  # why this folder gave no photos


def walk(paths: Iterable[str]) -> Iterator[Found]:
    """Files and URLs as they are, and each folder's photos in order. Links are followed, to a folder once."""
    entered: set[str] = set()
    for path in paths:
        if not os.path.isdir(path):
            yield Found(path)
        elif first := next(inside := _photos_under(path, entered), None):
            yield first
            yield from inside
        elif not any(_photos_under(path, set())):  # else its photos came under an earlier path
            yield Found(path, "holds no photos: name a folder that does")


def expand(paths: Iterable[str], on_error: Callable[[str, str], None]) -> Iterator[str]:
    """As `walk`, but `on_error` gets each failing folder and its cause."""
    for path, error in walk(paths):
        if error:
            on_error(path, error)
        else:
            yield path


def identity(path: str) -> str:
    """One spelling for a file, from whichever working folder and through whichever linked folder."""
    if is_url(path):
        return path
    folder, name = os.path.split(path)
    return _real_folder(folder if os.path.isabs(folder) else os.path.join(os.getcwd(), folder)) + name


@lru_cache(maxsize=256)
def _real_folder(folder: str) -> str:
    return os.path.join(os.path.realpath(folder), "")


def _photos_under(top: str, entered: set[str]) -> Iterator[Found]:
    waiting = [top]
    while waiting:
        folder = waiting.pop()
        if (real := os.path.realpath(folder)) in entered:
            continue
        entered.add(real)
        try:
            photos, folders = _listing(folder)
        except OSError as error:
            yield Found(folder, f"the folder cannot be read ({error.strerror}): check its permissions")
            continue
        start = os.path.join(folder, "")
        yield from (Found(start + name) for name in sorted(photos))
        waiting += (start + name for name in sorted(folders, reverse=True))


def _listing(folder: str) -> tuple[list[str], list[str]]:
    """A broken link counts as a photo, so that it is reported. A pipe, which would block, does not."""
    photos, folders = [], []
    with os.scandir(folder) as entries:
        for entry in entries:
            link = entry.is_symlink()
            if os.path.isdir(entry) if link else entry.is_dir():
                if not entry.name.startswith(".") and entry.name not in _NOT_THE_USERS:
                    folders.append(entry.name)
            elif is_photo_name(entry.name) and (link or entry.is_file()):
                photos.append(entry.name)
    return photos, folders
