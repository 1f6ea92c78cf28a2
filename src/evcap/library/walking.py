"""From the paths that a user names to the photos under them."""

import os
from collections.abc import Callable, Iterable, Iterator

from evcap.photos import is_photo_name


def expand(paths: Iterable[str], on_error: Callable[[str, str], None]) -> Iterator[str]:
    """Files and URLs as they are, and each folder's photos in order. `on_error` gets a path and a cause."""
    for path in paths:
        if not os.path.isdir(path):  # noqa: PTH112
            yield path
            continue
        found = False
        for folder, inner, files in os.walk(path, onerror=lambda e: on_error(e.filename, e.strerror or "")):
            inner[:] = sorted(name for name in inner if not name.startswith("."))
            for name in sorted(filter(is_photo_name, files)):
                found = True
                yield os.path.join(folder, name)  # noqa: PTH118
        if not found:
            on_error(path, "holds no photos: name a folder that does")
