"""Giving freed memory back. Left alone, glibc keeps for each thread the room that its largest photo took."""

import ctypes
import platform

_GLIBC = ctypes.CDLL(None) if platform.libc_ver()[0] == "glibc" else None
_M_ARENA_MAX = -8


def share() -> None:
    """Make the threads that start from now on use the main heap, the only one that `trim` can shorten."""
    if _GLIBC:
        _GLIBC.mallopt(_M_ARENA_MAX, 1)


def trim() -> None:
    if _GLIBC:
        _GLIBC.malloc_trim(0)
