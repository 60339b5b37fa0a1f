"""Calls that do not depend on each other, made at the same time."""

from __future__ import annotations

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from typing import TypeVar

K = TypeVar("K")
V = TypeVar("V")

_AT_ONCE = 16


@contextmanager
def threads() -> Iterator[ThreadPoolExecutor]:
    """A pool of its own, so that work in it may open another. A failure drops what has not begun."""
    pool = ThreadPoolExecutor(_AT_ONCE)
    try:
        yield pool
    finally:
        pool.shutdown(wait=False, cancel_futures=True)


def each(read: Callable[[K], V | None], keys: Iterable[K]) -> dict[K, V]:
    """`read` of every key, in the keys' order, without those for which it gave None."""
    unique = list(dict.fromkeys(keys))
    with threads() as pool:
        found = list(pool.map(read, unique) if len(unique) > 1 else map(read, unique))
    return {key: value for key, value in zip(unique, found, strict=True) if value is not None}


def in_batches(read: Callable[[list[str]], Sequence[V]], names: Iterable[str], size: int) -> list[V]:
    """For calls that take a limited list. None is made for no names, since that often means "all"."""
    ordered = sorted(set(names))
    batches = each(lambda start: read(ordered[start : start + size]), range(0, len(ordered), size))
    return [item for batch in batches.values() for item in batch]
