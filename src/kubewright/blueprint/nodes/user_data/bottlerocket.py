"""User data for Bottlerocket: its settings, as TOML."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from kubewright.blueprint.nodes.group import Group
from kubewright.blueprint.nodes.user_data.notation import Piece, as_toml
from kubewright.blueprint.values import ClusterFact
from kubewright.config.nodes import NodeGroup

_EKS_SERVICE_RANGES = ("10.100.0.0/16", "172.20.0.0/16")
_OWNED_SETTINGS = {
    "cluster-name": "metadata.name",
    "api-server": "the cluster",
    "cluster-certificate": "the cluster",
    "node-labels": "labels",
    "node-taints": "taints",
}


def bottlerocket(group: Group) -> Piece:
    spec = group.spec
    settings = dict(spec.bottlerocket.settings)
    kubernetes = _table(group, settings, "kubernetes")
    for key, source in _OWNED_SETTINGS.items():
        if key in kubernetes:
            raise group.error(
                f"bottlerocket.settings.kubernetes.{key}", f"comes from {source}.", "Remove it."
            )
    kubernetes |= {
        "cluster-name": group.cluster,
        "api-server": ClusterFact("endpoint"),
        "cluster-certificate": ClusterFact("certificate_authority"),
    }
    if spec.max_pods_per_node:
        kubernetes["max-pods"] = spec.max_pods_per_node
    if isinstance(spec, NodeGroup):
        kubernetes["node-labels"] = group.labels
        kubernetes["node-taints"] = _taints(spec) or None
        if spec.cluster_dns:
            kubernetes["cluster-dns-ip"] = spec.cluster_dns
    service_range = group.config.kubernetes_network_config.service_ipv4_cidr
    if group.joins_by_itself and service_range and service_range not in _EKS_SERVICE_RANGES:
        kubernetes.setdefault("cluster-dns-ip", group.cluster_dns)

    admin = spec.bottlerocket.enable_admin_container
    if admin is not None or group.allows_ssh:
        container = _table(group, _table(group, settings, "host-containers"), "admin")
        if admin is not None and container.get("enabled", admin) != admin:
            raise group.error(
                "bottlerocket.enableAdminContainer",
                "contradicts settings.host-containers.admin.enabled.",
                "Keep one of the two.",
            )
        container.setdefault("enabled", admin is not False)
    return as_toml({"settings": settings})


def _taints(spec: NodeGroup) -> dict[str, str | list[str]]:
    by_key: dict[str, list[str]] = {}
    for taint in spec.taints:
        by_key.setdefault(taint.key, []).append(f"{taint.value or ''}:{taint.effect}")
    return {key: values if len(values) > 1 else values[0] for key, values in by_key.items()}


def _table(group: Group, parent: dict[str, Any], key: str) -> dict[str, Any]:
    """A copy of the table under a key, put in its place."""
    table = parent.get(key) or {}
    if not isinstance(table, Mapping):
        raise group.error("bottlerocket.settings", f"has a {key} that is not a map.", "Make it one.")
    copy = parent[key] = dict(table)
    return copy
