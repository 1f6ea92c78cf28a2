"""Finding things on disk: the annotation files in a folder, and the photos that they name."""

import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from fnmatch import fnmatchcase
from pathlib import Path

from evcap.datasets import splits
from evcap.datasets.example import Example
from evcap.datasets.formats import FORMATS, sidecars
from evcap.errors import EvcapError

_USUAL_NAMES = [pattern for format in FORMATS for pattern in format.FILES]
_ANY_NAMES = ["*.csv", "*.tsv", "*.jsonl", "*.json"]
_ANNOTATION_FOLDERS = ("annotations", "captions", "text", "splits")


def annotation_files(path: Path) -> list[Path]:
    """What to read for a path that the user gave: one file or sidecar folder, or one file for each split."""
    if not path.exists():
        raise EvcapError(f"{path}: no such file or folder")
    if not path.is_dir():
        return [path]
    files = _matching(path, _USUAL_NAMES)
    if not files and sidecars.exist_in(path):
        return [path]
    files = files or _matching(path, _ANY_NAMES)
    if not files:
        raise EvcapError(
            f"{path}: holds no annotation file, and no photo with a .txt beside it; name the file"
        )
    names = [splits.named_by(file) for file in files]
    if len(files) > 1 and (None in names or len(set(names)) < len(names)):
        choices = ", ".join(str(file.relative_to(path)) for file in files[:6])
        raise EvcapError(f"{path}: holds several annotation files ({choices}); name the one to use")
    return files


def find_photos(examples: list[Example], images: Path | None) -> None:
    """Set `path` on each example whose photo is on disk, in or under `images` or near its annotations."""
    groups = defaultdict(list)
    for example in examples:
        if example.file and example.path is None:
            groups[example.source].append(example)
    for source, group in groups.items():
        top = images or source.parent
        roots = [top]
        if images is None and top.absolute().name.lower().endswith(_ANNOTATION_FOLDERS):
            roots.append(top.absolute().parent)
        names = [str(example.file) for example in group]
        folder = _best_folder(roots, names, source)
        bare = [name.rpartition("/")[2] for name in names]
        if folder is None and bare != names and len(set(bare)) == len(set(names)):
            # Karpathy's `val2014/name.jpg` is often unpacked into one flat folder.
            names, folder = bare, _best_folder(roots, bare, source)
        for example, name in zip(group, names, strict=True):
            photo = (folder or top) / name
            example.path = photo if os.path.isfile(photo) else None  # noqa: PTH113 (any name is safe here)


def _best_folder(roots: list[Path], names: list[str], source: Path) -> Path | None:
    """The one folder, at most two levels down, that has most of `names`.

    One folder for a whole file, and none of another split: `train/1.jpg` must not stand in for `val/1.jpg`.
    """
    wanted = Counter(name.partition("/")[0] for name in names)
    split = splits.named_by(source)
    ranks = {}
    level = roots
    for depth in range(3):
        below = []
        for folder in level:
            entries = _entries(folder)
            if found := sum(wanted[entry.name] for entry in entries if entry.name in wanted):
                ranks[folder] = (found, -depth, splits.named_by(folder) == split)
            below += [Path(entry.path) for entry in entries if entry.name not in wanted and entry.is_dir()]
        if any(found == len(names) for found, _, _ in ranks.values()):
            break
        level = [folder for folder in below if split is None or splits.named_by(folder) in (None, split)]
    top_rank = max(ranks.values(), default=None)
    best = [folder for folder, rank in ranks.items() if rank == top_rank]
    if len(best) > 1:
        raise EvcapError(
            f"{source}: its photos' names are in both {best[0]} and {best[1]}; choose with --images"
        )
    return best[0] if best else None


def _matching(folder: Path, patterns: Sequence[str]) -> list[Path]:
    """The folder's files that match, or else those of its sub-folders."""
    entries = _entries(folder)
    for folders in ([folder], [Path(entry.path) for entry in entries if entry.is_dir()]):
        files = [
            Path(entry.path)
            for parent in folders
            for entry in _entries(parent)
            if any(fnmatchcase(entry.name.lower(), pattern) for pattern in patterns) and entry.is_file()
        ]
        if files:
            return sorted(files)
    return []


def _entries(folder: Path) -> list[os.DirEntry[str]]:
    try:
        with os.scandir(folder) as entries:
            return [entry for entry in entries if not entry.name.startswith(".")]
    except PermissionError:
        return []
