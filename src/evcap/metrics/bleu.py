"""BLEU-1 to 4 (Papineni et al., 2002) over the whole corpus."""

import numpy as np

from evcap.metrics.corpus import ORDERS, Corpus


def statistics(corpus: Corpus) -> np.ndarray:
    """(photos, 10): matched n-grams by order, all n-grams by order, length, closest reference length."""
    matched = []
    for order in corpus.orders:
        most = np.zeros_like(order.candidates.count)
        np.maximum.at(most, order.partner, order.references.count[order.shared])
        clipped = np.minimum(order.candidates.count, most)
        matched.append(np.bincount(order.candidates.sentence, clipped, corpus.photos))
    lengths = corpus.candidate_lengths
    totals = [np.maximum(lengths - offset, 0) for offset in range(ORDERS)]

    gap = np.abs(corpus.reference_lengths - lengths[corpus.photo_of])
    ranked = np.lexsort((corpus.reference_lengths, gap, corpus.photo_of))  # a tie goes to the shorter
    closest = corpus.reference_lengths[ranked[np.searchsorted(corpus.photo_of, np.arange(corpus.photos))]]
    return np.column_stack([*matched, *totals, lengths, closest])


def combine(rows: np.ndarray) -> np.ndarray:
    """(photos, 10) -> (4,)"""
    matched, totals, length, closest = np.split(rows.sum(axis=0), [ORDERS, 2 * ORDERS, 2 * ORDERS + 1])
    brevity = np.exp(np.minimum(0, 1 - 1 / _ratio(length, closest)))
    return brevity * np.cumprod(_ratio(matched, totals)) ** (1 / np.arange(1, ORDERS + 1))


def _ratio(above: np.ndarray, below: np.ndarray) -> np.ndarray:
    return (above + 1e-15) / (below + 1e-9)  # the COCO scorer's guard against zeros
