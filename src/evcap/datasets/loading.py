"""From the paths that a user gives to a data set: read, choose the split, find the photos, sample."""

import random
from collections.abc import Sequence
from pathlib import Path

from evcap.datasets import splits
from evcap.datasets.cache import find_cached
from evcap.datasets.example import Dataset, Example
from evcap.datasets.folders import annotation_files, find_photos
from evcap.datasets.formats import read_file
from evcap.errors import EvcapError, UsageError

MISSING = "a photo is not on disk"


def load(
    paths: Sequence[Path],
    *,
    images: Path | None = None,
    split: str | None = None,
    default_split: str = "train",
    limit: int | None = None,
    seed: int = 0,
    on_disk: bool = False,
    need_captions: bool = True,
) -> Dataset:
    """The usable examples of one split, with unique ids. What is left out is printed, and kept in `dropped`.

    `seed` chooses the sample of `limit` photos, and never the split. `on_disk` leaves out the photos that
    would have to be fetched. Without `need_captions`, a set that has none at all is let through.
    """
    if limit is not None and limit < 1:
        raise UsageError("--limit must be at least 1")
    dataset = read(paths, split=split, default_split=default_split, need_captions=need_captions)
    locate(dataset, images, on_disk=on_disk)
    dataset.dropped.report()
    if not dataset:
        remedy = "; give their folder with --images" if MISSING in dataset.dropped.reasons else ""
        raise EvcapError(f"{', '.join(map(str, paths))}: no photos with captions found{remedy}")
    if limit is not None and limit < len(dataset):
        chosen = sorted(random.Random(seed).sample(range(len(dataset)), limit))
        dataset.examples = [dataset[index] for index in chosen]
    return dataset


def read(
    paths: Sequence[Path],
    *,
    split: str | None = None,
    default_split: str = splits.ALL,
    need_captions: bool = True,
) -> Dataset:
    """The annotations alone, whether or not their photos are anywhere."""
    dataset = Dataset()
    for path in {Path(path).resolve(): Path(path) for path in paths}.values():
        examples: list[Example] = []
        files = annotation_files(path)
        by_file = len(files) > 1
        for file in splits.select_files(files, path, split, default_split) if by_file else files:
            dataset.formats[file], found = read_file(file, dataset.dropped)
            splits.label(found, file)
            examples += found
        if not by_file:
            examples = splits.select(examples, path, split, default_split, dataset.dropped)
        if need_captions or any(example.captions for example in examples):
            for example in examples:
                if not example.captions:
                    dataset.dropped.add_example("a photo has no caption", example)
            examples = [example for example in examples if example.captions]
        dataset.examples += examples
    if len(dataset.formats) > 1 and len({str(example.id) for example in dataset}) < len(dataset):
        for example in dataset:
            example.id = f"{example.source}:{example.id}"
    return dataset


def locate(dataset: Dataset, images: Path | None, *, on_disk: bool = False) -> None:
    """Find the photos, and drop the examples whose photo cannot be had."""
    if images is not None and not images.is_dir():
        raise EvcapError(f"{images}: not a folder; --images takes the folder that holds the photos")
    find_photos(dataset.examples, images)
    if images is not None and any(e.file for e in dataset) and not any(e.path for e in dataset):
        # A mistyped folder must not start the download of a whole data set.
        name = next(example.file for example in dataset if example.file)
        raise EvcapError(f"{images}: holds none of the photos, such as {name!r}; check --images")
    find_cached(dataset)
    kept = []
    for example in dataset:
        if example.path or (example.url and not on_disk):
            kept.append(example)
        else:
            dataset.dropped.add_example(MISSING, example)
    dataset.examples = kept
