"""Attentive fusion (the paper's section 3.4): P query tokens distil the retrieved names."""

import torch
from torch import Tensor, nn
from transformers import Blip2QFormerConfig, Blip2QFormerModel

from evcap.errors import EvcapError
from evcap.models.config import EvcapConfig
from evcap.models.pretrained import read_config, read_weights


class Fusion(nn.Module):
    """A Q-Former with its ports switched: it reads the visual features as text, and the names as an image."""

    def __init__(self, settings: Blip2QFormerConfig, queries: int, embedding: nn.Module, visual: int) -> None:
        super().__init__()
        width = settings.hidden_size
        settings.use_qformer_text_input = True
        settings._attn_implementation = "sdpa"
        self.embedding = embedding
        self.former = Blip2QFormerModel(settings)
        self.queries = nn.Parameter(0.02 * torch.randn(1, queries, width))
        self.enter: nn.Module = nn.Identity()
        self.leave: nn.Module = nn.Identity()
        if width != visual:
            self.enter, self.leave = nn.Linear(visual, width), nn.Linear(width, visual)
        # Only the queries are read at the top, so the visual positions' last block has no effect.
        top = self.former.encoder.layer[-1]
        nn.ModuleList([top.intermediate, top.output]).requires_grad_(False)

    def forward(self, visual: Tensor, names: Tensor, real: Tensor) -> Tensor:
        """visual [B, T, D], the names' tokens and which of them are real [B, S] -> [B, P, D]"""
        count = self.queries.shape[1]
        states = torch.cat([self.queries.expand(len(visual), -1, -1), self.enter(visual)], 1)
        states = self.former.encoder(
            self.former.layernorm(states),
            encoder_hidden_states=self.embedding(names).to(states),
            encoder_attention_mask=(real[:, None, None].expand(-1, -1, count, -1).to(states) - 1) * 1e4,
            query_length=count,
        ).last_hidden_state
        return self.leave(states[:, :count])


class _Normalised(nn.Module):
    def __init__(self, words: nn.Embedding) -> None:
        super().__init__()
        self.words = words

    def forward(self, tokens: Tensor) -> Tensor:
        words = self.words(tokens).float()
        return nn.functional.layer_norm(words, words.shape[-1:])


def trained_fusion(config: EvcapConfig, words: nn.Embedding, visual: int) -> Fusion:
    """A small fusion that reads names through the language model's own embeddings."""
    settings = Blip2QFormerConfig(
        hidden_size=config.fusion_width,
        num_hidden_layers=config.fusion_layers,
        num_attention_heads=max(1, config.fusion_width // 64),
        intermediate_size=2 * config.fusion_width,
        encoder_hidden_size=words.embedding_dim,
    )
    return Fusion(settings, config.name_queries, _Normalised(words), visual)


class _BertEmbedding(nn.Module):
    def __init__(self, weights: dict[str, Tensor], norm: nn.Module) -> None:
        super().__init__()
        self.words = nn.Embedding.from_pretrained(weights["word_embeddings.weight"])
        self.places = nn.Embedding.from_pretrained(weights["position_embeddings.weight"])
        self.norm = norm

    def forward(self, tokens: Tensor) -> Tensor:
        return self.norm(self.words(tokens) + self.places.weight[: tokens.shape[1]])


def pretrained_fusion(config: EvcapConfig, visual: int) -> Fusion:
    """The paper's: BLIP-2's Q-Former, frozen but for its queries.

    Its cross-attention's keys and values were made for the wider image features, so they cannot be loaded
    and stay random.
    """
    source = config.fusion_source
    settings = read_config(source).qformer_config
    settings.encoder_hidden_size = settings.hidden_size
    fusion = Fusion(settings, config.name_queries, nn.Identity(), visual)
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
