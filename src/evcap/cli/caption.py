"""`evcap caption`."""

import json
import sys
from contextlib import closing, redirect_stdout
from functools import cache, partial
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evcap.cli.options import (
    BeamsOption,
    MemoryOption,
    ModelOption,
    RuntimeOption,
    StrictnessOption,
    open_captioner,
    open_memory,
)
from evcap.defaults import STRICTNESS
from evcap.errors import UsageError, require
from evcap.progress import say

if TYPE_CHECKING:
    from evcap.captioner import Captioner
    from evcap.library.run import Outcome, Run


def caption(
    context: typer.Context,
    paths: Annotated[list[str], typer.Argument(metavar="PATH...", help="Files, folders or http(s) URLs.")],
    as_json: Annotated[bool, typer.Option("--json", help="Print one JSON line a photo.")] = False,
    output: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help=".jsonl, .csv, .json (COCO) or metadata.jsonl."),
    ] = None,
    write: Annotated[
        list[str] | None, typer.Option(metavar="txt|xmp", help="Write a sidecar beside each photo.")
    ] = None,
    extension: Annotated[str, typer.Option(metavar="EXT", help="Of a txt sidecar.")] = ".txt",
    prefix: Annotated[str, typer.Option(metavar="TEXT", help="Before the caption in a txt sidecar.")] = "",
    suffix: Annotated[str, typer.Option(metavar="TEXT", help="After the caption in a txt sidecar.")] = "",
    xmp_naming: Annotated[
        str, typer.Option(metavar="auto|photo.jpg.xmp|photo.xmp", help="auto uses a sidecar that is there.")
    ] = "auto",
    overwrite: Annotated[
        bool, typer.Option("--overwrite", help="Replace every caption, even one that a person wrote.")
    ] = False,
    refresh: Annotated[
        bool, typer.Option("--refresh", help="Redo our own unedited captions whose names have changed.")
    ] = False,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be written.")] = False,
    name: Annotated[
        list[str] | None, typer.Option("--name", metavar="NAME", help="A name that you know is there.")
    ] = None,
    xmp_names: Annotated[
        bool, typer.Option("--xmp-names", help="Use the people already named in each photo's XMP.")
    ] = False,
    model: ModelOption = "default",
    memory: MemoryOption = None,
    beams: BeamsOption = None,
    strictness: StrictnessOption = STRICTNESS,
    runtime: RuntimeOption = "auto",
    sample: Annotated[
        int | None, typer.Option(metavar="SEED", min=0, help="Draw words at random, without beam search.")
    ] = None,
    attention: Annotated[
        Path | None, typer.Option(metavar="FILE.png", help="Draw where a nic-attention model looked.")
    ] = None,
    ray: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Run on this Ray cluster: HOST:PORT, or auto.")
    ] = None,
    ray_cpus: Annotated[int, typer.Option(metavar="N", min=1, help="CPUs for each Ray worker.")] = 1,
) -> None:
    """Caption photos. With -o or --write, a second run does only what the first left.

    \b
    Examples:
      evcap caption park.jpg
      evcap caption ~/Pictures --json
      evcap caption ~/Pictures --write xmp --xmp-names -o captions.csv
      evcap caption ~/Pictures --write xmp --refresh
      evcap caption train/ --write txt --prefix "ohwx dog,"
    """
    from evcap.library.cluster import Cluster, Setup
    from evcap.library.jobs import Local
    from evcap.library.outputs import sidecar_output, table_output
    from evcap.library.outputs.base import SidecarOptions
    from evcap.library.run import Options, Run

    kinds = list(dict.fromkeys(kind.lower() for kind in write or ()))
    if (prefix or suffix or extension != ".txt") and "txt" not in kinds:
        raise UsageError("--extension, --prefix and --suffix need --write txt")
    if xmp_naming != "auto" and "xmp" not in kinds:
        raise UsageError("--xmp-naming needs --write xmp")
    if ray and sample is not None:
        raise UsageError("--sample draws from one seed in one process: leave out --ray")
    sidecars = SidecarOptions(extension, prefix, suffix, xmp_naming)
    outputs = [sidecar_output(kind, sidecars) for kind in kinds]
    outputs += [table_output(output)] if output else []

    @cache
    def load() -> "Captioner":
        captioner = open_captioner(model, memory, runtime, strictness)
        if len(paths) == 1 and not Path(paths[0]).is_dir():  # a lone photo gets all the cores
            captioner.runtime.lanes = 1
        return captioner

    if attention:
        _check_attention(attention, paths, bool(outputs or ray), overwrite)
    revision = open_memory(memory).revision if memory or outputs else ""
    basis, command = repr((model, strictness, revision)), repr(sorted(context.params.items()))
    options = Options(name or (), xmp_names, overwrite and not attention, refresh, dry_run, basis, command)
    setup = Setup(model, runtime, strictness, beams)
    run = Run(Cluster(ray, ray_cpus, setup, load) if ray else Local(load, beams, sample), outputs, options)
    last = _report(run, paths, as_json, writes=bool(outputs))
    if attention and last and last.result:
        _draw_attention(load(), attention, last.photo, last.result["caption"])


def _report(run: "Run", paths: list[str], as_json: bool, writes: bool) -> "Outcome | None":
    """Print the run as it goes, and give its last outcome if nothing failed."""
    from evcap.library.run import Status
    from evcap.library.tally import Tally
    from evcap.library.text import printable

    tally, outcome = Tally(), None
    # Ray prints its own news to stdout, where a program that reads the results would take it for one.
    results = None if sys.stdout.isatty() else sys.stdout
    show = partial(print, sep="\t", file=results, flush=True)
    try:
        with (
            redirect_stdout(sys.stderr if results else sys.stdout),
            closing(run.over(paths)) as outcomes,
            closing(tally.follow(outcomes, paths)) as followed,
        ):
            for outcome in followed:
                if outcome.status is Status.FAILED:
                    say(printable(f"evcap: {outcome.photo}: {outcome.why}"))
                if as_json:
                    show(json.dumps(run.result_of(outcome)))
                elif outcome.status is Status.PLANNED:
                    files = ", ".join(slot.file for slot in outcome.slots)
                    show(printable(outcome.photo), printable(f"would {outcome.why}: {files}"))
                elif outcome.result and not writes:
                    photo = [] if paths == [outcome.photo] else [outcome.photo]
                    show(*map(printable, [*photo, outcome.result["caption"]]))
    finally:
        if (writes and tally.counts) or (sys.stderr.isatty() and tally.counts.total() > 1):
            say(printable(tally.summary()))
    if tally.counts[Status.FAILED]:
        raise typer.Exit(1)
    return outcome


def _check_attention(path: Path, paths: list[str], elsewhere: bool, overwrite: bool) -> None:
    if len(paths) != 1 or Path(paths[0]).is_dir() or elsewhere:
        raise UsageError("--attention takes exactly one photo, and none of -o, --write and --ray")
    if path.suffix.lower() != ".png" or path.resolve() == Path(paths[0]).resolve():
        raise UsageError(f"--attention {path}: name a .png file that is not the photo")
    if path.exists() and not overwrite:
        raise UsageError(f"{path}: already exists: name a new file, or add --overwrite")
    require("matplotlib", "train")


def _draw_attention(captioner: "Captioner", path: Path, photo: str, text: str) -> None:
    from evcap.photos import read_photo
    from evcap.training.plots import draw_attention

    draw_attention(path, read_photo(photo).image, captioner.attention(photo, text))
