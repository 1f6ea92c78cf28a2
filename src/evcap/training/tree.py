"""Several texts in one row of tokens, each prefix that they share standing once."""

from collections.abc import Sequence

import numpy as np

from evcap.arrays import Array


class Tree:
    def __init__(self) -> None:
        self.tokens: list[int] = []
        self.parents: list[int] = []
        self.targets: list[tuple[int, int, float]] = []  # after this node comes this token, with this weight
        self._children: dict[tuple[int, int], int] = {}

    def add(self, prompt: Sequence[int], answer: Sequence[int], weight: float) -> None:
        node = -1
        for token in prompt:
            node = self._child(node, token)
        for at, token in enumerate(answer, 1):
            self.targets.append((node, token, weight))
            if at < len(answer):  # nothing is predicted from the last
                node = self._child(node, token)

    def visible(self, length: int) -> Array:
        """Each node sees itself and its ancestors: [length, length]."""
        seen = np.eye(length, dtype=bool)
        for node, parent in enumerate(self.parents):
            if parent >= 0:
                seen[node] |= seen[parent]
        return seen

    def _child(self, node: int, token: int) -> int:
        child = self._children.setdefault((node, token), len(self.tokens))
        if child == len(self.tokens):
            self.tokens.append(token)
            self.parents.append(node)
        return child
