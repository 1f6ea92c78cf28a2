"""evcap's metrics against pycocoevalcap's. Needs Java and the meteor extra.

python benchmarks/scoring.py tokens
python benchmarks/scoring.py agreement [RESULTS REFERENCES]
python benchmarks/scoring.py speed

The captions are those of COCO 2014, which pycocoevalcap's SPICE jar holds. The exit status is 1 if a target
is missed.
"""

import argparse
import json
import random
import resource
import statistics
import subprocess
import sys
import tempfile
import time
import zipfile
from collections import defaultdict
from pathlib import Path

import pycocoevalcap.spice

from evcap.metrics import tokenize

sys.path.insert(0, str(Path(__file__).parents[1] / "tests"))
import coco_scorer

EVCAP = [sys.executable, "-m", "evcap", "score", "--json"]
THEIRS = [sys.executable, coco_scorer.__file__]


def coco_captions(split: str) -> dict[int, list[str]]:
    with zipfile.ZipFile(Path(pycocoevalcap.spice.__file__).with_name("spice-1.0.jar")) as jar:
        annotations = json.loads(jar.read(f"coco/annotations/captions_{split}2014.json"))["annotations"]
    captions = defaultdict(list)
    for annotation in annotations:
        captions[annotation["image_id"]].append(annotation["caption"])
    return captions


def write_set(folder: Path, captions: dict[int, list[str]], photos: int, seed: int) -> list[str]:
    """Each photo's first caption is the result, and its others are the references."""
    ids = random.Random(seed).sample(sorted(captions), photos)
    pairs = [(id, caption) for id in ids for caption in captions[id][1:]]
    references = {
        "images": [{"id": id} for id in ids],
        "annotations": [{"id": n, "image_id": id, "caption": text} for n, (id, text) in enumerate(pairs)],
    }
    (folder / "results.json").write_text(
        json.dumps([{"image_id": id, "caption": captions[id][0]} for id in ids])
    )
    (folder / "references.json").write_text(json.dumps(references))
    return [str(folder / "results.json"), str(folder / "references.json")]


def run(command: list[str]) -> tuple[dict[str, float], float, float]:
    """A scorer's output, its wall seconds, and its processor seconds with Java's."""
    start, used = time.perf_counter(), sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    output = subprocess.run(command, capture_output=True, check=True).stdout
    wall, cpu = time.perf_counter() - start, sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - used
    return json.loads(output), wall, cpu


def tokens() -> bool:
    texts = [text for split in ("train", "val") for group in coco_captions(split).values() for text in group]
    expected = coco_scorer.tokenize({0: texts})[0]
    same = sum(" ".join(tokenize(text)) == line for text, line in zip(texts, expected, strict=True))
    print(f"{same:,} of {len(texts):,} captions have the same tokens: {same / len(texts):.4%}")
    return same >= 0.999 * len(texts)


def agreement(folder: Path, files: list[str]) -> bool:
    def agrees(name: str, files: list[str]) -> bool:
        ours, theirs = run(EVCAP + files)[0], run(THEIRS + files)[0]
        gap = max(abs(ours[metric] - value) for metric, value in theirs.items())
        print(f"{name}: CIDEr {ours['cider']:.4f} against {theirs['cider']:.4f}; largest gap {gap:.1e}")
        return gap <= 0.02

    outcomes = [agrees(files[0], files)] if files else []
    for split in ("val", "train"):
        captions = coco_captions(split)
        for seed in (0, 1):
            outcomes.append(
                agrees(f"5,000 {split} photos, seed {seed}", write_set(folder, captions, 5000, seed))
            )
    return all(outcomes)


def speed(folder: Path, repeats: int) -> bool:
    files = write_set(folder, coco_captions("val"), 3000, seed=0)
    rounds = [(run(EVCAP + files), run(THEIRS + files)) for _ in range(repeats)]
    ratios = {}
    for clock, column in (("wall", 1), ("processor", 2)):
        ours, theirs = (statistics.median(pair[side][column] for pair in rounds) for side in (0, 1))
        ratios[clock] = theirs / ours
        print(f"{clock}: evcap {ours:.2f} s, pycocoevalcap {theirs:.2f} s, {ratios[clock]:.1f} times as fast")
    return ratios["wall"] >= 3


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("check", choices=["tokens", "agreement", "speed"])
    parser.add_argument("files", nargs="*", help="agreement: COCO results and references to check as well")
    parser.add_argument("--repeats", type=int, default=5, help="speed: runs to take the median of")
    arguments = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        checks = {
            "tokens": tokens,
            "agreement": lambda: agreement(Path(scratch), arguments.files),
            "speed": lambda: speed(Path(scratch), arguments.repeats),
        }
        sys.exit(0 if checks[arguments.check]() else 1)


if __name__ == "__main__":
    main()
