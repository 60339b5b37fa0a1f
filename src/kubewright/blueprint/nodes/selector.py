"""Instance types chosen by what they offer."""

from __future__ import annotations

import re
from collections.abc import Iterable

from kubewright.config.instances import InstanceSelector
from kubewright.snapshot.types import InstanceType

MOST_TYPES = 40
"""What an Auto Scaling group takes."""

_MEMORY = re.compile(r"\s*(\d+(?:\.\d+)?)\s*(?:([mgt])i?b?)?\s*", re.IGNORECASE)


def selected(selector: InstanceSelector, types: Iterable[InstanceType]) -> list[str]:
    """The names of the types that match.

    Raises `ValueError`, with a sentence that follows the selector's name, for one that cannot be read.
    """
    memory = _mebibytes(selector.memory) if selector.memory else None
    architecture = "arm64" if selector.cpu_architecture == "arm64" else "x86_64"
    try:
        allow, deny = re.compile(selector.allow or ""), re.compile(selector.deny or "(?!)")
    except re.error as error:
        raise ValueError(f"has a pattern that is not a regular expression: {error}.") from None
    return sorted(
        kind.name
        for kind in types
        if kind.architecture == architecture
        and selector.vcpus in (None, 0, kind.vcpus)
        and memory in (None, kind.memory_mib)
        and selector.gpus in (None, kind.gpus)
        and selector.neuron_devices in (None, kind.neuron_devices)
        and not (selector.gpus == 0 and kind.neuron_devices and not selector.neuron_devices)
        and allow.search(kind.name)
        and not deny.search(kind.name)
    )


def _mebibytes(memory: str) -> int:
    match = _MEMORY.fullmatch(memory)
    if not match:
        raise ValueError(f"has a memory of {memory!r}, which is not a size such as 16GiB.")
    return round(float(match[1]) * (1 << 10 * "mgt".index((match[2] or "g").lower())))
