"""The pictures that a run leaves: its curves, and a sheet of sample captions."""

import textwrap
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image

from evcap.arrays import Array
from evcap.files import replacing
from evcap.training.state import Progress


def draw_curves(path: Path, progress: Progress) -> None:
    figure = Figure(figsize=(12, 3.5), layout="constrained")
    loss, accuracy, cider = figure.subplots(1, 3)
    window = max(1, len(progress.losses) // 25)
    for axes, title, values in (
        (loss, "Loss", progress.losses),
        (accuracy, "Token accuracy", progress.accuracies),
    ):
        steps = np.arange(1, len(values) + 1)
        axes.plot(steps, values, alpha=0.25, color="C0")
        axes.plot(steps[window - 1 :], np.convolve(values, np.ones(window) / window, "valid"), color="C0")
        axes.set(title=title, xlabel="step")
    cider.plot(*np.reshape(progress.ciders, (-1, 2)).T, "o-")
    cider.set(title="Validation CIDEr (×100)", xlabel="step")
    _save(figure, path)


def draw_sheet(path: Path, pictures: Sequence[Image.Image | Array], titles: Sequence[str]) -> None:
    rows = -(-len(pictures) // 4)
    figure = Figure(figsize=(12, 3.2 * rows), layout="constrained")
    for place, (picture, title) in enumerate(zip(pictures, titles, strict=True), 1):
        axes = figure.add_subplot(rows, 4, place)
        axes.imshow(picture)
        axes.set_title(textwrap.fill(title, 36), fontsize=10, parse_math=False)
        axes.axis("off")
    _save(figure, path)


def draw_attention(path: Path, image: Image.Image, words: Sequence[tuple[str, Array]]) -> None:
    """The photo once a word, lit where the model looked."""
    image = image.copy()
    image.thumbnail((400, 400))
    lit = []
    for _, weights in words:
        grid = Image.fromarray((weights / weights.max()).reshape(round(len(weights) ** 0.5), -1))
        light = np.asarray(grid.resize(image.size, Image.Resampling.BICUBIC)).clip(0, 1)
        lit.append(np.asarray(image) / 255 * (0.2 + 0.8 * light[..., None]))
    draw_sheet(path, lit, [word for word, _ in words])


def _save(figure: Figure, path: Path) -> None:
    with replacing(path) as scratch:
        figure.savefig(scratch, format="png", dpi=100)
