"""The names and tags by which eksctl finds a cluster's stacks."""

from __future__ import annotations

import base64
import hashlib
import re
from collections.abc import Mapping

from kubewright.blueprint.values import Value

CLUSTER_TAG = "alpha.eksctl.io/cluster-name"
OLD_CLUSTER_TAG = "eksctl.cluster.k8s.io/v1alpha1/cluster-name"
VERSION_TAG = "alpha.eksctl.io/eksctl-version"
OIDC_TAG = "alpha.eksctl.io/cluster-oidc-enabled"
SERVICE_ACCOUNT_TAG = "alpha.eksctl.io/iamserviceaccount-name"
POD_IDENTITY_TAG = "alpha.eksctl.io/podidentityassociation-name"
ADDON_TAG = "alpha.eksctl.io/addon-name"
ADDON_POD_IDENTITY_TAG = "alpha.eksctl.io/addon-podidentityassociation-name"
CAPABILITY_TAG = "alpha.eksctl.io/capability-name"
CAPABILITY_ROLE_TAG = "alpha.eksctl.io/iam-role-for-capability"
DISCOVERY_TAG = "karpenter.sh/discovery"

LAYOUT_VERSION = "0.230.0"
"""The eksctl release whose layout this is. eksctl decides by it how to upgrade a node group."""

SIGNATURE = "[created by kubewright]"
"""Ends the description of each stack that we make."""

NO_DEFAULT_ADDONS = "no default add-ons"
"""In the cluster stack's description, it tells add-ons left out on purpose from those not made yet."""

_RESERVED = ("aws:", "alpha.eksctl.io/", "eksctl.cluster.k8s.io/", "eksctl.io/", "kubewright/")


def stack_name(cluster: str, suffix: str) -> str:
    # Kubernetes and EKS allow dots and underscores in names; CloudFormation does not.
    return re.sub(r"[^A-Za-z0-9-]", "-", f"eksctl-{cluster}-{suffix}")


def digest(text: str) -> str:
    """What stands in a stack's name for text that could not."""
    return base64.b32encode(hashlib.sha1(text.encode(), usedforsecurity=False).digest()).decode()


def logical(name: str) -> str:
    """A zone's or subnet's name as it ends a logical id."""
    return re.sub(r"[^A-Z0-9]", "", name.upper())


def tag_list(tags: Mapping[str, Value]) -> list[Value] | None:
    """CloudFormation's `Key` and `Value` pairs, sorted; None for no tags."""
    return [{"Key": key, "Value": tags[key]} for key in sorted(tags)] or None


def user_tags(tags: Mapping[str, str] | None) -> dict[str, str]:
    """Without those that AWS, eksctl or we put there."""
    return {key: value for key, value in sorted((tags or {}).items()) if not key.startswith(_RESERVED)}
