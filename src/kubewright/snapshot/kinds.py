"""How a Kubernetes object is named, in a snapshot and in the record."""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, NamedTuple

API_VERSIONS = {
    **dict.fromkeys(("ConfigMap", "Namespace", "Secret", "Service", "ServiceAccount"), "v1"),
    **dict.fromkeys(("DaemonSet", "Deployment"), "apps/v1"),
    **dict.fromkeys(
        ("ClusterRole", "ClusterRoleBinding", "Role", "RoleBinding"), "rbac.authorization.k8s.io/v1"
    ),
    **dict.fromkeys(("NodeClaim", "NodePool"), "karpenter.sh/v1"),
    "CustomResourceDefinition": "apiextensions.k8s.io/v1",
    "EC2NodeClass": "karpenter.k8s.aws/v1",
    "PodDisruptionBudget": "policy/v1",
    "StorageClass": "storage.k8s.io/v1",
}
"""The kinds that a blueprint holds. The record keeps only keys, so pruning finds the version here."""

CONTROLLER_LABEL = {"app.kubernetes.io/name": "karpenter"}
"""What Karpenter's Deployment carries, whoever installed it."""


class Address(NamedTuple):
    """In the order that the Kubernetes client takes."""

    api_version: str
    kind: str
    name: str
    namespace: str | None = None

    @classmethod
    def of(cls, body: Mapping[str, Any]) -> Address:
        metadata = body["metadata"]
        return cls(body["apiVersion"], body["kind"], metadata["name"], metadata.get("namespace"))

    @property
    def key(self) -> str:
        return "/".join(filter(None, (self.kind, self.namespace, self.name)))

    @property
    def title(self) -> str:
        return self.key.replace("/", " ", 1)


AWS_AUTH = Address("v1", "ConfigMap", "aws-auth", "kube-system")


def address(key: str) -> Address | None:
    """None for the key of something that is not a Kubernetes object."""
    kind, *names = key.split("/")
    if kind not in API_VERSIONS or len(names) not in (1, 2):
        return None
    return Address(API_VERSIONS[kind], kind, *reversed(names))
