"""A model's key encoder, as the memory calls it."""

from collections.abc import Sequence

import numpy as np
from PIL import Image

from evcap.arrays import Array, unit
from evcap.errors import UsageError
from evcap.runtime import Runtime


class RuntimeKeyer:
    def __init__(self, runtime: Runtime) -> None:
        encoder = runtime.checkpoint.frozen_encoder("keys")
        if encoder is None:
            raise UsageError("a NIC model has no memory and cannot use names: choose an EVCap model")
        self.runtime, self.encoder = runtime, encoder

    @property
    def identity(self) -> str:
        return self.encoder.identity

    @property
    def recognises(self) -> bool:
        """Whether the strict test is made for these keys. The paper's give hints only."""
        return self.encoder.kind == "siglip-keys"

    def windows(self, images: Sequence[Image.Image]) -> Array:
        return unit(self.runtime.run("keys", np.stack([self.encoder.pixels(image) for image in images]))[0])

    def texts(self, texts: Sequence[str]) -> Array | None:
        if not self.recognises:
            return None
        from evcap.models.siglip import encode_texts

        return unit(encode_texts(self.encoder.model, texts))
