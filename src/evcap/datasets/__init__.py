"""Captioning data sets in their usual forms, behind one `load`."""

from evcap.datasets.cache import local_photos
from evcap.datasets.example import Dataset, Example
from evcap.datasets.loading import load, read

__all__ = ["Dataset", "Example", "load", "local_photos", "read"]
