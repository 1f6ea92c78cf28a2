"""`evcap eval`."""

import json
import tempfile
from pathlib import Path
from typing import Annotated, Any

import typer

from evcap.cli.data import (
    AllowPrivateOption,
    DataOption,
    ImagesOption,
    JsonOption,
    LimitOption,
    OnDiskOption,
    SeedOption,
    SplitOption,
)
from evcap.cli.score import BootstrapOption, MeteorOption, SpiceOption, extras, show
from evcap.errors import EvcapError, UsageError
from evcap.progress import say


def evaluate(
    data: DataOption,
    model: Annotated[
        str, typer.Option(metavar="NAME|DIR", help="A shipped model, or a trained one.")
    ] = "default",
    images: ImagesOption = None,
    split: SplitOption = None,
    limit: LimitOption = None,
    seed: SeedOption = 0,
    on_disk: OnDiskOption = False,
    allow_private: AllowPrivateOption = False,
    memory: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Taught names to use; none by default.")
    ] = None,
    beams: Annotated[
        int | None, typer.Option(metavar="N", min=1, help="Beam width, if not the model's own.")
    ] = None,
    runtime: Annotated[str, typer.Option(metavar="auto|onnx|torch", help="How the model runs.")] = "auto",
    results: Annotated[
        Path | None,
        typer.Option(
            "--results", "-o", metavar="FILE.json", help="Write results for the COCO or NoCaps server."
        ),
    ] = None,
    report: Annotated[
        Path | None, typer.Option(metavar="FILE.html", help="Write a page with the best and worst photos.")
    ] = None,
    meteor: MeteorOption = False,
    spice: SpiceOption = False,
    bootstrap: BootstrapOption = 1000,
    as_json: JsonOption = False,
) -> None:
    """Caption a data set's val split (or test, if it has no val) and score the captions.

    \b
    Examples:
      evcap eval --data coco/ --limit 500 --report report.html
      evcap eval --model runs/nic --data dataset_coco.json --split test --json
      evcap eval --data nocaps_test_image_info.json --results submission.json
    """
    from evcap import datasets
    from evcap.evaluation.captioning import caption_dataset
    from evcap.evaluation.report import write_report
    from evcap.evaluation.results import write_results
    from evcap.evaluation.scoring import score_captions

    dataset = datasets.load(
        data,
        images=images,
        split=split,
        default_split="val",
        limit=limit,
        seed=seed,
        on_disk=on_disk,
        need_captions=False,
    )
    scorable = all(example.captions for example in dataset)
    if not scorable and (results is None or report is not None):
        raise UsageError(
            "the data has no captions to score against: pass --results FILE.json, and no --report"
        )
    if scorable and len(dataset) == 1:
        raise EvcapError("cannot score one photo, because its CIDEr would be 0: use more, or `--split all`")
    for output in filter(None, (results, report)):
        _check_output(output, [*dataset.formats, *filter(None, [memory])])

    captioner = load_captioner(model, memory, runtime)
    captioned = caption_dataset(captioner, dataset, beams=beams, allow_private=allow_private)
    pairs = [(item.example, item.text) for item in captioned]
    if results and pairs:
        write_results(results, pairs)
        say(f"Wrote {len(pairs):,} captions to {results}")
    if scorable:
        board = score_captions(pairs, extras=extras(meteor, spice), resamples=bootstrap, seed=seed)
        show(board, as_json)
        if report:
            title = f"{model} on {', '.join(path.resolve().name for path in data)}"
            write_report(report, title, board, captioned, dataset.dropped)
            say(f"Wrote {report}")
    elif as_json:
        print(json.dumps({"images": len(pairs)}))
    if len(captioned) < len(dataset):
        raise typer.Exit(1)


def load_captioner(model: str, memory: Path | None, runtime: str) -> Any:
    """Without `memory` no taught name is used, so that a score does not depend on who runs it."""
    from evcap import Captioner
    from evcap.memory import Memory

    return Captioner.load(model=model, memory=memory or Memory.empty(), runtime=runtime)


def _check_output(path: Path, inputs: list[Path]) -> None:
    """Fail now, rather than after an hour of captioning."""
    if path.is_dir() or path.resolve() in [source.resolve() for source in inputs]:
        raise UsageError(f"{path}: is a folder or one of the inputs; name another file to write")
    path.parent.mkdir(parents=True, exist_ok=True)
    tempfile.TemporaryFile(dir=path.parent).close()
