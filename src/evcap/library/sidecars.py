"""Which file beside a photo is its sidecar."""

# pathlib respells paths, and is several times slower over a large library.
# ruff: noqa: PTH110, PTH113, PTH118, PTH119, PTH121, PTH122, PTH208

import os
from functools import lru_cache

from evcap.errors import PhotoError
from evcap.photos import SUFFIXES, is_url

RAW = frozenset(".3fr .arw .cr2 .cr3 .crw .dng .iiq .nef .nrw .orf .pef .raf .rw2 .srw .x3f".split())  # noqa: SIM905
_PICTURES = SUFFIXES | RAW


class Sidecars:
    def __init__(self) -> None:
        self._shared_stems = lru_cache(maxsize=64)(_shared_stems)

    def added(self, photo: str, extension: str) -> str:
        """`photo.jpg.xmp`."""
        return _spelled(_on_disk(photo), extension)

    def replaced(self, photo: str, extension: str) -> str:
        """`photo.txt`. Raises PhotoError if another photo wants the same file."""
        path = _spelled(os.path.splitext(_on_disk(photo))[0], extension)
        if rivals := self._rivals(photo, SUFFIXES):
            raise PhotoError(
                f"two photos want one sidecar ({rivals[0]} wants {os.path.basename(path)} too): rename one"
            )
        return path

    def usual_xmp(self, photo: str) -> str:
        """The XMP sidecar that the photo has, and otherwise `photo.jpg.xmp`."""
        path = _on_disk(photo) + ".xmp"
        return path if os.access(path, os.F_OK) else next(iter(self.existing_xmp(photo)), path)

    def existing_xmp(self, photo: str) -> list[str]:
        """The XMP sidecars that are there, in either naming, and that can only be this photo's."""
        stem = os.path.splitext(photo)[0]
        found = [path for path in [self.added(photo, ".xmp")] if os.path.exists(path)]
        short = _spelled(stem, ".xmp")
        if os.path.exists(short) and not os.path.isfile(stem) and not self._rivals(photo, _PICTURES):
            found.append(short)
        return found

    def _rivals(self, photo: str, suffixes: frozenset[str]) -> list[str]:
        folder, name = os.path.split(photo)
        stem, suffix = os.path.splitext(name)
        others = self._shared_stems(folder).get(stem.casefold(), ())
        # Asking the volume settles whether it takes `A.png` and `a.png` for one name.
        return [
            stem + other
            for other in others
            if other.lower() in suffixes
            and other != suffix
            and os.path.isfile(rival := os.path.join(folder, stem + other))
            and not (other.lower() == suffix.lower() and os.path.samefile(rival, photo))
        ]


def _on_disk(photo: str) -> str:
    if is_url(photo):
        raise PhotoError("a URL has no folder for a sidecar: use -o FILE")
    return photo


def _spelled(base: str, extension: str) -> str:
    """Cameras and Windows write `.XMP` and `.TXT`."""
    usual, upper = base + extension, base + extension.upper()
    return upper if not os.access(usual, os.F_OK) and os.access(upper, os.F_OK) else usual


def _shared_stems(folder: str) -> dict[str, list[str]]:
    """The suffixes of each stem that several pictures in the folder have."""
    suffixes: dict[str, list[str]] = {}
    for name in sorted(os.listdir(folder or ".")):
        stem, dot, suffix = name.rpartition(".")
        if dot + suffix.lower() in _PICTURES:
            suffixes.setdefault(stem.casefold(), []).append(dot + suffix)
    return {stem: several for stem, several in suffixes.items() if len(several) > 1}
