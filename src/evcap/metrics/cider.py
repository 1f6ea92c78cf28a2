"""CIDEr-D (Vedantam et al., 2015), with document frequencies from the scored photos' references."""

import numpy as np

from evcap.metrics.corpus import ORDERS, Corpus, Order

SIGMA = 6.0


def statistics(corpus: Corpus) -> np.ndarray:
    """(photos, 1): each photo's score."""
    similarity = sum(_clipped_cosine(corpus, order) for order in corpus.orders) / ORDERS
    # The COCO scorer measures length in bigrams, so no words and one word are equally long.
    gap = np.maximum(corpus.reference_lengths, 1) - np.maximum(corpus.candidate_lengths, 1)[corpus.photo_of]
    penalised = similarity * np.exp(-(gap**2) / (2 * SIGMA**2))
    return 10 * (np.bincount(corpus.photo_of, penalised) / np.bincount(corpus.photo_of))[:, None]


def _clipped_cosine(corpus: Corpus, order: Order) -> np.ndarray:
    """(references,): each reference's likeness to its photo's candidate."""
    candidates, references, total = order.candidates, order.references, len(corpus.photo_of)
    _, once_a_photo = np.unique(references.key, return_index=True)
    frequency = np.bincount(references.gram[once_a_photo], minlength=order.grams)
    rarity = np.log(corpus.photos / np.maximum(frequency, 1))

    ours, theirs = candidates.count * rarity[candidates.gram], references.count * rarity[references.gram]
    overlap = np.minimum(ours[order.partner], theirs[order.shared]) * theirs[order.shared]
    dot = np.bincount(references.sentence[order.shared], overlap, total)
    our_norm = np.sqrt(np.bincount(candidates.sentence, ours**2, corpus.photos))
    norms = our_norm[corpus.photo_of] * np.sqrt(np.bincount(references.sentence, theirs**2, total))
    return dot / np.where(norms > 0, norms, 1)
