"""A data set in numbers."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean, median
from typing import Any

from evcap.datasets.example import Dropped
from evcap.datasets.loading import locate, read
from evcap.errors import EvcapError


def summarise(
    paths: Sequence[Path], *, images: Path | None = None, split: str | None = None
) -> tuple[dict[str, Any], Dropped]:
    """Counts over everything that is annotated, whether or not its photo can be had."""
    dataset = read(paths, split=split, need_captions=False)
    examples = dataset.examples
    if not examples:
        dataset.dropped.report()
        raise EvcapError(f"{', '.join(map(str, paths))}: lists no photos")
    locate(dataset, images)
    on_disk = sum(example.path is not None for example in dataset)
    lengths = [caption.count(" ") + 1 for example in examples for caption in example.captions]
    words = None
    if lengths:
        words = {"min": min(lengths), "median": median(lengths), "mean": fmean(lengths), "max": max(lengths)}
    summary = {
        "files": {str(path): format for path, format in dataset.formats.items()},
        "images": len(examples),
        "captions": len(lengths),
        "on_disk": on_disk,
        "to_fetch": len(dataset) - on_disk,
        "missing": len(examples) - len(dataset),
        "splits": Counter(example.split for example in examples if example.split),
        "domains": Counter(example.domain for example in examples if example.domain),
        "caption_words": words,
    }
    return summary, dataset.dropped
