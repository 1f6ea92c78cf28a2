"""Tokenised captions and their n-gram counts, as arrays that BLEU and CIDEr share."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from evcap.metrics.ptb import tokenize

ORDERS = 4


@dataclass(frozen=True)
class Counts:
    """How often n-grams of one order occur: one entry for each sentence and n-gram in it."""

    sentence: np.ndarray
    gram: np.ndarray
    count: np.ndarray
    key: np.ndarray  # one number for each pair of photo and n-gram


@dataclass(frozen=True)
class Order:
    candidates: Counts  # sorted by key; a candidate's number is its photo's
    references: Counts
    shared: np.ndarray  # the entries of `references` that the photo's candidate has too
    partner: np.ndarray  # for each of those, its entry in `candidates`
    grams: int


class Corpus:
    """One candidate and at least one reference for each photo."""

    def __init__(self, candidates: Sequence[str], references: Sequence[Sequence[str]]) -> None:
        self.photos = len(candidates)
        self.candidates = [tokenize(caption) for caption in candidates]
        self.references = [[tokenize(caption) for caption in captions] for captions in references]
        # (references,): the photo that each reference describes
        self.photo_of = np.repeat(np.arange(self.photos), [len(captions) for captions in references])

        # BLEU and CIDEr count `1 1/2` as two words, where ROUGE-L counts the one token.
        sentences = [*self.candidates, *(tokens for group in self.references for tokens in group)]
        sentences = [" ".join(tokens).split() for tokens in sentences]
        numbers: dict[str, int] = {}
        words = [numbers.setdefault(word, len(numbers)) for sentence in sentences for word in sentence]
        self._words = np.array(words, dtype=np.int64)
        self._vocabulary = len(numbers)
        self._lengths = np.array([len(sentence) for sentence in sentences])
        self.candidate_lengths, self.reference_lengths = np.split(self._lengths, [self.photos])

    @cached_property
    def orders(self) -> list[Order]:
        sentence = np.repeat(np.arange(len(self._lengths)), self._lengths)
        end = np.cumsum(self._lengths)[sentence]
        start, gram = np.arange(len(self._words)), np.zeros_like(self._words)
        orders = []
        for offset in range(ORDERS):
            fits = start + offset < end[start]
            start = start[fits]
            # Renumbering after each word keeps the codes far inside 64 bits.
            extended = gram[fits] * self._vocabulary + self._words[start + offset]
            distinct, gram = np.unique(extended, return_inverse=True)
            orders.append(self._count(sentence[start], gram, max(len(distinct), 1)))
        return orders

    def _count(self, sentence: np.ndarray, gram: np.ndarray, grams: int) -> Order:
        pairs, count = np.unique(sentence * grams + gram, return_counts=True)
        sentence, gram = np.divmod(pairs, grams)
        cut = np.searchsorted(sentence, self.photos)
        candidates = Counts(sentence[:cut], gram[:cut], count[:cut], pairs[:cut])
        reference = sentence[cut:] - self.photos
        references = Counts(reference, gram[cut:], count[cut:], self.photo_of[reference] * grams + gram[cut:])
        place = np.searchsorted(candidates.key, references.key)
        shared = np.flatnonzero(np.append(candidates.key, -1)[place] == references.key)
        return Order(candidates, references, shared, place[shared], grams)
