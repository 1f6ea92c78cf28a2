"""ROUGE-L (Lin, 2004). Precision and recall each take their own best reference."""

import numpy as np

from evcap.metrics.corpus import Corpus

BETA = 1.2


def statistics(corpus: Corpus) -> np.ndarray:
    """(photos, 1): each photo's score."""
    pairs = zip(corpus.candidates, corpus.references, strict=True)
    return np.array([[_f_measure(candidate, references)] for candidate, references in pairs])


def _f_measure(candidate: list[str], references: list[list[str]]) -> float:
    # The COCO scorer sees a caption without tokens as one empty token.
    candidate = candidate or [""]
    references = [reference or [""] for reference in references]
    common = _common_lengths(candidate, references)
    precision = max(common) / len(candidate)
    recall = max(length / len(reference) for length, reference in zip(common, references, strict=True))
    return (1 + BETA**2) * precision * recall / (recall + BETA**2 * precision) if precision else 0.0


def _common_lengths(candidate: list[str], references: list[list[str]]) -> list[int]:
    """The longest common subsequence with each reference, a table row to an integer (Hyyrö, 2004)."""
    places: dict[str, int] = {}
    for index, token in enumerate(candidate):
        places[token] = places.get(token, 0) | 1 << index
    ones = (1 << len(candidate)) - 1
    lengths = []
    for reference in references:
        row = ones
        for token in reference:
            if hits := row & places.get(token, 0):
                row = (row + hits) | (row - hits)
        lengths.append(len(candidate) - (row & ones).bit_count())
    return lengths
