"""Which taught things a photo shows, and where."""

import json
from dataclasses import dataclass, field

import numpy as np

from evcap.arrays import Array
from evcap.defaults import STRICTNESS
from evcap.errors import UsageError
from evcap.memory import regions, verdict
from evcap.memory.keys import key_of
from evcap.memory.store import Role
from evcap.memory.view import Known, View
from evcap.models.windows import WINDOWS
from evcap.photos import Box, Photo

SAME_PHOTO = 0.985  # keys so near are of one photo, saved or resized differently
RELATED = 0.72  # with no key so near, the strict test is not worth running
CROPS = 4  # closer looks at one photo, at most; each costs as much as the photo's own keys
CROP_ALLOWANCE = 1.0  # log-odds that a crop loses by its rough framing
SAME_PLACE = 0.45  # overlap


@dataclass(frozen=True)
class Name:
    name: str
    score: float
    box: Box | None
    kind: str | None = field(default=None, compare=False)


class Recogniser:
    def __init__(self, view: View, strictness: float = STRICTNESS) -> None:
        """A name is used if its score, the estimated chance that it is right, reaches `strictness`."""
        if not 0 < strictness < 1:
            raise UsageError("strictness must lie between 0 and 1")
        self.view, self.strictness = view, strictness
        self.weights = verdict.WEIGHTS

    def recognise(self, photo: Photo, windows: Array) -> list[Name]:
        """From the photo's windows' keys [R, D], best first."""
        if not self.view.indexes[Role.TAUGHT]:
            return []
        key = key_of(windows)
        found = {known.name: (known, 1.0, box) for known, box in self._remembered(key)}
        proposals = self._proposals(windows, key)
        if whole := self.identify(key):
            box = next((box for known, box in proposals if known.name == whole[0].name), WINDOWS[0])
            found.setdefault(whole[0].name, (*whole, box))
        looked = [box for _, _, box in found.values()]
        limit = len(looked) + CROPS
        for known, box in proposals:
            new = known.name not in found and all(regions.overlap(box, old) < SAME_PLACE for old in looked)
            if not new or len(looked) == limit:
                continue
            looked.append(box)
            crop = self.view.keyer.windows([photo.crop(_in_pixels(regions.core(box), photo))])[0]
            seen = self.identify(key_of(crop), CROP_ALLOWANCE)
            if seen and not _refused_photo(seen[0], key):
                found.setdefault(seen[0].name, (*seen, box))
        names = [
            Name(k.name, round(score, 3), _in_pixels(box, photo), k.kind) for k, score, box in found.values()
        ]
        return sorted(names, key=lambda name: -name.score)

    def identify(self, key: Array, allowance: float = 0) -> tuple[Known, float] | None:
        """The one name that a key passes the strict test for, and its score."""
        if not (cohort := self.cohort(key)):
            return None
        best, terms = verdict.evidence(key, [known.keys for known in cohort])
        known, score = cohort[best], float(1 / (1 + np.exp(-terms @ self.weights - allowance)))
        refused = (known.refusals @ key).max(initial=-1) > (known.keys @ key).max()
        return (known, score) if score >= self.strictness and not refused else None

    def cohort(self, key: Array) -> list[Known]:
        hits = self.view.search(Role.TAUGHT, key[None], 8 * verdict.COHORT)[0]
        if not hits or hits[0].cosine < RELATED:
            return []
        return self.view.known(list(dict.fromkeys(hit.owner for hit in hits))[: verdict.COHORT])

    def _remembered(self, key: Array) -> list[tuple[Known, Array]]:
        """What the user has taught from this very photo."""
        hits = [hit for role in (Role.TAUGHT, Role.SCENE) for hit in self.view.search(role, key[None], 16)[0]]
        return [
            (known, np.array(json.loads(hit.box)) if hit.box else WINDOWS[0])
            for hit in hits
            if hit.cosine >= SAME_PHOTO
            for known in self.view.known([hit.owner])
            if (known.refusals @ key).max(initial=-1) < hit.cosine
        ]

    def _proposals(self, windows: Array, key: Array) -> list[tuple[Known, Array]]:
        hits = sorted(
            (hit for hits in self.view.search(Role.TAUGHT, windows, 1) for hit in hits), reverse=True
        )
        owners = list(dict.fromkeys(hit.owner for hit in hits if hit.cosine >= regions.NEAR))[: 2 * CROPS]
        places = [(known, regions.propose(windows, known.keys)) for known in self.view.known(owners)]
        return [
            (known, place) for known, place in places if place is not None and not _refused_photo(known, key)
        ]


def _refused_photo(known: Known, key: Array) -> bool:
    return bool((known.refusals @ key).max(initial=-1) >= SAME_PHOTO)


def _in_pixels(box: Array, photo: Photo) -> Box:
    left, top, right, bottom = (box * np.tile(photo.size, 2)).tolist()
    x, y = min(round(left), photo.size[0] - 1), min(round(top), photo.size[1] - 1)
    return x, y, max(1, round(right) - x), max(1, round(bottom) - y)
