"""`evcap caption`."""

import json
from typing import Annotated

import typer

from evcap.cli.options import (
    BeamsOption,
    MemoryOption,
    ModelOption,
    RuntimeOption,
    StrictnessOption,
    open_captioner,
)
from evcap.progress import say, track


def caption(
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or http(s) URLs.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a photo.")] = False,
    name: Annotated[
        list[str] | None, typer.Option("--name", metavar="NAME", help="A name that you know is there.")
    ] = None,
    model: ModelOption = "default",
    memory: MemoryOption = None,
    beams: BeamsOption = None,
    strictness: StrictnessOption = 0.5,
    runtime: RuntimeOption = "auto",
) -> None:
    """Caption photos.

    \b
    Examples:
      evcap caption park.jpg
      evcap caption ~/Pictures --json
    """
    from evcap.captioner import Request
    from evcap.library.walking import expand

    failed = []

    def fail(path: str, cause: str) -> None:
        failed.append(path)
        say(f"evcap: {path}: {cause}")

    captioner = open_captioner(model, memory, runtime, strictness)
    requests = (Request(photo, name or ()) for photo in expand(paths, fail))
    for result in track(captioner.caption_many(requests, beams), "Captioning"):
        if result.error:
            fail(str(result.file), result.error)
        if as_json:
            print(json.dumps(result.as_json()), flush=True)
        elif not result.error:
            print(result.text if paths == [result.file] else f"{result.file}\t{result.text}", flush=True)
    if failed:
        raise typer.Exit(1)
