"""NIC's variants and encoders with default settings, and more photos against more epochs.

    python benchmarks/nic.py OUT [ROW ...]

A row is VARIANT,ENCODER,DATA, with ,SHARE to train on that share of the photos for as many steps. Run it
again to resume.
"""

import argparse
import random
from dataclasses import replace
from functools import partial
from pathlib import Path

from common import DATA
from experiment import captions, kept, photos_of, scores, trained, with_interval

from evcap.models.presets import NIC_ENCODERS, PRESETS
from evcap.training.options import default_options

ROWS = [
    *(
        f"{variant},{pair}"
        for pair in ("siglip2,flickr8k", "vgg16,flickr8k", "vgg16,coco")
        for variant in ("nic", "nic-attention")
    ),
    "nic,resnet50,coco",
    "nic-attention,vgg16,coco,0.25",
]


def measure(row: str, out: Path) -> str:
    variant, encoder, data, *share = row.split(",")
    config = replace(PRESETS[variant], vision=NIC_ENCODERS[encoder])
    options = default_options(config)
    training, measured = photos_of(DATA / data, "train"), photos_of(DATA / data, "val")
    if share:
        learned_from = len(training) - options.hold_out
        fewer = round(float(share[0]) * learned_from)
        training = random.Random(0).sample(training, fewer + options.hold_out)
        options = replace(options, epochs=options.epochs * learned_from / fewer)
    seconds = trained(config, training, options, out / row)
    found = scores(kept(out / f"{row}.json", partial(captions, out / row, measured)), measured)
    cells = [
        f"{found.bleu_1:.1f}",
        with_interval(found, "BLEU-4"),
        f"{found.cider:.1f}",
        f"{seconds / 60:.1f}",
    ]
    return f"| {row} | {' | '.join(cells)} |"


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("out", type=Path)
    parser.add_argument("rows", nargs="*", default=ROWS)
    args = parser.parse_args()
    print("| Model | BLEU-1 | BLEU-4 | CIDEr | Minutes, without the features |")
    for row in args.rows:
        print(measure(row, args.out), flush=True)


if __name__ == "__main__":
    main()
