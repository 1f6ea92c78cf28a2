"""A model and a memory together: each photo's hints and recognised names."""

from collections.abc import Sequence
from functools import partial
from typing import NamedTuple, cast

from threadpoolctl import ThreadpoolController

from evcap.arrays import Array, unit
from evcap.defaults import STRICTNESS
from evcap.errors import UsageError
from evcap.memory import Memory
from evcap.memory.builtin import guess_kind
from evcap.memory.keys import key_of
from evcap.memory.recognition import Name, Recogniser
from evcap.memory.retrieval import retrieve
from evcap.memory.view import View
from evcap.models.config import EvcapConfig
from evcap.models.windows import COARSE
from evcap.photos import Photo
from evcap.runtime import Runtime
from evcap.runtime.keyer import RuntimeKeyer

MAX_STATED = 100


class Seen(NamedTuple):
    names: list[Name]
    hints: list[str]
    key: Array | None


class Recall:
    def __init__(self, runtime: Runtime, memory: Memory, strictness: float = STRICTNESS) -> None:
        self.runtime, self.memory, self.keyer = runtime, memory, RuntimeKeyer(runtime)
        self.config = cast(EvcapConfig, runtime.checkpoint.config)
        self.view = View(memory, self.keyer)
        # NumPy's threads spin after each small product, and so take a core from the model.
        self.one_thread = partial(ThreadpoolController().limit, limits=1, user_api="blas")
        self.recogniser = Recogniser(self.view, strictness)

    @property
    def teacher(self) -> RuntimeKeyer:
        if not self.keyer.recognises:
            raise UsageError("the paper's models take hints but recognise no names: use `evcap memory build`")
        return self.keyer

    def look(self, photos: Sequence[Photo], features: Array | None = None) -> list[Seen]:
        """`features` are the frozen visual encoder's, from which the paper's models retrieve."""
        self.view.refresh()
        if not self.keyer.recognises:
            return [
                Seen([], [] if features is None else self.hints(features[i]), None)
                for i in range(len(photos))
            ]
        windows = self.keyer.windows([photo.image for photo in photos])
        with self.one_thread():
            return [
                Seen(self.recogniser.recognise(photo, keys), self.hints(keys), key_of(keys))
                for photo, keys in zip(photos, windows, strict=True)
            ]

    def hints(self, encoded: Array) -> list[str]:
        """From one photo's windows or, for the paper's models, its frozen features."""
        if self.keyer.recognises:  # windows are few and overlap, so each gives several names
            return retrieve(self.view, unit(encoded[:COARSE]), self.config.top_k, 4)
        return retrieve(
            self.view, unit(self.runtime.run("queries", encoded[None])[0][0]), self.config.top_k, 1
        )

    def state(
        self, stated: Sequence[str], kind: str | None, found: list[Name], key: Array | None
    ) -> list[Name]:
        """The names that were found, and those that the user states."""
        if len(stated) > MAX_STATED:
            raise UsageError(f"more than {MAX_STATED} names for one photo")
        names = {name.name.casefold(): name for name in found}
        for name in stated:
            known = self.memory.entry(name).kind if name in self.memory else None
            guess = None if key is None else guess_kind(self.keyer.identity, key[None])
            names.setdefault(name.casefold(), Name(name, 1.0, None, known or kind or guess))
        return list(names.values())
