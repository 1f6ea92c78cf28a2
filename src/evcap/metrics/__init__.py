"""The captioning metrics, with the same results as the COCO scorer."""

from evcap.metrics.ptb import tokenize
from evcap.metrics.scores import Scores, score

__all__ = ["Scores", "score", "tokenize"]
