"""An XMP packet: reading a few properties, and changing a few while all else stays."""

import os
from collections.abc import Iterable

from lxml import etree
from PIL import Image

from evcap.errors import PhotoError
from evcap.library.text import one_line
from evcap.photos import FORMATS

NAMESPACES = {
    "rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "dc": "http://purl.org/dc/elements/1.1/",
    "Iptc4xmpCore": "http://iptc.org/std/Iptc4xmpCore/1.0/xmlns/",
    "Iptc4xmpExt": "http://iptc.org/std/Iptc4xmpExt/2008-02-29/",
    "rs": "http://www.metadataworkinggroup.com/schemas/regions/",
    "MPReg": "http://ns.microsoft.com/photo/1.2/t/Region#",
}
DESCRIPTION, ALT_TEXT, SUBJECT = "dc:description", "Iptc4xmpCore:AltTextAccessibility", "dc:subject"
MAX_BYTES = 200_000_000  # masks and edit histories reach tens of megabytes

_RDF = f"{{{NAMESPACES['rdf']}}}"
_LANGUAGE = "{http://www.w3.org/XML/1998/namespace}lang"
_BLANK = f"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="{NAMESPACES["rdf"]}">
 </rdf:RDF>
</x:xmpmeta>""".encode()
_PARSER = etree.XMLParser(resolve_entities=False, no_network=True, huge_tree=True, collect_ids=False)
# RDF lets any simple value be an attribute or an element.
_FACE = "//*[not(@rs:Type[. != 'Face'] or rs:Type[. != 'Face'])]"
_PEOPLE = etree.XPath(
    "//Iptc4xmpExt:PersonInImage//text() | //@Iptc4xmpExt:PersonInImage"
    f" | //rs:RegionList{_FACE}/@rs:Name | //rs:RegionList{_FACE}/rs:Name/text()"
    " | //@MPReg:PersonDisplayName | //MPReg:PersonDisplayName/text()",
    namespaces=NAMESPACES,
)
_TAGS = {
    name: f"{{{NAMESPACES[name.split(':')[0]]}}}{name.split(':')[1]}"
    for name in (DESCRIPTION, ALT_TEXT, SUBJECT)
}


class Packet:
    def __init__(self, data: bytes = b"") -> None:
        """Raises ValueError if `data` is neither blank nor XMP."""
        try:
            self._root = etree.fromstring(data.strip(b" \t\r\n") or _BLANK, _PARSER)
        except etree.XMLSyntaxError as error:
            raise ValueError(f"line {error.lineno} is not well-formed XML") from error
        rdf = next(self._root.iter(f"{_RDF}RDF"), None)
        if rdf is None:
            raise ValueError("it has no rdf:RDF element")
        self._rdf = rdf

    def people(self) -> list[str]:
        return list(dict.fromkeys(filter(None, map(one_line, _PEOPLE(self._root)))))

    def text(self, name: str) -> str:
        """A property's text in the default language, or else in any."""
        found = self._find(name)
        if found is None:
            return next((node.get(_TAGS[name]) for node in self._rdf if node.get(_TAGS[name])), "").strip()
        for item in found.iter(f"{_RDF}li"):
            if item.get(_LANGUAGE) == "x-default" and (text := (item.text or "").strip()):
                return text
        return next(filter(None, map(str.strip, found.itertext())), "")

    def set_text(self, name: str, text: str) -> None:
        """Set the default language's text. Other languages stay."""
        languages = self._array(name, "Alt")
        item = next(
            (li for li in languages.iter(f"{_RDF}li") if li.get(_LANGUAGE) in ("x-default", None)), None
        )
        if item is None:
            languages.insert(0, item := etree.Element(f"{_RDF}li"))
        item.set(_LANGUAGE, "x-default")
        item[:], item.text = [], text

    def keywords(self) -> list[str]:
        found = self._find(SUBJECT)
        return [] if found is None else [word for text in found.itertext() if (word := text.strip())]

    def change_keywords(self, add: Iterable[str], remove: Iterable[str]) -> list[str]:
        """Returns those of `add` that were not there yet."""
        add, remove = list(add), set(remove)
        if not add and not remove:
            return []
        bag = self._array(SUBJECT, "Bag")
        bag[:] = [item for item in bag if item.text not in remove]
        there = {word.casefold() for word in self.keywords()}
        added = [word for word in add if word.casefold() not in there]
        for word in added:
            etree.SubElement(bag, f"{_RDF}li").text = word
        return added

    def encode(self) -> bytes:
        return etree.tostring(self._root.getroottree(), encoding="utf-8") + b"\n"

    def _find(self, name: str) -> "etree._Element | None":
        """Only the photo's own property: a region or an ingredient may hold one of the same name."""
        for node in self._rdf:
            for found in node.iterchildren(_TAGS[name]):
                return found
        return None

    def _array(self, name: str, kind: str) -> "etree._Element":
        """The property's list, made if need be. A plain value in its place becomes its first item."""
        tag, prefix = _TAGS[name], name.split(":")[0]
        found = self._find(name)
        if found is None:
            nodes = self._rdf.findall(f"{_RDF}Description") or [
                etree.SubElement(self._rdf, f"{_RDF}Description", {f"{_RDF}about": ""})
            ]
            node = next((node for node in nodes if tag in node.attrib), nodes[0])
            found = etree.SubElement(node, tag, nsmap={prefix: NAMESPACES[prefix]})
            found.text, found.tail = node.attrib.pop(tag, None), "\n  "
        array = next(found.iter(f"{_RDF}Alt", f"{_RDF}Bag", f"{_RDF}Seq"), None)
        if array is None:
            array = etree.SubElement(found, f"{_RDF}{kind}")
            if value := (found.text or "").strip():
                etree.SubElement(array, f"{_RDF}li").text = value
            found.text = None
        return array


def read_sidecar(path: str) -> Packet:
    """A blank packet if there is no such file."""
    try:
        with open(path, "rb", buffering=0) as file:  # noqa: PTH123
            size = os.fstat(file.fileno()).st_size
            if size > MAX_BYTES:
                raise ValueError(f"it is larger than {MAX_BYTES // 10**6} MB")
            return Packet(file.read(size))
    except FileNotFoundError:
        return Packet()
    except ValueError as error:
        raise PhotoError(f"its sidecar is not XMP ({path}: {error}): mend or delete it") from error


def read_embedded(photo: str) -> Packet:
    """The packet inside a photo, or a blank one. Whoever reads the pixels reports a damaged photo."""
    try:
        with Image.open(photo, formats=FORMATS) as image:
            return Packet((image.info.get("xmp") or b"").rstrip(b"\0"))
    except (
        OSError,
        ValueError,
        TypeError,
        SyntaxError,
        EOFError,
        RuntimeError,
        Image.DecompressionBombError,
    ):
        return Packet()
