"""Where evcap keeps its state, and how it writes a file whole or not at all."""

import os
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import platformdirs


def data_dir() -> Path:
    """The folder for what cannot be made again: the user's memory."""
    home = os.environ.get("EVCAP_HOME")
    return Path(home) / "data" if home else platformdirs.user_data_path("evcap", appauthor=False)


def cache_dir() -> Path:
    """The folder for what can be made again: exported graphs, features and fetched photos."""
    home = os.environ.get("EVCAP_HOME")
    return Path(home) / "cache" if home else platformdirs.user_cache_path("evcap", appauthor=False)


@contextmanager
def replacing(path: Path) -> Iterator[Path]:
    """Yield a scratch path beside `path`, which takes its place if the block ends without an error."""
    path.parent.mkdir(parents=True, exist_ok=True)
    scratch = path.with_name(f".{uuid.uuid4().hex[:12]}.part{path.suffix}")
    try:
        yield scratch
        with scratch.open("r+b") as written:
            os.fsync(written.fileno())
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write UTF-8 text atomically."""
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
