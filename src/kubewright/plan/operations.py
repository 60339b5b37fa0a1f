"""What steps do to stacks, to resources outside them, to nodes and to the record."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from kubewright.plan.steps import Operation
from kubewright.snapshot.types import PartRecord


@dataclass(frozen=True)
class DeleteStack(Operation):
    name: str
    id: str
    """Deleting by id can never hit a newer stack of the same name."""


@dataclass(frozen=True)
class DeleteDirect(Operation):
    """Delete a resource that lies in no stack. One that is already gone counts as deleted."""

    type: str
    properties: Mapping[str, Any]
    """As in `blueprint.graph.Direct`; those that identify the resource are enough."""


@dataclass(frozen=True)
class Drain(Operation):
    """Keep a node group from growing, cordon its nodes and evict their pods."""

    needs_kubernetes = True

    node_group: str
    """Its name in AWS."""
    scaling_group: str
    managed: bool


@dataclass(frozen=True)
class WriteRecord(Operation):
    part: str
    record: PartRecord


@dataclass(frozen=True)
class EraseRecord(Operation):
    part: str
