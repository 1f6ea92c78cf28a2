"""CIDEr on coco/val by pycocoevalcap, on the tuned path and on the PyTorch reference.

python benchmarks/quality.py [--model NAME|DIR] [--keep DIR]
"""

import argparse
import json
import tempfile
from pathlib import Path

import numpy as np
from common import DATA, EVCAP, timed
from pycocoevalcap.cider.cider import Cider
from pycocoevalcap.tokenizer.ptbtokenizer import PTBTokenizer

ANNOTATIONS = DATA / "coco" / "captions_val.json"


def tokenised(rows: list[dict]) -> dict:
    by_photo: dict[int, list[dict]] = {}
    for row in sorted(rows, key=lambda row: row["image_id"]):
        by_photo.setdefault(row["image_id"], []).append(row)
    return PTBTokenizer().tokenize(by_photo)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--model", default="default")
    parser.add_argument("--keep", type=Path, help="a folder for the captions")
    args = parser.parse_args()
    references = tokenised(json.loads(ANNOTATIONS.read_bytes())["annotations"])
    captions, scores = {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        for runtime in ("auto", "torch"):
            file = Path(args.keep or scratch, f"{runtime}.json")
            options = ["--model", args.model, "--runtime", runtime, "--results", file, "--json"]
            print(runtime, timed(*EVCAP, "eval", "--data", ANNOTATIONS, *options).out, end="")
            captions[runtime] = tokenised(json.loads(file.read_bytes()))
            scores[runtime] = 100 * Cider().compute_score(references, captions[runtime])[1]
            print(f"{runtime}: CIDEr {scores[runtime].mean():.1f} by pycocoevalcap", flush=True)
    gaps = scores["auto"] - scores["torch"]
    low, high = np.percentile(np.random.default_rng(0).choice(gaps, (2000, len(gaps))).mean(1), [2.5, 97.5])
    same = sum(captions["auto"][photo] == captions["torch"][photo] for photo in references)
    print(
        f"tuned less reference: {gaps.mean():+.1f} (95%: {low:+.1f} to {high:+.1f}); "
        f"{same} of {len(gaps)} the same"
    )


if __name__ == "__main__":
    main()
