"""NumPy's vocabulary, as this package uses it."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray

Array: TypeAlias = NDArray[Any]


def unit(vectors: Array) -> Array:
    """Scale each vector (the last axis) to length 1."""
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-12)


def padded(rows: list[list[int]], fill: int = 0) -> tuple[Array, Array]:
    """Rows of different lengths as one array [N, L], and the mask of its real entries."""
    real = np.arange(max(map(len, rows))) < np.array([len(row) for row in rows])[:, None]
    array = np.full(real.shape, fill, np.int64)
    array[real] = [value for row in rows for value in row]
    return array, real
