"""Two columns without a header: a photo and its caption, in either order. Conceptual Captions is one."""

from collections.abc import Iterator

from evcap.datasets.delimited import SEPARATORS, unquoted
from evcap.datasets.example import Example
from evcap.datasets.source import Source, is_url

TITLE = "photo and caption pairs"
FILES = ("*gcc*.tsv", "cc3m*.tsv", "cc12m*.tsv")


def recognises(source: Source) -> bool:
    return _layout(source) is not None


def read(source: Source) -> Iterator[Example]:
    layout = _layout(source)
    assert layout is not None
    for number, line in source.rows():
        if pair := _pair(line, *layout):
            yield source.example(number, pair[1:], pair[0])
        else:
            source.drop("a line is not a photo and a caption", number, line)


def _layout(source: Source) -> tuple[str, bool] | None:
    """The separator, and whether the photo comes first, that read most of the first lines."""
    fits = {
        (separator, photo_first): sum(bool(_pair(line, separator, photo_first)) for _, line in source.head)
        for separator in SEPARATORS
        for photo_first in (True, False)
    }
    best = max(fits, key=fits.__getitem__)
    return best if fits[best] else None


def _pair(line: str, separator: str, photo_first: bool) -> tuple[str, str] | None:
    # Conceptual Captions has no quoting, and a caption may hold the separator: cut next to the photo.
    line = line.strip(separator + " ")
    if photo_first:
        photo, found, caption = line.partition(separator)
    elif line.endswith('"'):
        caption, found, photo = line[:-1].rpartition(separator + '"')
    else:
        caption, found, photo = line.rpartition(separator)
    photo = unquoted(photo)
    return (photo, unquoted(caption)) if found and "\t" not in caption and _names_a_photo(photo) else None


def _names_a_photo(cell: str) -> bool:
    if is_url(cell):
        return True
    from evcap.photos import is_photo_name  # Pillow is slow to import, and scoring seldom needs it

    return "://" not in cell and is_photo_name(cell)
