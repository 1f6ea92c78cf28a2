"""The people whom a photo manager has already named in a photo."""

from evcap.errors import PhotoError
from evcap.library.sidecars import Sidecars
from evcap.library.xmp import read_embedded, read_sidecar
from evcap.memory.store import MAX_NAME
from evcap.photos import is_url

MAX_PEOPLE = 80  # which leaves room for --name under the captioner's limit


def people_in(photo: str, sidecars: Sidecars) -> list[str]:
    """A sidecar that names anyone is newer than the photo's own XMP, and stands in its place."""
    if is_url(photo):
        return []
    beside = [name for path in sidecars.existing_xmp(photo) for name in read_sidecar(path).people()]
    people = list(dict.fromkeys(beside)) or read_embedded(photo).people()
    if len(people) > MAX_PEOPLE or any(len(name) > MAX_NAME for name in people):
        raise PhotoError(
            f"its XMP has over {MAX_PEOPLE} people or a name of over {MAX_NAME} characters: "
            "leave out --xmp-names for it"
        )
    return people
