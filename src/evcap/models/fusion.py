"""Attentive fusion (the paper's section 3.4): P query tokens distil the retrieved names."""

from typing import Any

import torch
from torch import Tensor, nn
from transformers import Blip2QFormerConfig, Blip2QFormerModel

from evcap.errors import EvcapError
from evcap.models.config import EvcapConfig
from evcap.models.pretrained import read_config, read_weights


class Fusion(nn.Module):
    """A Q-Former with its ports switched: it reads the visual features as text, and the names as an image."""

    def __init__(self, settings: Blip2QFormerConfig, queries: int, embedding: nn.Module) -> None:
        super().__init__()
        width = settings.hidden_size
        settings.use_qformer_text_input = True
        settings._attn_implementation = "sdpa"
        self.embedding = embedding
        self.former = Blip2QFormerModel(settings)
        self.queries = nn.Parameter(0.02 * torch.randn(1, queries, width))
        self.enter: nn.Module = nn.Identity()
        # Only the queries are read at the top, so the visual positions' last block has no effect.
        top: Any = self.former.encoder.layer[-1]
        nn.ModuleList([top.intermediate, top.output]).requires_grad_(False)

    def forward(self, visual: Tensor, names: Tensor, ranks: Tensor) -> Tensor:
        """visual [B, T, D], and the names' tokens and ranks [B, S] from `Prompt.hints` -> [B, P, D]"""
        count = self.queries.shape[1]
        states = torch.cat([self.queries.expand(len(visual), -1, -1), self.enter(visual)], 1)
        padding = (ranks < 0)[:, None, None].expand(-1, -1, count, -1)
        states = self.former.encoder(
            self.former.layernorm(states),
            encoder_hidden_states=self.embedding(names).to(states),
            encoder_attention_mask=padding.to(states) * -1e4,
            query_length=count,
        ).last_hidden_state
        return states[:, :count]


class SmallFusion(Fusion):
    """Trained from nothing, on names in the language model's own embeddings.

    A few thousand photos cannot teach it to carry every name through, so the p-th output starts as the
    p-th name's embedding, and the network learns a correction to that.
    """

    def __init__(self, config: EvcapConfig, words: nn.Embedding, visual: int) -> None:
        width = config.fusion_width
        settings = Blip2QFormerConfig(
            hidden_size=width,
            num_hidden_layers=config.fusion_layers,
            num_attention_heads=max(1, width // 64),
            intermediate_size=2 * width,
            encoder_hidden_size=words.embedding_dim,
        )
        norm = nn.LayerNorm(words.embedding_dim, elementwise_affine=False)
        super().__init__(settings, config.name_queries, nn.Sequential(words, _Float(), norm))
        self.enter, self.leave = nn.Linear(visual, width), nn.Linear(width, visual)
        self.words = words if words.embedding_dim == visual else None

    def forward(self, visual: Tensor, names: Tensor, ranks: Tensor) -> Tensor:
        fused = 0.05 * self.leave(super().forward(visual, names, ranks))  # small, as word embeddings are
        if self.words is None:
            return fused
        own = (ranks[:, None] == torch.arange(1, fused.shape[1] + 1, device=ranks.device)[:, None]).to(fused)
        return fused + own @ self.words(names).to(fused) / own.sum(-1, keepdim=True).clamp(min=1)


class _Float(nn.Module):
    def forward(self, x: Tensor) -> Tensor:
        return x.float()


class _BertEmbedding(nn.Module):
    def __init__(self, weights: dict[str, Tensor], norm: nn.Module) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(weights["word_embeddings.weight"])
        self.places = nn.Embedding.from_pretrained(weights["position_embeddings.weight"])
        self.norm = norm

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(self.words(tokens) + self.places.weight[: tokens.shape[1]])


def pretrained_fusion(config: EvcapConfig) -> Fusion:
    """The paper's: BLIP-2's Q-Former, frozen but for its queries.

    Its cross-attention's keys and values were made for the wider image features, so they cannot be loaded
    and stay random.
    """
    source = config.fusion_source
    settings = read_config(source).qformer_config
    settings.encoder_hidden_size = settings.hidden_size
    fusion = Fusion(settings, config.name_queries, nn.Identity())
    weights = {name: w for name, w in read_weights(source, "qformer.").items() if not is_random(name)}
    report = fusion.former.load_state_dict(weights, strict=False)
    if odd := [name for name in report.missing_keys if not is_random(name)] + report.unexpected_keys:
        raise EvcapError(
            f"{source}: qformer.{odd[0]} is missing or unexpected: name a BLIP-2 with text input"
        )
    fusion.former.requires_grad_(False)
    fusion.embedding = _BertEmbedding(read_weights(source, "embeddings."), fusion.former.layernorm)
    return fusion


def is_random(name: str) -> bool:
    return ".crossattention.attention.key." in name or ".crossattention.attention.value." in name
