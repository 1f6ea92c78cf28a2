"""The PyTorch runtime: the reference on a CPU, and the path for CUDA and MPS."""

from functools import cached_property
from typing import Any

import numpy as np
import torch
from torch import nn

from evcap.arrays import Array
from evcap.models.checkpoint import Checkpoint
from evcap.models.networks import Parts


def best_device() -> torch.device:
    return torch.accelerator.current_accelerator(check_available=True) or torch.device("cpu")


def has_bfloat16(device: torch.device) -> bool:
    """Where it is emulated, it is far slower than float32."""
    if device.type == "cuda":
        return torch.cuda.is_bf16_supported(including_emulation=False)
    return device.type == "cpu" and torch.cpu.get_capabilities().get("avx512_bf16", False)


def best_dtype(device: torch.device) -> torch.dtype:
    """On a CPU, PyTorch is the reference."""
    return torch.bfloat16 if device.type != "cpu" and has_bfloat16(device) else torch.float32


class TorchRuntime:
    lanes = 1

    def __init__(self, checkpoint: Checkpoint, network: Any = None, dtype: torch.dtype | None = None) -> None:
        """A trainer passes its live `network` and its `dtype`, which stand for the checkpoint's weights."""
        self.checkpoint = checkpoint
        self.device = best_device() if network is None else next(network.parameters()).device
        self.dtype = dtype or best_dtype(self.device)
        self.batch = 64 if self.device.type == "cuda" else 16
        self._parts = Parts(checkpoint, self.dtype)
        if network is not None:
            self._parts.network = network
        self._ready: dict[str, nn.Module] = {}

    def prepare(self, *parts: str) -> None:
        self._ready |= {part: self._parts[part].to(self.device) for part in parts if part not in self._ready}

    @torch.no_grad()
    def run(self, part: str, *inputs: Any) -> list[Any]:
        self.prepare(part)
        tensors = [torch.tensor(x, device=self.device) if isinstance(x, np.ndarray) else x for x in inputs]
        with torch.autocast(self.device.type, torch.bfloat16, enabled=self.dtype == torch.bfloat16):
            outputs = self._ready[part](*tensors)
        first, *rest = outputs if isinstance(outputs, tuple) else (outputs,)
        return [self.numpy(first), *rest]

    def blank_cache(self, photos: int, capacity: int) -> Any:
        layers, _, heads, _, width = self._one_token.shape
        return self._one_token.new_zeros((layers, photos, heads, capacity, width))

    def numpy(self, output: Any) -> Array:
        return output.float().cpu().numpy()

    @cached_property
    def _one_token(self) -> torch.Tensor:
        """What a token adds to the cache: each family of model names the sizes differently."""
        index, zero = np.zeros((1, 1), np.int64), np.zeros((1, 1, 1), np.float32)
        return self.run("decoder", index, zero, index, zero[None], index[0])[1]
