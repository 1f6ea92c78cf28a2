"""How a model runs: ONNX Runtime in int8 on CPUs, PyTorch on GPUs and as the reference."""

import importlib.metadata
import os
import platform
import shutil
from typing import Any, Protocol

from evcap.arrays import Array
from evcap.errors import UsageError
from evcap.models.checkpoint import Checkpoint

RUNTIMES = ("auto", "onnx", "torch")


class Runtime(Protocol):
    checkpoint: Checkpoint
    batch: int  # how many photos to take together

    def prepare(self, *parts: str) -> None:
        """Get these parts ready now, rather than when each is first run."""

    def run(self, part: str, *inputs: Any) -> list[Any]:
        """Run one part of the model. The first output is a NumPy array; the rest stay on the device."""

    def blank_cache(self, photos: int, capacity: int) -> Any:
        """Zeros for the language model's keys and values: [2 * layers, photos, heads, capacity, d]."""

    def numpy(self, output: Any) -> Array: ...


def open_runtime(checkpoint: Checkpoint, name: str = "auto") -> Runtime:
    if name not in RUNTIMES:
        raise UsageError(f"{name}: not a runtime: choose {', '.join(RUNTIMES)}")
    # BLIP-2 with Vicuna is too large to export.
    exportable = checkpoint.config.vision.kind != "blip2"
    if name == "onnx" and not exportable:
        raise UsageError("the paper's presets run on PyTorch only: leave out --runtime")
    if name == "onnx" or (name == "auto" and exportable and not _has_gpu()):
        from evcap.runtime.onnx import OnnxRuntime

        return OnnxRuntime(checkpoint)
    from evcap.runtime.torch import TorchRuntime

    return TorchRuntime(checkpoint)


def _has_gpu() -> bool:
    """Ask PyTorch, whose import takes seconds, only on a machine that might say yes."""
    apple = platform.system() == "Darwin" and platform.machine() == "arm64"
    nvidia = shutil.which("nvidia-smi") and os.environ.get("CUDA_VISIBLE_DEVICES") != ""
    if not apple and not (nvidia and not importlib.metadata.version("torch").endswith("+cpu")):
        return False
    import torch

    return torch.accelerator.is_available()
