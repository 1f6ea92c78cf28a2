"""Plain pictures that even a random encoder tells apart."""

import numpy as np
from PIL import Image

COLOURS = {"red": (220, 30, 30), "green": (30, 200, 40), "blue": (30, 40, 220), "yellow": (230, 220, 30)}


def picture(colour="red", seed=0, size=(96, 72)):
    noise = np.random.default_rng(seed).normal(0, 12, (size[1], size[0], 3))
    return Image.fromarray((COLOURS[colour] + noise).clip(0, 255).astype(np.uint8))


def save(path, colour="red", seed=0, **options):
    path.parent.mkdir(parents=True, exist_ok=True)
    picture(colour, seed).save(path, **options)
    return path
