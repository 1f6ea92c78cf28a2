"""`photo.txt`, as training tools read it: one line, never empty."""

import re
from pathlib import Path

from evcap.errors import UsageError
from evcap.library import atomic
from evcap.library.outputs.base import Draft, Output, Record, SidecarOptions, Slot
from evcap.library.sidecars import RAW, Sidecars
from evcap.library.text import one_line
from evcap.photos import SUFFIXES


class Text(Output):
    def __init__(self, options: SidecarOptions) -> None:
        self._options, self._sidecars = options, Sidecars()
        self._extension = "." + options.extension.removeprefix(".")
        taken = SUFFIXES | RAW | {".xmp", ".mov", ".mp4"}
        if not re.fullmatch(r"\.[\w-]+", self._extension) or self._extension.lower() in taken:
            raise UsageError(f"--extension {options.extension}: give one for text, such as .txt or .caption")

    def read(self, photo: str) -> Slot:
        path = self._sidecars.replaced(photo, self._extension)
        try:
            with open(path, "rb", buffering=0) as file:  # noqa: PTH123
                return Slot(self, photo, path, file.read(65536).decode("utf-8-sig", "replace").strip())
        except FileNotFoundError:
            return Slot(self, photo, path, "")

    def draft(self, slot: Slot, result: Record) -> Draft:
        prefix, suffix = self._options.prefix, self._options.suffix
        if slot.entry and not (slot.overwrite or prefix or suffix):  # a refresh keeps the trigger words
            prefix, _, suffix = slot.text.rpartition(one_line(slot.entry.result["caption"]))
        gap = "" if suffix.startswith((",", ".", ";", ":")) else " "
        text = one_line(f"{prefix} {one_line(result['caption'])}{gap}{suffix}")
        return Draft(text, lambda: atomic.put(Path(slot.file), f"{text}\n".encode()))
