"""SmolVLM's visual tower and connector, with similar patch tokens merged part of the way up."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers.models.idefics3.modeling_idefics3 import Idefics3Connector, Idefics3VisionTransformer

from evcap.errors import UsageError
from evcap.models.encoders import Encoder
from evcap.models.pretrained import fill, read_config, unfilled
from evcap.models.siglip import embed_patches


class Tower(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        config = read_config(encoder.model)
        config.vision_config._attn_implementation = "sdpa"
        with unfilled():
            tower, connector = Idefics3VisionTransformer(config.vision_config), Idefics3Connector(config)
        self.tower: Any = fill(tower, encoder.model, "model.vision_model.")
        self.connector = fill(connector, encoder.model, "model.connector.")
        self.merge_after, self.merge_to = encoder.merge_after, encoder.merge_to

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 [B, H, W, 3] -> [B, T, D]"""
        x = embed_patches(self.tower.embeddings, pixels)
        owners = bias = None
        for depth, layer in enumerate(self.tower.encoder.layers):
            if depth == self.merge_after and 0 < self.merge_to < x.shape[1]:
                owners = match_patches(layer.self_attn.k_proj(layer.layer_norm1(x)), self.merge_to)
                members = (owners[:, None] == torch.arange(self.merge_to, device=x.device)[:, None]).float()
                sizes = members.sum(-1, keepdim=True)
                x = members @ x / sizes
                # A merged token draws the attention of all its members.
                bias = sizes.log()[:, None].transpose(-1, -2).expand(-1, -1, self.merge_to, -1)
            x = layer(x, bias)
        x = self.tower.post_layernorm(x)
        if owners is not None:  # the connector needs the whole grid back
            x = x[torch.arange(len(x), device=x.device)[:, None], owners]
        return self.connector(x)


def match_patches(keys: Tensor, keep: int) -> Tensor:
    """Attention keys of a square grid [B, N, D] -> which of `keep` tokens each patch joins [B, N].

    Bolya et al.'s bipartite matching: each patch joins the anchor most like it, except for those least
    like any. The anchors are a chessboard's white squares or, to keep fewer than those, every other one.
    """
    count = int(keys.shape[1])
    side = round(count**0.5)
    odd = [(i // side % 2, i % side % 2) for i in range(count)]
    moves = [row != column if 2 * keep > count else bool(row or column) for row, column in odd]
    order, anchors = sorted(range(count), key=moves.__getitem__), moves.count(False)
    if keep < anchors:
        raise UsageError(f"merge_to must be at least {anchors}, a quarter of the patches")
    keys = nn.functional.normalize(keys[:, order].float(), dim=-1)
    likeness, partners = (keys[:, anchors:] @ keys[:, :anchors].transpose(-1, -2)).max(-1)
    loners = likeness.topk(keep - anchors, largest=False).indices
    places = torch.arange(keep, device=keys.device).expand(len(keys), -1)
    owners = torch.cat([places[:, :anchors], partners.scatter(1, loners, places[:, anchors:])], 1)
    return owners[:, sorted(range(count), key=order.__getitem__)]
