"""The visual-name memory: what is stored, how it is searched, and when a name is recognised."""

from evcap.memory.store import Entry, Memory, default_path

__all__ = ["Entry", "Memory", "default_path"]
