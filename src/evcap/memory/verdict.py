"""The strict test: is this key one of the taught things, or something that only looks like one?

No one cosine separates the two: two cartons of one brand are more alike than two drawings of one
character. So the distance to a name is judged against how much its own photos differ, and against how
near its neighbours in the memory are.
"""

from collections.abc import Sequence

import numpy as np

from evcap.arrays import Array

COHORT = 20  # neighbouring names that are weighed
_ROWS = 12  # of each one's photos, for the directions in which a thing's photos vary
_DAMPING = 0.05  # a direction with this much variation is half discounted
_USUAL_SPREAD, _PRIOR_PHOTOS = 0.12, 2
_FAR = 0.3  # a neighbour beyond this says nothing, like one that is absent

# A logistic regression over `evidence`. `benchmarks/recognition.py fit` makes these.
WEIGHTS = np.array([-5.91, 2.01, 4.93, 1.49, -1.06])


def evidence(key: Array, cohort: Sequence[Array]) -> tuple[int, Array]:
    """Which of the names, each given by its keys [N, D], is nearest, and the terms that WEIGHTS weighs."""
    counts = np.array([len(keys) for keys in cohort])
    means = np.stack([keys.mean(0) for keys in cohort])
    # Pose, light and background move all of a thing's photos in like directions. Discount those.
    variation = np.concatenate([keys[-_ROWS:] - mean for keys, mean in zip(cohort, means, strict=True)])
    gaps = key - means
    along = variation @ gaps.T
    gram = variation @ variation.T + _DAMPING * np.eye(len(variation), dtype=np.float32)
    distances = (gaps**2).sum(1) - (along * np.linalg.solve(gram, along)).sum(0)
    distances = np.maximum(distances / (1 + 1 / counts), 1e-6)  # the mean of few photos is itself off
    best = int(distances.argmin())
    scatter = ((cohort[best] - means[best]) ** 2).sum()
    spread = (scatter + _PRIOR_PHOTOS * _USUAL_SPREAD) / (counts[best] - 1 + _PRIOR_PHOTOS)
    rivals = np.sort(np.append(np.delete(distances, best), [_FAR] * 3))[:3]
    return best, np.array(
        [np.log(distances[best]), np.log(spread), np.log(rivals).mean(), 1 / counts[best], 1]
    )
