"""Preparing the next batch in other threads while this one is worked on."""

import os
from collections.abc import Callable, Iterable, Iterator, Sized
from concurrent.futures import ThreadPoolExecutor
from itertools import islice
from typing import TypeVar

A = TypeVar("A")
B = TypeVar("B")


def prepared_batches(items: Iterable[A], prepare: Callable[[A], B], size: int) -> Iterator[list[B]]:
    """In order, and never more than two batches ahead. A long run starts small, to show something soon."""
    first = size if isinstance(items, Sized) and len(items) <= size else max(1, size // 4)
    rest = iter(items)
    pool = ThreadPoolExecutor(min(8, max(1, (os.cpu_count() or 1) // 3)))
    try:
        current = [pool.submit(prepare, item) for item in islice(rest, first)]
        while current:
            following = [pool.submit(prepare, item) for item in islice(rest, size)]
            yield [future.result() for future in current]
            current = following
    finally:
        pool.shutdown(cancel_futures=True)
