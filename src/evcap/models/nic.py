"""Show and Tell (Vinyals et al.), and its variant with soft attention (Xu et al.)."""

import torch
from torch import Tensor, nn

from evcap.models.config import NicConfig
from evcap.models.pretrained import read_config, read_weights


def _feature_width(config: NicConfig) -> int:
    if config.vision.kind == "vgg":
        weights = read_weights(config.vision.model, "features.")
        return len(weights[max(weights, key=lambda name: int(name.partition(".")[0]))])
    settings = read_config(config.vision.model)
    return settings.hidden_sizes[-1] if config.vision.kind == "resnet" else settings.vision_config.hidden_size


class NicBridge(nn.Module):
    """All that is computed once a photo."""

    def __init__(self, config: NicConfig) -> None:
        super().__init__()
        visual, width = _feature_width(config), config.width
        self.attention, self.grid = config.attention, config.grid
        self.norm = nn.LayerNorm(visual)
        self.project = nn.Linear(visual, width)
        self.dropout = nn.Dropout(config.dropout / 2)
        if config.attention:
            self.keys = nn.Linear(width, max(1, width // 4))
            self.first_state = nn.Linear(width, 2 * config.depth * width)
        else:
            self.first_cells = nn.Linear(width, config.depth * width)

    def forward(self, features: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        """[B, N, D] -> the first state [B, 1, 2 * depth * W], and attention's values and keys [B, N, *]"""
        if self.attention:
            values = self.dropout(self.project(self.norm(self._pooled(features))))
            return self.first_state(values.mean(1, keepdim=True)).tanh(), values, self.keys(values)
        # The LSTM sees the image once, in its cells. Given as a first word, little of it is learned.
        image = self.project(self.norm(features.mean(1, keepdim=True)))
        image = self.dropout(nn.functional.layer_norm(image, (self.project.out_features,)))
        cells = self.first_cells(image).unflatten(-1, (-1, self.project.out_features))
        return torch.cat([cells, cells.tanh()], -1).flatten(2), image, image

    def _pooled(self, features: Tensor) -> Tensor:
        side = round(int(features.shape[1]) ** 0.5)
        square = features.unflatten(1, (side, side)).permute(0, 3, 1, 2)
        return nn.functional.adaptive_avg_pool2d(square, min(side, self.grid)).flatten(2).transpose(1, 2)


class Cells(nn.Module):
    """One step of a stacked LSTM. Its state is one tensor, so that a search can reorder it."""

    def __init__(self, inputs: int, width: int, depth: int) -> None:
        super().__init__()
        self.layers = nn.ModuleList(nn.LSTMCell(width if i else inputs, width) for i in range(depth))

    def forward(self, x: Tensor, state: Tensor) -> tuple[Tensor, Tensor]:
        """x [B, K, I], state [B, K, S] -> the top layer's output [B, K, W], and the next state"""
        shape, x = (*x.shape[:2], -1), x.flatten(0, 1)
        old, new = state.flatten(0, 1).chunk(2 * len(self.layers), -1), []
        for depth, layer in enumerate(self.layers):
            x, cell = layer(x, (old[2 * depth + 1], old[2 * depth]))
            new += [cell, x]
        return x.reshape(shape), torch.cat(new, -1).reshape(shape)


class NicDecoder(nn.Module):
    def __init__(self, config: NicConfig, words: int) -> None:
        super().__init__()
        self.attention, self.width = config.attention, config.width
        self.embedding = nn.Embedding(words, config.width)
        nn.init.normal_(self.embedding.weight, std=0.1)
        self.cells = Cells(config.width * (1 + config.attention), config.width, config.depth)
        self.dropout = nn.Dropout(config.dropout)
        self.head = nn.Linear(config.width, words)
        if config.attention:
            self.query = nn.Linear(config.width, max(1, config.width // 4))
            self.energy = nn.Linear(self.query.out_features, 1, bias=False)

    def step(
        self, tokens: Tensor, state: Tensor, values: Tensor, keys: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        """K texts a photo [B, K] -> what the head reads [B, K, W], the next state, and attention [B, K, N]"""
        words = self.dropout(self.embedding(tokens))
        if not self.attention:
            output, state = self.cells(words, state)
            # The head reads the image too: a few thousand photos cannot teach the cells to keep it.
            return output + 0.3 * values, state, output.new_ones((*tokens.shape, 1))
        # One tanh over the sum. With one for each term, the state would cancel in the softmax.
        mixed = (keys[:, None] + self.query(state[..., -self.width :])[:, :, None]).tanh()
        weights = self.energy(mixed)[..., 0].softmax(-1)
        context = weights @ values
        output, state = self.cells(torch.cat([words, context], -1), state)
        return output + context, state, weights

    def forward(
        self, tokens: Tensor, state: Tensor, values: Tensor, keys: Tensor
    ) -> tuple[Tensor, Tensor, Tensor]:
        output, state, weights = self.step(tokens, state, values, keys)
        return self.head(output).float().log_softmax(-1), state, weights

    @staticmethod
    def free_axes(inputs: int) -> list[tuple[int, ...]]:
        return [(0, 1), (0, 1), (0,), (0,)]


class Nic(nn.Module):
    def __init__(self, config: NicConfig, words: int) -> None:
        super().__init__()
        self.decoder = NicDecoder(config, words)
        self.bridge = NicBridge(config)
        self.vision = config.vision.build().requires_grad_(True) if config.fine_tune else nn.Identity()

    def own_weights(self) -> dict[str, Tensor]:
        return dict(self.named_parameters())

    def forward(self, visual: Tensor, tokens: Tensor, asked: Tensor) -> Tensor:
        """Features (pixels, to fine-tune), K captions a photo [B, K, L] -> logits [N, V] where `asked`"""
        state, values, keys = self.bridge(self.vision(visual))
        state, outputs = state.expand(-1, tokens.shape[1], -1), []
        for column in tokens.unbind(-1):
            output, state, _ = self.decoder.step(column, state, values, keys)
            outputs.append(output)
        return self.decoder.head(self.decoder.dropout(torch.stack(outputs, 2)[asked]))
