"""A frozen encoder's features of the training photos: computed once, and kept on disk where they fit."""

import hashlib
import shutil
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from evcap.arrays import Array
from evcap.errors import PhotoError
from evcap.files import cache_dir, replacing
from evcap.models.encoders import Encoder
from evcap.photos import read_photo
from evcap.progress import say, track
from evcap.runtime import Runtime

RESERVE = 2 * 2**30  # bytes of the disk that the cache leaves free


class Features:
    def __init__(self, runtime: Runtime, part: str) -> None:
        self.runtime, self.part = runtime, part
        self.encoder: Encoder = getattr(runtime.checkpoint.config, part)
        self.folder = cache_dir() / "features" / self.encoder.identity
        self.folder.mkdir(parents=True, exist_ok=True)

    def __getitem__(self, photo: Path) -> Array:
        """float32 [N, D]"""
        place = self._place(photo)
        return (np.load(place) if place.exists() else self._compute([self._pixels(photo)])[0]).astype(np.float32)

    def fill(self, photos: Sequence[Path]) -> dict[Path, str]:
        """Compute what is not there yet. Returns why each unreadable photo is."""
        missing = [photo for photo in photos if not self._place(photo).exists()]
        failures: dict[Path, str] = {}
        batch: dict[Path, Array] = {}
        fits = True
        for photo in track(missing, f"Encoding photos ({self.part})"):
            try:
                batch[photo] = self._pixels(photo)
            except PhotoError as error:
                failures[photo] = str(error)
            if batch and (len(batch) == self.runtime.batch or photo == missing[-1]):
                fits = fits and self._store(batch)
                batch = {}
        if not fits:
            say(f"{self.folder}: no room for all the features, so the rest are computed in every epoch")
        return failures

    def _store(self, batch: dict[Path, Array]) -> bool:
        if shutil.disk_usage(self.folder).free < RESERVE:
            return False
        for photo, features in zip(batch, self._compute(list(batch.values())), strict=True):
            with replacing(self._place(photo)) as scratch:
                np.save(scratch, features)
        return True

    def _pixels(self, photo: Path) -> Array:
        return self.encoder.pixels(read_photo(photo).image)

    def _compute(self, pixels: list[Array]) -> Array:
        limit = np.finfo(np.float16).max
        return self.runtime.run(self.part, np.stack(pixels))[0].clip(-limit, limit).astype(np.float16)

    def _place(self, photo: Path) -> Path:
        status = photo.stat()
        name = hashlib.sha256(repr((photo.resolve(), status.st_size, status.st_mtime_ns)).encode()).hexdigest()
        return self.folder / name[:2] / f"{name[2:32]}.npy"
