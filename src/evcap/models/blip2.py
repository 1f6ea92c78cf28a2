"""BLIP-2's ViT-g and Q-Former: the paper's vision encoder (section 3.3)."""

import torch
from torch import Tensor, nn
from transformers import Blip2QFormerModel, Blip2VisionModel
from transformers.utils.constants import OPENAI_CLIP_MEAN, OPENAI_CLIP_STD

from evcap.models.encoders import Encoder
from evcap.models.pretrained import channels_first, fill, read_config, read_weights, unfilled


class Tower(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        with unfilled():
            tower = Blip2VisionModel(read_config(encoder.model).vision_config)
        self.tower = fill(tower, encoder.model, "vision_model.")

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 [B, 224, 224, 3] -> [B, 257, 1408]"""
        images = channels_first(pixels, tuple(OPENAI_CLIP_MEAN), tuple(OPENAI_CLIP_STD))
        return self.tower(images).last_hidden_state


class QFormer(nn.Module):
    """Frozen, but for the image query tokens."""

    def __init__(self, model: str) -> None:
        super().__init__()
        with unfilled():
            former = Blip2QFormerModel(read_config(model).qformer_config)
        self.former = fill(former, model, "qformer.")
        self.queries = nn.Parameter(read_weights(model, "query_tokens")[""])

    def forward(self, features: Tensor) -> Tensor:
        """[B, 257, 1408] -> [B, 32, 768]"""
        queries = self.queries.expand(len(features), -1, -1)
        return self.former(query_embeds=queries, encoder_hidden_states=features).last_hidden_state


class Keys(nn.Module):
    """The mean of a photo's features under the pretrained queries, so a memory outlasts any training."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        self.tower, self.former = Tower(encoder), QFormer(encoder.model).requires_grad_(False)

    def forward(self, pixels: Tensor) -> Tensor:
        """uint8 [B, 224, 224, 3] -> [B, 1, 768]"""
        return torch.mean(self.former(self.tower(pixels)), 1, keepdim=True)
