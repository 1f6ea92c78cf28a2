"""`evcap score`."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from evcap.cli.data import JsonOption, SplitOption
from evcap.progress import say

if TYPE_CHECKING:
    from evcap.evaluation.scoring import Scoreboard

MeteorOption = Annotated[
    bool, typer.Option("--meteor", help="Add METEOR 1.5 (needs Java and the meteor extra).")
]
SpiceOption = Annotated[
    bool, typer.Option("--spice", help="Add SPICE (needs the same, and CoreNLP's models).")
]
BootstrapOption = Annotated[
    int,
    typer.Option(
        "--bootstrap", metavar="N", min=0, max=100_000, help="Resamples for 95% intervals; 0 for none."
    ),
]


def score(
    results: Annotated[
        Path, typer.Argument(metavar="RESULTS", help="COCO results, or the output of `evcap caption --json`.")
    ],
    references: Annotated[
        Path, typer.Argument(metavar="REFERENCES", help="A data set, in any form that --data takes.")
    ],
    split: SplitOption = None,
    meteor: MeteorOption = False,
    spice: SpiceOption = False,
    bootstrap: BootstrapOption = 0,
    as_json: JsonOption = False,
) -> None:
    """Score captions with BLEU, ROUGE-L and CIDEr, as the COCO scorer does.

    \b
    Examples:
      evcap score results.json captions_val2017.json
      evcap score captions.jsonl flickr8k/ --meteor --json
    """
    from evcap import datasets
    from evcap.evaluation.results import FAILED, read_results
    from evcap.evaluation.scoring import score_captions

    dataset = datasets.read([references], split=split)
    try:
        captioned = read_results(results, dataset)
    finally:
        dataset.dropped.report()
    if len(captioned) < len(dataset):
        say(f"Scoring the {len(captioned):,} of {len(dataset):,} photos in {references} that have a result.")
    show(score_captions(captioned, extras=extras(meteor, spice), resamples=bootstrap), as_json)
    if FAILED in dataset.dropped.reasons:
        raise typer.Exit(1)


def extras(meteor: bool, spice: bool) -> list[str]:
    return [name for name, wanted in (("METEOR", meteor), ("SPICE", spice)) if wanted]


def show(board: "Scoreboard", as_json: bool) -> None:
    print(json.dumps(board.as_json()) if as_json else board)
