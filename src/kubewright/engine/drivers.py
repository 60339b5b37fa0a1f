"""Importing this registers a driver for every operation."""

# ruff: noqa: F401
from kubewright.engine import (
    change_sets,
    direct,
    drain,
    eks_updates,
    karpenter,
    nodes,
    objects,
    record,
    sequences,
    stacks,
    sweep,
    teardown,
)
