"""What a data set is made of: examples, and a record of what was left out."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple, overload

from evcap.progress import say

_SHOWN = 3


@dataclass(slots=True)
class Example:
    """One photo and all its captions."""

    id: int | str
    captions: tuple[str, ...]
    source: Path  # the annotation file
    line: int | None = None
    file: str | None = None  # the photo's name, as the annotations give it
    url: str | None = None
    split: str | None = None
    domain: str | None = None
    path: Path | None = None  # where the photo is on disk, if it is


class Drop(NamedTuple):
    source: Path
    line: int | None
    detail: str

    def __str__(self) -> str:
        place = f"{self.source}:{self.line}" if self.line else str(self.source)
        text = f"{place}: {self.detail}" if self.detail else place
        return "".join(character if character.isprintable() else " " for character in text)


class Dropped:
    """Everything that was left out, by reason."""

    def __init__(self) -> None:
        self.reasons: dict[str, list[Drop]] = defaultdict(list)

    def __len__(self) -> int:
        return sum(map(len, self.reasons.values()))

    def add(self, reason: str, source: Path, line: int | None = None, detail: str = "") -> None:
        self.reasons[reason].append(Drop(source, line, detail))

    def add_example(self, reason: str, example: Example, detail: str = "") -> None:
        self.add(reason, example.source, example.line, detail or example.file or example.url or "")

    def report(self, only: str | None = None) -> None:
        """Print each reason, or only one, with its count and its first few places."""
        for reason, drops in self.reasons.items():
            if only in (None, reason):
                more = f"; and {len(drops) - _SHOWN:,} more" if len(drops) > _SHOWN else ""
                say(f"Left out {len(drops):,}, {reason}: {'; '.join(map(str, drops[:_SHOWN]))}{more}")

    def as_json(self) -> list[dict[str, Any]]:
        return [
            {"reason": reason, "file": str(drop.source), "line": drop.line, "detail": drop.detail}
            for reason, drops in self.reasons.items()
            for drop in drops
        ]


@dataclass
class Dataset(Sequence[Example]):
    examples: list[Example] = field(default_factory=list, repr=False)
    dropped: Dropped = field(default_factory=Dropped)
    formats: dict[Path, str] = field(default_factory=dict)  # the annotation files that were read

    def __len__(self) -> int:
        return len(self.examples)

    def __iter__(self) -> Iterator[Example]:
        return iter(self.examples)

    @overload
    def __getitem__(self, index: int) -> Example: ...
    @overload
    def __getitem__(self, index: slice) -> list[Example]: ...
    def __getitem__(self, index: int | slice) -> Example | list[Example]:
        return self.examples[index]
