"""Growing a memory with hints (the paper's section 3.2): real photos, drawn ones, or names alone.

Each name is stored as it is done, and nothing is stored twice, so a stopped build can be run again.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path

from evcap.errors import EvcapError, PhotoError, require
from evcap.memory.keys import TEXT, pack
from evcap.memory.store import Example, Role
from evcap.memory.teaching import teach
from evcap.memory.view import View
from evcap.progress import say, track


def add_photos(view: View, photos: Mapping[str, Sequence[Path]]) -> int:
    unreadable: list[PhotoError] = []
    added = sum(
        teach(view.memory, view.keyer, name, paths, role=Role.HINT, on_error=unreadable.append) or 0
        for name, paths in track(photos.items(), "Adding photos")
    )
    if unreadable:
        say(f"Left out {len(unreadable):,}, unreadable, such as {unreadable[0]}")
    return added


def add_texts(view: View, names: Sequence[str]) -> int:
    if not (names := [name for name in names if name not in view.memory]):
        return 0
    keys = view.keyer.texts([TEXT.format(name) for name in names])
    if keys is None:
        raise EvcapError("this model's key encoder cannot read text: add --synthetic 5 to draw the names")
    with view.memory.database.writing():
        return sum(
            view.memory.add(name, [Example(Role.TEXT, "", keys={view.keyer.identity: pack(key)})])
            for name, key in zip(names, keys, strict=True)
            if name not in view.memory
        )


def add_drawings(view: View, names: Sequence[str], count: int, painter: str, seed: int) -> int:
    diffusers = require("diffusers", "synthetic")
    import torch

    from evcap.runtime.torch import best_device, best_dtype

    device = best_device()
    try:
        pipeline = diffusers.DiffusionPipeline.from_pretrained(
            painter, dtype=best_dtype(device), use_safetensors=True
        )
    except (OSError, ValueError) as error:
        raise EvcapError(
            f"{painter}: cannot be loaded: connect to the network, or name a diffusers folder"
        ) from error
    pipeline.to(device).set_progress_bar_config(disable=True)
    added = 0
    for name in track(names, "Drawing"):
        seeds = [torch.Generator().manual_seed(seed + i) for i in range(count)]
        drawn = [pipeline(f"a photo of {name}", generator=generator).images[0] for generator in seeds]
        visible = [image for image in drawn if image.getbbox()]  # a safety filter leaves a black picture
        added += teach(view.memory, view.keyer, name, visible, role=Role.HINT) or 0
    return added
