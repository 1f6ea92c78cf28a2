"""Int8 linear layers for ONNX Runtime.

Weights are quantised here, by output channel. Activations are quantised as they come, by photo or by
token, so that no photo's result depends on the others in its batch.
"""

from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from typing import cast

import torch
from torch import Tensor, nn
from torch.onnx.ops import symbolic

SMALLEST = 200_000  # weights; a smaller layer is not worth its rounding


class Int8Linear(nn.Module):
    weight: Tensor
    scale: Tensor
    smoothing: Tensor

    def __init__(self, linear: nn.Linear, loudness: Tensor, by_token: bool) -> None:
        super().__init__()
        # SmoothQuant (Xiao et al.): a few input channels are far louder than the rest, and would use up
        # the range. Turn them down, and their weights up.
        gain = (loudness / loudness.median()).clamp(min=0.25).sqrt()
        weight = linear.weight.detach() * gain
        # Without VNNI, x86 sums the products of neighbouring weights in 16 bits, which overflows if two
        # of one sign add up to more than 128.
        pairs = weight.unflatten(1, (-1, 2))
        reach = torch.maximum(pairs.clamp(min=0).sum(-1), -pairs.clamp(max=0).sum(-1)).amax(1)
        scale = reach.clamp(min=1e-12) / 127
        self.register_buffer("weight", (weight / scale[:, None]).round().to(torch.int8).T.contiguous())
        self.register_buffer("scale", scale)
        self.register_buffer("smoothing", 1 / gain)
        self.bias, self.by_token = linear.bias, by_token

    def forward(self, x: Tensor) -> Tensor:
        x = x * self.smoothing
        if not self.by_token:
            return self._op("DynamicQuantizeMatMul", (x, self.weight, self.scale, None, self.bias), x)
        peak = x.abs().amax(-1, keepdim=True) + 1e-12
        step, zero = torch.tensor(1 / 127), torch.tensor(128, dtype=torch.uint8)
        rounded = symbolic("QuantizeLinear", (x / peak, step, zero), dtype=torch.uint8, shape=x.shape)
        inputs = (rounded, self.weight, step, self.scale, zero)
        y = self._op("MatMulIntegerToFloat", inputs, x) * peak
        return y if self.bias is None else y + self.bias

    def _op(self, name: str, inputs: tuple[Tensor | None, ...], x: Tensor) -> Tensor:
        shape = (*x.shape[:-1], len(self.scale))
        return symbolic(f"com.microsoft::{name}", inputs, dtype=torch.float32, shape=shape, version=1)


def listen(network: nn.Module, exercise: Callable[[], object]) -> dict[str, Tensor]:
    """The loudest value on each input channel of each large linear layer that `exercise` calls."""
    peaks: dict[str, Tensor] = {}

    def hear(name: str, _: nn.Module, inputs: tuple[Tensor, ...]) -> None:
        peaks[name] = inputs[0].flatten(0, -2).abs().amax(0).clamp(min=peaks.get(name, torch.tensor(1e-12)))

    with ExitStack() as hooks:
        for name, layer in network.named_modules():
            if (
                isinstance(layer, nn.Linear)
                and layer.in_features % 2 == 0
                and layer.weight.numel() >= SMALLEST
            ):
                hooks.enter_context(layer.register_forward_pre_hook(partial(hear, name)))
        exercise()
    return peaks


def quantize(network: nn.Module, peaks: dict[str, Tensor], by_token: Callable[[str], bool]) -> None:
    for name, loudness in peaks.items():
        linear = cast(nn.Linear, network.get_submodule(name))
        network.set_submodule(name, Int8Linear(linear, loudness, by_token(name)))
