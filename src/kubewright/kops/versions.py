"""What kops 1.36 can install."""

from __future__ import annotations

import re

Minor = tuple[int, int]

KOPS: Minor = (1, 36)
OLDEST: Minor = (1, 31)
OLDEST_ADVISED: Minor = (1, 33)
# The newest patches whose checksums are built into kops 1.36.2.
PATCHES = {(1, 31): 14, (1, 32): 13, (1, 33): 12, (1, 34): 8, (1, 35): 5, (1, 36): 1}
ETCD_PATCHES = {(3, 5): 31, (3, 6): 12}


def numbers(version: str) -> tuple[int, ...]:
    """Two or three numbers; none if this is no version."""
    found = re.fullmatch(r"v?([0-9]{1,4})\.([0-9]{1,4})(?:\.([0-9]{1,4}))?", version)
    return tuple(int(each) for each in found.groups() if each) if found else ()


def written(version: tuple[int, ...]) -> str:
    return ".".join(map(str, version))


def exact(stated: str, running: str = "") -> str:
    """A version with no patch keeps the one that runs, or else takes the newest known."""
    wanted = numbers(stated)
    if len(wanted) == 3:
        return written(wanted)
    if numbers(running)[:2] == wanted:
        return running
    return written((*wanted, PATCHES.get((wanted[0], wanted[1]), 0)))
