"""NIC's convolutional encoders. Each gives its last feature map, as [B, N, D]."""

import torch
from torch import Tensor, nn
from transformers import ResNetModel
from transformers.utils.constants import IMAGENET_DEFAULT_MEAN, IMAGENET_DEFAULT_STD

from evcap.models.encoders import Encoder
from evcap.models.pretrained import channels_first, fill, read_config, read_weights, unfilled


def _normalised(pixels: Tensor) -> Tensor:
    images = channels_first(pixels, tuple(IMAGENET_DEFAULT_MEAN), tuple(IMAGENET_DEFAULT_STD))
    return images.contiguous(memory_format=torch.channels_last)


class Vgg(nn.Module):
    """Laid out from its weights' numbers: a ReLU follows each convolution, and any other gap is a pool."""

    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        weights = read_weights(encoder.model, "features.")
        layers: list[nn.Module] = []
        for place in sorted({int(name.partition(".")[0]) for name in weights}):
            outputs, inputs = weights[f"{place}.weight"].shape[:2]
            layers += [nn.MaxPool2d(2)] * (place - len(layers))
            layers += [nn.Conv2d(inputs, outputs, 3, padding=1, device="meta"), nn.ReLU()]
        self.features = fill(nn.Sequential(*layers), encoder.model, "features.")

    def forward(self, pixels: Tensor) -> Tensor:
        return self.features(_normalised(pixels)).flatten(2).transpose(-1, -2)


class ResNet(nn.Module):
    def __init__(self, encoder: Encoder) -> None:
        super().__init__()
        with unfilled():
            network = ResNetModel(read_config(encoder.model))
        self.network = fill(network, encoder.model, "resnet.")

    def forward(self, pixels: Tensor) -> Tensor:
        return self.network(_normalised(pixels)).last_hidden_state.flatten(2).transpose(-1, -2)
