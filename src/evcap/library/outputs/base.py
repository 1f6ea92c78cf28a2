"""What a run asks of an output."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from evcap.library.ledger import Entry

Record = dict[str, Any]


@dataclass(frozen=True)
class SidecarOptions:
    extension: str = ".txt"
    prefix: str = ""
    suffix: str = ""
    xmp_naming: str = "auto"


class Slot(NamedTuple):
    """The place of one photo's caption in one output, as it was found."""

    output: "Output"
    photo: str
    file: str
    text: str  # empty if there is no caption yet
    entry: Entry | None = None  # if that text is our own, unedited
    overwrite: bool = False


class Draft(NamedTuple):
    text: str  # as `read` will give it back
    save: Callable[[], None]
    keywords: Sequence[str] = ()


class Output(ABC):
    @abstractmethod
    def read(self, photo: str) -> Slot:
        """Raises PhotoError if this photo cannot have a caption here."""

    @abstractmethod
    def draft(self, slot: Slot, result: Record) -> Draft:
        """What to write for a result, which has the form that `--json` prints."""

    def close(self) -> None:  # noqa: B027
        """Write anything that was held back."""
