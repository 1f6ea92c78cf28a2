"""An XMP sidecar: the description, the alt text, and the names as keywords."""

import re
import textwrap
from pathlib import Path

from evcap.errors import UsageError
from evcap.library import atomic
from evcap.library.outputs.base import Draft, Output, Record, SidecarOptions, Slot
from evcap.library.sidecars import Sidecars
from evcap.library.text import one_line
from evcap.library.xmp import ALT_TEXT, DESCRIPTION, Packet, read_embedded, read_sidecar

NAMINGS = ("auto", "photo.jpg.xmp", "photo.xmp")
MAX_ALT_TEXT = 250
_BY_A_CAMERA = re.compile(r"[A-Z ]*DIGITAL CAMERA|SONY DSC|default")


class Xmp(Output):
    def __init__(self, options: SidecarOptions) -> None:
        if options.xmp_naming not in NAMINGS:
            raise UsageError(f"--xmp-naming {options.xmp_naming}: choose {', '.join(NAMINGS)}")
        self._naming, self._sidecars = options.xmp_naming, Sidecars()

    def read(self, photo: str) -> Slot:
        """A sidecar hides what is inside the photo, so a description there counts as the caption."""
        path = self._path(photo)
        return Slot(self, photo, path, _description(read_sidecar(path)) or _description(read_embedded(photo)))

    def draft(self, slot: Slot, result: Record) -> Draft:
        packet, text = read_sidecar(slot.file), one_line(result["caption"])
        packet.set_text(DESCRIPTION, text)
        alt_text = packet.text(ALT_TEXT) or read_embedded(slot.photo).text(ALT_TEXT)
        if slot.overwrite or not alt_text or (slot.entry and alt_text == _alt_text(slot.text)):
            packet.set_text(ALT_TEXT, _alt_text(text))
        names = [one_line(name["name"]) for name in result["names"]]
        added = packet.change_keywords(names, remove=slot.entry.keywords if slot.entry else ())
        return Draft(text, lambda: atomic.put(Path(slot.file), packet.encode()), added)

    def _path(self, photo: str) -> str:
        if self._naming == "photo.xmp":
            return self._sidecars.replaced(photo, ".xmp")
        if self._naming == "photo.jpg.xmp":
            return self._sidecars.added(photo, ".xmp")
        return self._sidecars.usual_xmp(photo)


def _description(packet: Packet) -> str:
    text = packet.text(DESCRIPTION)
    return "" if _BY_A_CAMERA.fullmatch(text) else text


def _alt_text(caption: str) -> str:
    return textwrap.shorten(caption, MAX_ALT_TEXT, placeholder="…")
