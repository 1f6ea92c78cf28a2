"""`memory check`: each taught photo is judged as if it had not been taught."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from evcap.memory import verdict
from evcap.memory.recognition import RELATED, Recogniser
from evcap.memory.view import View
from evcap.progress import track


class Confusion(NamedTuple):
    name: str
    other: str
    photos: int


class Misfiled(NamedTuple):
    name: str
    photo: int
    source: str | None
    looks_like: str | None  # None: like nothing in the memory


class Report(NamedTuple):
    confused: list[Confusion]
    misfiled: list[Misfiled]


def audit(view: View) -> Report:
    view.refresh()
    recogniser, report = Recogniser(view), Report([], [])
    for entry in track([entry for entry in view.memory.entries() if entry.photos], "Checking"):
        photos, keys = view.keys_of(entry.name)
        taken_for: Counter[str] = Counter()
        for row, (photo, key) in enumerate(zip(photos, keys, strict=True)):
            own = np.delete(keys, row, 0)
            others = [known for known in recogniser.cohort(key) if known.name != entry.name]
            cohort = [known.keys for known in others] + [own] * (len(own) > 0)
            best, terms = verdict.evidence(key, cohort) if cohort else (0, verdict.WEIGHTS)
            passes = terms @ verdict.WEIGHTS > 0
            if best < len(others) and (passes or len(own)) and (others[best].keys @ key).max() >= RELATED:
                taken_for[others[best].name] += 1
                if passes and len(own):
                    report.misfiled.append(Misfiled(entry.name, photo.id, photo.source, others[best].name))
            elif len(own) > 1 and (own @ key).max() < RELATED:
                report.misfiled.append(Misfiled(entry.name, photo.id, photo.source, None))
        report.confused.extend(
            Confusion(entry.name, other, count) for other, count in taken_for.most_common()
        )
    return report
