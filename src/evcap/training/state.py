"""All that a killed run needs to go on to the same result, in one file that is written atomically."""

import json
from dataclasses import asdict, dataclass, field
from pathlib import Path

import torch
from safetensors import safe_open
from safetensors.torch import load_file, save_file
from torch import Tensor

from evcap.errors import EvcapError
from evcap.files import replacing
from evcap.models.checkpoint import SETTINGS

STATE = "state.safetensors"


@dataclass
class Progress:
    run: str  # identifies the model, the options and the photos
    losses: list[float] = field(default_factory=list)  # one a step
    accuracies: list[float] = field(default_factory=list)
    ciders: list[tuple[int, float]] = field(default_factory=list)  # by step
    scaler: dict = field(default_factory=dict)  # fp16's loss scale


def read_progress(folder: Path, run: str) -> Progress:
    if not (folder / STATE).exists():
        if (folder / SETTINGS).exists():
            raise EvcapError(f"{folder}: already holds a model: choose another --out, or delete it")
        return Progress(run)
    with safe_open(folder / STATE, "pt") as file:
        progress = Progress(**json.loads(file.metadata()["progress"]))
    if progress.run != run:
        raise EvcapError(
            f"{folder}: holds a run with other settings or data: choose another --out, or delete it"
        )
    return progress


def save(
    folder: Path, progress: Progress, weights: dict[str, Tensor], optimizer: torch.optim.Optimizer
) -> None:
    tensors = {f"weight:{name}": weight.detach().contiguous() for name, weight in weights.items()}
    for index, moments in optimizer.state_dict()["state"].items():
        tensors |= {f"{index}:{name}": moment.contiguous() for name, moment in moments.items()}
    with replacing(folder / STATE) as scratch:
        save_file(tensors, scratch, {"progress": json.dumps(asdict(progress))})


@torch.no_grad()
def restore(folder: Path, weights: dict[str, Tensor], optimizer: torch.optim.Optimizer) -> None:
    moments: dict[int, dict[str, Tensor]] = {}
    for key, tensor in load_file(folder / STATE).items():
        owner, _, name = key.partition(":")
        if owner == "weight":
            weights[name].copy_(tensor)
        else:
            moments.setdefault(int(owner), {})[name] = tensor
    optimizer.load_state_dict(optimizer.state_dict() | {"state": moments})
