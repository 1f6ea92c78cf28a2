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
from evcap.memory.view import Hit, Known, View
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
        hits = self._nearest(key)
        found = {known.name: (known, 1.0, box) for known, box in self._remembered(key, hits)}
        nearby = self._nearby(windows, key)
        if whole := self._identify(key, hits):
            box = regions.propose(windows, whole[0].keys)
            found.setdefault(whole[0].name, (*whole, WINDOWS[0] if box is None else box))
        looked = [box for _, _, box in found.values()]
        limit = len(looked) + CROPS
        for known in nearby:
            if known.name in found or len(looked) == limit:
                continue
            box = regions.propose(windows, known.keys)
            if box is None or any(regions.overlap(box, old) >= SAME_PLACE for old in looked):
                continue
            looked.append(box)
            if (seen := self.look_closer(photo, box)) and not _refused_photo(seen[0], key):
                found.setdefault(seen[0].name, (*seen, box))
        names = [
            Name(k.name, round(score, 3), _in_pixels(box, photo), k.kind) for k, score, box in found.values()
        ]
        return sorted(names, key=lambda name: -name.score)

    def look_closer(self, photo: Photo, box: Array) -> tuple[Known, float] | None:
        crop = self.view.keyer.windows([photo.crop(_in_pixels(regions.core(box), photo))])[0]
        return self.identify(key_of(crop), CROP_ALLOWANCE)

    def identify(self, key: Array, allowance: float = 0) -> tuple[Known, float] | None:
        """The one name that a key passes the strict test for, and its score."""
        return self._identify(key, self._nearest(key), allowance)

    def _identify(self, key: Array, hits: list[Hit], allowance: float = 0) -> tuple[Known, float] | None:
        if not (cohort := self._cohort(hits)):
            return None
        best, terms = verdict.evidence(key, [known.keys for known in cohort])
        known, score = cohort[best], float(1 / (1 + np.exp(-terms @ self.weights - allowance)))
        refused = (known.refusals @ key).max(initial=-1) > (known.keys @ key).max()
        return (known, score) if score >= self.strictness and not refused else None

    def cohort(self, key: Array) -> list[Known]:
        """The nearest names, nearest first."""
        return self._cohort(self._nearest(key))

    def _nearest(self, key: Array) -> list[Hit]:
        return self.view.search(Role.TAUGHT, key[None], 8 * verdict.COHORT)[0]

    def _cohort(self, hits: list[Hit]) -> list[Known]:
        if not hits or hits[0].cosine < RELATED:
            return []
        return self.view.known(list(dict.fromkeys(hit.owner for hit in hits))[: verdict.COHORT])

    def _remembered(self, key: Array, hits: list[Hit]) -> list[tuple[Known, Array]]:
        """What the user has taught from this very photo."""
        hits = [*hits, *self.view.search(Role.SCENE, key[None], 16)[0]]  # last, so that its box stands
        return [
            (known, np.array(json.loads(hit.box)) if hit.box else WINDOWS[0])
            for hit in hits
            if hit.cosine >= SAME_PHOTO
            for known in self.view.known([hit.owner])
            if (known.refusals @ key).max(initial=-1) < hit.cosine
        ]

    def _nearby(self, windows: Array, key: Array) -> list[Known]:
        """The names that some window comes near, nearest first."""
        hits = [hit for own in self.view.search(Role.TAUGHT, windows, 1) for hit in own]
        owners = dict.fromkeys(hit.owner for hit in sorted(hits, reverse=True) if hit.cosine >= regions.NEAR)
        return [
            known for known in self.view.known(list(owners)[: CROPS + 2]) if not _refused_photo(known, key)
        ]


def _refused_photo(known: Known, key: Array) -> bool:
    return bool((known.refusals @ key).max(initial=-1) >= SAME_PHOTO)


def _in_pixels(box: Array, photo: Photo) -> Box:
    left, top, right, bottom = (box * np.tile(photo.size, 2)).tolist()
    x, y = min(round(left), photo.size[0] - 1), min(round(top), photo.size[1] - 1)
    return x, y, max(1, round(right) - x), max(1, round(bottom) - y)
