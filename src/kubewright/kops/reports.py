"""Reads what kops prints. Text that is not understood is an error, and never taken for "nothing"."""

from __future__ import annotations

import re
from collections.abc import Mapping
from dataclasses import dataclass, field

from kubewright.errors import KubewrightError
from kubewright.kops.program import Kops

_HEADINGS = {
    "Will create resources:": "created",
    "Will modify resources:": "modified",
    "Items will be deleted during update:": "deleted",
    "Items will be deleted only when the --prune flag is specified:": "pruned",
}


@dataclass(frozen=True)
class Update:
    """Resources as `Kind/name`, each with the names of the fields that change. Values may be secrets."""

    created: Mapping[str, list[str]] = field(default_factory=dict)
    modified: Mapping[str, list[str]] = field(default_factory=dict)
    deleted: Mapping[str, list[str]] = field(default_factory=dict)
    pruned: Mapping[str, list[str]] = field(default_factory=dict)


@dataclass(frozen=True)
class Instances:
    stale: int
    current: int
    wanted: int

    @property
    def count(self) -> int:
        return self.stale + self.current


def _not_understood(command: str) -> KubewrightError:
    return KubewrightError(f"The output of `kops {command}` was not understood. Use kops 1.36.")


def pending_update(kops: Kops) -> Update:
    text = kops.run("update", "cluster")
    sections: dict[str, dict[str, list[str]]] = {}
    name, fields = "", list[str]()
    for line in text.splitlines():
        if line in _HEADINGS:
            name = _HEADINGS[line]
        elif name and (item := re.fullmatch(r"  (\w+)(?:/| +)(\S.*)", line)):
            fields = sections.setdefault(name, {}).setdefault(f"{item[1]}/{item[2].strip()}", [])
        elif name == "modified" and (changed := re.match(r"  \t(\w+)", line)):
            fields.append(changed[1])
    if not sections and "No changes need to be applied" not in text:
        raise _not_understood("update cluster")
    return Update(**sections)


def instances(kops: Kops) -> dict[str, Instances]:
    """By group. `--cloudonly` lets this preview do without the Kubernetes API."""
    text = kops.run("rolling-update", "cluster", "--cloudonly")
    rows = re.findall(r"(?m)^(\S+)\s+(?:Ready|NeedsUpdate)\s+(\d+)\s+(\d+)\s+\d+\s+(\d+)\s+\d+\s*$", text)
    if not rows and "No rolling-update required" not in text:
        raise _not_understood("rolling-update cluster")
    return {name: Instances(*map(int, counts)) for name, *counts in rows}


def doomed(kops: Kops) -> list[tuple[str, str, str]]:
    """The kind, name and id of all that `kops delete cluster` would remove."""
    text = kops.run("delete", "cluster")
    rows = [re.split(r"\t+", line.strip()) for line in text.splitlines() if "\t" in line]
    if rows[:1] != [["TYPE", "NAME", "ID"]] and "No cloud resources to delete" not in text:
        raise _not_understood("delete cluster")
    return sorted((row[0], " ".join(row[1:-1]), row[-1]) for row in rows[1:])
