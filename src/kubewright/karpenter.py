"""Karpenter's Kubernetes objects as typed values, and the migration of old ones."""

from kubewright.api.karpenter import Objects, migrate, objects
from kubewright.blueprint.karpenter.options import Options
from kubewright.blueprint.karpenter.releases import VERSIONS
from kubewright.convert.karpenter_migration import Migration

__all__ = ["VERSIONS", "Migration", "Objects", "Options", "migrate", "objects"]
