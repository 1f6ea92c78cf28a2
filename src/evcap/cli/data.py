"""`evcap data`, and the options that every command with a data set shares."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from evcap.progress import say, track

_DATA_HELP = "An annotation file, or the folder that holds it."

DataOption = Annotated[
    list[Path] | None, typer.Option("--data", metavar="DATA", help=f"{_DATA_HELP} May be repeated.")
]
ImagesOption = Annotated[
    Path | None, typer.Option("--images", metavar="DIR", help="The photos, if not near the annotations.")
]
SplitOption = Annotated[
    str | None, typer.Option("--split", metavar="S", help="train, val (or dev), test or all.")
]
LimitOption = Annotated[
    int | None, typer.Option("--limit", metavar="N", min=1, help="Use a random N photos.")
]
SeedOption = Annotated[int, typer.Option("--seed", metavar="N", min=0, help="Seeds every random choice.")]
OnDiskOption = Annotated[bool, typer.Option("--on-disk", help="Use only the photos on disk; fetch none.")]
AllowPrivateOption = Annotated[
    bool, typer.Option("--allow-private", help="Let URLs reach this machine and its local network.")
]
JsonOption = Annotated[bool, typer.Option("--json", help="Print one JSON object.")]
_DataArgument = Annotated[list[Path], typer.Argument(metavar="DATA...", help=_DATA_HELP, show_default=False)]

app = typer.Typer(
    help="Inspect a data set, or fetch its photos.", no_args_is_help=True, rich_markup_mode=None
)


@app.command()
def info(
    data: _DataArgument, images: ImagesOption = None, split: SplitOption = None, as_json: JsonOption = False
) -> None:
    """Count a data set's photos and captions, and say what is missing.

    \b
    Examples:
      evcap data info coco/
      evcap data info dataset_coco.json --images coco/ --split test
      evcap data info captions.csv --json
    """
    from evcap.datasets.summary import summarise

    summary, dropped = summarise(data, images=images, split=split)
    if as_json:
        print(json.dumps(summary | {"dropped": dropped.as_json()}))
    else:
        print(_describe(summary))
        dropped.report()


@app.command()
def fetch(
    data: _DataArgument,
    images: ImagesOption = None,
    split: SplitOption = None,
    limit: LimitOption = None,
    seed: SeedOption = 0,
    workers: Annotated[int, typer.Option(metavar="N", min=1, max=256, help="Downloads at a time.")] = 16,
    allow_private: AllowPrivateOption = False,
) -> None:
    """Fetch a data set's photos into the cache. Run it again to resume, and to retry those that failed.

    \b
    Examples:
      evcap data fetch captions_val2017.json
      evcap data fetch sbu/ --split train --limit 3000
    """
    from evcap import datasets
    from evcap.datasets.cache import photo_cache

    dataset = datasets.load(
        data, images=images, split=split, default_split="all", limit=limit, seed=seed, need_captions=False
    )
    before = sum(example.path is not None for example in dataset)
    photos = datasets.local_photos(dataset, allow_private, workers=workers)
    present = sum(1 for _ in track(photos, "Fetching", len(dataset)))
    print(f"{present - before:,} fetched, {before:,} already on disk, {len(dataset) - present:,} failed")
    if present > before:
        say(f"Fetched photos are in {photo_cache()}")
    if present < len(dataset):
        raise typer.Exit(1)


def _describe(summary: dict[str, Any]) -> str:
    rows = [("File", f"{path} ({format})") for path, format in summary["files"].items()]
    rows += [
        (
            "Photos",
            "{images:,}: {on_disk:,} on disk, {to_fetch:,} to fetch, {missing:,} missing".format(**summary),
        ),
        ("Captions", f"{summary['captions']:,}"),
    ]
    if words := summary["caption_words"]:
        rows.append(("Words", "{min} to {max} a caption, median {median:g}, mean {mean:.1f}".format(**words)))
    for key in ("splits", "domains"):
        if summary[key]:
            rows.append((key.title(), ", ".join(f"{name} {count:,}" for name, count in summary[key].items())))
    return "\n".join(f"{label:<10}{text}" for label, text in rows)
