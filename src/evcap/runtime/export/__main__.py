"""`python -m evcap.runtime.export ENGINE PART...`, with a pickled checkpoint on stdin."""

import importlib
import logging
import pickle
import sys
import tempfile
import warnings
from functools import cached_property
from pathlib import Path
from typing import cast

import numpy as np
import torch
from torch import Tensor, nn

from evcap.arrays import Array
from evcap.errors import EvcapError
from evcap.models.checkpoint import ASSETS, ENCODERS, Checkpoint
from evcap.models.language import Decoder
from evcap.models.naming import Mention
from evcap.models.networks import Parts
from evcap.models.nic import NicDecoder
from evcap.photos import read_photo
from evcap.progress import say, track
from evcap.runtime.export.ranges import listen
from evcap.runtime.graphs import GraphRuntime
from evcap.runtime.torch import TorchRuntime
from evcap.runtime.writer import Subject, Writer

BEAMS = 3


class Exporter:
    """Runs the model on the package's example photos, to learn each part's inputs and their ranges."""

    def __init__(self, checkpoint: Checkpoint, engine: str) -> None:
        self.runtime = GraphRuntime(checkpoint, engine)
        self.engine = importlib.import_module(f"evcap.runtime.export.{engine}")
        self.checkpoint, self.parts = checkpoint, Parts(checkpoint)
        self.images = [read_photo(path).image for path in sorted((ASSETS / "photos").glob("*.jpg"))]

    @torch.no_grad()
    def export(self, part: str) -> None:
        network = self.parts[part]
        calls: list[tuple[Tensor, ...]] = []
        with network.register_forward_pre_hook(lambda _, inputs: calls.append(inputs)):
            heard = listen(network, lambda: self._exercise(part, network))
        if part == "decoder":  # trace a step of the search, since an export takes a size of 1 for fixed
            step = next(call for call in calls if call[0].shape[1] == BEAMS)
            inputs = tuple(tensor.clone() for tensor in step)
            free_axes = cast(Decoder | NicDecoder, network).free_axes(len(inputs))
        else:
            inputs = tuple(tensor[:1] for tensor in calls[0])
            free_axes = [()] * len(inputs)
        if part in ENCODERS or isinstance(network, Decoder):
            for name in heard:
                linear = network.get_submodule(name)
                network.set_submodule(name, self.engine.quantize(linear, heard[name], f"{part}.{name}"))
        for layer in network.modules():
            if isinstance(layer, nn.Embedding) and layer.num_embeddings > 10_000:  # halves the file
                layer.weight = nn.Parameter(layer.weight.half(), requires_grad=False)
        folder = self.runtime.folder(part)
        with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
            made = Path(scratch, "graph")
            made.mkdir()
            self.engine.write(part, network.eval(), inputs, free_axes, made)
            made.rename(folder)

    def _exercise(self, part: str, network: nn.Module) -> None:
        if part in ENCODERS:
            self._encode(part, network)
            return
        writer = Writer(TorchRuntime(self.checkpoint, self.parts.network))
        first, *others = self._features
        named = [Mention("Biscuit", "dog")] if writer.prompt else []
        writer.write([Subject(first, (), named), *(Subject(f, ["cup", "table"]) for f in others)], BEAMS)

    def _encode(self, part: str, network: nn.Module) -> list[Array]:
        encoder = getattr(self.checkpoint.config, part)
        return [network(torch.tensor(encoder.pixels(image))[None])[0].numpy() for image in self.images]

    @cached_property
    def _features(self) -> list[Array]:
        if self.runtime.folder("vision").is_dir():
            pixels = np.stack([self.checkpoint.config.vision.pixels(image) for image in self.images])
            return list(self.runtime.run("vision", pixels)[0])
        return self._encode("vision", self.parts["vision"])


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    say("Setting up this model for the CPU. This happens once, and takes a minute or two.")
    try:
        exporter = Exporter(
            pickle.load(sys.stdin.buffer), sys.argv[1]
        )  # a pipe from our parent, never a file
        for part in track(sys.argv[2:], "Setting up"):
            exporter.export(part)
    except (EvcapError, OSError) as error:
        print(error)
        sys.exit(1)
    except torch.onnx.OnnxExporterError as error:
        print(f"this model cannot be exported ({type(error.__cause__).__name__}): use --runtime torch")
        sys.exit(1)
    except KeyboardInterrupt:
        sys.exit(130)


if __name__ == "__main__":
    main()
