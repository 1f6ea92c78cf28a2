"""`evcap train`."""

from pathlib import Path
from typing import Annotated

import typer

from evcap.cli.data import (
    AllowPrivateOption,
    DataOption,
    ImagesOption,
    LimitOption,
    OnDiskOption,
    SplitOption,
)


def train(
    data: DataOption = None,
    out: Annotated[Path | None, typer.Option(metavar="DIR", help="Where the model goes.")] = None,
    model: Annotated[
        str | None,
        typer.Option(
            metavar="PRESET|DIR", help="A preset, or a trained folder to go on from.  [default: default]"
        ),
    ] = None,
    images: ImagesOption = None,
    split: SplitOption = None,
    limit: LimitOption = None,
    encoder: Annotated[
        str | None, typer.Option(metavar="E", help="NIC's encoder: vgg16, resnet50 or siglip2.")
    ] = None,
    epochs: Annotated[float | None, typer.Option(metavar="N", help="Passes over the photos.")] = None,
    seed: Annotated[int | None, typer.Option(metavar="N", min=0, help="Seeds every random choice.")] = None,
    memory: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Hints to retrieve beside the built-in ones.")
    ] = None,
    settings: Annotated[
        list[str] | None,
        typer.Option(
            "--set", metavar="KEY=VALUE", help="Any setting of the model or the trainer. May be repeated."
        ),
    ] = None,
    config: Annotated[
        Path | None, typer.Option(metavar="FILE.toml", help="Options and settings. The command line wins.")
    ] = None,
    on_disk: OnDiskOption = False,
    allow_private: AllowPrivateOption = False,
) -> None:
    """Train a model, or fine-tune one. Run the same command again to resume.

    \b
    Examples:
      evcap train --model default --data my-captions/ --out runs/mine
      evcap train --model nic-attention --encoder siglip2 --data flickr8k/ --out runs/nic
      evcap train --model paper-gpt2 --data coco/ --memory lvis.db --set top_k=20 --out runs/k20
      accelerate launch --num_processes 4 -m evcap train --config run.toml
    """
    from evcap.training.plan import gather, run

    given: dict[str, object] = {"data": data, "out": out, "model": model, "images": images, "split": split}
    given |= {"limit": limit, "encoder": encoder, "epochs": epochs, "seed": seed, "memory": memory}
    given |= {"on_disk": on_disk or None, "allow_private": allow_private or None}
    plan = gather(config, settings or [], {key: value for key, value in given.items() if value is not None})
    run(plan)
    print(f"Trained. Try: evcap caption PHOTO --model {plan['out']}")
