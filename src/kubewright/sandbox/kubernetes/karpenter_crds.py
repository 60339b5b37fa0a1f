"""Minimal stand-ins for Karpenter's CRDs, for a machine that cannot fetch the official ones."""

from __future__ import annotations

import json
from pathlib import Path

from kubewright.sandbox.core import Json

# The newest patch of each minor.
VERSIONS = "1.1.10 1.2.8 1.3.8 1.4.4 1.5.8 1.6.8 1.7.6 1.8.8 1.9.2 1.10.2 1.11.3 1.12.2 1.13.1 1.14.1"
_KINDS = (
    ("karpenter.sh", "NodePool", "nodepools"),
    ("karpenter.sh", "NodeClaim", "nodeclaims"),
    ("karpenter.k8s.aws", "EC2NodeClass", "ec2nodeclasses"),
)


def _definition(group: str, kind: str, plural: str) -> Json:
    anything = {"type": "object", "x-kubernetes-preserve-unknown-fields": True}
    schema = {"type": "object", "properties": {"spec": anything, "status": anything}}
    version = {"name": "v1", "served": True, "storage": True, "subresources": {"status": {}}}
    return {
        "apiVersion": "apiextensions.k8s.io/v1",
        "kind": "CustomResourceDefinition",
        "metadata": {"name": f"{plural}.{group}"},
        "spec": {
            "group": group,
            "names": {"kind": kind, "listKind": f"{kind}List", "plural": plural, "singular": kind.lower()},
            "scope": "Cluster",
            "versions": [{**version, "schema": {"openAPIV3Schema": schema}}],
        },
    }


def write(folder: Path) -> Path:
    """Lay them out as `<version>/crds/*.yaml`, the form that KUBEWRIGHT_KARPENTER_CRDS names."""
    for version in VERSIONS.split():
        crds = folder / version / "crds"
        crds.mkdir(parents=True, exist_ok=True)
        for group, kind, plural in _KINDS:
            (crds / f"{group}_{plural}.yaml").write_text(
                json.dumps(_definition(group, kind, plural), indent=2)
            )
    return folder
