"""From the command line and a TOML file to a training run."""

import tomllib
from dataclasses import fields, replace
from pathlib import Path
from typing import Any, TypeVar

from evcap import datasets
from evcap.errors import EvcapError, UsageError, require
from evcap.memory import Memory
from evcap.models.checkpoint import Checkpoint, open_checkpoint
from evcap.models.config import NicConfig
from evcap.models.presets import NIC_ENCODERS
from evcap.progress import say
from evcap.training.options import default_options

T = TypeVar("T")

_RUN = {"model", "data", "out", "images", "split", "limit", "encoder", "memory", "on_disk", "allow_private"}
_DECODING = {"beams", "max_tokens", "length_power"}
_MERGING = {"merge_after", "merge_to"}


def gather(file: Path | None, assignments: list[str], flags: dict[str, Any]) -> dict[str, Any]:
    try:
        settings = tomllib.loads(file.read_text(encoding="utf-8-sig")) if file else {}
    except ValueError as error:
        raise UsageError(f"{file}: not TOML in UTF-8 ({error})") from error
    for assignment in assignments:
        key, equals, value = (part.strip() for part in assignment.partition("="))
        if not equals:
            raise UsageError(f"--set {assignment}: write KEY=VALUE")
        try:
            settings[key] = tomllib.loads(f"value = {value}")["value"]
        except tomllib.TOMLDecodeError:
            settings[key] = value
    return {key.lower().replace("-", "_"): value for key, value in settings.items()} | flags


def run(settings: dict[str, Any]) -> None:
    if not settings.get("data") or not settings.get("out"):
        raise UsageError("give --data and --out, on the command line or in the --config file")
    start = starting_point(settings)
    options = _with(default_options(start.config, start.weights is not None), settings)
    known = _RUN | _MERGING | {"from_scratch"} | {f.name for f in (*fields(start.config), *fields(options))}
    if unknown := sorted(settings.keys() - known):
        raise UsageError(f"{unknown[0]}: not a setting of this model: docs/training.md lists them")
    memory = Path(settings["memory"]) if "memory" in settings else None
    if memory and isinstance(start.config, NicConfig):
        raise UsageError("a NIC model has no memory: leave out --memory")
    if memory and not memory.exists():
        raise EvcapError(f"{memory}: no such memory: make it with `evcap memory build`")
    for module in ("accelerate", "matplotlib", "tensorboard"):
        require(module, "train")
    from evcap.training.photos import training_photos
    from evcap.training.trainer import train

    data = settings["data"]
    dataset = datasets.load(
        [Path(path) for path in (data if isinstance(data, list | tuple) else [data])],
        images=Path(settings["images"]) if "images" in settings else None,
        split=settings.get("split"),
        limit=settings.get("limit"),
        seed=options.seed,
        on_disk=settings.get("on_disk", False),
    )
    photos = training_photos(dataset, settings.get("allow_private", False))
    train(start, photos, options, Path(settings["out"]), Memory(memory))


def starting_point(settings: dict[str, Any]) -> Checkpoint:
    """The named model with its settings changed. Its weights are kept only if they still fit."""
    found = open_checkpoint(settings.get("model", "default"))
    config = _with(found.config, settings)
    if "encoder" in settings:
        if not isinstance(config, NicConfig) or settings["encoder"] not in NIC_ENCODERS:
            raise UsageError(f"--encoder is for the NIC models, and is one of {', '.join(NIC_ENCODERS)}")
        config = replace(config, vision=NIC_ENCODERS[settings["encoder"]])
    config = replace(
        config, vision=_with(config.vision, {k: settings[k] for k in _MERGING & settings.keys()})
    )
    if not isinstance(config, NicConfig) and Path(config.decoder).is_dir():
        config = replace(config, decoder=str(Path(config.decoder).resolve()))
    changed = {f.name for f in fields(config) if getattr(config, f.name) != getattr(found.config, f.name)}
    if found.weights and (changed - _DECODING or settings.get("from_scratch")):
        say("Training from the pretrained parts alone, without this model's trained weights.")
        return Checkpoint(config)
    return replace(found, config=config)


def _with(record: T, settings: dict[str, Any]) -> T:
    changes = {f.name: settings[f.name] for f in fields(record) if f.name in settings}  # type: ignore[arg-type]
    for name, kind in ((f.name, f.type) for f in fields(record) if f.name in changes):  # type: ignore[arg-type]
        if type(changes[name]) not in ((int, float) if kind is float else (kind,)):
            raise UsageError(f"{name} = {changes[name]!r}: must be of type {getattr(kind, '__name__', kind)}")
    return replace(record, **changes)  # type: ignore[type-var]
