"""Low-rank adapters (Hu et al.) beside the language model's frozen weights."""

import torch
from torch import Tensor, nn

from evcap.errors import UsageError

# The query, value, output and down projections, as the Llama, GPT-2, OPT and NeoX families name them.
_TARGETS = ("q_proj", "v_proj", "o_proj", "down_proj", "c_attn", "c_proj", "out_proj", "fc2")
_TARGETS_FUSED = ("qkv_proj", "query_key_value", "dense", "dense_4h_to_h")


class Adapted(nn.Module):
    def __init__(self, frozen: nn.Linear, rank: int) -> None:
        super().__init__()
        self.frozen = frozen
        self.down = nn.Parameter(torch.randn(rank, frozen.in_features) / (3 * frozen.in_features) ** 0.5)
        self.up = nn.Parameter(torch.zeros(frozen.out_features, rank))

    def forward(self, x: Tensor) -> Tensor:
        return self.frozen(x) + x @ self.down.T.to(x) @ (2 * self.up.T).to(x)


def adapt(network: nn.Module, rank: int) -> None:
    targets = [
        (name, layer)
        for name, layer in network.named_modules()
        if isinstance(layer, nn.Linear) and name.rpartition(".")[2] in _TARGETS + _TARGETS_FUSED
    ]
    if not targets:
        raise UsageError("this decoder has no layer that the adapter knows: set lora_rank to 0")
    for name, layer in targets:
        network.set_submodule(name, Adapted(layer, rank))


@torch.no_grad()
def merge(network: nn.Module) -> None:
    """Fold each adapter into its layer, after which it costs nothing."""
    for name, layer in list(network.named_modules()):
        if isinstance(layer, Adapted):
            layer.frozen.weight += (2 * layer.up @ layer.down).to(layer.frozen.weight)
            network.set_submodule(name, layer.frozen)
