"""Where in a photo a taught thing might be, from the windows' keys alone."""

import numpy as np

from evcap.arrays import Array
from evcap.models.windows import WINDOWS

NEAR = 0.68  # a window must be so near to a name to be worth a closer look,
GAIN = 0.02  # and nearer by so much than the whole photo is
_SHARPNESS = 60


def propose(windows: Array, keys: Array) -> Array | None:
    """The box where a photo's windows [R, D] come nearest to a name's keys [N, D], if they come near."""
    cosines = (windows @ keys.T).max(1)
    best = int(cosines.argmax())
    if cosines[best] < max(NEAR, cosines[0] + GAIN):
        return None
    # The windows are coarse, so place the box between the best ones that touch.
    weights = np.exp(_SHARPNESS * (cosines - cosines[best])) * (overlap(WINDOWS, WINDOWS[best]) > 0.2)
    return weights @ WINDOWS / weights.sum()


def overlap(boxes: Array, box: Array) -> Array:
    """Intersection over union. Boxes are left, top, right, bottom."""
    shared = (np.minimum(boxes[..., 2:], box[2:]) - np.maximum(boxes[..., :2], box[:2])).clip(min=0).prod(-1)
    return shared / ((boxes[..., 2:] - boxes[..., :2]).prod(-1) + (box[2:] - box[:2]).prod() - shared)


def same_place(box: Array, other: Array) -> bool:
    return bool(overlap(box, other) > 0.4)
