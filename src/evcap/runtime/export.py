"""Exporting a model's parts to ONNX. `OnnxRuntime` runs this as a process, to keep PyTorch out of its own."""

import logging
import pickle
import sys
import tempfile
import warnings
from functools import cached_property
from pathlib import Path
from typing import Any, cast

import numpy as np
import torch
from torch import Tensor, nn

from evcap.arrays import Array
from evcap.errors import EvcapError
from evcap.models.checkpoint import ASSETS, Checkpoint
from evcap.models.language import Decoder
from evcap.models.naming import Mention
from evcap.models.networks import Parts
from evcap.models.nic import NicDecoder
from evcap.photos import read_photo
from evcap.progress import say, track
from evcap.runtime.onnx import GRAPH, OnnxRuntime, graph_folder
from evcap.runtime.quantize import listen, quantize
from evcap.runtime.torch import TorchRuntime
from evcap.runtime.writer import Subject, Writer

BEAMS = 3


class Exporter:
    """Runs the model on the package's example photos, to learn each part's inputs and their ranges."""

    def __init__(self, checkpoint: Checkpoint) -> None:
        self.checkpoint, self.parts = checkpoint, Parts(checkpoint)
        self.images = [read_photo(path).image for path in sorted((ASSETS / "photos").glob("*.jpg"))]

    @torch.no_grad()
    def export(self, part: str) -> None:
        network = self.parts[part]
        calls: list[tuple[Tensor, ...]] = []
        with network.register_forward_pre_hook(lambda _, inputs: calls.append(inputs)):
            peaks = listen(network, lambda: self._exercise(part, network))
        free_sizes = None
        if part == "decoder":  # trace a step of the search, since an export takes a size of 1 for fixed
            step = next(call for call in calls if call[0].shape[1] == BEAMS)
            inputs = tuple(tensor.clone() for tensor in step)
            free_sizes = cast(Decoder | NicDecoder, network).free_sizes(inputs)
        else:
            inputs = tuple(tensor[:1] for tensor in calls[0])
        if part in ("vision", "keys") or isinstance(network, Decoder):
            # A few tokens are a thousand times louder than the rest: in a language model everywhere, in
            # a vision transformer inside its MLPs.
            quantize(network, peaks, by_token=lambda name: part == "decoder" or name.endswith("fc2"))
        for layer in network.modules():
            if isinstance(layer, nn.Embedding) and layer.num_embeddings > 10_000:  # halves the file
                layer.weight = nn.Parameter(layer.weight.half(), requires_grad=False)
        _write(network, inputs, free_sizes, graph_folder(self.checkpoint, part))

    def _exercise(self, part: str, network: nn.Module) -> None:
        if part in ("vision", "keys"):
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
        if graph_folder(self.checkpoint, "vision").is_dir():
            pixels = np.stack([self.checkpoint.config.vision.pixels(image) for image in self.images])
            return list(OnnxRuntime(self.checkpoint).run("vision", pixels)[0])
        return self._encode("vision", self.parts["vision"])


def _write(network: nn.Module, inputs: tuple[Tensor, ...], free_sizes: Any, folder: Path) -> None:
    with tempfile.TemporaryDirectory(dir=folder.parent, prefix=".") as scratch:
        made = Path(scratch, "graph")
        made.mkdir()
        torch.onnx.export(
            network.eval(),
            inputs,
            made / GRAPH,
            input_names=[f"input{i}" for i in range(len(inputs))],
            dynamic_shapes=free_sizes,
            opset_version=23,
            external_data=True,
            verbose=False,
        )
        made.rename(folder)


def main() -> None:
    warnings.simplefilter("ignore")
    logging.disable(logging.ERROR)
    say("Setting up this model for the CPU. This happens once, and takes a minute or two.")
    try:
        exporter = Exporter(pickle.load(sys.stdin.buffer))  # a pipe from our parent, never a file
        for part in track(sys.argv[1:], "Setting up"):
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
