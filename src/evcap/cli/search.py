"""`evcap search`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from evcap.progress import say


def search(
    query: Annotated[str, typer.Argument(metavar="WORDS", help="Words of a caption, and names.")],
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="A file from `caption -o`, or a folder with sidecars.")
    ],
    limit: Annotated[int | None, typer.Option(metavar="N", min=1, help="Print only the best N.")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a photo.")] = False,
) -> None:
    """Find photos by caption and name, best first.

    \b
    Examples:
      evcap search "Biscuit on a beach" captions.jsonl
      evcap search "red bicycle" ~/Pictures --limit 10
    """
    from evcap.library import search as searching
    from evcap.library.text import printable

    failed = []

    def fail(path: str, cause: str) -> None:
        failed.append(path)
        say(printable(f"evcap: {path}: {cause}"))

    found, exact = searching.search(query, searching.read_captions(results, fail))
    if not exact:
        say("No photo has all those words. These have some:" if found else "No photo matches.")
    for photo in found[:limit]:
        line = f"{printable(photo.file)}\t{printable(photo.caption)}"
        print(json.dumps(photo._asdict()) if as_json else line, flush=True)
    if failed:
        raise typer.Exit(1)
