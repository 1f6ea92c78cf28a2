"""The pipeline: photo -> features and keys -> hints and recognised names -> caption."""

import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from evcap.arrays import Array
from evcap.batching import prepared_batches
from evcap.defaults import STRICTNESS
from evcap.errors import PhotoError, UsageError
from evcap.memory import Memory, default_path, teaching
from evcap.memory.recognition import Name
from evcap.memory.store import Role, clean_name
from evcap.models.checkpoint import open_trained
from evcap.models.config import EvcapConfig
from evcap.models.naming import Mention
from evcap.photos import Box, Photo, Source, label, read_photo
from evcap.runtime import Runtime, open_runtime
from evcap.runtime.recall import Recall
from evcap.runtime.writer import Subject, Writer

MAX_BEAMS = 32


@dataclass(frozen=True)
class Request:
    """A photo with names that are already known to be in it."""

    photo: Source
    names: Sequence[str] = ()
    kind: str | None = None  # of those names, where the memory does not know them


@dataclass(frozen=True)
class Result:
    file: str | None
    text: str = ""
    names: tuple[Name, ...] = ()
    retrieved: tuple[str, ...] = ()
    error: str | None = None

    def as_json(self) -> dict[str, Any]:
        if self.error is not None:
            return {"file": self.file, "error": self.error}
        names = [{"name": n.name, "score": n.score, "box": n.box and list(n.box)} for n in self.names]
        return {"file": self.file, "caption": self.text, "names": names, "retrieved": list(self.retrieved)}


class _Read(NamedTuple):
    request: Request
    photo: Photo
    pixels: Array


class Captioner:
    def __init__(self, runtime: Runtime, memory: Memory | None, strictness: float = STRICTNESS) -> None:
        """Loads each part of the model when it is first needed. A NIC model takes no memory."""
        self.runtime, self.config = runtime, runtime.checkpoint.config
        self._recall = None if memory is None else Recall(runtime, memory, strictness)
        self._writer = Writer(runtime)
        self._lock = threading.Lock()

    @classmethod
    def load(
        cls,
        model: str | Path = "default",
        memory: str | Path | Memory | None = None,
        runtime: str = "auto",
        strictness: float = STRICTNESS,
        lazy: bool = False,
    ) -> "Captioner":
        """A preset or a trained folder, with a memory: the user's own, or a file that teaching creates."""
        checkpoint = open_trained(model)
        remembers = isinstance(checkpoint.config, EvcapConfig)
        if isinstance(memory, Memory):
            opened = memory if remembers or memory.path else None
        else:
            opened = Memory(memory or default_path()) if remembers or memory else None
        captioner = cls(open_runtime(checkpoint, runtime), opened, strictness)
        if not lazy:
            captioner.runtime.prepare(*checkpoint.parts)
        return captioner

    @property
    def recall(self) -> Recall:
        if self._recall is None:
            raise UsageError("a NIC model has no memory and cannot use names: choose an EVCap model")
        return self._recall

    @property
    def memory(self) -> Memory:
        return self.recall.memory

    def teach(
        self, name: str, photos: Source | Iterable[Source], kind: str | None = None, box: Box | None = None
    ) -> int:
        """Learn a name from photos of the thing, or from `box` in them. Returns how many photos were new."""
        return self._teach(name, photos, kind, box, Role.TAUGHT)

    def teach_not(self, name: str, photos: Source | Iterable[Source], box: Box | None = None) -> int:
        """Learn that these photos do not show `name`."""
        return self._teach(name, photos, None, box, Role.NOT)

    def caption(self, photo: Source, names: Sequence[str] = (), beams: int | None = None) -> Result:
        """Raises PhotoError if the photo cannot be read."""
        (result,) = self.caption_many([Request(photo, names)], beams)
        if result.error is not None:
            raise PhotoError(f"{result.file}: {result.error}" if result.file else result.error)
        return result

    def caption_many(
        self, photos: Iterable[Source | Request], beams: int | None = None, sample: int | None = None
    ) -> Iterator[Result]:
        """One result a photo: lazy, batched and in order. An unreadable photo's result has an `error`.

        With `sample`, a seed, words are drawn at random instead of searched for.
        """
        if beams is not None and not 1 <= beams <= MAX_BEAMS:
            raise UsageError(f"beams must be 1 to {MAX_BEAMS}")
        random = None if sample is None else np.random.default_rng(sample)
        return self._in_batches(photos, lambda batch: self._caption(batch, beams, random))

    def recognise_many(self, photos: Iterable[Source | Request]) -> Iterator[Result]:
        """As `caption_many`, but with the names alone, at a sixth of the cost."""
        return self._in_batches(photos, self._name)

    def attention(self, photo: Source, caption: str) -> list[tuple[str, Array]]:
        """For a `nic-attention` model: each word of its caption, with where it looked [N]."""
        if not getattr(self.config, "attention", False):
            raise UsageError("only a nic-attention model has attention maps")
        pixels = self.config.vision.pixels(read_photo(photo).image)
        return self._writer.attention(self.runtime.run("vision", pixels[None])[0][0], caption)

    def _teach(self, name: str, photos: Any, kind: str | None, box: Box | None, role: Role) -> int:
        added = teaching.teach(self.memory, self.recall.teacher, name, _several(photos), kind, box, role)
        if added is None:
            raise UsageError(f"{name}: no photos: give at least one")
        return added

    def _caption(
        self, batch: list[_Read], beams: int | None, random: np.random.Generator | None
    ) -> list[Result]:
        self.runtime.prepare(*self.runtime.checkpoint.parts)
        features = self.runtime.run("vision", np.stack([read.pixels for read in batch]))[0]
        results = self._name(batch, features)
        subjects = [
            Subject(visual, result.retrieved, [Mention(n.name, n.kind or "thing") for n in result.names])
            for visual, result in zip(features, results, strict=True)
        ]
        texts = self._writer.write(subjects, beams, random)
        return [replace(result, text=text) for result, text in zip(results, texts, strict=True)]

    def _name(self, batch: list[_Read], features: Array | None = None) -> list[Result]:
        if self._recall is None and not any(read.request.names for read in batch):
            return [Result(label(read.request.photo)) for read in batch]
        results = []
        seen = self.recall.look([read.photo for read in batch], features)
        for (request, _, _), (names, hints, key) in zip(batch, seen, strict=True):
            stated = self.recall.state([clean_name(name) for name in request.names], request.kind, names, key)
            results.append(Result(label(request.photo), names=tuple(stated), retrieved=tuple(hints)))
        return results

    def _in_batches(
        self, photos: Iterable[Source | Request], work: Callable[[list[_Read]], list[Result]]
    ) -> Iterator[Result]:
        for batch in prepared_batches(_several(photos), self._read, self.runtime.batch):
            readable = [read for read in batch if isinstance(read, _Read)]
            with self._lock:
                results = iter(work(readable) if readable else [])
            yield from (next(results) if isinstance(read, _Read) else read for read in batch)

    def _read(self, source: Source | Request) -> _Read | Result:
        request = source if isinstance(source, Request) else Request(source)
        try:
            photo = read_photo(request.photo)
        except PhotoError as error:
            return Result(label(request.photo), error=str(error))
        return _Read(request, photo, self.config.vision.pixels(photo.image))


def _several(photos: Any) -> Any:
    """A path is one photo, though Python would iterate over its letters."""
    return [photos] if isinstance(photos, str | bytes | Path | Image.Image) else photos
